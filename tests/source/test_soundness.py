"""Programs aimed at the evaluator's weak spots. Its `r` is CPython's, or in the second list at least never wrong."""

# ruff: noqa: E501

import pytest
from support.evaluating import cpython, evaluate, snippets
from support.programs import agrees

EXACT = snippets("""
class A:
    def __getattribute__(self, name): return 5 if name == "x" else object.__getattribute__(self, name)
    def __getattr__(self, name): return name
    @property
    def p(self): raise AttributeError
a = A(); a.x = 1; a.y = 2
r = a.x, a.y, a.z, a.p
---
class A:
    __slots__ = ("x",)
    @property
    def p(self): return 1
r = []
for name in "xyp":
    try: setattr(A(), name, 1)
    except AttributeError: r.append(name)
---
class Once(type):
    made = {}
    def __call__(cls, *args):
        if cls not in cls.made: cls.made[cls] = super().__call__(*args)
        return cls.made[cls]
    def __instancecheck__(cls, x): return x == 3
    @property
    def size(cls): return len(cls.__name__)
class Abc(metaclass=Once):
    def __init__(self, x): self.x = x
r = Abc(1).x, Abc(2).x, isinstance(3, Abc), Abc.size, type(Abc).__name__
---
class Base:
    def __init_subclass__(cls, size=1, **more): cls.size = size
    def __class_getitem__(cls, item): return cls.size * item
    def __hidden(self, __n=2): return __n
    def shown(self): return self.__hidden()
class Child(Base, size=4):
    def __hidden(self): return 0
r = Child[3], Child().shown(), [c.__name__ for c in Child.__mro__[:2]]
---
import abc
class A(abc.ABC):
    @abc.abstractmethod
    def f(self): ...
class B(A):
    def f(self): return 1
try: A(); r = 0
except TypeError: r = B().f()
---
class Opts(dict):
    __getattr__ = dict.__getitem__
    def __missing__(self, key): return len(key)
o = Opts(a=1); o["b"] = 2
r = o["abc"], o.get("abc"), dict(o), len(o), type(o.copy()).__name__, isinstance(o, dict), {**o}
---
from collections import UserDict, Counter, ChainMap, deque
from collections.abc import Mapping, Sequence
class Twice(UserDict):
    def __setitem__(self, k, v): super().__setitem__(k, 2 * v)
class Squares(Sequence):
    def __len__(self): return 3
    def __getitem__(self, i): return range(3)[i] ** 2
d = deque([1, 2, 3]); d.rotate(); d.appendleft(0)
r = dict(Twice(a=1)), isinstance(Twice(), Mapping), list(Squares()), 4 in Squares(), list(d), dict(Counter("aab") + Counter("b")), ChainMap({}, {"a": 1}).new_child()["a"]
---
import enum
class E(enum.Enum):
    A = (1, 2); B = enum.auto() if False else (3, 4); C = (1, 2)
    def __init__(self, x, y): self.total = x + y
class S(str, enum.Enum):
    X = "x"
r = [e.name for e in E], E.C is E.A, E((3, 4)).total, E["A"].value, str(E.B), S.X == "x", S("x").upper(), {E.A: 1}[E.C], E.A == (1, 2)
---
from dataclasses import dataclass, field, InitVar, astuple, replace, KW_ONLY
from typing import ClassVar
@dataclass(order=True)
class A:
    n: ClassVar[int] = 3
    x: int
    scale: InitVar[int] = 2
    y: int = field(init=False)
    _: KW_ONLY
    z: list = field(default_factory=list, repr=False)
    def __post_init__(self, scale): self.y = self.x * scale
r = astuple(A(1, 5)), repr(A(2)), A(1) < A(2), replace(A(1), x=4).y, A(1).z is A(1).z
---
def g():
    total = 0
    try:
        while True: total += yield total
    except KeyError: yield -total
def h():
    got = yield 1
    return got
it = h(); next(it)
try: it.send(7)
except StopIteration as stop: r = stop.value
---
import contextlib, functools
log = []
@contextlib.contextmanager
def noted(name):
    try: yield name
    except KeyError: log.append("swallowed")
    finally: log.append(name)
with contextlib.ExitStack() as stack, contextlib.suppress(ZeroDivisionError):
    stack.enter_context(noted("a")); 1 / 0
with noted("b"): {}["k"]
@functools.total_ordering
class V:
    def __init__(self, v): self.v = v
    def __eq__(self, o): return self.v == o.v
    def __lt__(self, o): return self.v < o.v
r = log, V(2) >= V(1), V(1) != V(1)
---
import functools, heapq, bisect, itertools as it
@functools.singledispatch
def size(x): return 0
size.register(int, lambda x: 1); size.register(bool, lambda x: 2)
heap = [5, 1, 4]; heapq.heapify(heap); heapq.heappush(heap, 0)
r = [size(x) for x in (True, 3, "")], heapq.heappop(heap), bisect.bisect([1, 3], 2), [k for k, _ in it.groupby("aabca")], [list(g) for _, g in list(it.groupby("aab"))][0]
---
from pathlib import Path
from fractions import Fraction
import os, random
p = Path("a//b/./c.tar.gz"); rng = random.Random(4)
r = str(p), p.suffixes, str(p.parents[1]), os.path.join(p.parent, "x"), f"{p}", "%s" % p, str(Fraction(1, 3) + 1), rng.randint(0, 99), rng.choice("abc")
---
import numpy as np
a = np.arange(6); b = a.reshape(2, 3); c = np.array([3, 1]); c.sort()
r = b.T.shape, int(c[0]), float(np.interp(2, [1, 3], [0, 10]))
""")

NEVER_WRONG = snippets("""
import numpy as np
a = np.arange(4); b = a.reshape(2, 2); b[0, 0] = 9; c = np.zeros(2); c[:][0] = 1; d = np.ones(2); d.fill(3); e = np.ones(2); e.T[0] = 5
r = int(a[0]), int(c[0]), int(d[0]), int(e[0])
---
import threading, atexit, timeit, re, json
log, more, state, seen = [], [], {"n": 0}, []
t = threading.Thread(target=lambda: log.append(1)); t.start(); t.join()
timeit.timeit(lambda: state.update(n=5), number=1)
json.loads('{"a": 1}', object_hook=lambda d: more.append(d))
re.sub(r"(a+)+", lambda m: seen.append(1) or "", "aa")
r = len(log), state["n"], len(more), len(seen)
---
from unittest import mock
class A: size = 1
a = A(); a.own = 1
with mock.patch.object(A, "size", 2), mock.patch.object(a, "own", 3): r = A.size, a.own
---
import io, csv, pickle, struct, array, queue, weakref
class Sink:
    n = 0
    def write(self, text): self.n += len(text)
s = Sink(); csv.writer(s).writerow([1, 2])
items = [1]; q = queue.Queue(); q.put(items); q.get().append(2)
class A: pass
a = A(); a.x = 1; weakref.ref(a)().x = 2
r = s.n, len(items), a.x
---
log = []
class A:
    def __del__(self): log.append(1)
    def __reduce__(self): return list, ()
import copy
b = copy.copy(A())
r = len(log), isinstance(b, list)
---
import enum
class F(enum.Flag):
    A = 1; B = 2
class M(enum.Enum):
    X = 1
    @classmethod
    def _missing_(cls, value): return cls.X
r = (F.A | F.B).value, M(5).name
---
class Meta(type):
    @classmethod
    def __prepare__(mcs, name, bases): return {"extra": 3}
class A(metaclass=Meta):
    size = 1
class Upper(str):
    def __eq__(self, other): return True
    def __hash__(self): return 0
class Pair(tuple):
    def __len__(self): return 7
class Bag(set):
    def add(self, x): super().add(2 * x)
b = Bag(); b.add(2)
r = A.extra, Upper("a") == "b", len(Pair()), 4 in b
---
import argparse, configparser, types, sys, inspect
space = types.SimpleNamespace(n=1)
parser = argparse.ArgumentParser(); parser.add_argument("--n", type=int); parser.parse_args(["--n", "4"], space)
class A: pass
a = A(); a.n = 1
a.f = types.MethodType(lambda self: setattr(self, "n", 2), a); a.f()
def f(x=1): return x
f.__defaults__ = (2,)
r = space.n, a.n, f()
---
import functools, operator
calls = []
def note(x): calls.append(x); return x
import os
sorted(os.listdir("/"), key=note)
count = [0]
def bump(a, b): count[0] += 1
functools.reduce(bump, os.listdir("/"))
rows = []
list(map(rows.append, os.listdir("/")))
r = bool(calls), bool(count[0]), bool(rows)
---
def g():
    try: yield 1
    finally: log.append(1)
log = []
next(g())
r = len(log)
---
def g():
    try: yield 1; yield 2
    finally: log.append(1)
log = []
it = g(); next(it); del it
r = len(log)
---
class A:
    def size(self): return 1
class B:
    def size(self): return 2
a = A(); a.__class__ = B
class C(A): pass
class Base2(A):
    def size(self): return 3
C.__bases__ = (Base2,)
r = a.size(), C().size()
---
import asyncio
state = {"n": 0}
async def f(): state["n"] = 1
asyncio.run(f())
r = state["n"]
---
r = []
try:
    raise ExceptionGroup("x", [KeyError(), ValueError()])
except* KeyError: r.append(1)
except* ValueError: r.append(2)
---
import typing
class P(typing.Protocol):
    def f(self): ...
@typing.runtime_checkable
class Q(typing.Protocol):
    def f(self): ...
class A:
    def f(self): ...
import collections.abc as abc, numbers
class N: pass
numbers.Number.register(N)
r = isinstance(A(), Q), isinstance(A(), abc.Hashable), isinstance(A(), abc.Iterable)
---
import ast, json, math, os
r = []
for attempt in (lambda: ast.literal_eval("len([1])"), lambda: json.dumps({1j}), lambda: math.nope, lambda: open("/absent/file"), lambda: reversed({1})):
    try: attempt(); r.append(0)
    except Exception: r.append(1)
""")


@pytest.mark.parametrize("code", EXACT, ids=lambda code: code.splitlines()[-1][:50])
def test_the_value_is_exact(code):
    names, error = cpython(code)
    config = evaluate(code)
    assert (error, config.failure, config.values["r"]) == (None, None, names["r"])


@pytest.mark.parametrize("code", NEVER_WRONG, ids=lambda code: code.splitlines()[-1][:50])
def test_the_value_is_never_wrong(code):
    names, error = cpython(code)
    if isinstance(error, SyntaxError):
        pytest.skip("it needs a newer Python")
    config = evaluate(code)
    assert (error, config.failure) == (None, None)
    assert config.values.doubt or agrees(config.values["r"], names["r"]), f"{config.values['r']} is not {names['r']}"
