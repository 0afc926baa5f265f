"""RETURNN's objects, as a config makes and reads them."""

from __future__ import annotations

from functools import partial
from typing import Any, Literal, cast

from netlint.model.callables import ExternalCall, HostObject, TypedValue
from netlint.model.declared import (
    BATCH_DIM,
    SINGLE_STEP_DIM,
    DeclaredDim,
    DeclaredTensor,
    DimKind,
    DimOperator,
    EpochValue,
    MarkedDim,
)
from netlint.model.spans import Span
from netlint.model.values import NumpyInt, TracedDict, Unknown
from netlint.source.interpreter import containers, copying, imports, members
from netlint.source.interpreter.machine import Machine, Model, Modelled, reads_keywords
from netlint.source.interpreter.objects import Class, type_name
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, External, Method, Opaque, bare, from_host
from netlint.source.library.repositories import import_from_repository

_KINDS: dict[str, DimKind | None] = {
    "Batch": "batch",
    "Spatial": "spatial",
    "Time": "spatial",
    "Feature": "feature",
    "Unspecified": None,
}
_OPERATORS: dict[str, DimOperator] = {"+": "add", "-": "sub", "*": "mul", "//": "floordiv", "/": "truediv"}
_DIM_METHODS: dict[str, DimOperator] = {
    "sub_left": "sub_left",
    "sub_right": "sub",
    "div_left": "truediv_left",
    "div_right": "truediv",
    "ceildiv_left": "ceildiv_left",
    "ceildiv_right": "ceildiv",
}
OLD_DIM_PARAMETERS = ("kind", "description", "dimension")
OLD_TENSOR_PARAMETERS = ("name", "shape", "dtype", "dim")
_REGISTRIES = ("._LayerClassDict", "._LossClassDict", "._rnn_cells_dict")


class Kind(Modelled):
    """One of `Dim.Types`."""

    def __init__(self, kind: DimKind) -> None:
        self.kind = kind

    def attribute(self, vm: Machine, name: str) -> Any:
        return self.kind if name == "name" else Unknown(f"netlint does not model the attribute {name}")


_KIND_OBJECTS = {kind: Kind(kind) for kind in _KINDS.values() if kind}


def short_name(path: str) -> str:
    """The name under which `FUNCTIONS` and `VALUES` list a thing, wherever it is imported from."""
    *_, owner, name = ["", *path.split(".")]
    if owner in ("Types", "DimTypes"):
        return f"Types.{name}"
    # The frontends have functions of the same names that build layers.
    return "" if (".frontend" in path and name not in ("Dim", "Tensor")) or owner[:1].isupper() else name


def _size(vm: Machine, dimension: Any, options: TracedDict) -> int | Unknown | None:
    if isinstance(dimension, Unknown):
        return bare(dimension)
    if doubt := containers.unsure_of(vm, options):
        return bare(doubt)
    if isinstance(dimension, (NumpyInt, float, str, list, tuple, dict)) and vm.dialect.has("dim_needs_dimension"):
        found = "numpy.int64" if isinstance(dimension, NumpyInt) else type_name(dimension)
        raise vm.fail(
            "TypeError", f"unexpected dimension type: {found}", note=vm.dialect.history("dim_needs_dimension")
        )
    if dimension is None and options.get("vocab") is not None:
        return Unknown("its size is that of a vocabulary", vm.site.span)
    if dimension is None or isinstance(dimension, DeclaredTensor):
        return None
    if isinstance(dimension, TypedValue) and dimension.is_instance("returnn.tensor.Tensor"):
        return None
    return int(dimension) if isinstance(dimension, int) else Unknown("its size is not an integer", vm.site.span)


def _new_dim(vm: Machine, name: Any, kind: Any, dimension: Any, options: TracedDict) -> Any:
    priority = options.get("match_priority", 0)
    if why := next((value for value in (kind, priority) if isinstance(value, Unknown)), None):
        return bare(why)
    if options.get("special") is True and dimension == 1:
        return SINGLE_STEP_DIM
    dim = DeclaredDim(
        name if isinstance(name, str) else None,
        kind.kind if isinstance(kind, Kind) else None,
        _size(vm, dimension, options),
        vm.site.span,
        match_priority=priority if isinstance(priority, int) else 0,
        auto_generated=options.get("auto_generated") is True,
    )
    return vm.fresh(dim)


def _named(vm: Machine, callee: str, parameters: tuple[str, ...], args: tuple[Any, ...]) -> TracedDict:
    """The call's arguments, all by keyword."""
    options: TracedDict = copying.copy(vm, vm.kwargs)
    options.span = vm.site.span
    if len(args) > len(parameters):
        raise Opaque(f"it gives {callee} more positional arguments than netlint knows")
    for index, (name, value) in enumerate(zip(parameters, args, strict=False)):
        if name in options and not containers.unsure_of(vm, options):
            raise vm.fail("TypeError", f"{callee}() got multiple values for argument '{name}'")
        containers.put(vm, options, name, value, vm.site.span_of(index))
    return options


def _require(vm: Machine, callee: str, options: TracedDict, name: str) -> None:
    if name not in options and not options.doubt:
        raise vm.fail("TypeError", f"{callee}() missing 1 required positional argument: '{name}'")


def _refuse_old_dim(vm: Machine, args: tuple[Any, ...]) -> None:
    if len(args) > 1:
        message = f"takes 2 positional arguments but {len(args) + 1} were given"
    elif args and "dimension" in vm.kwargs and not containers.unsure_of(vm, vm.kwargs):
        message = "got multiple values for argument 'dimension'"
    elif not args and not vm.kwargs.doubt:
        message = "missing 1 required positional argument: 'dimension'"
    else:
        return
    advice = "give `dimension=None` for a dynamic axis, and `kind` and `description` by keyword"
    raise vm.fail("TypeError", f"Dim.__init__() {message}", note=vm.dialect.history("dim_needs_dimension"), help=advice)


@reads_keywords
def _dim(vm: Machine, *args: Any) -> Any:
    is_new = bool(args or "dimension" not in vm.kwargs) and vm.dialect.has("dim_needs_dimension")
    if is_new:
        _refuse_old_dim(vm, args)
    options = _named(vm, "Dim.__init__", ("dimension",) if is_new else OLD_DIM_PARAMETERS, args)
    name = options.get("name") or options.get("description")
    return _new_dim(vm, name, options.get("kind"), options.get("dimension"), options)


def _dim_of_kind(callee: str, kind: DimKind) -> Model:
    def model(vm: Machine, *args: Any) -> Any:
        options = _named(vm, callee, ("description", "dimension"), args)
        for name in ("description", "dimension")[: 1 + (kind == "feature")]:
            _require(vm, callee, options, name)
        return _new_dim(vm, options.get("description"), _KIND_OBJECTS[kind], options.get("dimension"), options)

    return reads_keywords(model)


def _derive(operator: DimOperator, vm: Machine, left: Any, right: Any, span: Span | None = None) -> Any:
    for side in (left, right):
        if not isinstance(side, (DeclaredDim, int)):
            return (
                bare(side) if isinstance(side, Unknown) else Unknown("it combines a dim tag with another kind of value")
            )
    return vm.fresh(DeclaredDim(span=span or vm.site.span, operator=operator, operands=(left, right)))


def _ask_network(vm: Machine, name: str, *args: Any) -> Any:
    """While a network is built, it knows more of its dim tags than their declarations say."""
    if vm.framework:
        return vm.framework.ask(name, *args)
    call = ExternalCall(f"returnn.Dim.{name}", name, args, {}, vm.site.span, certain=not vm.holds)
    return vm.externals(call) if vm.externals else NotImplemented


def dim_arithmetic(vm: Machine, symbol: str, left: Any, right: Any, span: Span | None) -> Any:
    if symbol == "==":
        return from_host(_ask_network(vm, "__eq__", left, right), "the comparison of dim tags")
    if symbol not in _OPERATORS or (symbol not in "+*" and not isinstance(left, DeclaredDim)):
        return Unknown(f"it uses {symbol} on a dim tag")
    return _derive(_OPERATORS[symbol], vm, left, right, span)


def size_of(vm: Machine, dim: Any, depth: int = 0) -> Any:
    """`dim.dimension`."""
    vm.allow_depth(depth)
    if not isinstance(dim, DeclaredDim):
        return dim
    if dim.operator is None:
        return size_of(vm, dim.same_as, depth + 1) if dim.size is None else dim.size
    sizes = [size_of(vm, operand, depth + 1) for operand in dim.operands]
    if None in sizes or (why := next((size for size in sizes if isinstance(size, Unknown)), None)):
        return None if None in sizes else why
    left, right = sizes
    vm.allow_bits(left.bit_length() + right.bit_length())
    if "div" not in dim.operator:
        return left + right if dim.operator == "add" else left * right if dim.operator == "mul" else left - right
    if right == 0:
        return Unknown("it divides a dim tag by zero")
    return -(-left // right) if "ceil" in dim.operator else left // right


def _copy_dim(
    vm: Machine,
    dim: DeclaredDim,
    same_as_self: Any = True,
    description: Any = None,
    kind: Any = None,
    match_priority: Any = None,
) -> Any:
    if not isinstance(same_as_self, bool) or not isinstance(match_priority, (int, type(None))):
        return NotImplemented
    return vm.fresh(
        DeclaredDim(
            description if isinstance(description, str) else dim.name,
            kind.kind if isinstance(kind, Kind) else dim.kind,
            size_of(vm, dim),
            vm.site.span,
            same_as=dim if same_as_self else None,
            match_priority=dim.match_priority if match_priority is None else match_priority,
        )
    )


def _declare_same(vm: Machine, dim: DeclaredDim, other: Any) -> None:
    _ask_network(vm, "declare_same_as", dim, other)
    while dim.same_as is not None:
        vm.spend(1)
        dim = dim.same_as
    if dim is BATCH_DIM or dim is SINGLE_STEP_DIM:
        return
    if not isinstance(other, DeclaredDim) or vm.holds:
        dim.size = dim.size or Unknown("it may be declared the same as another dim tag", vm.site.span)
    elif not _derives_from(vm, other, dim):
        dim.same_as = other


def _derives_from(vm: Machine, dim: Any, base: DeclaredDim, depth: int = 0) -> bool:
    vm.allow_depth(depth)
    parents = (dim.same_as, *dim.operands) if isinstance(dim, DeclaredDim) else ()
    return dim is base or any(_derives_from(vm, parent, base, depth + 1) for parent in parents)


@reads_keywords
def _tensor(vm: Machine, *args: Any) -> Any:
    is_new = len(args) > 1 and vm.dialect.has("dim_needs_dimension")
    options = _named(vm, "Tensor.__init__", ("name", "dims", "dtype") if is_new else OLD_TENSOR_PARAMETERS, args)
    declared = DeclaredTensor(options, vm.site.span)
    made = vm.framework.ask("Tensor", declared) if vm.framework else NotImplemented
    return declared if made is NotImplemented else made


def _tensor_attribute(vm: Machine, tensor: DeclaredTensor, name: str) -> Any:
    options = tensor.options
    if not options.doubt:
        dims = options.get("dims", options.get("dim_tags"))
        if name in ("dims", "dim_tags") and isinstance(dims, (list, tuple)):
            return vm.call(External("builtins.tuple"), [dims])
        if name == "shape" and isinstance(options.get(name), (list, tuple)):
            return vm.call(External("builtins.tuple"), [options[name]])
        if name in ("name", "dtype", "dim", "sparse", "sparse_dim", "feature_dim") and options.get(name) is not None:
            return containers.get_item(vm, options, name)
    return Unknown(f"netlint does not work out {name} of a Data that the config makes", tensor.span)


def member(vm: Machine, owner: Any, name: str) -> Any:
    if isinstance(owner, DeclaredTensor):
        return _tensor_attribute(vm, owner, name)
    if isinstance(owner, EpochValue) and name in ("func", "get_value"):
        return owner.function if name == "func" else Method(_value_at_epoch, owner)
    if isinstance(owner, MarkedDim) and name == "tag":
        return owner.dim
    if not isinstance(owner, DeclaredDim):
        return ABSENT
    if name in ("dimension", "size"):
        return size_of(vm, owner)
    if name in ("description", "name", "kind") and (found := owner.kind if name == "kind" else owner.name):
        return _KIND_OBJECTS[cast(DimKind, found)] if name == "kind" else found
    if name in _DIM_METHODS:
        return Method(partial(_derive, _DIM_METHODS[name]), owner)
    if name in ("copy", "declare_same_as"):
        return Method(_copy_dim if name == "copy" else _declare_same, owner)
    if name in ("is_batch_dim", "is_spatial_dim", "is_feature_dim") and owner.operator is None:
        return Method(lambda vm, dim: name == f"is_{dim.kind}_dim", owner)
    return (
        owner.match_priority
        if name == "match_priority"
        else from_host(_ask_network(vm, name, owner), f"the attribute {name}")
    )


def _value_at_epoch(vm: Machine, value: EpochValue, epoch: Any) -> Any:
    return vm.call(value.function, [], TracedDict(epoch=epoch))


def set_member(vm: Machine, owner: Any, name: Any, value: Any, span: Span | None) -> None:
    if isinstance(owner, DeclaredTensor) and isinstance(name, str) and value is not ABSENT:
        if name in ("name", "dtype", "available_for_inference", "vocab"):
            containers.put(vm, owner.options, name, value, span)
        elif name not in ("placeholder", "size_placeholder", "raw_tensor", "batch", "beam"):
            vm.doubt(owner.options, Unknown(f"its {name} is set afterwards", span))
    elif isinstance(owner, Unknown):
        # Setting a name in one of RETURNN's modules or registries is how losses, cells and activations are added.
        if isinstance(name, str):
            vm.config.registered_classes.add(name)
        else:
            imports.note_unread(vm, Unknown("it registers something under an unknown name", span))
        _register(vm, value)


def _register(vm: Machine, cls: Any) -> None:
    if not isinstance(cls, Class):
        return
    names = [name for key in ("layer_class", "class_name") if isinstance(name := members.find(cls, key), str)]
    lower = cls.name.lower()
    vm.config.registered_classes.update(names or ([lower, lower.removesuffix("cell")] if cls.unread_base else []))


def _register_readable(vm: Machine, cls: Any) -> None:
    _register(vm, cls)
    if isinstance(cls, Class) and isinstance(name := members.find(cls, "layer_class"), str):
        is_only_one = vm.config.layer_classes.get(name, cls) is cls
        vm.config.layer_classes[name] = cls if is_only_one and not vm.holds else None


def _register_layer(vm: Machine, layer_class: Any) -> None:
    if isinstance(layer_class, Class) and isinstance(members.find(layer_class, "layer_class"), str):
        _register_readable(vm, layer_class)
    else:
        imports.note_unread(vm, Unknown("it registers a layer class whose name is unknown", vm.site.span))


def _register_all(vm: Machine, vars_values: Any) -> None:
    try:
        if isinstance(vars_values, (*SCALARS, HostObject)):
            raise Opaque("it names a module")
        for value in containers.values_of(vm, vars_values):
            _register_readable(vm, value)
    except Opaque:
        imports.note_unread(vm, Unknown("it registers the layer classes of an unread module", vm.site.span))


def note_call(vm: Machine, call: ExternalCall) -> None:
    """An unread callee may register the classes that it is given, or import code that does."""
    for argument in call.args:
        _register(vm, argument)
    path = call.path or ""
    if (
        path.startswith("returnn.import_.")
        or path.endswith(".generic_import_module")
        or any(r in path for r in _REGISTRIES)
    ):
        imports.note_unread(vm, Unknown(f"it calls {path}", call.span))


def _marked(mark: Literal["implicit_dyn_size", "implicit_sparse", "optional"]) -> Model:
    return lambda vm, tag: bare(tag) if isinstance(tag, Unknown) else MarkedDim(mark, containers.check_key(vm, tag))


def _joined(vm: Machine, *dicts: Any) -> Any:
    result = vm.new_dict(vm.site.span)
    for other in dicts:
        containers.update(vm, result, other)
    return result


def _next_in_mro(vm: Machine, cls: Any, attr_name: Any, attr: Any) -> Any:
    """What the nearest base has under this name, after the class that has `attr` there."""
    if not isinstance(cls, Class) or cls.unread_base or not isinstance(attr_name, str):
        return NotImplemented
    chain = [base.attrs[attr_name] for base in cls.mro if isinstance(base, Class) and attr_name in base.attrs]
    later = chain[chain.index(attr) :] if attr in chain else []
    return next((member for member in later if member is not attr), NotImplemented)


def _global_config(vm: Machine, **options: Any) -> Any:
    return vm.singletons.get("config", NotImplemented)


FUNCTIONS: dict[str, Model] = {
    **dict.fromkeys(("Dim", "DimensionTag"), _dim),
    **dict.fromkeys(("Data", "Tensor"), _tensor),
    "SpatialDim": _dim_of_kind("SpatialDim", "spatial"),
    "FeatureDim": _dim_of_kind("FeatureDim", "feature"),
    "ImplicitDynSizeDim": _marked("implicit_dyn_size"),
    "ImplicitSparseDim": _marked("implicit_sparse"),
    "OptionalDim": _marked("optional"),
    "WrapEpochValue": lambda vm, func: EpochValue(func, vm.site.span),
    "register_layer_class": _register_layer,
    "auto_register_layer_classes": _register_all,
    "get_global_config": _global_config,
    "next_type_attrib_in_mro_chain": _next_in_mro,
    "import_": import_from_repository,
    "dict_joined": _joined,
    "deepcopy": lambda vm, x, stop_types=None: copying.copy(vm, x, {}),
}
VALUES: dict[str, Model] = {
    **{f"Types.{name}": partial(lambda kind, vm: _KIND_OBJECTS.get(kind), kind) for name, kind in _KINDS.items()},
    **dict.fromkeys(("batch_dim", "BatchDim"), lambda vm: BATCH_DIM),
    "single_step_dim": lambda vm: SINGLE_STEP_DIM,
}
