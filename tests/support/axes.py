"""Inputs in many layouts, and short ways to judge and lint layers on them."""

from support.oracle import FIRST_WITH_TAGS, Code, config_text

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options
from netlint.model.release import NEWEST, Release

TAGS = """
B, T, U, NEW = batch_dim, SpatialDim("time"), SpatialDim("other"), SpatialDim("new")
W, S2, S3 = SpatialDim("width", 6), SpatialDim("s2", 2), SpatialDim("s3", 3)
F, F2 = FeatureDim("f", 4), FeatureDim("f2", 2)
"""
SEQUENCE, IMAGE, VOLUME = {"dim": 4}, {"shape": (None, 6, 4)}, {"shape": (None, 4, 5, 4)}


def tags(names):
    return [Code(name) for name in names.split()]


def laid_out(names, **more):
    return {"dim_tags": tags(names), **more}


def chain(layers):
    """A network of one layer, or of a list of which each reads the one before. A dict of layers stays as it is."""
    if isinstance(layers, dict) and "class" not in layers:
        return layers
    layers = [layers] if isinstance(layers, dict) else layers
    names = ["data", *(f"layer{index}" for index in range(len(layers) - 1)), "output"]
    return {name: {"from": source, **layer} for source, name, layer in zip(names, names[1:], layers, strict=False)}


def text_of(layers, data=SEQUENCE, header="", **settings):
    return config_text(chain(layers), {"data": data}, header=TAGS + header, **settings)


def assert_builds(oracle, layers, data=SEQUENCE, version=0):
    __tracebackhide__ = True
    return oracle.agree_on(text_of(layers, data, behavior_version=version), builds=True)


def assert_fails(oracle, code, layers, data=SEQUENCE, version=0):
    __tracebackhide__ = True
    result = oracle.agree_on(text_of(layers, data, behavior_version=version), builds=False)
    assert [finding.code for finding in result.findings if finding.severity == "error"] == [code]
    return result


def linted(layers, data=SEQUENCE, header="", version=0, **options):
    has_tags = Release.parse(options.get("returnn_version", str(NEWEST))) >= FIRST_WITH_TAGS
    text = config_text(chain(layers), {"data": data}, header=TAGS * has_tags + header, behavior_version=version)
    result = analyse("test.config", Options(**options), text)
    assert not result.problems
    return result


def said(result, prefix="NL"):
    return [(found.code, found.severity, found.layer) for found in result.findings if found.code.startswith(prefix)]


def with_safe_edits(text, result):
    """The config after the safe edits of its findings. Each of its layers must be on one line."""
    lines = text.splitlines()
    edits = [edit for finding in result.findings for edit in finding.edits if edit.safe]
    assert edits
    for edit in sorted(edits, key=lambda edit: -edit.location.end_column):
        place, line = edit.location, lines[edit.location.line - 1]
        if edit.action == "replace":
            lines[place.line - 1] = line[: place.column - 1] + edit.code + line[place.end_column - 1 :]
        else:
            end = place.end_column - 2
            lines[place.line - 1] = f"{line[:end]}, {edit.option!r}: {edit.code}{line[end:]}"
    return "\n".join(lines) + "\n"


def assert_upgrades(oracle, layers, data, version):
    """`version` refuses the layers, and after the safe edits RETURNN builds what it did before."""
    __tracebackhide__ = True
    before = oracle.build(text_of(layers, data))
    text = text_of(layers, data, behavior_version=version)
    fixed = with_safe_edits(text, assert_fails(oracle, "NL110", layers, data, version))
    after = oracle.agree_on(fixed, builds=True)
    assert str(after.layers["output"].output) == str(before.layers["output"])
    assert {name: p.shape for name, p in after.params.items()} == {name: p.shape for name, p in before.params.items()}
