"""Operations that rearrange a tensor's elements, join tensors, or cut them."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from netlint.modules.plugin import (
    Axis,
    DType,
    Ints,
    Rejected,
    Size,
    Sizes,
    Tensor,
    Tensors,
    Undecidable,
    class_rule,
    convert,
    function_rule,
    known,
    session,
    sizes,
    value_rule,
)
from netlint_plugins.pytorch._shared import (
    broadcast,
    functions,
    listed_sizes,
    methods,
    new_axis,
    ops,
    promoted,
    same_axis,
)
from netlint_plugins.pytorch.indexing import sliced
from netlint_plugins.pytorch.module import Layer

_MOST_PARTS = 1024


@value_rule("torch.Tensor.shape")
def shape(input: Tensor) -> Any:
    return input.shape


@function_rule(*methods("size"))
def size(input: Tensor, dim: int | None = None) -> Any:
    if dim is not None and not input.rank:
        raise Rejected(f"has no axis {dim} to work on in {input}", kind="IndexError")
    return input.shape if dim is None else input.shape[input.index(dim)]


@function_rule(*methods("__len__"))
def length(input: Tensor) -> Any:
    return size(input, 0)


@value_rule("torch.Tensor.ndim")
def ndim(input: Tensor) -> Any:
    return input.rank


@function_rule(*methods("dim ndimension"))
def rank(input: Tensor) -> Any:
    return input.rank


@function_rule(*ops("numel"), *methods("nelement"))
def numel(input: Tensor) -> Any:
    return sizes.product(input.shape)


@function_rule("torch.Size")
def new_size(values: Sizes) -> Any:
    return values


@value_rule("torch.Tensor.data")
def data(input: Tensor) -> Tensor:
    return input.rearranged()


@function_rule(*ops("permute"))
def permute(input: Tensor, *order: Any, dims: Any = None) -> Tensor:
    indexes = [input.index(convert(dim, "int")) for dim in listed_sizes(order if dims is None else (dims,))]
    if sorted(indexes) != list(range(input.rank)):
        raise Rejected(f"must name each axis of {input} once, but names {indexes}")
    moved = (
        input.axes[old] if old == new else input.axes[old].after(f"moves it to axis {new}")
        for new, old in enumerate(indexes)
    )
    return input.rearranged(moved)


@function_rule(*ops("transpose swapaxes swapdims"))
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    first, second = input.index(dim0), input.index(dim1)
    return permute(input, [{first: second, second: first}.get(index, index) for index in range(input.rank)])


@function_rule(*ops("movedim moveaxis"))
def movedim(input: Tensor, source: int, destination: int) -> Tensor:
    order = [index for index in range(input.rank) if index != input.index(source)]
    order.insert(input.index(destination), input.index(source))
    return permute(input, order)


@value_rule("torch.Tensor.T")
def reversed_axes(input: Tensor) -> Tensor:
    return permute(input, list(reversed(range(input.rank))))


@function_rule(*ops("t"))
def matrix_transpose(input: Tensor) -> Tensor:
    if input.rank > 2:
        raise Rejected(f"needs at most 2 axes, but gets {input}")
    return reversed_axes(input)


@value_rule("torch.Tensor.mT")
def last_transposed(input: Tensor) -> Tensor:
    return transpose(input, -1, -2)


@function_rule(*ops("unsqueeze"))
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    index = input.index(dim, 1)
    return input.rearranged([*input.axes[:index], 1, *input.axes[index:]])


@function_rule(*ops("squeeze"))
def squeeze(input: Tensor, dim: Ints | None = None) -> Tensor:
    chosen = range(input.rank) if dim is None else [input.index(each) for each in dim]
    for index, found in enumerate(input.shape):
        if index in chosen and found != 1 and not sizes.differ(found, 1) and sizes.role_of(found) != "time":
            raise Undecidable("it squeezes an axis whose size may be 1")
    return input.rearranged(axis for index, axis in enumerate(input.axes) if index not in chosen or axis.size != 1)


def _declare_in_place(name: str, rule: Any) -> None:
    @function_rule(*methods(name))
    def in_place(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        try:
            return input.become(rule(input, *args, **kwargs))
        except Undecidable as gap:
            return input.become(rule.unknown(gap))


for _name, _rule in (("squeeze_", squeeze), ("unsqueeze_", unsqueeze), ("transpose_", transpose)):
    _declare_in_place(_name, _rule)


def _regrouped(old: tuple[Axis, ...], wanted: tuple[Size, ...], refusal: str) -> list[Axis]:
    """Axes of the sizes that are `wanted`, one of which may be -1. Those at either end that stay keep their roles."""
    total, rest = sizes.product(axis.size for axis in old), sizes.product(n for n in wanted if n != -1)
    if wanted.count(-1) > 1 or any(isinstance(n, int) and n < -1 for n in wanted):
        raise Rejected(refusal)
    if -1 in wanted:
        quotient = sizes.exact_quotient(total, rest)
        if quotient is None and _leaves_remainder(total, rest):
            raise Rejected(refusal, *old[-1:])
        wanted = tuple((total // rest if quotient is None else quotient) if n == -1 else n for n in wanted)
    elif sizes.differ(total, rest):
        raise Rejected(refusal, *old[-1:])
    new = [new_axis(n) for n in wanted]
    shared = min(len(old), len(new))
    front = next((i for i in range(shared) if old[i].size != wanted[i]), shared)
    back = next((i for i in range(shared - front) if old[~i].size != wanted[~i]), shared - front)
    new[:front], new[len(new) - back :] = old[:front], old[len(old) - back :]
    if not back and front < len(new) and isinstance(wanted[-1], int) and any(x.role == "feature" for x in old[front:]):
        new[-1] = Axis(wanted[-1], "feature", new[-1].way)
    return new


def _leaves_remainder(total: Size, divisor: Size) -> bool:
    """Whether it does so for every batch. `B*T*6` has none by `B*T*2`, and always one by `B*T*4`."""
    if isinstance(total, int) and isinstance(divisor, int):
        return True
    scaled = sizes.exact_quotient(total * sizes.constant_factor(divisor), divisor)
    return isinstance(scaled, int) and sizes.is_free(total)


@function_rule(*ops("reshape"), *methods("view"))
def reshape(input: Tensor, *wanted: Any, shape: Any = None, size: Any = None) -> Tensor:
    if wanted and isinstance(wanted[0], DType):
        raise Undecidable("it views a tensor as another dtype")
    asked = listed_sizes(wanted or (shape if size is None else size,))
    if input.why:  # the rank is known again
        return input.like(sizes.unknown_size() if n == -1 else n for n in asked)
    return input.rearranged(_regrouped(input.axes, asked, f"cannot make [{','.join(map(str, asked))}] of {input}"))


@function_rule(*methods("view_as reshape_as"))
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    return reshape(input, other.shape)


@function_rule(*ops("flatten ravel"))
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    start, end = input.index(start_dim), input.index(end_dim) + 1
    if start >= end:
        raise Rejected(f"cannot flatten {input} from axis {start_dim} back to axis {end_dim}")
    return input.rearranged([*input.axes[:start], *_regrouped(input.axes[start:end], (-1,), ""), *input.axes[end:]])


@function_rule(*ops("unflatten"))
def unflatten(input: Tensor, dim: int, sizes: Sizes) -> Tensor:
    index = input.index(dim)
    parts = _regrouped(input.axes[index : index + 1], sizes, f"cannot split axis {dim} of {input} into {list(sizes)}")
    return input.rearranged([*input.axes[:index], *parts, *input.axes[index + 1 :]])


@class_rule("torch.nn.Flatten")
class Flatten(Layer):
    def __init__(self, start_dim: Any = 1, end_dim: Any = -1) -> None:
        self._keep(start_dim=start_dim, end_dim=end_dim)

    def forward(self, input: Tensor) -> Tensor:
        return flatten(input, self.start_dim, self.end_dim)


@class_rule("torch.nn.Unflatten")
class Unflatten(Layer):
    def __init__(self, dim: Any, unflattened_size: Any) -> None:
        self._keep(dim=dim, unflattened_size=unflattened_size)

    def forward(self, input: Tensor) -> Tensor:
        return unflatten(input, self.dim, self.unflattened_size)


@function_rule(*methods("expand"), *ops("broadcast_to"))
def expand(input: Tensor, *wanted: Any, size: Any = None) -> Tensor:
    asked = listed_sizes(wanted or (size,))
    refusal = f"cannot expand {input} to [{','.join(map(str, asked))}]"
    if (added := len(asked) - input.rank) < 0 or -1 in asked[:added]:
        raise Rejected(refusal)
    axes = [Axis(n) for n in asked[:added]]
    for axis, n in zip(input.axes, asked[added:], strict=True):
        if n != -1 and sizes.differ(axis.size, n) and sizes.differ(axis.size, 1):
            raise Rejected(refusal, axis)
        axes.append(axis if n in (-1, axis.size) else broadcast((axis,), (Axis(n),))[0])
    return input.rearranged(axes)


@function_rule(*methods("expand_as"))
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    return expand(input, other.shape)


@function_rule(*ops("tile"))
def tile(input: Tensor, *times: Any, dims: Any = None) -> Tensor:
    counts = listed_sizes(times or (dims,))
    axes = [*[Axis(1)] * (len(counts) - input.rank), *input.axes]
    pairs = zip(axes, (1,) * (input.rank - len(counts)) + counts, strict=True)
    return input.rearranged(axis if n == 1 else Axis(axis.size * n) for axis, n in pairs)


@function_rule(*methods("repeat"))
def repeat(input: Tensor, *times: Any) -> Tensor:
    if len(listed_sizes(times)) < input.rank:
        raise Rejected(f"needs a count for each axis of {input}")
    return tile(input, *times)


@function_rule(*ops("repeat_interleave"))
def repeat_interleave(input: Tensor, repeats: Any, dim: int | None = None, output_size: Any = None) -> Tensor:
    input = flatten(input) if dim is None else input
    axes, index = list(input.axes), input.index(dim or 0)
    total = axes[index].size * convert(repeats, "Size")
    axes[index] = axes[index].after("repeats it", total)
    return input.rearranged(axes)


def _need_some(tensors: list[Tensor]) -> None:
    if not tensors:
        raise Rejected("needs at least one tensor")


@function_rule(*functions("cat concat concatenate"))
def cat(tensors: Tensors, dim: int = 0) -> Tensor:
    _need_some(tensors)
    if len(tensors) > 1 and not any(x.why for x in tensors):  # a tensor of the shape [0] goes with any other
        tensors = [x for x in tensors if x.shape != (0,)] or tensors[:1]
    shaped = [x for x in tensors if not x.why] or tensors
    axes, index = list(shaped[0].axes), shaped[0].index(dim)
    for other in shaped[1:]:
        refusal = f"cannot join {shaped[0]} and {other} along axis {dim}"
        if other.rank != len(axes):
            raise Rejected(refusal) if 1 not in (other.rank, len(axes)) else Undecidable("a tensor may be empty")
        axes = [
            a if i == index else same_axis(a, b, refusal) for i, (a, b) in enumerate(zip(axes, other.axes, strict=True))
        ]
    if not axes:
        raise Rejected("cannot join tensors without axes", help="use torch.stack")
    total = sum(sizes.unknown_size() if x.why else x.shape[index] for x in tensors)
    longest = next((x.axes[index] for x in shaped if x.axes[index].role), axes[index])
    axes[index] = longest.after(f"makes it {total}", total)
    return Tensor(axes, promoted(*tensors))


@function_rule("torch.stack")
def stack(tensors: Tensors, dim: int = 0) -> Tensor:
    _need_some(tensors)
    shaped = [x for x in tensors if not x.why] or tensors
    axes = list(shaped[0].axes)
    for other in shaped[1:]:
        refusal = f"cannot stack {shaped[0]} and {other}"
        if other.rank != len(axes):
            raise Rejected(refusal)
        axes = [same_axis(a, b, refusal) for a, b in zip(axes, other.axes, strict=True)]
    axes.insert(shaped[0].index(dim, 1), new_axis(len(tensors)))
    return Tensor(axes, promoted(*tensors))


def _parts(input: Tensor, index: int, lengths: list[Size]) -> tuple[Tensor, ...]:
    axis = input.axes[index]
    return tuple(
        input.like([*input.axes[:index], axis.after(f"makes it {n}", n), *input.axes[index + 1 :]]) for n in lengths
    )


def _countable(count: Size) -> int:
    if not isinstance(count, int) or not 0 <= count <= _MOST_PARTS:
        raise Undecidable("it cuts a tensor into a number of parts that is not known")
    return count


@function_rule(*ops("split"))
def split(input: Tensor, split_size_or_sections: Any = None, dim: int = 0, split_size: Any = None) -> Any:
    wanted = known(split_size if split_size_or_sections is None else split_size_or_sections)
    index = input.index(dim)
    total = size(input, index)
    if isinstance(wanted, (list, tuple)):
        lengths = list(convert(wanted, "Sizes"))
        if sizes.differ(sum(lengths), total):
            raise Rejected(f"cannot cut axis {dim} of {input} into {lengths}", input.axes[index])
        return _parts(input, index, lengths)
    each = convert(wanted, "Size")
    whole = _countable(total // each if each != 0 else -1)
    rest = total - whole * each
    if not isinstance(rest, int):
        raise Undecidable("it is not known whether a part is left over")
    return _parts(input, index, [*[each] * whole, *[rest] * (rest != 0)])


@function_rule(*ops("chunk"))
def chunk(input: Tensor, chunks: int, dim: int = 0) -> Any:
    total = size(input, dim)
    if chunks < 1:
        raise Rejected(f"cannot make {chunks} chunks")
    if isinstance(total, int):
        return split(input, sizes.ceil_div(total, chunks), dim)
    if sizes.shown(total) == "?":
        raise Undecidable("it cuts an axis of unknown size")
    each = sizes.ceil_div(total, _countable(chunks))
    return _parts(input, input.index(dim), [*[each] * (chunks - 1), total - each * (chunks - 1)])


@function_rule(*ops("tensor_split"))
def tensor_split(input: Tensor, indices_or_sections: Any, dim: int = 0) -> Any:
    index, total = input.index(dim), size(input, dim)
    if isinstance(indices_or_sections, int):
        count = _countable(indices_or_sections)
        return _parts(input, index, [(total + count - 1 - part) // count for part in range(count)])
    bounds = [None, *session().items(indices_or_sections), None]
    return _parts(input, index, [sliced(input.axes[index], slice(*pair)).size for pair in pairwise(bounds)])


@function_rule(*ops("unbind"))
def unbind(input: Tensor, dim: int = 0) -> Any:
    rest = [axis for index, axis in enumerate(input.axes) if index != input.index(dim)]
    return tuple(input.like(rest) for _ in range(_countable(size(input, dim))))


@function_rule(*methods("__iter__"))
def rows(input: Tensor) -> Any:
    return iter(unbind(input))
