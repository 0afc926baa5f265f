"""`netlint releases`."""

from itertools import pairwise
from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, HEADER, UNKNOWABLE, above, cli, write
from support.index_files import write_checkpoint

import netlint
from netlint.model.published import published
from netlint.model.release import NEWEST, OLDEST, Release

OLD_TAG = above(
    'from TFUtil import DimensionTag\ntime = DimensionTag(kind=DimensionTag.Types.Spatial, description="t")\n', CLEAN
)
FRONTEND = (
    HEADER
    + """network = {
    "image": {"class": "split_dims", "from": "data", "axis": "F", "dims": (-1, 1)},
    "conv": {"class": "conv", "from": "image", "filter_size": (3, 3), "padding": "same", "n_out": 8},
    "output": {"class": "copy", "from": "conv"},
}
"""
)
LOOP = (
    HEADER
    + """network = {
    "short": {"class": "pool", "from": "data", "mode": "max", "pool_size": (2,)},
    "both": {"class": "combine", "kind": "add", "from": ["data", "short"]},
    "mean": {"class": "reduce", "from": "both", "mode": "mean", "axes": "T"},
    "output": {"class": "rec", "from": "mean", "unit": "gru", "n_out": 4},
}
"""
)


def survey(text, *options):
    write({"net.config": text})
    return cli("releases", "net.config", "--format", "json", *options).json["configs"][0]


def verdicts(answer, key="builds"):
    return [(span["first"], span[key]) for span in answer["releases"]]


def test_each_boundary_names_its_change():
    answer = survey(OLD_TAG)
    assert verdicts(answer) == [
        (str(OLDEST), True),
        ("1.20211203.170144", False),
        ("1.20211221.191057", True),
        ("1.20230224.154303", False),
    ]
    assert answer["releases"][1]["changes"] == ["returnn.tf.util.basic no longer has 'DimensionTag'"]
    assert answer["releases"][3]["error"]["line"] == 3
    done = cli("releases", "net.config")
    assert (done.status, done.out.splitlines()[-1]) == (0, "pip install returnn==1.20230224.144852")


@pytest.mark.parametrize("text", [OLD_TAG, FRONTEND, LOOP, CLEAN.replace(', "activation": None', "")], ids=range(4))
def test_the_ranges_are_what_linting_release_by_release_gives(text):
    answer, releases = survey(text), published()
    places = [[releases.index(Release.parse(span[end])) for end in ("first", "last")] for span in answer["releases"]]
    assert (places[0][0], places[-1][1]) == (0, len(releases) - 1)
    assert all(older[1] + 1 == newer[0] for older, newer in pairwise(places))
    assert answer["evaluations"] < 20
    for span, (first, last) in zip(answer["releases"], places, strict=True):
        results = [
            netlint.lint("net.config", returnn_version=str(release), cache=False)
            for release in {*releases[first:last:40], releases[last]}
        ]
        assert {not report.errors for report in results} == {span["builds"]}
        assert not span["builds"] or all(x.results[0].params == results[0].results[0].params for x in results)


def test_a_checkpoint_of_the_split_dims_bug_fits_only_those_releases():
    write_checkpoint(Path("model.001"), {"conv/W": ((3, 3, 40, 8), "float32"), "global_step": ((), "int64")})
    answer = survey(FRONTEND, "--load", "model.001")
    assert verdicts(answer, "loads") == [
        (str(OLDEST), False),
        ("1.20210922.145802", True),
        ("1.20211001.122256", False),
    ]
    assert answer["releases"][1]["parameter_changes"] == ["conv/W goes from [3,3,1,8] to [3,3,40,8]"]
    assert answer["newest_working"] == "1.20211001.101325"


def test_loading_converts_only_what_the_release_can():
    names = [f"output/batch_norm/output_output_output_{name}" for name in ("beta", "gamma", "mean", "variance")]
    write_checkpoint(Path("model.001"), dict.fromkeys(names, ((1, 1, 40), "float32")) | {"global_step": ((), "int64")})
    text = HEADER + 'network = {"output": {"class": "batch_norm", "from": "data", "param_version": 1}}\n'
    last = survey(text, "--load", "model.001")["releases"][-2:]
    assert [span["loads"] for span in last] == [False, True]
    assert "loading converts older batch-norm variables" in last[1]["changes"]


def test_the_release_to_install_also_starts_the_job():
    job = 'train = {"class": "Task12AXDataset", "num_seqs": 5}\nbatch_size = 0\n'
    text = (
        "#!rnn.py\nuse_tensorflow = True\n"
        + job
        + 'network = {"output": {"class": "softmax", "from": "data", "loss": "ce"}}\n'
    )
    answer = survey(text)
    assert [(span["builds"], span["job_fails"]) for span in answer["releases"]] == [(True, False), (True, True)]
    assert answer["newest_working"] == answer["releases"][0]["last"]


def test_no_release_mends_a_typo():
    assert verdicts(survey(BROKEN)) == [(str(OLDEST), False)]
    done = cli("releases", "net.config")
    assert (done.status, done.out.splitlines()[-1]) == (1, "No release works.")


def test_an_error_that_a_comment_hides_rules_nothing_out():
    assert survey(BROKEN.replace('"n_out": 8},', '"n_out": 8},  # netlint: ignore[NL101]'))["newest_working"] == str(
        NEWEST
    )


def test_an_unread_network_is_unknown():
    assert verdicts(survey(UNKNOWABLE)) == [(str(OLDEST), None)]
    assert cli("releases", "net.config").status == 0


def test_a_bad_file_costs_only_itself():
    write({"net.config": CLEAN, "tool.py": "import sys\n"})
    done = cli("releases", "absent.config", "tool.py", "net.config", "--format", "json")
    assert (done.status, len(done.json["problems"])) == (2, 2)
    assert [x["config"] for x in done.json["configs"] if x["releases"]] == ["net.config"]
