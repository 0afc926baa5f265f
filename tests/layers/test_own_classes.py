"""Layer classes that the config defines, against RETURNN."""

import pytest
from support.oracle import config_text, lint
from support.recurrent import PLACES, decoder_reading, layer

CLASSES = """
import tensorflow as tf
from returnn.tf.layers.base import LayerBase
from returnn.tf.layers.basic import CopyLayer, _ConcatInputLayer, get_concat_sources_data_template, register_layer_class
from returnn.tf.util.basic import dot, get_initializer
from returnn.tf.util.data import Data, FeatureDim


class Highway(_ConcatInputLayer):
    layer_class = "highway"

    def __init__(self, gate_bias=-1.0, **kwargs):
        super().__init__(**kwargs)
        x, width = self.input_data.placeholder, self.input_data.dim
        gate = tf.sigmoid(self.project(x, "gate", width) + gate_bias)
        self.output.placeholder = gate * tf.nn.relu(self.project(x, "transform", width)) + (1 - gate) * x

    def project(self, x, name, width):
        with self.var_creation_scope():
            return dot(x, self.add_param(tf.compat.v1.get_variable(name, (width, width))))

    @classmethod
    def get_out_data_from_opts(cls, name, sources, **kwargs):
        return get_concat_sources_data_template(sources, name=name + "_output")


class SteepHighway(Highway):
    layer_class = "steep_highway"

    def __init__(self, **kwargs):
        super(SteepHighway, self).__init__(gate_bias=-4.0, **kwargs)
        self.output.placeholder *= self.add_param(tf.compat.v1.get_variable("gain", ()))


class Projection(_ConcatInputLayer):
    layer_class = "projection"

    def __init__(self, columns=None, **kwargs):
        _ConcatInputLayer.__init__(self, **kwargs)
        shape = [self.input_data.dim, columns or self.output.dim]
        start = get_initializer("glorot_uniform", seed=self.network.random.randint(99), eval_local_ns={"layer": self})
        weights = self.add_param(tf.compat.v1.get_variable("W", shape, initializer=start))
        self.output.placeholder = tf.matmul(self.input_data.placeholder, weights)


class Glu(LayerBase):
    layer_class = "glu"

    def __init__(self, gate, **kwargs):
        super().__init__(**kwargs)
        x = self.sources[0].output.placeholder
        self.output.placeholder = tf.concat([x, x * tf.sigmoid(gate.output.placeholder)], axis=-1)

    @classmethod
    def transform_config_dict(cls, d, network, get_layer):
        super().transform_config_dict(d, network=network, get_layer=get_layer)
        d["gate"] = get_layer(d["gate"])

    @classmethod
    def get_out_data_from_opts(cls, name, sources, **kwargs):
        assert len(sources) == 1, "one source"
        x = sources[0].output
        return x.copy_template_replace_dim_tag(x.feature_dim_axis, FeatureDim(name, 2 * x.dim))


class Doubling(CopyLayer):
    layer_class = "doubling"

    def __init__(self, dtype=None, **kwargs):
        super().__init__(**kwargs)
        self.output.placeholder = tf.cast(2 * self.output.placeholder, dtype or self.output.dtype)


class Ones(LayerBase):
    layer_class = "ones"

    def __init__(self, width, **kwargs):
        super().__init__(**kwargs)
        self.width = width
        self.output.placeholder = tf.ones([width])

    @classmethod
    def transform_config_dict(cls, d, network, get_layer):
        d.setdefault("from", [])
        super().transform_config_dict(d, network=network, get_layer=get_layer)

    @classmethod
    def get_out_data_from_opts(cls, name, width, **kwargs):
        return Data(name=name, shape=(width,), batch_dim_axis=None, time_dim_axis=None)


class Wider(LayerBase):
    layer_class = "wider"

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        assert isinstance(self.sources[0], Ones)
        self.output.placeholder = tf.ones([self.output.dim])

    @classmethod
    def get_out_data_from_opts(cls, name, sources, **kwargs):
        return Data(name=name, shape=(sources[0].width + 1,), batch_dim_axis=None, time_dim_axis=None)


class Normed(CopyLayer):
    layer_class = "normed"

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.output.placeholder = self.batch_norm(self.output, masked_time=True)


class TwiceAsWide(Projection):
    layer_class = "twice_as_wide"

    @classmethod
    def transform_config_dict(cls, d, network, get_layer):
        d["n_out"] = 2 * d["n_out"]
        super().transform_config_dict(d, network=network, get_layer=get_layer)


class Stateful(Doubling):
    layer_class = "stateful"

    @classmethod
    def get_rec_initial_extra_outputs(cls, **kwargs):
        return {}


for cls in (Highway, SteepHighway, Projection, Glu, Doubling, Ones, Wider, Normed, TwiceAsWide, Stateful):
    register_layer_class(cls)
"""

SOUND = {
    "variables in a helper": layer("highway", gate_bias=0.5),
    "several sources": layer("highway", ["data", "narrow"], dropout=0.1),
    "a subclass": layer("steep_highway"),
    "the default output": layer("projection", n_out=7),
    "shared options": layer("projection", n_out=7, batch_norm=True, name_scope="elsewhere"),
    "an option that names a layer": layer("glu", gate="data"),
    "a copy": layer("doubling", ["data", "narrow"]),
    "no source": layer("ones", None, width=3),
}
BROKEN = {
    "a misspelt option": (layer("highway", gate_bais=0.5), "NL102", "did you mean 'gate_bias'?"),
    "a missing option": (layer("ones", None), "NL104", "width"),
    "an unknown layer": (layer("glu", gate="nowhere"), "NL105", "nowhere"),
    "its own assertion": (layer("glu", ["data", "narrow"], gate="data"), "NL104", "one source"),
    "shapes in its code": (layer("glu", gate="narrow"), "NL202", "do not broadcast"),
    "another size than declared": (layer("projection", n_out=7, columns=8), "NL203", "computes [B,None,8]"),
    "another dtype than declared": (layer("doubling", dtype="int32"), "NL203", "int32"),
}


def around(own):
    return {"narrow": layer("linear", n_out=2), "own": own, "output": layer("linear", "own", n_out=5)}


@pytest.mark.parametrize("case", SOUND)
def test_shapes_and_parameters_need_no_plugin(oracle, case):
    result = oracle.agree(around(SOUND[case]), header=CLASSES, builds=True)
    assert [finding.message for finding in result.findings if finding.code == "NL003"] == []


@pytest.mark.parametrize("case", BROKEN)
def test_faults(oracle, case):
    own, code, words = BROKEN[case]
    result = oracle.agree(around(own), header=CLASSES, builds=False)
    [error] = [finding for finding in result.findings if finding.severity == "error"]
    assert (error.layer, error.code) == ("own", code)
    assert words in f"{error.message} {error.help}"


@pytest.mark.parametrize("place", PLACES)
def test_in_a_decoder(oracle, place):
    task, options = PLACES[place]
    inside = {"own": layer("steep_highway", ["embed", "prev:state"])}
    oracle.agree(decoder_reading("own", inside, **options), header=CLASSES, task=task, builds=True)


def test_one_reads_the_attributes_of_another(oracle):
    oracle.agree({"ones": layer("ones", None, width=3), "output": layer("wider", "ones")}, header=CLASSES, builds=True)


def test_sized_by_its_target(oracle):
    own = layer("projection", target="classes", loss="ce")
    oracle.agree({"output": own}, header=CLASSES, builds=True)


def test_a_method_of_the_base_may_add_parameters(oracle):
    result = oracle.agree(around(layer("normed")), header=CLASSES, builds=True, unknown=["own"])
    assert any("may add parameters" in finding.message for finding in result.findings)


def test_a_size_that_the_class_changes_is_not_taken_as_written(oracle):
    network = around(layer("twice_as_wide", n_out=4))
    oracle.agree(network, header=CLASSES, builds=True, unknown=["own", "output"])


def test_a_class_with_other_hooks_is_not_checked():
    result = lint(config_text(around(layer("stateful")), header=CLASSES), "train")
    assert [finding.layer for finding in result.findings if "which the config defines" in finding.message] == ["own"]


def test_a_shape_comment_comes_before_the_code():
    text = config_text(around(layer("normed")), header=CLASSES)
    text = text.replace("'from': 'data'},", "'from': 'data'},  # netlint: shape [B,T,F(6)]")
    assert [finding for finding in lint(text, "train").findings if finding.code == "NL003"] == []
