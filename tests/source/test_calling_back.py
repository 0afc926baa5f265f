"""Later stages call the config's functions with objects of their own."""

import pytest
from support.evaluating import UNKNOWN, evaluate, outline, text_at

from netlint.model.callables import ConfigError, HostObject
from netlint.model.values import TracedDict, value_span
from netlint.source import limits
from netlint.source.config import Config
from netlint.source.read import compile_expression


class Tensor(HostObject):
    def __init__(self):
        self.events = []

    def get_attr(self, name):
        if name == "crash":
            raise ZeroDivisionError
        return 40 if name == "dim" else NotImplemented

    def set_attr(self, name, value):
        self.events.append((name, outline(value)))

    def binary(self, operator, other, reflected):
        return f"{'right' if reflected else 'left'} of {operator}"

    def is_instance(self, class_path):
        return class_path == "tensorflow.Tensor"

    def escaped(self):
        self.events.append("escaped")


def function(code):
    return evaluate("import tensorflow as tf, unread\n" + code).values["f"]


def test_host_objects_answer_for_themselves():
    f = function("f = lambda x: [x.dim, x.other, x * 2, unread.y - x, 1 < x, isinstance(x, tf.Tensor), x is None]")
    assert outline(f.call([Tensor()])) == [40, UNKNOWN, "left of *", "right of -", "right of <", True, False]


def test_host_objects_hear_of_changes():
    tensor = Tensor()
    function("def f(x):\n x.a = 1\n if unread.u: x.b = 2\n tf.abs(x)\n unread.g([x])").call([tensor])
    assert tensor.events == [("a", 1), ("b", UNKNOWN), "escaped"]


def test_a_hosts_own_exception_passes_through_and_leaves_no_trace():
    f = function("def f(x):\n try:\n  if unread.u: x.crash\n except Exception: pass\n if x is None: undefined")
    with pytest.raises(ZeroDivisionError):
        f.call([Tensor()])
    with pytest.raises(ConfigError, match="undefined"):
        f.call([None])


def test_the_handler_sees_every_external_call():
    calls = []

    def handler(call):
        calls.append((call.path, call.name, [outer.args[0] for outer in call.within], call.certain))
        return 5 if call.name == "relu" else NotImplemented

    code = "def f(x):\n with tf.device('/cpu'): y = tf.compat.v1.nn.relu(1)\n if unread.u: x.map(f)\n return y"
    assert function(code).call([function("f = unread.batches()")], externals=handler) == 5
    assert calls == [
        ("tensorflow.device", "device", [], True),
        ("tensorflow.nn.relu", "relu", ["/cpu"], True),
        (None, "map", [], False),
    ]


def test_a_script_runs_as_main_with_a_handler():
    code = "import sys\nfrom Config import Config\nif __name__ == '__main__':\n r = Config({'a': 1})\n sys.exit(0)"
    config = evaluate(code, as_script=True, externals=lambda call: (call.path, call.args[0]))
    assert (config.failure, config.values["r"]) == (None, ("returnn.config.Config", {"a": 1}))


def test_plain_containers_can_be_passed_in_and_changed():
    net = {"a": {"from": ["x"]}}
    result = function("def f(net):\n net['a']['from'].append('y')\n return dict(net, b=1)").call([net])
    assert net == {"a": {"from": ["x", "y"]}}
    assert text_at(value_span(result, "b")) == "1"


def test_classes_methods_and_partials_are_callable():
    code = "import functools\nclass A:\n def __call__(self, n): return n + 1\n"
    cls, instance, partial = function(code + "f = A, A(), functools.partial(A().__call__, 2)")
    assert (cls.call().call([0]), instance.call([1]), partial.call()) == (1, 2, 3)


def test_each_outside_call_has_a_fresh_budget(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 10_000)
    config = evaluate("def f(n): return len([i for i in range(n)])")
    assert [config.values["f"].call([1000]) for _ in range(5)] == [1000] * 5
    assert not config.limits_hit
    assert "step limit" in config.values["f"].call([10**5]).cause


def test_an_expression_sees_its_keywords_and_fails_at_its_string():
    config = evaluate("text = 'source(0).dim * n'")
    span = config.values.value_spans["text"]
    expression = compile_expression(config.values["text"], span, config)
    with pytest.raises(ConfigError, match="'source' is not defined") as caught:
        expression.call()
    assert caught.value.span.locate() == span.locate()
    assert compile_expression(" x.dim * n", None, Config("", TracedDict())).call(kwargs={"x": Tensor(), "n": 2}) == 80
    with pytest.raises(ConfigError, match="SyntaxError"):
        compile_expression("1 +", span, config).call()
