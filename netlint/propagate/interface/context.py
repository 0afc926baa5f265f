"""What a layer rule is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeVar

from netlint.model import axes, codes, matching
from netlint.model.callables import ConfigFunction
from netlint.model.dims import Dim
from netlint.model.edits import as_source
from netlint.model.faults import Fault, OptionPath, Undecidable
from netlint.model.matching import Leniency
from netlint.model.shapes import Origin, Parameter, ParameterAxis
from netlint.model.tensor import TensorType
from netlint.propagate.interface.claims import Flags, Layer, LoopPlace
from netlint.propagate.interface.options import REQUIRED, OptionReader, T

_Axes = TypeVar("_Axes", int, list[int])


class Loop(Protocol):
    """A rec unit whose step has been inferred."""

    failed: bool
    """One of its layers has a fault, which has been reported."""
    chooses: bool
    """It holds a layer that chooses a beam."""
    iterates: bool
    """After `build`: some layer stays inside, so that a loop is really built."""

    def step(self, name: str) -> Layer | None:
        """One step of a layer, if RETURNN infers it."""

    def steps(self, *, having: str) -> dict[str, Layer]:
        """One step of each inferred layer that sets an option."""

    def targets(self) -> list[TensorType]:
        """The data that its layers use as targets, over all steps, by the order of their keys."""

    def report(self, name: str, fault: Fault) -> None:
        """An error in one of the unit's layers that shows only in the loop as a whole."""

    def build(self, needed: list[str], *, optimize: bool = True) -> Layer | None:
        """Build these layers, the outputs and the losses. Gives "output" over all steps if it left the loop."""


def _names_a_size(description: Any) -> bool:
    parts = description if isinstance(description, (list, tuple)) else [description]
    return any(isinstance(part, str) and part.lower().startswith("dim:") for part in parts)


class Context(OptionReader, ABC):
    """One layer, as its rule sees it. A rule may be run several times, so it keeps no state of its own.

    Reading a layer makes RETURNN build it, so a rule reads all that RETURNN does, and reads it first.
    """

    flags: Flags
    """What the network is built for."""
    loss_options = "loss_opts"
    """While a loss rule runs, the option that holds the loss's own options."""

    @property
    def device(self) -> Literal["cpu", "gpu"] | None:
        """None if it depends on the machine."""
        return self._scenario.device

    @property
    @abstractmethod
    def loop(self) -> LoopPlace | None:
        """Where the layer stands in the nearest rec unit, if it is in one."""

    def layer(self, at: OptionPath, default: T = REQUIRED) -> Layer | T:
        """The `Layer` that an option names, or `default` if it is absent or None."""
        name = self.option(at, REQUIRED if default is REQUIRED else None)
        return default if name is None and default is not REQUIRED else self.named(name, at)

    @abstractmethod
    def sources(self, default: str | None = None) -> list[Layer]:
        """The layers in "from". An "on demand" rule whose class has its own `default` gives it on the first call."""

    @abstractmethod
    def use_as_sources(self, layers: list[Layer]) -> None:
        """For an "on demand" rule whose class spells "from" in its own way: these layers are its sources."""

    @abstractmethod
    def layers(self, at: OptionPath) -> list[Layer]:
        """The layers that an option names, as one name or a list."""

    @abstractmethod
    def named(self, name: Any, at: OptionPath | None = None) -> Layer:
        """The layer of this name, which was written in the option `at`."""

    @abstractmethod
    def nested(self, name: str) -> Layer:
        """A layer of this layer's own `Nested` net dict."""

    @abstractmethod
    def data(self, key: str | None = None, at: OptionPath | None = None) -> Layer:
        """An entry of `extern_data`, by default the main input. Inside a loop, one step of it."""

    @abstractmethod
    def target(self, index: int = 0) -> Layer | None:
        """The layer or data that "target" names, or that the loss defaults to."""

    @abstractmethod
    def target_named(self, name: Any, at: OptionPath) -> Layer:
        """A target by name: "layer:NAME", a layer, or else a key of `extern_data`."""

    @abstractmethod
    def input(self, *, in_dim: Dim | None = REQUIRED) -> TensorType:
        """The sources, concatenated on their feature axes. `in_dim`, by default that option, picks the feature axis."""

    def axis(self, tensor: TensorType, at: OptionPath = "axis", default: Any = REQUIRED) -> int:
        """The one axis of `tensor` that an option names."""
        return self._axes(axes.find_axis, tensor, at, default)

    def axes(self, tensor: TensorType, at: OptionPath = "axes", default: Any = REQUIRED) -> list[int]:
        """The axes of `tensor` that an option names."""
        return self._axes(axes.find_axes, tensor, at, default)

    def _axes(self, find: Callable[..., _Axes], tensor: TensorType, at: OptionPath, default: Any) -> _Axes:
        description = self.option(at, default)
        positional: dict[str, Any] = {}
        if tensor.feature_dim is None and not self.dialect.has("time_is_never_the_feature"):
            tensor = tensor.replace(feature=tensor.time_axis)
        try:
            found = find(tensor, description, positional.setdefault)
        except Fault as fault:
            fault.at = at
            raise
        if _names_a_size(description) and self.dialect.lacks("axes_named_by_size"):
            message = f"names an axis by its size in {description!r}, which this release cannot"
            raise Fault(codes.UNKNOWN_AXIS, message, at=at, note=self.dialect.history("axes_named_by_size"))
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
        return Leniency(self.dialect.has("strict_dim_equality"), release=self.dialect.release, **ways)

    @abstractmethod
    def common(
        self, tensors: Sequence[TensorType], *, any_features: bool = False, allow_broadcast: bool | None = None
    ) -> TensorType:
        """The type that the tensors broadcast to. `allow_broadcast` says whether it may have more axes than any."""

    def align(self, tensor: TensorType, to: TensorType) -> TensorType:
        """`tensor` with its axes in the order of `to`, and axes of size 1 where it lacks one."""
        try:
            return matching.align(tensor, to, self.leniency())
        except Fault as fault:
            try:
                aligned = matching.align(tensor, to, self.leniency(any_lengths=True))
            except Fault:
                raise fault from None
            if not self.dialect.has("dynamic_axes_are_compared"):
                return aligned
            fault.note = fault.note or self.dialect.history("dynamic_axes_are_compared")
            raise

    @abstractmethod
    def default_output(self, out_type: Any = REQUIRED, *, target_tag: bool = False) -> TensorType:
        """The sources' type with new features, as `n_out`, `out_dim`, `out_type` or the target declare them.

        `out_type` stands in for that option. With `target_tag`, a layer sized by its target gets the target's tag.
        """

    @abstractmethod
    def out_type(self) -> dict[str, Any] | ConfigFunction | None:
        """That option: None, a dict whose unknown sizes are "?", or a function of the config."""

    @abstractmethod
    def declare(self, options: Mapping[str, Any], at: OptionPath | None = None) -> TensorType:
        """The type that RETURNN's `Data(**options)` has."""

    @abstractmethod
    def out_feature(self, name: str | None = None) -> Dim | None:
        """The tag for new features: `out_dim`, else one called `name` and sized by `n_out` or the target."""

    def new_dim(self, name: str, size: Any, kind: Any = "spatial", *, at: OptionPath | None = None, **more: Any) -> Dim:
        """A generated tag whose size the option `at` decided. `more` goes to `Dim`."""
        return Dim(name, size, kind, origin=self.origin(at), **more)

    def origin(self, at: OptionPath | None = None) -> Origin:
        """This layer's option as what decided a size, for the labels of a finding."""
        what = "its class" if at is None else at if isinstance(at, str) else str(at[0])
        return Origin(self._path, what, self.span(at))

    @abstractmethod
    def building(self, output: TensorType) -> None:
        """Say that the output is inferred, and that what follows happens only if RETURNN builds the layer.

        Inside a rec unit RETURNN first infers every layer for one step, and may then build it over all steps or not at
        all. A fault raised before this call counts in either case. `Undecidable` after it keeps the output.
        """

    def waive(self, *options: str) -> None:
        """Switch off the shared handling of "n_out", "out_dim", "in_dim", "out_type", "initial_output", "batch_norm"
        or "target" (sizing by it), for a class that treats the option in its own way."""
        self._claims.waived.update(options)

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
        layers = [origin.layer for origin in origins]
        from_input = not at and self._claims.input is not None and layers[:1] != [self._path]
        order = size.order or (tuple([part for dim in size.operands for part in dim.order]) if size.operands else ())
        is_own = layers.count(self._path) == len(layers) > 0  # it may borrow an input's tag
        return ParameterAxis(
            value if isinstance(value, int) else None, role, origins, from_input, () if is_own else order
        )

    def parameter(
        self,
        name: str,
        *sizes: ParameterAxis | Dim | int | None,
        dtype: str | None = "float32",
        optional: bool = False,
        auxiliary: bool = False,
    ) -> None:
        """Declare a saved variable, by its name within the layer's scope. A leading "../" goes up one level.

        Sizes from `sized` let a finding say what each axis is for.
        """
        shape = tuple([size if isinstance(size, ParameterAxis) else self.sized(size, "units") for size in sizes])
        prefix = self._claims.prefix
        while name.startswith("../"):
            prefix, name = prefix[: prefix.rfind("/", 0, -1) + 1], name[3:]
        self._claims.requests.append(Parameter(prefix + name, shape, dtype, self._path, optional, auxiliary))

    def parameter_scope(self, name: str) -> None:
        """Put one more level between the layer's scope and its variables, nested layers included."""
        self._claims.prefix += name + "/"

    @abstractmethod
    def batch_norm(self, tensor: TensorType, at: tuple[Any, ...] = ()) -> None:
        """Declare batch normalisation of `tensor`, with the options under `at`; by default the layer's own."""

    @abstractmethod
    def check_loss(self, at: str, opts: str, output: TensorType, target: TensorType | None) -> None:
        """Check the loss that the option `at` names, with the options under `opts`."""

    def unchecked(self, reason: str, *, parameters: bool = False) -> None:
        """Say that part of the layer was not checked, and carry on. With `parameters`, it may have more of them."""
        self._claims.unchecked = self._claims.unchecked or Undecidable(reason)
        self._claims.parameters_known &= not parameters

    def sub_output(self, name: str, output: TensorType | Layer | str) -> None:
        """Offer "LAYER/name" to others. A string says why it cannot be read. Call this before `building`."""
        if isinstance(output, TensorType):
            output = Layer(self.path, output, None, f"{self.name}/{name}_output", self._claims.beam_size)
        self._claims.sub_outputs[name] = output

    def publish(self, **facts: Any) -> None:
        """Add to `Layer.facts`, for the rules of layers that read this one. Call this before `building`."""
        self._claims.facts.update(facts)

    def set_beam(self, size: int | None, *, chooses: bool = False) -> None:
        """The output's beam, where it is not that of the layers read. A layer that chooses stays inside its loop."""
        self._claims.beam_size, self._claims.chooses_beam = size, chooses

    def collocate(self, name: str) -> None:
        """Keep the layer inside a loop as long as this layer of the unit is, as "collocate_with" does."""
        self._claims.collocated.append(name)

    def name_tensor(self, name: str) -> None:
        """RETURNN's name for the output, where it is not "LAYER_output"."""
        self._claims.tensor_name = name

    @abstractmethod
    def expression(self, text: str, at: OptionPath) -> ConfigFunction:
        """Python source held by an option, as a function whose keyword arguments are the names in scope."""

    @abstractmethod
    def run_code(self, at: str, output: TensorType | None = None) -> object:
        """Evaluate the function or Python source in an option, with stand-ins for RETURNN's objects.

        With `output`, it is TensorFlow code that must compute that from `source(i)`. Without, it is a function of the
        layer's options and `network`, and its result is returned.
        """

    @abstractmethod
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

    @abstractmethod
    def rec_unit(self, at: str, axis: Dim, source: TensorType | None) -> Loop:
        """Infer one step of the net dict in an option, as a loop over `axis` with `source` as "data:source"."""
