"""The code of `eval` layers, and `out_type` functions."""

import pytest
from support.elementwise import builds, fails, findings, layer
from support.oracle import Code

AS_IS = "source(0, auto_convert=False)"
ONE_HOT = f"tf.one_hot({AS_IS}, 5)"
MASKING = """
def mask(x, axis):
    count = tf.random.uniform([], 1, 3, dtype=tf.int32)
    _, x = tf.while_loop(lambda i, _: i < count, lambda i, x: (i + 1, x * 0.5), (0, x))
    return x

def augment(data, network):
    x = data.placeholder
    return network.cond_on_train(lambda: mask(x, data.time_dim_axis), lambda: x)
"""
AUGMENT = "self.network.get_config().typed_value('augment')(source(0, as_data=True), network=self.network)"


def evaluated(code, source="data", **options):
    return layer("eval", source, eval=code, **options)


def typed_by(result, code=AS_IS, source="data", before="pass", **options):
    """A layer whose out_type function gives `result`, and the header that defines it."""
    header = f"def out(name, sources, **more):\n    x = sources[0].output\n    {before}\n    return {result}"
    return evaluated(code, source, out_type=Code("out"), **options), header


@pytest.mark.parametrize(
    "network",
    [
        evaluated("scale * safe_log(source(0)) + source(1)", ["data", "vector"], eval_locals={"scale": 2}),
        evaluated("where_bc(source(0) > 0, 1., 0.)", "time_major"),
        evaluated("source(0) // 2", "classes", out_type={"dim": 3}),
        evaluated("source(0)[..., :3]", out_type={"shape": (None, 3)}),
        evaluated(ONE_HOT, "classes", out_type={"shape": (None, 5), "sparse": False, "dtype": "float32"}),
        evaluated(f"tf.argmax({AS_IS}, -1)", out_type={"shape": (None,), "sparse": True, "dim": 6, "dtype": "int64"}),
        evaluated(f"tf.pad({AS_IS}, [[0, 0], [0, 0], [1, 2]])", out_type={"shape": (None, 9), "dim": 9}),
        evaluated(f"tf.pad({AS_IS}[:, 1:], [[0, 0], [1, 0], [0, 0]])"),
        evaluated("source(0) * tf.cast(source(0, as_data=True).get_dynamic_size(1), tf.float32)[:, None, None]"),
        evaluated(AUGMENT),
    ],
)
def test_code_is_followed_to_its_end(oracle, network):
    assert not [finding for finding in builds(oracle, network, MASKING).findings if finding.code == "NL003"]


@pytest.mark.parametrize(
    ("code", "network"),
    [
        ("NL203", evaluated(ONE_HOT, "classes")),
        ("NL203", evaluated("source(0) > 0")),
        ("NL203", evaluated("source(0)[..., :3]", n_out=3)),
        ("NL203", evaluated("source(0) * 2", out_type={"shape": (None, 3)}, n_out=3)),
        ("NL203", evaluated("tf.concat([source(0), source(0)], 2)")),
        ("NL203", evaluated("tf.reduce_sum(source(0), axis=-1, keepdims=True)")),
        ("NL203", evaluated("tf.transpose(source(0), [0, 2, 1])")),
        ("NL203", evaluated(AUGMENT, out_type={"dtype": "int32"})),
        ("NL203", evaluated("tf.cast(tf.math.lgamma(source(0)), tf.int32) + 1")),
        ("NL202", evaluated("source(0) * tf.ones([5])")),
        ("NL205", evaluated("source(0) * source(1)", ["data", "integers"])),
        ("NL205", evaluated("source(0) * 0.5", "integers")),
        ("NL205", evaluated("tf.maximum(0, source(0))")),
        ("NL105", evaluated("source(0) + source(1)")),
        ("NL104", evaluated("source(0) * 2", ["data", "data"])),
        ("NL104", evaluated("sorce(0)")),
        ("NL104", evaluated("source(0, as_data=True)")),
    ],
)
def test_contradictions(oracle, code, network):
    fails(oracle, code, network, MASKING)


@pytest.mark.parametrize(
    ("body", "sources"),
    [
        ("return tf.math.lgamma(source(0))", 1),
        ("return source(0) + tf.map_fn(lambda row: row * source(1)[0], source(0))", 2),
        ("tf.map_fn(lambda row: row * source(1)[0], source(0))\n    return source(0)", 2),
        ("try:\n        return source(1)\n    except AssertionError:\n        return source(0)", 1),
        ("return source(0) * tf.ones([5]) if tf.executing_eagerly() else source(0)", 1),
    ],
)
def test_doubtful_code_is_no_error(oracle, body, sources):
    builds(oracle, evaluated(Code("code"), ["data"] * sources), f"def code(source, **_):\n    {body}")


def test_an_unread_source_is_only_a_warning_if_some_code_was_not_followed():
    found = findings(evaluated("2 * tf.math.lgamma(source(0)) + source(0)", ["data", "data"]))
    assert [(finding.code, finding.severity) for finding in found if finding.code != "NL003"] == [("NL104", "warning")]


@pytest.mark.parametrize(
    "code", ["source(0) + tf.add_n(source(i) for i in [1])", "source(0) + tf.add_n([source(i) for i in self.unknown])"]
)
def test_a_source_may_be_read_out_of_sight(code):
    assert [finding.code for finding in findings(evaluated(code, ["data", "data"]))] == ["NL003"]


def test_added_variables_are_parameters(oracle):
    header = """
def scale(self, source):
    with self.var_creation_scope():
        return source(0) * self.add_param(tf.compat.v1.get_variable("gain", [6]))
"""
    builds(oracle, evaluated(Code("scale")), header)


def test_variables_that_cannot_be_named_are_owned_up_to():
    header = "def scale(self, source):\n    return source(0) * self.add_param(tf.Variable(1.0))"
    [note] = findings(evaluated(Code("scale")), header)
    assert note.code == "NL003"
    assert "may add parameters" in note.message


@pytest.mark.parametrize(
    "case",
    [
        typed_by("x.copy_as_time_major()", "source(0)"),
        typed_by(
            "x.copy_template_replace_dim_tag(2, x.feature_dim + three)", f"tf.pad({AS_IS}, [[0, 0]] * 2 + [[0, 3]])"
        ),
        typed_by("x.copy_template_replace_dim(2, more['n'])", f"{AS_IS}[..., :n]", eval_locals={"n": 2}),
        typed_by("x.copy_template_new_dim_tags([dim for dim in x.dims if dim != time])", f"{AS_IS}[:, 0]"),
        typed_by("x.copy_template().copy_add_feature_dim(-1)", "source(0)"),
        typed_by("x.copy_template_dense()", ONE_HOT, "classes"),
        typed_by("y", f"{AS_IS} > 0", before="y = x.copy_template(); y.dtype = 'bool'"),
        typed_by("Data(name, shape=(None, x.dim), size_placeholder={0: x.get_sequence_lengths()})"),
        typed_by("Data(name, dim_tags=x.dim_tags[:-1] + (three,))", f"{AS_IS}[..., :3]"),
        typed_by("Data.get_common_data([s.output for s in sources])", "source(0) * source(1)", ["flat", "image"]),
        typed_by("CopyLayer.get_out_data_from_opts(name=name, sources=sources, **more)"),
        typed_by(
            "ReduceLayer.get_out_data_from_opts(name=name, sources=sources, mode='sum', axes='F')", f"{AS_IS}[..., 0]"
        ),
    ],
)
def test_out_type_functions(oracle, case):
    builds(oracle, *case)


@pytest.mark.parametrize(
    ("code", "case"),
    [
        ("NL104", typed_by("{'dim': 3}")),
        ("NL203", typed_by("y", before="y = x.copy_template(); y.dim = 3")),
        ("NL203", typed_by("x.copy_template_replace_dim_tag(2, three)")),
    ],
)
def test_faulty_out_type_functions(oracle, code, case):
    fails(oracle, code, *case)


@pytest.mark.parametrize(
    ("statement", "warned"),
    [
        ("return pool('NCHW')", True),
        ("return pool('NHWC')", False),
        ("with tf.device('/gpu:0'):\n        return pool('NCHW')", False),
        ("return pool('NCHW') if tf.test.is_gpu_available() else pool('NHWC')", False),
    ],
)
def test_channels_first_on_a_cpu(statement, warned):
    pool = "pool = lambda layout: tf.nn.avg_pool2d(source(0), 3, 1, 'SAME', layout)"
    found = findings(evaluated(Code("code"), "image"), f"def code(source, **_):\n    {pool}\n    {statement}")
    assert [finding.code for finding in found if finding.severity != "note"] == ["NL402"] * warned
