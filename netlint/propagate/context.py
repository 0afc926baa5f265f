"""What a layer rule is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from netlint.model import axes, codes, matching
from netlint.model.callables import ConfigFunction
from netlint.model.dims import Dim
from netlint.model.faults import Fault, OptionPath, Undecidable
from netlint.model.matching import Leniency
from netlint.model.shapes import Origin, ParameterAxis
from netlint.model.tensor import TensorType
from netlint.model.values import doubt_of, span_of
from netlint.propagate import batch_norm, concat, losses, outputs
from netlint.propagate.graph import Layer, LoopPlace, Node, Request
from netlint.propagate.options import REQUIRED, as_source
from netlint.propagate.reading import Reader
from netlint.propagate.scope import InlineFrame, InlineScope

if TYPE_CHECKING:
    from netlint.propagate.loop import Loop


class Inferred(BaseException):
    """The layer's output is known, and RETURNN goes no further with it."""


class Context(Reader):
    """One layer, as its rule sees it. A rule may be run several times, so it keeps no state of its own."""

    _concatenated = False
    loss_options = "loss_opts"
    """While a loss rule runs, the option that holds the loss's own options."""

    @property
    def device(self) -> Literal["cpu", "gpu"] | None:
        """None if it depends on the machine."""
        return self._run.scenario.device

    @property
    def loop(self) -> LoopPlace | None:
        """Where the layer stands in the nearest rec unit, if it is in one."""
        return self._node.scope.frame.place(self._node)

    @property
    def path(self) -> str:
        return self._node.path

    def input(self, *, in_dim: Dim | None = REQUIRED) -> TensorType:
        """The sources, concatenated on their feature axes. `in_dim`, by default that option, picks the feature axis."""
        result = concat.concatenated(self, self.dim("in_dim") if in_dim is REQUIRED else in_dim)
        self._outcome.input, self._concatenated = result, True
        return result

    def axis(self, tensor: TensorType, at: OptionPath = "axis", default: Any = REQUIRED) -> int:
        """The one axis of `tensor` that an option names."""
        return self._axes(axes.find_axis, tensor, at, default)  # type: ignore[no-any-return]

    def axes(self, tensor: TensorType, at: OptionPath = "axes", default: Any = REQUIRED) -> list[int]:
        """The axes of `tensor` that an option names."""
        return self._axes(axes.find_axes, tensor, at, default)  # type: ignore[no-any-return]

    def _axes(self, find: Callable[..., Any], tensor: TensorType, at: OptionPath, default: Any) -> Any:
        description, positional = self.option(at, default), dict[str, Any]()
        if not self.dialect.has("time_is_never_the_feature") and tensor.feature_dim is None:
            tensor = tensor.replace(feature=tensor.time_axis)
        try:
            found = find(tensor, description, positional.setdefault)
        except Fault as fault:
            fault.at = at
            raise
        for style, written in positional.items():
            change = "integer_axes_refused" if style == "integer" else "positional_axes_refused"
            if self.dialect.has(change):
                names = [axes.describe_axis(tensor, axis) for axis in (found if isinstance(found, list) else [found])]
                better = names if isinstance(description, (list, tuple)) else names[0]
                # An integer may count in another layout than the tensor's, so only the rule could vouch for it.
                fixes = () if None in names else self.edit(at, better, safe=style == "order" or tensor.batch_axis == 0)
                advice = "name it by a dim tag" if None in names else f"use {as_source(better)}"
                self.refuse(change, f"names an axis by its position ({written!r})", at=at, help=advice, edits=fixes)
        return found

    def leniency(self, **ways: bool) -> Leniency:
        """Axis matching as the dialect does it, with the named fields of `Leniency` set."""
        return Leniency(self.dialect.has("strict_dim_equality"), **ways)

    def common(
        self, tensors: Sequence[TensorType], *, any_features: bool = False, allow_broadcast: bool | None = None
    ) -> TensorType:
        """The type that the tensors broadcast to. `allow_broadcast` says whether it may have more axes than any."""
        if len(tensors) == 1:
            return tensors[0]
        stretch = not self.dialect.has("size_one_axes_do_not_match")
        leniency = self.leniency(
            by_size=True, any_kind=True, any_features=any_features, broadcast=stretch, placeholders=True, derived=True
        )
        common = matching.common_type(tensors, leniency)
        if not allow_broadcast and all(tensor.rank < common.rank for tensor in tensors):
            outputs.check_broadcast(self, tensors, common, forbidden=allow_broadcast is False)
        return common

    def align(self, tensor: TensorType, to: TensorType) -> TensorType:
        """`tensor` with its axes in the order of `to`, and axes of size 1 where it lacks one."""
        return matching.align(tensor, to, self.leniency(any_lengths=not self.dialect.has("dynamic_axes_are_compared")))

    def default_output(self, out_type: Any = REQUIRED, *, target_tag: bool = False) -> TensorType:
        """The sources' type with new features, as `n_out`, `out_dim`, `out_type` or the target declare them.

        `out_type` stands in for that option. With `target_tag`, a layer sized by its target gets the target's tag.
        """
        return outputs.default_output(self, self.out_type() if out_type is REQUIRED else out_type, target_tag)

    def out_type(self) -> Any:
        """That option: None, a dict whose unknown sizes are "?", or a function of the config."""
        return outputs.read_out_type(self)

    def declare(self, options: Mapping[str, Any], at: OptionPath | None = None) -> TensorType:
        """The type that RETURNN's `Data(**options)` has."""
        return outputs.declare(self, options, at)

    def out_feature(self, name: str | None = None) -> Dim | None:
        """The tag for new features: `out_dim`, else one called `name` and sized by `n_out` or the target."""
        return outputs.out_feature(self, name or f"{self.name}:feature-dense")

    def new_dim(self, name: str, size: Any, kind: Any = "spatial", *, at: OptionPath | None = None, **more: Any) -> Dim:
        """A generated tag whose size the option `at` decided. `more` goes to `Dim`."""
        return Dim(name, size, kind, origin=self.origin(at), **more)

    def origin(self, at: OptionPath | None = None) -> Origin:
        what = "its class" if at is None else at if isinstance(at, str) else str(at[0])
        return Origin(self.path, what, self.span(at))

    def building(self, output: TensorType) -> None:
        """Say that the output is inferred, and that what follows happens only if RETURNN builds the layer.

        Inside a rec unit RETURNN first infers every layer for one step, and may then build it over all steps or not at
        all. A fault raised before this call counts in either case. `Undecidable` after it keeps the output.
        """
        if self._building:
            return
        outcome = self._outcome
        outcome.output = output
        outputs.verify_out_shape(self, output)
        if self._node.scope.frame.template or not (outcome.available or self.flags.eval):
            raise Inferred
        self._building = outcome.built = True
        self._verify_fed()
        outputs.verify_declarations(self, output)
        if self._concatenated and outcome.input:
            concat.verify(self, outcome.input)

    def waive(self, *options: str) -> None:
        """Switch off the shared handling of "n_out", "out_dim", "in_dim", "out_type", "initial_output", "batch_norm"
        or "target" (sizing by it), for a class that treats the option in its own way."""
        self._outcome.waived.update(options)

    def sized(self, size: Dim | int | None, role: str, at: OptionPath | None = None) -> ParameterAxis:
        """An axis for `parameter`. Its size was decided by the option `at`, or else wherever the tag was born."""
        if not isinstance(size, Dim):
            return ParameterAxis(size, role, (self.origin(at),) if at else ())
        value = size.size_or_unknown
        if value is None:
            raise Fault(
                codes.NO_FEATURE_AXIS,
                f"needs a static size for its {role}, but the axis {size} is dynamic",
                dims=[size],
            )
        origins = (self.origin(at),) if at else size.origins()
        source = self._outcome.input
        from_input = not at and source is not None and all(origin.layer != self.path for origin in origins[:1])
        return ParameterAxis(value if isinstance(value, int) else None, role, origins, from_input)

    def parameter(
        self,
        name: str,
        *sizes: ParameterAxis,
        dtype: str | None = "float32",
        optional: bool = False,
        auxiliary: bool = False,
    ) -> None:
        """Declare a saved variable, by its name within the layer's scope. A leading "../" goes up one level."""
        prefix = self._outcome.prefix
        while name.startswith("../"):
            prefix, name = prefix[: prefix.rfind("/", 0, -1) + 1], name[3:]
        self._outcome.requests.append(Request(prefix + name, sizes, dtype, optional, auxiliary))

    def parameter_scope(self, name: str) -> None:
        """Put one more level between the layer's scope and its variables, nested layers included."""
        self._outcome.prefix += name + "/"

    def batch_norm(self, tensor: TensorType, at: tuple[Any, ...] = ()) -> None:
        """Declare batch normalisation of `tensor`, with the options under `at`; by default the layer's own."""
        batch_norm.declare(self, tensor, at)

    def check_loss(self, at: str, opts: str, output: TensorType, target: TensorType | None) -> None:
        """Check the loss that the option `at` names, with the options under `opts`."""
        losses.check(self, at, opts, output, target)

    def unchecked(self, reason: str, *, parameters: bool = False) -> None:
        """Say that part of the layer was not checked, and carry on. With `parameters`, it may have more of them."""
        self._outcome.unchecked = self._outcome.unchecked or Undecidable(reason)
        self._outcome.parameters_known &= not parameters

    def sub_output(self, name: str, output: TensorType | Layer | str) -> None:
        """Offer "LAYER/name" to others. A string says why it cannot be read. Call this before `building`."""
        if isinstance(output, TensorType):
            output = Layer(self.path, output, None, f"{self.name}/{name}_output", self._outcome.beam_size)
        self._outcome.sub_outputs[name] = output

    def publish(self, **facts: Any) -> None:
        """Add to `Layer.facts`, for the rules of layers that read this one. Call this before `building`."""
        self._outcome.facts.update(facts)

    def set_beam(self, size: int | None, *, chooses: bool = False) -> None:
        """The output's beam, where it is not that of the layers read. A layer that chooses stays inside its loop."""
        self._outcome.beam_size, self._outcome.chooses_beam = size, chooses

    def collocate(self, name: str) -> None:
        """Keep the layer inside a loop as long as this layer of the unit is, as "collocate_with" does."""
        self._outcome.collocated.append(name)

    def name_tensor(self, name: str) -> None:
        """RETURNN's name for the output, where it is not "LAYER_output"."""
        self._outcome.tensor_name = name

    def expression(self, text: str, at: OptionPath) -> ConfigFunction:
        """Python source held by an option, as a function whose keyword arguments are the names in scope."""
        from netlint.source.read import compile_expression

        return compile_expression(text, self.span(at), self._run.scenario.config)

    def run_code(self, at: str, output: TensorType | None = None) -> Any:
        """Evaluate the function or Python source in an option, with stand-ins for RETURNN's objects.

        With `output`, it is TensorFlow code that must compute that from `source(i)`. Without, it is a function of the
        layer's options and `network`, and its result is returned.
        """
        from netlint.propagate.host import evaluation

        return evaluation.call(self, at) if output is None else evaluation.trace(self, at, output)

    def inline(
        self,
        at: str,
        *,
        given: Mapping[str, Layer] | None = None,
        view: Callable[[TensorType], TensorType] | None = None,
        loop: LoopPlace | None = REQUIRED,
        name_scope: str | None = None,
        build: bool = True,
    ) -> Layer:
        """Work out the layer dict in an option, under this layer's name, and offer its sub-outputs as this layer's.

        Names mean to it what they do to this layer, but for those `given`; `view` changes all else that it reads.
        `name_scope` is the default for that option. Without `build`, it is only inferred.
        """
        options, node = self.raw(at), self._node
        if doubt := doubt_of(options):
            raise Undecidable(doubt.cause, doubt.span)
        if not isinstance(options, dict):
            raise self.bad_value(at, "a layer dict")
        frame = InlineFrame(node, view, self.loop if loop is REQUIRED else loop, template=not build)
        holder = InlineScope(node, frame, given or {})
        holder.name_scope = name_scope
        inner = holder.nodes[at] = Node(holder, node.name, node.path, options, span_of(options) or node.name_span)
        self._outcome.scopes.append(holder)
        self._run.resolve(inner)
        self._run.drain(frame)
        assert inner.outcome
        offered = (
            {name: child.as_layer() for name, child in inner.inner.nodes.items() if child.done} if inner.inner else {}
        )
        self._outcome.sub_outputs = {**offered, **inner.outcome.sub_outputs, **self._outcome.sub_outputs}
        return inner.as_layer()

    def rec_unit(self, at: str, axis: Dim, source: TensorType | None) -> Loop:
        """Infer one step of the net dict in an option, as a loop over `axis` with `source` as "data:source"."""
        from netlint.propagate.loop import Loop

        return Loop(self, self._node, self._outcome, at, axis, source)
