"""Recurrent layers and cells, and packed sequences."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import (
    Axis,
    Primitive,
    Rejected,
    Size,
    Tensor,
    Undecidable,
    class_rule,
    codes,
    convert,
    function_rule,
    known,
    session,
    sizes,
    value_rule,
)
from netlint_plugins.pytorch._shared import (
    bad_argument,
    features_of,
    need_features,
    need_floats,
    need_rank,
    parameter,
    same_axis,
    sized,
)
from netlint_plugins.pytorch.module import Layer

_UTILS = "torch.nn.utils.rnn"
_MOST_LAYERS = 200


class PackedSequence(Primitive):
    class_paths = (f"{_UTILS}.PackedSequence",)

    def __init__(self, packed: Tensor, batch: Axis, time: Axis) -> None:
        self.packed, self.batch, self.time = packed, batch, time

    def is_instance(self, class_path: str) -> bool | None:
        return class_path == "builtins.tuple" or super().is_instance(class_path)


@value_rule(f"{_UTILS}.PackedSequence.data")
def packed_data(packed: Any) -> Any:
    return packed.packed


def batch_and_time(input: Tensor, batch_first: bool, doing: str) -> tuple[Axis, Axis]:
    """What a layer takes for them. It warns if they are the other way round."""
    batch, time = input.axes[:2] if batch_first else input.axes[1::-1]
    if (batch.role, time.role) == ("time", "batch"):
        message = f"{doing} the batch axis of {input}, since batch_first is {batch_first}"
        session().warn(codes.WRONG_AXIS_ROLE, message, time, help=f"set batch_first={not batch_first}")
    return batch, time


@function_rule(f"{_UTILS}.pack_padded_sequence")
def pack(input: Tensor, lengths: Any, batch_first: bool = False, enforce_sorted: Any = True) -> Any:
    input.index(1)
    batch, time = input.axes[:2] if batch_first else input.axes[1::-1]
    longest = lengths.top if isinstance(lengths, Tensor) else None
    if (
        isinstance(lengths, Tensor)
        and not lengths.why
        and lengths.rank == 1
        and sizes.differ(lengths.shape[0], batch.size)
    ):
        help = None if batch_first else "set batch_first=True"
        raise Rejected(f"takes {batch} of {input} for the batch, but gets the lengths {lengths}", batch, help=help)
    # Padding comes back only up to the longest sequence.
    size = sizes.varying_size(time.role) if longest is None else longest
    packed = input.like([sizes.varying_size(), *input.axes[2:]])
    packed.sources = input.sources
    return PackedSequence(packed, batch, time if size == time.size else time.after("cuts it to the longest", size))


@function_rule(f"{_UTILS}.pad_packed_sequence")
def unpack(sequence: Any, batch_first: bool = False, padding_value: Any = 0, total_length: Size | None = None) -> Any:
    if not isinstance(known(sequence), PackedSequence):
        raise Undecidable("it unpacks what is not known to be a PackedSequence")
    batch, time = sequence.batch, sequence.time
    lengths = Tensor([batch], "int64")
    lengths.top = time.size
    time = time if total_length is None else time.after(f"makes it {total_length}", total_length)
    return sequence.packed.like(
        [*((batch, time) if batch_first else (time, batch)), *sequence.packed.axes[1:]]
    ), lengths


def _check_state(given: Any, wanted: list[Tensor]) -> None:
    states = list(session().items(given)) if isinstance(given, (tuple, list)) else [given]
    for state, expected in zip(states, wanted, strict=False):
        if isinstance(state, Tensor) and not state.why:
            refusal = f"needs a state {expected}, but gets {state}"
            if state.rank != expected.rank:
                raise Rejected(refusal)
            for found, axis in zip(state.axes, expected.axes, strict=True):
                same_axis(found, axis, refusal)


@class_rule("torch.nn.RNNBase")
class RNNBase(Layer):
    GATES = 1

    def _set_up(
        self, inputs: Size, hidden: Size, layers: int, bias: bool, both_ways: bool, projected: int, **options: Any
    ) -> None:
        if layers < 1 or sizes.compare(hidden, "<=", 0):
            raise bad_argument("needs a hidden_size and num_layers of at least 1")
        if projected and (self.GATES != 4 or sizes.compare(projected, ">=", hidden)):
            raise bad_argument("can have a proj_size only in an LSTM, and only below its hidden_size")
        if layers > _MOST_LAYERS:
            raise Undecidable(f"it has more than {_MOST_LAYERS} layers")
        self._keep(
            input_size=inputs,
            hidden_size=hidden,
            num_layers=layers,
            bias=bias,
            bidirectional=both_ways,
            proj_size=projected,
            **options,
        )
        gates, cells = sized(self.GATES * hidden, "gate units", "hidden_size"), sized(hidden, "units", "hidden_size")
        state = sized(projected, "projected units", "proj_size") if projected else cells
        below = sized(inputs, "input features", "input_size")
        for layer in range(layers):
            for name in (f"l{layer}", f"l{layer}_reverse")[: 1 + both_ways]:
                shapes: dict[str, tuple[Axis, ...]] = {"weight_ih": (gates, below), "weight_hh": (gates, state)}
                shapes |= {"bias_ih": (gates,), "bias_hh": (gates,)} if bias else {}
                shapes |= {"weight_hr": (state, cells)} if projected else {}
                for kind, axes in shapes.items():
                    setattr(self, f"{kind}_{name}", parameter(*axes))
            below = sized(
                state.size * (1 + both_ways),
                "input features",
                "proj_size" if projected else "hidden_size",
                "bidirectional",
            )

    def forward(self, input: Any, hx: Any = None) -> Any:
        is_packed = isinstance(input, PackedSequence)
        frames: Tensor = input.packed if is_packed else convert(input, "Input")
        need_rank(frames, (2,) if is_packed else (2, 3))
        need_features(frames, -1, convert(self.weight_ih_l0, "Tensor").axes[-1], "features")
        need_floats(frames)
        batch = (
            [input.batch]
            if is_packed
            else batch_and_time(frames, self.batch_first, "runs along")[:1]
            if frames.rank == 3
            else []
        )
        ways, width = 1 + self.bidirectional, self.proj_size or self.hidden_size
        states = [
            Tensor([ways * self.num_layers, *batch, size])
            for size in (width, self.hidden_size)[: 1 + (self.GATES == 4)]
        ]
        _check_state(hx, states)
        output = frames.like([*frames.axes[:-1], features_of(Axis(ways * width))])
        return PackedSequence(output, input.batch, input.time) if is_packed else output, tuple(states) if states[
            1:
        ] else states[0]


class _Gated(RNNBase):
    def __init__(
        self,
        input_size: Size,
        hidden_size: Size,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: Any = False,
        dropout: Any = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
    ) -> None:
        self._set_up(
            input_size,
            hidden_size,
            num_layers,
            bias,
            bidirectional,
            proj_size,
            batch_first=batch_first,
            dropout=dropout,
        )


@class_rule("torch.nn.LSTM")
class LSTM(_Gated):
    GATES = 4


@class_rule("torch.nn.GRU")
class GRU(_Gated):
    GATES = 3


@class_rule("torch.nn.RNN")
class RNN(RNNBase):
    def __init__(
        self,
        input_size: Size,
        hidden_size: Size,
        num_layers: int = 1,
        nonlinearity: Any = "tanh",
        bias: bool = True,
        batch_first: Any = False,
        dropout: Any = 0.0,
        bidirectional: bool = False,
    ) -> None:
        self._set_up(
            input_size, hidden_size, num_layers, bias, bidirectional, 0, batch_first=batch_first, dropout=dropout
        )


@class_rule("torch.nn.RNNCellBase")
class RNNCellBase(Layer):
    def __init__(self, input_size: Size, hidden_size: Size, bias: bool, num_chunks: Size) -> None:
        gates = sized(num_chunks * hidden_size, "gate units", "hidden_size")
        self._keep(input_size=input_size, hidden_size=hidden_size, bias=bias)
        self.weight_ih = parameter(gates, sized(input_size, "input features", "input_size"))
        self.weight_hh = parameter(gates, sized(hidden_size, "units", "hidden_size"))
        self.bias_ih, self.bias_hh = (parameter(gates) if bias else None for _ in range(2))


class _Cell(RNNCellBase):
    GATES = 1

    def __init__(self, input_size: Size, hidden_size: Size, bias: bool = True) -> None:
        super().__init__(input_size, hidden_size, bias, self.GATES)

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        need_rank(input, (1, 2))
        need_features(input, -1, convert(self.weight_ih, "Tensor").axes[-1], "features")
        state = input.like([*input.axes[:-1], features_of(convert(self.weight_hh, "Tensor").axes[-1])])
        _check_state(hx, [state, state])
        return (state, state.like()) if self.GATES == 4 else state


@class_rule("torch.nn.LSTMCell")
class LSTMCell(_Cell):
    GATES = 4


@class_rule("torch.nn.GRUCell")
class GRUCell(_Cell):
    GATES = 3


@class_rule("torch.nn.RNNCell")
class RNNCell(_Cell):
    def __init__(self, input_size: Size, hidden_size: Size, bias: bool = True, nonlinearity: Any = "tanh") -> None:
        super().__init__(input_size, hidden_size, bias)
