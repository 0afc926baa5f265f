"""RETURNN's objects become declared values."""

import pytest
from support.evaluating import UNKNOWN, evaluate, result_of

from netlint.model.declared import BATCH_DIM, DeclaredDim, MarkedDim
from netlint.model.release import Release
from netlint.model.values import NumpyInt

NEW = "from returnn.tf.util.data import *\n"


@pytest.mark.parametrize(
    "line",
    [
        "from returnn.tensor import Dim",
        "from returnn.tensor.dim import Dim",
        "from returnn.tf.util.basic import DimensionTag as Dim",
        "from TFUtil import DimensionTag as Dim",
        "import returnn.TFUtil; Dim = returnn.TFUtil.DimensionTag",
        "from returnn_common import nn; Dim = nn.Dim",
    ],
)
def test_dims_come_from_every_module_that_has_had_them(line):
    dim = evaluate(f"{line}\nd = Dim(kind=Dim.Types.Feature, description='f', dimension=3)").values["d"]
    assert (type(dim), dim.name, dim.kind, dim.size) == (DeclaredDim, "f", "feature", 3)


def test_dimension_is_required_only_by_new_releases():
    code = "from TFUtil import DimensionTag\nd = DimensionTag(kind=DimensionTag.Types.Spatial, description='t')"
    assert "'dimension'" in evaluate(code).failure.message
    assert evaluate(code, dialect_release=Release(20230224, 154303)).failure
    assert evaluate(code, dialect_release=Release(20230224, 144852)).values["d"].kind == "spatial"


def test_arithmetic_is_recorded_in_pythons_order():
    values = evaluate(NEW + "d = SpatialDim('t')\nr = [2 * d, d + 1, -d, d.sub_left(2), d.ceildiv_right(3)]").values
    d = values["d"]
    expected = [("mul", (2, d)), ("add", (d, 1)), ("mul", (-1, d)), ("sub_left", (d, 2)), ("ceildiv", (d, 3))]
    assert [(dim.operator, dim.operands) for dim in values["r"]] == expected


def test_sizes_can_be_read_back():
    code = "f = FeatureDim('f', 10)\n"
    code += "r = [d.dimension for d in (f, f * 2 + 1, f // 3, f.ceildiv_right(3), SpatialDim('t') + f)]"
    assert result_of(NEW + code) == [10, 21, 3, 4, None]


def test_copies_and_declarations_link_dims():
    code = "a, b = FeatureDim('a', 2), SpatialDim('b')\nc = a.copy(match_priority=1)\nb.declare_same_as(a)\n"
    values = evaluate(NEW + code + "a.declare_same_as(b)\ns = {batch_dim, ImplicitSparseDim(a)}").values
    a = values["a"]
    assert (values["c"].same_as, values["c"].match_priority, values["b"].same_as, a.same_as) == (a, 1, a, None)
    assert values["s"] == {BATCH_DIM, MarkedDim("implicit_sparse", a)}


def test_a_tensor_gives_back_only_what_it_was_given():
    assert result_of(NEW + "t = Data('x', dim=3, shape=[None, 3])\nr = t.name, t.dim, t.shape, t.time_dim_axis") == (
        "x",
        3,
        (None, 3),
        UNKNOWN,
    )


def test_an_epoch_value_survives_a_deep_copy():
    code = (
        "import copy\nfrom Pretrain import WrapEpochValue\nr = copy.deepcopy([WrapEpochValue(lambda epoch: 2 * epoch)])"
    )
    assert evaluate(code).values["r"][0].function.call(kwargs={"epoch": 3}) == 6


def test_numpy_integers_stay_numpy_integers():
    values = evaluate("import numpy\na = 2 * numpy.prod([2, 3]) // 1\nb = int(a)").values
    assert (type(values["a"]), type(values["b"]), values["a"]) == (NumpyInt, int, 12)


@pytest.mark.parametrize(
    ("registration", "names"),
    [
        ("", set()),
        ("layers.register_layer_class(Mine)", {"mine"}),
        ("layers.auto_register_layer_classes(list(globals().values()))", {"mine"}),
        ("layers._LayerClassDict['other'] = Mine", {"mine", "other"}),
    ],
)
def test_registered_classes_are_recorded(registration, names):
    code = f"import TFNetworkLayer as layers\nclass Mine(layers.LayerBase):\n  layer_class = 'mine'\n{registration}"
    assert evaluate(code).registered_classes == names
