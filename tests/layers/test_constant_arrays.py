import numpy
import pytest
from support.elementwise import layer
from support.oracle import Code, config_text, lint

import netlint

HEADER = "import numpy"


def constant(value, **options):
    return {"output": layer("constant", None, value=Code(value), **options)}


def normalised(value):
    return {
        "mean": layer("constant", None, value=Code(value)),
        "output": layer("combine", ["data", "mean"], kind="sub"),
    }


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ("numpy.linspace(0, 1, 4)", {"dtype": "float32"}),
        ("numpy.array([1, 2, 3], dtype='float32')", {"with_batch_dim": True}),
        ("numpy.array([[1, 2, 3], [4, 5, 6]], numpy.int32)", {}),
        ("numpy.array([[1.0], [2.0]]).astype('float32')", {"shape": (2, 1)}),
        ("numpy.zeros((2, 3, 4))", {}),
        ("numpy.array([numpy.zeros((3, 4))] * 2, 'float32')", {}),
        ("numpy.array([[], []], 'float32')", {}),
        ("numpy.zeros((2, 3), 'float32').T", {}),
        ("numpy.ones((), dtype='float32')", {"shape": (2, 3)}),
        ("numpy.ones(numpy.zeros((2, 5)).shape[1], dtype=bool)", {}),
    ],
)
def test_an_array_gives_its_shape(oracle, value, options):
    oracle.agree(constant(value, **options), header=HEADER, builds=True)


@pytest.mark.parametrize("shape", [(3, 2), (6,), Code("(batch_dim, 3)")])
def test_a_declared_shape_must_be_the_arrays(oracle, shape):
    result = oracle.agree(constant("numpy.zeros((2, 3))", shape=shape), header=HEADER, builds=False)
    assert [found.code for found in result.findings] == ["NL203"]


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("1\n2\n3\n", ""),
        ("1 2 3", ", dtype='float32'"),
        ("# mean\r\n1e-3\t2 3\r\n\r\n4 5 nan  # last\r\n", ""),
        ("7\n", ""),
        ("7\n", ", ndmin=1"),
        ("1 2 3\n", ", ndmin=2"),
        ("1\n2\n", ", ndmin=2"),
        ("1,2\n3,4\n", ", 'int32', delimiter=','"),
    ],
)
def test_a_text_file_gives_its_shape(oracle, tmp_path, text, arguments):
    (tmp_path / "mean").write_bytes(text.encode())
    oracle.agree(constant(f"numpy.loadtxt({str(tmp_path / 'mean')!r}{arguments})"), header=HEADER, builds=True)


@pytest.mark.parametrize("array", [numpy.zeros(5, "float32"), numpy.zeros((2, 3), "int32").T, numpy.array(1.0)])
def test_an_npy_file_gives_its_shape(oracle, tmp_path, array):
    numpy.save(tmp_path / "mean.npy", array)
    oracle.agree(constant(f"numpy.load({str(tmp_path / 'mean.npy')!r})"), header=HEADER, builds=True)


@pytest.mark.parametrize(("size", "builds"), [(6, True), (5, False)])
def test_a_mean_from_other_features_is_caught(oracle, tmp_path, size, builds):
    numpy.savetxt(tmp_path / "mean", numpy.zeros(size))
    value = f"numpy.loadtxt({str(tmp_path / 'mean')!r}, 'float32')"
    oracle.agree(normalised(f"eval({value!r})"), header=HEADER, builds=builds, behavior_version=4)


@pytest.mark.parametrize(
    "code",
    [
        "a = numpy.loadtxt('{ragged}')",
        "a = numpy.loadtxt('{words}')",
        "a = numpy.loadtxt('{table}', usecols=0)",
        "a = numpy.loadtxt('{table}', unpack=True)",
        "a = numpy.loadtxt('{table}', dtype='f4,f4,f4')",
        "a = numpy.loadtxt('{table}')[0]",
        "a = numpy.loadtxt('{table}').mean(0)",
        "a = numpy.loadtxt('{table}'); a.shape = (6,)",
        "a = numpy.loadtxt('{table}'); a.resize(6)",
        "a = numpy.load('{table}')",
        "a = numpy.array([[1, 2], [3]])",
        "import other; a = numpy.zeros((2, 3)) if other.flag else numpy.zeros(3)",
        "import other; a = numpy.zeros((2, 3)); other.change(a)",
    ],
)
def test_a_shape_in_doubt_stays_unknown(tmp_path, code):
    files = {"ragged": "1 2\n3\n", "words": "a b\n", "table": "1 2 3\n4 5 6\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    header = f"{HEADER}\n{code.format(**{name: tmp_path / name for name in files})}"
    result = lint(config_text(constant("a"), header=header))
    assert result.layers["output"].output is None
    assert [found.code for found in result.findings] == ["NL003"]


def test_stages_that_differ_only_in_an_array_are_both_checked(tmp_path):
    header = f"{HEADER}\nnum_epochs = 2\ndef get_network(epoch, **kwargs):\n    return " + (
        """{"mean": {"class": "constant", "value": numpy.zeros(5 + epoch, "float32")},
        "output": {"class": "combine", "kind": "sub", "from": ["data", "mean"]}}"""
    )
    (tmp_path / "a.config").write_text(config_text("None", header=header, behavior_version=4))
    assert [found.layer for found in netlint.lint(tmp_path / "a.config").errors] == ["output"]


@pytest.mark.parametrize(("size", "faults"), [(6, []), (5, ["output"])])
def test_a_live_array_gives_its_shape(size, faults):
    network = normalised("None")
    network["mean"]["value"] = numpy.zeros(size, "float32")
    report = netlint.lint_network(network, {"data": {"dim": 6}}, {"behavior_version": 4})
    assert [found.layer for found in report.errors] == faults
