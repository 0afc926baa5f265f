"""Gives the evaluator what the rules declare: a class for each class rule, and a callable for each function rule."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from netlint.model.values import TracedDict, Unknown
from netlint.modules.frontend import Frontend
from netlint.modules.registry import Rules
from netlint.modules.rules import Rule
from netlint.modules.session import Object
from netlint.source.interpreter import members
from netlint.source.interpreter.machine import Machine, Model
from netlint.source.interpreter.objects import Class, Descriptor, Instance
from netlint.source.interpreter.unknowns import ABSENT, Alias, External

Apply = Callable[..., Any]
"""Takes a rule, its name in messages, the machine, and the arguments of the call."""

_TORCH_SUBMODULE = re.compile(r"^torch\.nn\.(?:modules(?:\.[a-z_]+)?|parameter)\.(?=_?[A-Z])")
_TENSOR_SUBMODULE = re.compile(
    r"^returnn\.(?:tensor\.(?:tensor|dim|tensor_dict)|frontend|tf\.util\.data)\.(?=(Tensor|Dim|TensorDict|batch_dim|single_step_dim)$)"
)
_method_rule = cache(Rule)


class Primitives:
    def __init__(self, vm: Machine, rules: Rules, apply: Apply) -> None:
        self._vm, self.rules, self._apply = vm, rules, apply
        self._roots = tuple({path.partition(".")[0] + "." for path in rules})
        self._classes: dict[type[Object], Class] = {}
        self._rule_classes: dict[Class, type[Object]] = {}
        self._values: dict[str, Any] = {}
        self.frontend = Frontend(vm, rules)

    def canonical(self, path: str) -> str:
        if path.startswith("returnn."):
            return (
                path if path in self.rules else self.frontend.canonical(_TENSOR_SUBMODULE.sub("returnn.tensor.", path))
            )
        return _TORCH_SUBMODULE.sub("torch.nn.", path)

    def value(self, written: str) -> Any:
        if not written.startswith(self._roots):
            return ABSENT
        path = self.canonical(written)
        rule = self.rules.get(path)
        if isinstance(rule, Rule):
            return self._apply(rule, path, self._vm) if rule.is_property and not rule.takes_owner else External(path)
        if rule is not None:
            return self._class(rule)
        owner, _, name = path.rpartition(".")
        if name in ("__name__", "__module__") and owner in self.rules:
            return owner.rpartition(".")[2 if name == "__name__" else 0]
        if path != written and path.startswith("returnn.tensor."):
            return self._vm.library.attribute(self._vm, External("returnn.tensor"), name)
        if path not in self._values:
            self._values[path] = self.frontend.value(path)
        return self._values[path]

    def function(self, path: str) -> Model | None:
        rule = self.rules.get(path)
        is_function = isinstance(rule, Rule) and not rule.is_property
        return partial(self._apply, rule, shown_name(path)) if is_function else None

    def _class(self, rule: type[Object]) -> Class:
        if rule not in self._classes:
            attrs = TracedDict(__module__="torch.nn")
            for name, member in vars(rule).items():
                function = member.fget if isinstance(member, property) else member
                if isinstance(member, staticmethod):
                    attrs[name] = members.unbound(partial(self._apply, _method_rule(member.__func__), name))
                elif inspect.isfunction(function) and (name[0] != "_" or name.endswith("__") or name in rule.PRIVATE):
                    model = partial(self._apply, _method_rule(function), None)
                    is_property = isinstance(member, property)
                    attrs[name] = (
                        Descriptor("property", members.unbound(model)) if is_property else Descriptor("model", model)
                    )
            cls = self._classes[rule] = Class(self._vm, rule.__name__, attrs)
            cls.path = next(iter(vars(rule).get("PATHS", ())), None)
            cls.mro += [
                self._class(base) for base in rule.__mro__[1:] if issubclass(base, Object) and base is not Object
            ]
            self._rule_classes[cls] = rule
        return self._classes[rule]

    def rule_class_of(self, cls: Class) -> type[Object]:
        return next((self._rule_classes[base] for base in cls.mro if base in self._rule_classes), Object)

    def is_rule(self, cls: Class | Unknown) -> bool:
        return cls in self._rule_classes

    def unmodelled(self, owner: Any, name: str) -> Any:
        """An attribute that the real class may have, though its rule does not."""
        receiver = getattr(owner, "receiver", owner)
        cls = receiver.cls if isinstance(receiver, Instance) else receiver
        rule = self.rule_class_of(cls) if isinstance(cls, Class) else Object
        if rule is Object or name.startswith("__"):
            return ABSENT
        if rule.UNMODELLED is None or name in rule.UNMODELLED:
            return Alias(Unknown(f"netlint does not model {rule.__name__}.{name}"), [receiver])
        return ABSENT


def shown_name(path: str) -> str:
    """As people write it."""
    for long, short in (("torch.Tensor.", ""), ("torch.nn.functional.", ""), ("returnn.frontend.", "rf.")):
        if path.startswith(long):
            return short + path.removeprefix(long)
    return path.rpartition(".")[2] if path.startswith("returnn.") else path
