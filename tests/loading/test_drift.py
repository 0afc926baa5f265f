"""What a drift finding says, and that its advice works."""

import pytest
from support.networks import config, conv, linear, two_layers
from support.oracle import Code

FAULTY_RELEASE = "1.20210929.143323"


def front_end(dims):
    split = {"class": "split_dims", "from": "data", "axis": "F", "dims": dims}
    return config({"source0": split, "output": conv("source0", n_out=32)}, {"data": {"dim": 40}})


def image(shape, filter_size=(3, 3), **entry):
    return config({"output": conv("data", filter_size)}, {"data": {"shape": shape, **entry}})


def stack(first, second, header=""):
    layers = {"a": linear("data", first), "b": linear("a", second), "output": linear(["a", "b"], 3)}
    return config(layers, header=header)


def test_the_split_dims_drift_in_full(folder):
    load = folder.save(front_end((-1, 1)), returnn_version=FAULTY_RELEASE)
    (finding,) = folder.lint(front_end((-1, 1)), load=load)
    assert (finding.code, finding.severity, finding.layer) == ("NL301", "error", "output")
    assert finding.message == "'output' needs kernel [3,3,1,32], but model.001 holds [3,3,40,32]"
    (label,) = finding.labels
    assert (label.layer, label.text) == ("source0", "gives [B,T,40,F(1)]: 1 input channel")
    assert label.location.text[label.location.column - 1 : label.location.end_column - 1] == "(-1, 1)"
    assert finding.cause.startswith("the feature axis moved. The saved 40 channels are the size of this input's other")
    assert finding.cause.endswith("RETURNN 1.20210922.145802 to 1.20211001.101325 marked it so.")
    assert "without complaint" in finding.note
    assert finding.help == 'to keep this checkpoint, use "dims": (1, -1); otherwise retrain.'


def test_releases_are_named_only_where_they_explain_it(folder):
    (finding,) = folder.lint(front_end((1, -1)), load=folder.save(front_end((-1, 1))))
    assert "feature axis moved" in finding.cause and "RETURNN 1." not in finding.cause


def test_no_swap_is_advised_that_would_scramble_the_features(folder):
    (finding,) = folder.lint(front_end((-1, 4)), load=folder.save(front_end((-1, 4)), returnn_version=FAULTY_RELEASE))
    assert "marked it so" in finding.cause and not finding.edits


def test_an_input_entry_is_shown_as_the_origin(folder):
    (finding,) = folder.lint(image((None, 1, 40)), load=folder.save(image((None, 40, 1))))
    assert [(x.layer, x.text) for x in finding.labels] == [(None, 'extern_data["data"] gives 40 input channels')]
    assert "feature axis moved" in finding.cause


def test_a_changed_size_is_one_error_at_the_layer_that_changed(folder):
    (finding,) = folder.lint(stack(7, 5), load=folder.save(stack(6, 5)))
    assert finding.message == "'a' needs weights [4,7], but model.001 holds [4,6]"
    assert finding.cause.startswith("axis 1 (") and finding.cause.endswith("is 7 here and 6 in model.001.")
    assert "a/b, b/W and output/W differ for the same reason" in finding.note


def test_two_changes_are_two_errors(folder):
    load = folder.save(stack(6, 5))
    findings = folder.lint(stack(7, 9), load=load)
    assert [x.layer for x in findings] == ["a", "b"]
    folder.apply([edit for finding in findings for edit in finding.edits])
    assert folder.lint(load=load) == []


def test_one_constant_is_one_error(folder):
    load = folder.save(stack(6, 6))
    assert folder.verdict(stack(Code("size"), Code("size"), "size = 8"), load=load) == "error NL301"


def test_an_expression_that_also_sizes_layers_that_fit_is_not_edited(folder):
    def looped(sizes):
        layers = f"{{name: {{'class': 'linear', 'from': source, 'n_out': size + 0}} for name, source, size in {sizes}}}"
        return config(layers)

    load = folder.save(looped([("a", "data", 6), ("output", "a", 3)]))
    (finding,) = folder.lint(looped([("a", "data", 7), ("output", "a", 3)]), load=load)
    assert not finding.edits


def test_a_moved_feature_axis_answers_for_later_layers(folder):
    def model(dims):
        layers = {
            "source0": {"class": "split_dims", "from": "data", "axis": "F", "dims": dims},
            "conv": conv("source0"),
            "merged": {"class": "merge_dims", "from": "conv", "axes": "static"},
            "output": linear("merged", 3),
        }
        return config(layers, {"data": {"dim": 40}})

    load = folder.save(model((1, -1)))
    (finding,) = folder.lint(model((-1, 1)), load=load)
    assert finding.layer == "conv" and finding.note.endswith("output/W differs for the same reason.")
    folder.apply(finding.edits)
    assert folder.lint(load=load) == []


def nested(name):
    return config(
        {name: {"class": "subnetwork", "from": "data", "subnetwork": two_layers()}, "output": linear(name, 2)}
    )


def preloading(network, **entry):
    return config(network, preload_from_files={"base": {"filename": "model.001", **entry}})


BASE = config(two_layers())
PREFIXED = two_layers("lm_hidden")
CONV_1D = {"output": conv("data", (3,))}


@pytest.mark.parametrize(
    ("saved", "text", "release"),
    [
        (front_end((1, -1)), front_end((-1, 1)), None),
        (front_end((-1, 1)), front_end((1, -1)), None),
        (front_end((-1, 1)), front_end((-1, 1)), FAULTY_RELEASE),
        (front_end((-1, 4)), front_end((-1, 4)), FAULTY_RELEASE),
        (front_end((-1, 1)), front_end((1, -1)), FAULTY_RELEASE),
        (image((None, 40, 1)), image((None, 1, 40)), None),
        (image((None, 40, 2)), image((None, 2, 40), dim=40), None),
        (image((None, 40, 1)), image((None, 40, 1), (5, 3)), None),
        (stack(6, 5), stack(7, 5), None),
        (stack(6, 6), stack(8, 8), None),
        (BASE, config(two_layers(), {"data": {"dim": 9}}), None),
        (BASE, config(two_layers("encoder")), None),
        (nested("sub"), nested("block"), None),
        (config(CONV_1D, behavior_version=9), config(CONV_1D, behavior_version=10), None),
    ],
    ids=lambda value: "",
)
def test_the_advice_makes_the_checkpoint_fit(folder, saved, text, release):
    options = {"load": folder.save(saved), "returnn_version": release}
    (finding,) = folder.lint(text, **options)
    assert finding.severity == "error"
    folder.apply(finding.edits)
    assert folder.lint(**options) == []


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (preloading(two_layers("encoder"), init_for_train=True), "NL302"),
        (preloading(PREFIXED, init_for_train=True, prefix="am_"), "NL306"),
        (preloading(PREFIXED, prefix="lm_"), "NL307"),
        (preloading(two_layers(), init_for_train=True, ignore_mising=True), "NL308"),
        (preloading(two_layers(), init_for_train=True, ignore_params_prefixes="output"), "NL308"),
    ],
    ids=lambda value: value if len(value) == 5 else "",
)
def test_the_advice_repairs_the_preload(folder, text, code):
    folder.save()
    (finding,) = folder.lint(text)
    assert finding.code == code
    folder.apply(finding.edits)
    assert folder.lint() == []


def chain(*names):
    layers = {name: linear(source, 4) for source, name in zip(("data", *names), names, strict=False)}
    return config({**layers, "output": linear(names[-1], 3)})


def test_renamed_layers_are_paired_by_their_numbers(folder):
    (finding,) = folder.lint(chain("block_2", "block_1"), load=folder.save(chain("ff01", "ff02")))
    assert "renamed 'ff02' to 'block_2' and 'ff01' to 'block_1'" in finding.cause


def test_no_rename_is_guessed_among_equals(folder):
    missing, unused = folder.lint(chain("c", "d"), load=folder.save(chain("a", "b")))
    assert (missing.code, missing.cause, unused.code) == ("NL302", None, "NL303")
