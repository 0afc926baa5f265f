"""Weight norm and its kin, which save a weight under other names."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import Object, Tensor, Undecidable, Unknown, convert, function_rule, known, session, sizes
from netlint_plugins.pytorch._shared import parameter, rf
from netlint_plugins.pytorch.containers import ModuleDict, ModuleList
from netlint_plugins.pytorch.module import Identity

_UTILS = "torch.nn.utils"


def _taken(module: Any, name: Any) -> Tensor | None:
    """The parameter, which stays as a plain tensor. None if the module is now unknown."""
    try:
        weight: Tensor = convert(getattr(convert(module, "Object"), convert(name, "str")), "Tensor")
        if weight.why or weight.saved_as != "parameter":
            raise Undecidable("a weight that is not a plain parameter is parametrised")
    except Undecidable as gap:
        session().spoil(module, gap.reason)
        return None
    setattr(module, name, weight.like())
    return weight


def _magnitude(weight: Tensor, dim: Any) -> Tensor:
    if isinstance(dim, Unknown):
        return Tensor(dim).saved("parameter")
    kept = None if dim in (None, -1) else weight.index(dim)
    return parameter() if kept is None else parameter(*(x if i == kept else 1 for i, x in enumerate(weight.axes)))


def _singular_vectors(module: Object, weight: Tensor, dim: Any) -> tuple[Tensor, Tensor]:
    if isinstance(dim, Unknown):
        return Tensor(dim), Tensor(dim)
    is_transposed = any(session().is_instance(module, f"torch.nn.ConvTranspose{n}d") for n in (1, 2, 3))
    index = weight.index(int(is_transposed) if dim is None else dim)
    return Tensor([weight.axes[index]]), Tensor([sizes.product(n for i, n in enumerate(weight.shape) if i != index)])


def _parametrise(module: Any, name: str, step: Any, **originals: Tensor) -> None:
    if "parametrizations" not in session().attributes(module):
        module.parametrizations = session().call(ModuleDict)
    steps = module.parametrizations[name] = session().call(ModuleList, [step])
    for key, original in originals.items():
        setattr(steps, key, original)


@function_rule(f"{_UTILS}.weight_norm", f"{_UTILS}.weight_norm.weight_norm")
def weight_norm(module: Any, name: Any = "weight", dim: Any = 0) -> Any:
    if weight := _taken(module, name):
        setattr(module, f"{name}_g", _magnitude(weight, dim))
        setattr(module, f"{name}_v", weight.saved("parameter"))
    return module


@function_rule(f"{_UTILS}.remove_weight_norm")
def remove_weight_norm(module: Any, name: Any = "weight") -> Any:
    if weight := _taken(module, f"{name}_v" if isinstance(name, str) else name):
        delattr(module, f"{name}_g")
        delattr(module, f"{name}_v")
        setattr(module, name, weight)
    return module


@function_rule(f"{_UTILS}.parametrizations.weight_norm")
def parametrised_weight_norm(module: Any, name: Any = "weight", dim: Any = 0) -> Any:
    if weight := _taken(module, name):
        _parametrise(
            module,
            name,
            session().call(Identity),
            original0=_magnitude(weight, dim),
            original1=weight.saved("parameter"),
        )
    return module


@function_rule(f"{_UTILS}.spectral_norm")
def spectral_norm(module: Any, name: Any = "weight", n_power_iterations: Any = 1, eps: Any = 0, dim: Any = None) -> Any:
    if weight := _taken(module, name):
        setattr(module, f"{name}_orig", weight)
        for key, vector in zip("uv", _singular_vectors(module, weight, dim), strict=True):
            module.register_buffer(f"{name}_{key}", vector)
    return module


@function_rule(f"{_UTILS}.parametrizations.spectral_norm")
def parametrised_spectral_norm(
    module: Any, name: Any = "weight", n_power_iterations: Any = 1, eps: Any = 0, dim: Any = None
) -> Any:
    if weight := _taken(module, name):
        step = session().call(Identity)
        for key, vector in (
            zip(("_u", "_v"), _singular_vectors(module, weight, dim), strict=True) if weight.rank > 1 else ()
        ):
            step.register_buffer(key, vector)
        _parametrise(module, name, step, original=weight)
    return module


@function_rule(f"{_UTILS}.parametrize.register_parametrization")
def register_parametrization(module: Any, tensor_name: Any, parametrization: Any, *, unsafe: Any = False) -> Any:
    """Without an inverse, and unless it is `unsafe`, a parametrisation keeps the weight's shape."""
    is_plain = isinstance(parametrization, Object) and not session().defines(parametrization, "right_inverse")
    if not is_plain or unsafe is not False:
        session().spoil(module, "netlint does not model this parametrisation")
    elif weight := _taken(module, tensor_name):
        _parametrise(module, known(tensor_name), parametrization, original=weight)
    return module


@function_rule(*rf("weight_dropout weight_noise"))
def regularised(module: Any, param_name: Any, **options: Any) -> Any:
    """The frontend goes on saving the parameter under its own name."""
    return module
