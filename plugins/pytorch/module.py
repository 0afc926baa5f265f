"""`torch.nn.Module`, and the modules that give back the shape that they get."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from netlint.modules.plugin import (
    BUFFERS,
    Object,
    Rejected,
    Size,
    Tensor,
    Undecidable,
    Unknown,
    class_rule,
    codes,
    convert,
    function_rule,
    known,
    members_of,
    session,
    walk,
)
from netlint_plugins.pytorch._shared import bad_argument, need_features, parameter, sized

_NOT_MODELLED = """T_destination call_super_init dump_patches extra_repr get_buffer get_extra_state get_parameter
    ipu mtia register_load_state_dict_post_hook register_load_state_dict_pre_hook register_state_dict_post_hook
    register_state_dict_pre_hook set_extra_state set_submodule to_empty xpu _apply _backward_hooks _backward_pre_hooks
    _buffers _call_impl _compiled_call_impl _forward_hooks _forward_hooks_always_called _forward_hooks_with_kwargs
    _forward_pre_hooks _forward_pre_hooks_with_kwargs _get_backward_hooks _get_backward_pre_hooks _get_name
    _is_full_backward_hook _load_from_state_dict _load_state_dict_post_hooks _load_state_dict_pre_hooks
    _maybe_warn_non_full_backward_hook _modules _named_members _non_persistent_buffers_set _parameters
    _register_load_state_dict_pre_hook _register_state_dict_hook _replicate_for_data_parallel _save_to_state_dict
    _slow_forward _state_dict_hooks _state_dict_pre_hooks _version _wrapped_call_impl"""


@class_rule("torch.nn.Module")
class Module(Object):
    UNMODELLED: ClassVar[frozenset[str] | None] = frozenset(_NOT_MODELLED.split())

    def __init__(self) -> None:
        self.training = True
        setattr(self, BUFFERS, {})

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return session().forward_call(session().attribute(self, "forward"))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if type(self).UNMODELLED is None:
            raise Undecidable(f"netlint does not model what {type(self).__name__} computes")
        message = f"is called, but {session().class_name(self)} has no method `forward`"
        raise Rejected(message, code=codes.BAD_MODULE_ARGUMENT, kind="NotImplementedError")

    def register_buffer(self, name: str, tensor: Any, persistent: Any = True) -> None:
        setattr(self, BUFFERS, {**dict(session().entries(getattr(self, BUFFERS))), name: persistent})
        is_array = isinstance(tensor, Unknown) or (isinstance(tensor, Tensor) and tensor.saved_as)
        setattr(self, name, convert(tensor, "Tensor").rearranged() if is_array else tensor)

    def register_parameter(self, name: str, param: Any) -> None:
        setattr(self, name, param)

    def add_module(self, name: str, module: Any) -> None:
        if "." in name:
            raise bad_argument(f"cannot take the name {name!r}, which has a dot", "KeyError")
        setattr(self, name, module)

    register_module = add_module

    def register_forward_hook(self, *args: Any, **kwargs: Any) -> Any:
        session().set_attribute(self, "forward", Unknown("a hook may change what it computes", path="a hook"))
        return Unknown("it is the handle of a hook", path="a handle")

    register_forward_pre_hook = register_forward_hook

    def train(self, mode: Any = True) -> Any:
        self.training = mode
        for child in members_of(self).children.values():
            session().call(session().attribute(child, "train"), mode)
        return self

    def eval(self) -> Any:
        return session().call(session().attribute(self, "train"), False)

    def apply(self, fn: Any) -> Any:
        for child in members_of(self).children.values():
            session().call(session().attribute(child, "apply"), fn)
        session().call(fn, self)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Any:
        return self

    cpu = cuda = float = double = half = bfloat16 = type = share_memory = requires_grad_ = to

    def zero_grad(self, *args: Any, **kwargs: Any) -> Any:
        return Unknown("netlint does not follow values", path="values")

    load_state_dict = state_dict = compile = zero_grad
    register_backward_hook = register_full_backward_hook = register_full_backward_pre_hook = zero_grad

    def get_submodule(self, target: str) -> Any:
        found: Any = self
        for name in filter(None, target.split(".")):
            found = getattr(found, name)
        return found

    def named_children(self) -> Iterator[tuple[str, Any]]:
        return _once_each(_certain(self, recurse=False, part="children"))

    def named_modules(self) -> Iterator[tuple[str, Any]]:
        return _once_each(_with_itself(self))

    def named_parameters(self, *, recurse: bool = True) -> Iterator[tuple[str, Any]]:
        return _once_each(_certain(self, recurse, "parameters"))

    def named_buffers(self, *, recurse: bool = True) -> Iterator[tuple[str, Any]]:
        return _once_each(_certain(self, recurse, "buffers"))

    def children(self) -> Iterator[Any]:
        return (value for _, value in self.named_children())

    def modules(self) -> Iterator[Any]:
        return (value for _, value in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Any]:
        return (value for _, value in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Any]:
        return (value for _, value in self.named_buffers(recurse=recurse))


def _with_itself(module: Object) -> Iterator[tuple[str, Any]]:
    for path, found, members in walk(module):
        yield path, found
        for why in members.unknown.values():
            raise Undecidable(why.cause, why.span)


def _certain(module: Object, recurse: bool, part: str) -> Iterator[tuple[str, Any]]:
    for path, _, members in walk(module) if recurse else [("", module, members_of(module))]:
        yield from ((f"{path}.{name}".lstrip("."), value) for name, value in getattr(members, part).items())
        for why in members.unknown.values():
            raise Undecidable(why.cause, why.span)


def _once_each(named: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, value in named:
        if value not in seen:
            seen.add(value)
            yield name, value


class Layer(Module):
    """A module of torch's own, which has more attributes than its rule."""

    UNMODELLED = None

    def reset_parameters(self) -> None:
        """Values are not followed."""

    flatten_parameters = reset_parameters

    def _keep(self, **attributes: Any) -> None:
        Module.__init__(self)
        for name, value in attributes.items():
            setattr(self, name, value)

    def _optional(self, name: str) -> Tensor | None:
        """A parameter that the module may lack."""
        value = session().attribute(self, name)
        return None if value is None else convert(value, "Tensor")


def variants(base: type[Layer], *names: str, **attributes: Any) -> None:
    """Declares classes of torch that differ from `base` only in these attributes."""
    for name in names:
        class_rule(f"torch.nn.{name}")(type(name, (base,), {"__module__": base.__module__, **attributes}))


@class_rule("torch.nn.Identity")
class Identity(Layer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._keep()

    def forward(self, input: Any) -> Any:
        return input.rearranged() if isinstance(input, Tensor) else input


class _Activation(Layer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._keep()

    def forward(self, input: Tensor) -> Tensor:
        return input.like()


variants(
    _Activation,
    *[
        "ReLU",
        "ReLU6",
        "LeakyReLU",
        "RReLU",
        "ELU",
        "CELU",
        "SELU",
        "GELU",
        "SiLU",
        "Mish",
        "Tanh",
        "Sigmoid",
        "LogSigmoid",
    ],
)
variants(
    _Activation,
    *["Softplus", "Softsign", "Softshrink", "Hardtanh", "Hardsigmoid", "Hardswish", "Hardshrink", "Tanhshrink"],
)
variants(_Activation, "Threshold", "LocalResponseNorm")


class _Dropout(Layer):
    def __init__(self, p: Any = 0.5, inplace: Any = False) -> None:
        if isinstance(p, (int, float)) and not 0 <= p <= 1:
            raise bad_argument(f"needs a probability from 0 to 1, not {p}")
        self._keep(p=p)

    def forward(self, input: Tensor) -> Tensor:
        return input.like()


variants(_Dropout, "Dropout", "Dropout1d", "Dropout2d", "Dropout3d", "AlphaDropout", "FeatureAlphaDropout")


@class_rule("torch.nn.PReLU")
class PReLU(Layer):
    def __init__(self, num_parameters: Size = 1, init: Any = 0.25) -> None:
        self._keep(num_parameters=num_parameters, weight=parameter(sized(num_parameters, "channels", "num_parameters")))

    def forward(self, input: Tensor) -> Tensor:
        (channels,) = self.weight.axes
        if isinstance(channels.size, int) and channels.size > 1 and input.rank > 1:
            need_features(input, 1, channels, "channels")
        return input.like()


@function_rule("torch.nn.Parameter")
def new_parameter(data: Any = None, requires_grad: Any = True) -> Tensor:
    return (Tensor([0]) if data is None else convert(data, "Tensor")).saved("parameter")


@function_rule("torch.nn.Buffer")
def new_buffer(data: Tensor, persistent: Any = True) -> Tensor:
    return data.saved("buffer") if known(persistent) else data.rearranged()
