"""The evaluator agrees with CPython, on values and on failures."""

# ruff: noqa: E501

import pytest
from support.evaluating import cpython, evaluate, outline, snippets

EXPRESSIONS = r"""
1 + 2 * 3 - 4 // 3 % 2, 2 ** -1, 7 / 2, -3, ~5, 1 << 4 | 3 & 2 ^ 1, 0x1F, 1_000, 1e-3, .5, 2j, 00
"a" "b" 'c', '''x"y''', "", r"\d", "\n\u00e9", b"x" b"y", "a" * 3, "abc"[::-1], "abc"[1]
"%s_%02i %.2f %r %%" % ("a", 3, 1.5, [1, "b"]), "%(a)s-%(b)d" % {"a": 1, "b": 2, "c": len}, "%s" % {"a": 1}, "%*d" % (3, 1)
"{}_{:03d} {x!r} {{}}".format("a", 3, x="q"), "{0[1]} {1[a]} {0!s:>{w}}".format([1, 2], {"a": 3}, w=9)
f"{1 + 1:>4}{'a'!r}{{x}}\t{3.14159:.{2}f}é\N{DIGIT ONE}", rf"\n{1}", f"{1+1=}", f"", f"a" "b"
[i * j for i in range(4) if i % 2 for j in range(i) if j], {k: v for k, v in zip("ab", (1, 2))}, {i % 2 for i in range(5)}
[*range(2), *"ab"], (*[1], 2), {**{"a": 1}, "b": 2, **dict(a=3)}, {*[1, 2]}, {"a": 1} | {"b": 2}
1 < 2 < 3, 1 < 0 < 1 / 1, "a" in "cab", 3 not in [1], None is None, [] is not None, (1, 2) < (1, 3), [1] == [1.0]
0 or "" or 3, 1 and [] and 2, not [], "a" if 0 else "b", (y := 3) + y
sorted({"b": 1, "a": {}}.items()), sorted([3, 1, 2], reverse=True), sorted(["bb", "a"], key=len), list(reversed([1, 2]))
min(3, 1), max([1, 5], key=lambda v: -v), max([], default=2), sum([[1], [2]], []), sum(x / 2 for x in range(4)), abs(-2)
any(x > 1 for x in [1, 2]), all([]), list(enumerate("ab", 1)), list(map(lambda a, b: a + b, [1], [2])), list(filter(None, [0, 1]))
int("12"), int(2.7), int("ff", 16), float("1e3"), round(2.5), round(1.234, 2), divmod(7, 2), pow(2, 3), bool("x"), str(None)
isinstance(1, (str, int)), isinstance([], dict), type("") is str, type(1) == float, isinstance(1, int | None), type([]).__name__
"a,b".split(","), "-".join(["a", "b"]), " a ".strip(), "ab".replace("a", "cc"), "ab".startswith(("x", "a")), "7".zfill(3)
b"a\n".strip().decode("utf8"), str(b"a", "utf8"), list(map(str.upper, "ab")), chr(97), len(range(5)), range(9)[2:][1]
dict([("a", 1)], b=2), dict.fromkeys("ab", 0), list({"a": 1}.values()), {"a": 1}.get("b", 2), {"a": 1}.keys() - {"b"}
{1, 2} | {3}, {1, 2}.intersection([2]), {1} <= {1, 2}, set("aa"), [1, 2, 1].count(1), (1, 2).index(2), [0] * 2 + [1]
eval("1 + a", {"a": 2}), eval(" [1]"), eval("%r" % {"a": [1, (2,)]}), eval(repr([{"a": None}])), callable(lambda: 0)
next(iter([4])), next((x for x in []), 5), getattr("", "nope", 1), hasattr([], "append"), format(3, "02d")
""".strip().split("\n")

PROGRAMS = snippets("""
def f(a, b=2, /, c=3, *rest, d, e=5, **more): return a, b, c, rest, d, e, more
r = f(1, d=4), f(*[1, 2, 3, 4], **{"d": 0, "a": 9}), f(1, c=0, d=1, z=2)
---
def counter():
    n = 0
    def step():
        nonlocal n
        global g
        n += 1
        g = n
        return n
    return step
c = counter()
r = c(), c(), counter()(), g, [f() for f in [lambda: i for i in range(2)]]
---
r = []
for i in range(5):
    for j in range(2):
        if j: break
    else: r.append("never")
    if i == 1: continue
    for j in (): pass
    else:
        if i == 3: break
    r.append(i)
while i: i -= 1
else: r.append("end")
---
a, (b, *c), d = 1, "xyz", 4
x = y = [0, 1, 2, 3]
x[1:3] = "a"; x += [5]; x[0] -= 1; del x[-1]; x.insert(0, 7); x.reverse(); x.remove("a"); x *= 2; del x[::3]
r = a, b, c, d, x.pop(), y
---
d = {"a": 1}
d.update({"b": 2}, c=3); d.setdefault("l", []).append(1); d |= {"z": 0}; del d["a"]
s = t = {1}; s |= {2}; s.add(3); s.discard(1); s.update([9])
r = d.pop("b"), d.pop("q", None), d.popitem(), d.copy(), t
---
class A:
    scale = 2
    def __init__(self, n): self.n = n
    @property
    def size(self): return self.n * self.scale
    @size.setter
    def size(self, v): self.n = v
    @staticmethod
    def s(x): return x
    @classmethod
    def make(cls): return cls(1)
    def who(self): return ["A"]
class B(A):
    def who(self): return ["B"] + super().who()
class C(A):
    scale = 3
    def who(self): return ["C"] + super(C, self).who()
class D(B, C):
    def __init__(self, n): super().__init__(n + 1)
    def __call__(self, x): return x + self.n
    def __add__(self, o): return self.n + o
    def __radd__(self, o): return -o
    def __getitem__(self, k): return k
    def __len__(self): return 0
    def __repr__(self): return "D!"
d = D.make(); d.size += 1
r = d.size, d.s(1), d.who(), d(1), d + 1, 1 + d, d["k"], bool(d), "%s" % d, f"{d}", isinstance(d, C), vars(d), type(d).__name__
---
from dataclasses import dataclass, field, asdict, replace
from collections import namedtuple, OrderedDict, defaultdict
from typing import NamedTuple, ClassVar
@dataclass
class P:
    a: int
    k: ClassVar[int] = 1
    b: list = field(default_factory=list)
    def __post_init__(self): self.b.append(self.a)
@dataclass(frozen=False)
class Q(P):
    c: int = 3
N = namedtuple("N", "x y", defaults=[2])
class M(NamedTuple):
    u: int
    v: str = "v"
    def both(self): return self.u, self.v
dd = defaultdict(list); dd["a"].append(1)
o = OrderedDict(a=1, b=2); o.move_to_end("a")
r = asdict(Q(1)), replace(Q(1), c=4).c, P(1) == P(1), N(1).y, tuple(N(1)._replace(x=5)), M(1).both(), dict(dd), list(o), N(1)._asdict()
---
import functools, itertools as it, operator
def twice(f):
    @functools.wraps(f)
    def g(*a, **k): return f(f(*a, **k))
    return g
@twice
def inc(x, by=1): return x + by
@functools.lru_cache(maxsize=None)
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
r = (inc(1), functools.partial(inc, by=5)(0), functools.reduce(operator.mul, [2, 3], 1), fib(30), list(it.chain([1], "a")),
     list(it.islice(it.cycle("ab"), 3)), list(it.product("ab", repeat=2)), list(it.accumulate([1, 2, 3])),
     list(zip(it.count(1), it.repeat(0, 2))), list(it.combinations(range(3), 2)), operator.itemgetter(1)("ab"),
     list(it.zip_longest("a", "bc")), list(it.chain.from_iterable([[1], [2]])))
---
log = []
def numbers():
    n = 0
    while True:
        log.append(n)
        try:
            yield n
        finally:
            n += 1
def some():
    yield from "ab"
    for n in numbers():
        if n > 1: return
        yield n
g = some()
r = next(g), list(log), list(g), list(g), list(log)
---
import contextlib
log = []
@contextlib.contextmanager
def scope(name):
    log.append(name)
    try:
        yield name.upper()
    except KeyError:
        log.append("caught")
    finally:
        log.append("left")
class M:
    def __enter__(self): return 1
    def __exit__(self, t, v, tb): log.append(t is None); return True
with scope("a") as s, M() as m: log += [s, m]
with scope("b"): {}["x"]
with M(): 1 / 0
with contextlib.suppress(KeyError): {}["x"]
r = log
---
class Mine(ValueError): pass
def f(kind):
    try:
        if kind: raise kind("m")
        r.append("body")
    except (KeyError, Mine) as e: r.append(str(e))
    except Exception: raise
    else: return "else"
    finally: r.append("finally")
r = []
f(None), f(Mine), f(KeyError)
try: f(OSError)
except IOError as e: r.append(e.args)
try: undefined
except NameError: r.append("name")
try: int("x")
except ValueError: r.append("value")
---
def kind(v):
    match v:
        case 0 | None: return "nothing"
        case [a, *rest] if a: return a, rest
        case {"k": int(n) as m, **others}: return n, m, others
        case str(): return "text"
        case (): return "empty"
        case _: return "other"
r = [kind(v) for v in (0, None, [1, 2], [0], {"k": 1, "j": 2}, {"k": ""}, "s", ())]
---
settings = {"width": 3}
locals().update(**settings)
globals()["depth"] = 2
def f():
    a = 1
    locals()["a"] = 2
    exec("b = a + 1")
    return a, "%(a)s" % locals()
exec("def g(): return width * depth")
r = f(), g(), "width" in globals(), globals().get("nope")
---
import copy, json, math, os.path, re, ast, string
from os.path import join
a = {"x": [1]}; a["y"] = a["x"]
b = copy.deepcopy(a); b["x"].append(2)
c = copy.copy(a); c["x"].append(3)
e = eval("%r" % a); e["x"].append(4)
r = (a, b, e, json.loads('{"a": [1, null]}'), json.dumps({"a": (1,)}), math.ceil(2.1), math.sqrt(4), math.pi, math.prod([2, 3]),
     join("a", "b"), os.path.splitext("a.b"), re.sub(r"\\d+", "<\\\\g<0>>", "a12"), re.match(r"(\\w+)_(\\d)", "ab_1").groups(),
     re.compile("a").search("b"), re.findall("a.", "abac"), ast.literal_eval("(1,)"), string.ascii_lowercase[2])
---
import numpy as np
r = (list(np.linspace(0.0001, 0.001, num=7)), float(np.sqrt(2)), int(np.prod([2, 3])), int(np.ceil(7 / 2)), float(np.log(3)),
     np.arange(1, 4).tolist(), (np.array([1, 2]) * 2.5)[1:].tolist(), isinstance(np.prod((2, 3)) // 2, int), len(np.ones(3)),
     np.concatenate([np.linspace(1, 2, 2), [5]]).tolist(), np.linspace(0, 9, 4, dtype=int).tolist(), float(np.prod([])))
---
from pathlib import Path
r = str(Path("/a/b.c").parent / "d"), Path("a/b.c").stem, f"{Path('a', 'b')}"
---
x = 1
class K:
    x = x + 1
    y = [x for _ in range(1)]
    z: int
def f(n): return 1 if n < 2 else n * f(n - 1)
r = K.x, K.y, f(100), [(last := i) for i in range(3)], last
""")

FAILURES = [
    *r"""
r = undefined
r = {"a": 1}["b"]
r = [1][1]
r = 1 / 0
r = "a" + 1
r = [1] + (2,)
r = [1] * 1.5
r = -"a"
r = "%d %d" % (1,)
r = "%d" % "a"
r = "{} {}".format(1)
r = f"{'a':d}"
r = int("x")
r = range(1.5)
r = len(1)
r = None.x
r = None["a"]
r = {}.iteritems()
r = {[]: 1}
r = {"a": 1} + {"b": 2}
r = (1, 2)(3)
r = [1]["a"]
r = 1 < "a"
r = ",".join([1])
r = [x for x in 3]
r = dict(a=1, **{"a": 2})
r = (lambda a: a)()
r = (lambda a: a)(1, 2)
r = (lambda a: a)(1, a=2)
r = (lambda a: a)(1, b=2)
r = xrange(3)
r = eval("1 +")
a, b = 1, 2, 3
a, b = [1]
(1, 2)[0] = 3
del undefined
assert 1 > 2, "message"
raise NotImplementedError
f(a=1, a=2)
return 1
print "a"
""".strip().split("\n"),
    "def f():\n    x += 1\nx = 1\nf()",
    "def f():\n    locals().update(w=1)\n    w = w\nf()",
    "d = {1: 2}\nfor k in d: d[k + 1] = 0",
    "class A: pass\nA().x",
    "class A: pass\nA(1)",
    "try: {}[1]\nexcept IndexError: pass",
    "if 1:\n\tx = 1\n        y = 2",
]


@pytest.mark.parametrize("code", [*(f"r = ({line})" for line in EXPRESSIONS), *PROGRAMS])
def test_values_are_cpythons(code):
    names, error = cpython(code)
    assert error is None
    config = evaluate(code)
    assert config.failure is None
    assert outline(config.values["r"]) == names["r"]


@pytest.mark.parametrize("code", FAILURES)
def test_failures_are_cpythons(code):
    failure = evaluate(code).failure
    assert failure.kind == type(cpython(code)[1]).__name__
    assert failure.span.locate().path == "config.py"


@pytest.mark.parametrize(
    "code",
    [
        'd = {"k": 3}\nr = f"{d["k"]}"',
        "type Size = int\ndef first[T](x: T) -> T: return x\nr = first('3')",
        "try: r = '3'\nexcept* ValueError: pass",
    ],
)
def test_syntax_of_newer_pythons_is_read_by_any(code):
    assert evaluate(code).values["r"] == "3"
