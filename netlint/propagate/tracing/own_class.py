"""A layer class of the config's own, followed through the three calls that RETURNN makes of it.

They are `transform_config_dict`, `get_out_data_from_opts` and `__init__`. What its base does in each is answered here.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import libcst as cst

from netlint.job.netdicts import deep_copy
from netlint.model import codes, table
from netlint.model.callables import ExternalCall
from netlint.model.faults import Fault, Undecidable, certain
from netlint.model.findings import did_you_mean
from netlint.model.tensor import TensorType
from netlint.model.values import TracedDict, Unknown, doubt_of
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.claims import UNKNOWN_OUTPUT
from netlint.propagate.shared import concat
from netlint.propagate.shared.declared_shape import declared_output
from netlint.propagate.tracing import externals
from netlint.propagate.tracing.base import HostMethod, Trace, attempt, expect
from netlint.propagate.tracing.data import DataView, described_by
from netlint.propagate.tracing.evaluation import check_result, run_function
from netlint.propagate.tracing.layers import LayerView, NetworkView, OwnLayerView
from netlint.propagate.tracing.raw import Raw, sequence
from netlint.source.interpreter import members
from netlint.source.interpreter.objects import Class, Descriptor, Function, Instance, Partial
from netlint.source.syntax.literals import literal_value
from netlint.source.syntax.nodes import descendants, mentioned_names

_BASES = ("LayerBase", "_ConcatInputLayer", "CopyLayer")
_FOLLOWED = ("__init__", "transform_config_dict", "get_out_data_from_opts")
_HARMLESS = ("__module__", "__doc__", "__repr__", "get_dep_layers")
_HOOK_PREFIXES = ("get_", "cls_", "post_init", "fixup_", "add_param", "var_creation", "_base_", "_guess_", "__")
_READ_AS_WRITTEN = (
    "state",
    "initial_output",
    "reuse_params",
    "name_scope",
    "batch_norm",
    "out_shape",
    "target",
    "loss",
)
"""Options that propagation takes from the layer dict, whatever `transform_config_dict` makes of them."""
_SIZING = ("n_out", "out_dim", "out_type", "target", "size_target")
_SUPPLIED = ("name", "network", "output", "sources", "_name", "_network", "_target_layers", "rec_previous_layer")
_METHODS = ("add_param", "var_creation_scope")


def can_follow(cls: Class) -> bool:
    """Whether the class changes only what is followed here. One that searches, or keeps state in a loop, does more."""
    if cls.meta or _base_of(cls) not in _BASES:
        return False
    for name, member in _own_members(cls):
        if name not in (*_FOLLOWED, *_HARMLESS) and str(name).startswith(_HOOK_PREFIXES):
            return False
        function = member.function if isinstance(member, Descriptor) else member
        if not isinstance(function, Function):
            if name in _FOLLOWED:
                return False
            continue
        if "search_choices" in mentioned_names(function.node.body):
            return False
        if name == "transform_config_dict" and not _strings_in(function.node.body).isdisjoint(_READ_AS_WRITTEN):
            return False
    return True


def _base_of(cls: Class) -> str | None:
    paths = [base.path or "" for base in cls.mro if isinstance(base, Unknown)]
    return paths[0].rpartition(".")[2] if len(paths) == 1 and paths[0].startswith("returnn.") else None


def _own_members(cls: Class) -> Iterator[tuple[Any, Any]]:
    return (item for base in cls.mro if isinstance(base, Class) for item in base.attrs.items())


@lru_cache(maxsize=32)
def _strings_in(body: cst.CSTNode) -> set[Any]:
    return {literal_value(node, None) for node in descendants(body) if type(node) is cst.SimpleString}


def follow(cls: Class, ctx: Reader) -> TensorType:
    """The rule for layers of this class."""
    return _Construction(cls, ctx).run()


class _Output(DataView):
    """`self.output`, which remembers the tensor that it is given."""

    tensor: Any = None

    def set_attr(self, name: str, value: Any) -> None:
        if name in ("placeholder", "raw_tensor"):
            self.tensor = value
        super().set_attr(name, value)

    def attr_placeholder(self) -> Any:
        return NotImplemented if self.tensor is None else self.tensor

    attr_raw_tensor = attr_placeholder


class _Construction:
    def __init__(self, cls: Class, ctx: Reader) -> None:
        self._cls, self._ctx, self._base = cls, ctx, _base_of(cls)
        self._trace = Trace(ctx)
        self._trace.externals = self._answer
        self._network = NetworkView(self._trace)
        self._layer = Instance(cls)
        self._sources: list[LayerView] | None = None
        self._sizing: dict[str, Any] = {}
        """The options that decide the default output, as the base class would leave those that are written."""
        self._output = _Output(self._trace, UNKNOWN_OUTPUT)
        self._is_initialised = False

    def run(self) -> TensorType:
        ctx = self._ctx
        ctx.waive(*self._options_it_may_keep() & {"n_out", "out_dim", "out_type", "in_dim", "batch_norm"})
        arguments = self._transformed()
        if declared_output(ctx):
            raise Undecidable("a comment declares its shape")
        template = self._template(arguments)
        ctx.building(template)
        self._output = _Output(self._trace, template)
        init = members.find(self._cls, "__init__")
        if isinstance(init, Function):
            self._call(Partial(self._cls.vm, init, [self._layer]), {**arguments, "output": self._output})
        else:
            self._base_init({**arguments, "output": self._output})
        return self._result()

    def _options_it_may_keep(self) -> set[Any]:
        """Those that the class names, and so may not pass on to its base."""
        functions = (getattr(x, "function", x) for name, x in _own_members(self._cls) if name in _FOLLOWED[:2])
        return {word for x in functions for word in mentioned_names(x.node.params) | _strings_in(x.node.body)}

    def _call(self, function: Any, arguments: Mapping[str, Any], *positional: Any) -> Any:
        return run_function(self._trace, "class", function, arguments, positional)

    def _class_method(self, name: str) -> Any:
        member = members.find(self._cls, name)
        if isinstance(member, Descriptor) and member.kind in ("classmethod", "staticmethod"):
            return Partial(self._cls.vm, member.function, [self._cls] * (member.kind == "classmethod"))
        if isinstance(member, Unknown):
            return None
        raise Undecidable(f"{self._cls.name}.{name} is no class method")

    def _lost(self, method: str, cause: str) -> Undecidable:
        inherited = not all(view.layer.output.known for view in self._sources or ())
        reason = f"{self._cls.name}.{method} could not be followed: {cause}"
        return Undecidable(reason, self._ctx.span("class"), inherited=inherited)

    def _transformed(self) -> dict[str, Any]:
        """The arguments of the other two calls."""
        ctx = self._ctx
        options: TracedDict = deep_copy(certain(ctx.node.options))
        del options["class"]
        options.update(_name=ctx.name, _network=self._network)
        if transform := self._class_method("transform_config_dict"):
            self._call(transform, {"network": self._network, "get_layer": HostMethod(self._get_layer)}, options)
        else:
            self._base_transform(options)
        if self._sources is None or doubt_of(options) or not all(isinstance(key, str) for key in options):
            raise self._lost("transform_config_dict", "netlint does not see what it leaves of the options")
        return {**options, "name": ctx.name, "network": self._network}

    def _get_layer(self, name: Any) -> LayerView:
        at = next((key for key, value in self._ctx.node.options.items() if value == expect(name, str)), "class")
        return LayerView(self._trace, self._ctx.named(name, at), filled=True)

    def _base_transform(self, d: Any, network: Any = None, get_layer: Any = None) -> None:
        ctx, options = self._ctx, certain(expect(d, dict))
        if get_layer is not None and not isinstance(get_layer, HostMethod):
            raise Undecidable("it looks up layers in its own way")
        if "from" in options and options["from"] != ctx.raw("from"):
            names = options["from"] if isinstance(options["from"], (list, tuple)) else [options["from"]]
            ctx.use_as_sources([self._get_layer(name).layer for name in names if name != "none"])
        elif "from" not in options and ctx.has("from"):
            raise Undecidable("it takes its sources in its own way")
        self._sources = [LayerView(self._trace, source, filled=True) for source in ctx.sources()]
        for key in ("from", "loss_opts", "loss_scale", "loss_only_on_non_search"):
            options.pop(key, None)
        vague = Unknown("RETURNN derives it from the layer's options", maybe_absent=True)
        derived = [key for key in ("loss", "state", "reuse_params") if options.get(key)]
        derived += ["initial_output"] * isinstance(options.get("initial_output"), str)
        derived += ["rec_previous_layer"] * bool(ctx.loop)
        if options.get("target") or options.get("loss"):
            derived += ["_target_layers", *(key for key in ("target", "n_out") if key not in options)]
        options.update(dict.fromkeys(derived, vague), sources=list(self._sources))
        self._sizing = {key: vague if key in derived else ctx.raw(key) for key in _SIZING}

    def _template(self, arguments: Mapping[str, Any]) -> TensorType:
        method = self._class_method("get_out_data_from_opts")
        result = None
        try:
            result = self._call(method, arguments) if method else self._base_template(arguments)
            if self._trace.changes_layers:
                raise Undecidable("it changes another layer's output")
            return described_by(self._trace, result)
        except Undecidable as gap:
            raise self._lost("get_out_data_from_opts", getattr(result, "cause", gap.reason)) from None

    def _base_template(self, arguments: Mapping[str, Any]) -> DataView:
        self._expect_own_sources(arguments.get("sources"))
        if any(arguments.get(key) != value for key, value in self._sizing.items()):
            raise Undecidable("it gives its base class other options than the layer has")
        if self._base != "CopyLayer":
            return DataView(self._trace, self._ctx.default_output())
        if any(arguments.get(key) is not None for key in _SIZING):
            raise Undecidable("it declares the size of a copy")
        return DataView(self._trace, self._ctx.input())

    def _expect_own_sources(self, sources: Any) -> None:
        if doubt_of(sources) or not isinstance(sources, (list, tuple)) or list(sources) != self._sources:
            raise Undecidable("it passes on other sources than the layer has")

    def _joined(self, src_layers: Any, name: Any = None, *, filled: bool) -> DataView:
        views = [expect(view, LayerView) for view in sequence(src_layers)]
        if len(views) == 1:
            return DataView(self._trace, views[0].layer.output, filled=filled)
        self._expect_own_sources(src_layers)
        return DataView(self._trace, concat.concatenated(self._ctx, None), filled=filled)

    def _base_init(self, arguments: Mapping[str, Any]) -> None:
        ctx, output, sources = self._ctx, self._output, list(sequence(arguments.get("sources", [])))
        if self._is_initialised or arguments.get("output") is not output:
            raise Undecidable("it gives its base class another output")
        self._refuse_unknown(arguments)
        own = OwnLayerView(self._trace, output.type, [], at="class")
        attrs = {name: own.get_attr(name) for name in _METHODS}
        attrs |= {"name": ctx.name, "network": self._network, "output": output, "sources": sources}
        if sources and self._base != "LayerBase":
            self._expect_own_sources(sources)
            concat.verify(ctx, joined := ctx.input())
            attrs["input_data"] = DataView(self._trace, joined, filled=True)
            if self._base == "CopyLayer" and joined.known:
                output.tensor = attrs["input_data"].attr_placeholder()
        self._layer.attrs.update(attrs)
        self._is_initialised = True

    def _refuse_unknown(self, arguments: Mapping[str, Any]) -> None:
        ctx = self._ctx
        widest = table.layer_class("copy", ctx.dialect.release)
        given = [key for key in arguments if key not in _SUPPLIED and ctx.has(key)]
        for key in widest.refused(given) if widest and table.covers(ctx.dialect.release) else ():
            inits = (member for name, member in _own_members(self._cls) if name == "__init__")
            guess = did_you_mean(key, {name for init in inits for name in mentioned_names(init.node.params)})
            raise Fault(
                codes.UNKNOWN_OPTION,
                f"has the option {key!r}, which {self._cls.name} does not take",
                at=key,
                help=f"did you mean {guess!r}?" if guess else None,
            )

    def _answer(self, call: ExternalCall) -> Any:
        owner, _, name = (call.path or "").rpartition(".")
        if not owner.startswith("returnn.") or not call.certain or doubt_of(call.kwargs):
            return externals.handle(self._trace, call)
        if name in ("get_concat_sources_data_template", "concat_sources"):
            return attempt(self._joined, *call.args, **call.kwargs, filled=name == "concat_sources")
        if name == "get_initializer":  # It is often given the layer, which it only reads.
            return Unknown("it is an initializer", call.span)
        if owner.rpartition(".")[2] != self._base:
            return externals.handle(self._trace, call)
        if name == "transform_config_dict":
            return attempt(self._base_transform, *call.args, **call.kwargs)
        if name == "get_out_data_from_opts" and not call.args:
            return attempt(self._base_template, call.kwargs)
        if name == "__init__" and all(arg is self._layer for arg in call.args):
            return attempt(self._base_init, call.kwargs)
        if name in _FOLLOWED:
            return NotImplemented
        self._trace.may_add_parameters |= not name.startswith(("get_", "is_"))
        return Unknown(f"it calls {self._base}.{name}", call.span)  # None of them changes the output's type.

    def _result(self) -> TensorType:
        ctx, trace, attrs = self._ctx, self._trace, self._layer.attrs
        output = attrs.get("output")
        try:
            if not self._is_initialised or not isinstance(output, DataView) or trace.changes_layers:
                raise Undecidable("netlint does not see what it makes of the output")
            result = output.type
        except Undecidable as gap:
            ctx.outcome.output = UNKNOWN_OUTPUT
            raise self._lost("__init__", gap.reason) from None
        if trace.may_add_parameters or doubt_of(attrs):
            ctx.unchecked(f"{self._cls.name}.__init__ may add parameters that netlint does not see", parameters=True)
        ctx.publish(attributes={key: x for key, x in attrs.items() if type(x) in (int, float, str, bool)})
        tensor = attempt(output.attr_placeholder)
        if isinstance(tensor, Raw):
            check_result(ctx, "class", tensor, result)
        if type(tensor) is not Raw:
            cause = getattr(tensor, "cause", "netlint does not see its output tensor")
            ctx.outcome.unchecked = ctx.outcome.unchecked or self._lost("__init__", cause)
        return result
