"""Random programs, and the properties that the evaluator must have on them."""

# ruff: noqa: E501

import itertools

from support.evaluating import cpython

from netlint.model.callables import ConfigError, ConfigFunction
from netlint.model.values import Unknown, doubt_of
from netlint.source.library import catalogue
from netlint.source.read import parse_config

START = """import copy
a, b, s = 1, 2, 'k'
l = [1, 2]
m = [[0], l]
d = {'k': 1}
e = {'k': d, 'j': {'k': 2}}
class Box:
  shared = 0
  def __init__(self, items): self.items, self.__n = items, 1
  @property
  def n(self): return self.__n + self.shared
  @n.setter
  def n(self, value): self.__n = value % 5
  def put(self, x): self.items.append(x); return self
  def __eq__(self, other): return self.n == other.n
class Twice(Box):
  def put(self, x): Box.shared = x; return super().put(2 * x)
class Opts(dict):
  def __missing__(self, key): self[key] = 3; return 3
o, p = Box(l), Twice([0])
"""
END = "state = [o.n, p.n, o.items, p.items, o is p]\n"
VARIABLES = ("a", "b", "s", "l", "m", "d", "e")
FORMS = {
    "N": "0; 1; 2; a; b; a; b; ({N} + {N}); ({N} % 3); len({L}); len({D}); {L}[{N}]; {D}[{S}]; {D}.get({S}, {N}); "
    "({N} if {B} else {N}); sum({L}); max({N}, {N}); {L}.pop(); {D}.pop({S}, 0); {D}.setdefault({S}, {N}); ({N} or {N}); "
    "(lambda k=0, **o: k)(**{D}); next(iter({L}), 0); (2 // {N}); {O}.n; o.n; Opts({D})[{S}]",
    "O": "o; p; o; p; Box({L}); Twice({L}); ({O} if {B} else {O}); {O}.put({N}); copy.copy({O}); copy.deepcopy({O})",
    "S": "'k'; 'j'; s; 'k'; ('k%d' % {N}); str({N}); ({S} if {B} else {S}); min({D}, default='k')",
    "B": "u; v; u; v; u; v; not v; not u; ({N} < {N}); ({S} in {D}); ({N} in {L}); ({B} and {B}); ({B} or {B}); ({L} == {L}); {L}; {D}; "
    "({D} == {D}); any(x > {N} for x in {L}); ({D} is {D}); ({O} == {O}); isinstance({O}, Twice)",
    "L": "l; l; [{N}]; []; m[{N}]; m[-1]; ({L} + {L})[:5]; {L}[{N}:]; list({L}); sorted({L}); ({L} if {B} else {L}); "
    "[x + {N} for x in {L}[:3] if {B}]; list({D}.values()); [*{L}, {N}][:5]; list(range({N} % 4)); ({L} or {L}); {O}.items",
    "D": "d; d; e['j']; e[{S}]; dict(k={N}); dict({D}, j={N}); ({D} if {B} else {D}); {D}.copy(); copy.deepcopy({D}); "
    "e.get({S}, {D}); dict([({S}, {N})]); list(e.values())[{N}]; dict(e)[{S}]; e.setdefault({S}, {D}); ({D} | {D})",
}
STATEMENTS = (
    "a = {N}; b = {N}; a += {N}; a, b = b, {N}; s = {S}; l = {L}; d = {D}; {D}[{S}] = {N}; {D}[{S}] += 1; e[{S}] = {D}; "
    "{L}.append({N}); {L}[{N}] = {N}; l += {L}[:2]; m.append({L}); {D}.update({D}); del {D}[{S}]; {L}.sort(); "
    "{L}.insert({N}, {N}); assert {B}; {L}.clear(); e = copy.deepcopy(e); m = m[::-1]; raise KeyError; "
    "o = {O}; p = {O}; {O}.n = {N}; {O}.put({N}); {O}.items = {L}; Box.shared = {N}; {O}.n += 1; d = Opts({D})"
)
BLOCKS = (
    "if {B}:; if {B}:|else:; if {B}:|elif {B}:|else:; for a in {L}[:3]:; for b in range({N} % 3):|else:; "
    "for s, d in list(e.items()):; for l in m[:3]:; try:|except KeyError:; try:|except Exception:|else:; try:|finally:"
)
WILD = (
    "a; s; l; d; e; u; None; -1; 0; 1.5; 10**30; float('nan'); b'x'; (); (1, u); {1}; ''; '%s{}'; range(3); int; dict; "
    "f0; K; K(); Dim(3); Data('x'); config; np.ones(2); np.prod([2]); iter(l); d.items(); slice(1); unread.x; P(1, 2); "
    "KeyError('x'); pathlib.Path('a'); os.environ; Dim.Types.Batch; l.append; o; Box; Opts(d); (x for x in l)"
)
WILD_START = (
    "import collections, contextlib, dataclasses, functools, itertools, json, math, operator, os, pathlib, re, sys, ast\n"
    "import abc, importlib, numpy, numpy as np, textwrap, types, typing, builtins, returnn, unread, fractions, random, string, pickle, reprlib, statistics\n"
    "from returnn.tensor import Dim, Data\nclass K: pass\nP = collections.namedtuple('P', 'x y')\n"
    "def f0(*x, **y): return x\nu = unread.flag()\n"
)


class Programs:
    """Writes programs over a few aliased containers, with two conditions `u` and `v`."""

    def __init__(self, random):
        self.random = random
        self.functions = 0
        # A program that fails early shows little, so most leave out the forms that can raise.
        self.banned = ("}[{", "m[{", "e[{", "pop()", "//", "del ") if random.random() < 0.7 else ()

    def allowed(self, options):
        return [option for option in options.split("; ") if not any(part in option for part in self.banned)]

    def pick(self, options):
        return self.random.choice(self.allowed(options))

    def fill(self, form, depth=0):
        programs = self

        class Parts(dict):
            def __missing__(self, sort):
                options = programs.allowed(FORMS[sort])
                simple = depth > 2 or programs.random.random() < 0.45
                return programs.fill(
                    programs.random.choice([o for o in options if not simple or "{" not in o]), depth + 1
                )

        return form.format_map(Parts())

    def block(self, depth, exits):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            roll = self.random.random()
            if roll < 0.4 and depth < 3:
                for head in self.pick(BLOCKS).split("|"):
                    inner = () if head == "finally:" else (*exits, "break", "continue") if head[:4] == "for " else exits
                    lines += [self.fill(head), *("  " + line for line in self.block(depth + 1, inner))]
            elif roll < 0.52 and exits:
                lines.append(self.fill(self.random.choice(exits)))
            elif roll < 0.62 and self.functions:
                lines.append(f"d = f{self.random.randrange(self.functions)}() or d")
            else:
                lines.append(self.fill(self.pick(STATEMENTS)))
        return lines

    def program(self):
        lines = []
        for index in range(self.random.randint(0, 2)):
            body = [f"global o, p, {', '.join(VARIABLES)}", *self.block(1, ("return {D}", "return"))]
            lines += [f"def f{index}():", *("  " + line for line in body)]
            self.functions += 1
        return START + "\n".join([*lines, *self.block(0, ()), *self.block(0, ())]) + "\n" + END


def agrees(known, real):
    """Whether all that the evaluator claims to know is true."""
    if doubt_of(known):
        return True
    if isinstance(known, dict):
        certain = {key for key, item in known.items() if not (isinstance(item, Unknown) and item.maybe_absent)}
        keys_fit = isinstance(real, dict) and certain <= set(real) <= set(known)
        return keys_fit and all(agrees(known[key], item) for key, item in real.items())
    if isinstance(known, (list, tuple)):
        return isinstance(real, (list, tuple)) and len(known) == len(real) and all(map(agrees, known, real))
    return known == real


def check_soundness(random):
    """What is known without `u` and `v` holds for each of their values, and a failure happens for all."""
    code = Programs(random).program()
    config = parse_config("config.py", "import unread\nu, v = bool(unread.u), bool(unread.v)\n" + code).evaluate()
    for u, v in itertools.product((False, True), repeat=2):
        names, error = cpython(f"u, v = {u}, {v}\n{code}")
        assert error or not config.failure, f"{config.failure} with u, v = {u}, {v} in\n{code}"
        for name in () if error or config.values.doubt else (*VARIABLES, "state"):
            assert agrees(config.values[name], names[name]), f"{name} with u, v = {u}, {v} in\n{code}"
    exact = parse_config("config.py", f"u, v = True, True\n{code}").evaluate()
    assert (exact.failure and exact.failure.kind) == (error and type(error).__name__), code
    assert error or all(exact.values[name] == names[name] for name in VARIABLES), code


def modelled_names():
    parts = ("builtin_functions", "numpy", "system", "data", "tools", "dataclasses", "natives", "random")
    functions = [path for name in parts for path in catalogue.part(name).FUNCTIONS]
    functions += [f"returnn.{name}" for name in catalogue.part("returnn").FUNCTIONS]
    methods = {name for cls in (str, dict, list, set, int) for name in dir(cls) if not name.startswith("_")}
    methods |= {*catalogue.part("config_object")._METHODS, "copy", "declare_same_as", "div_left", "astype", "_replace"}
    return functions, sorted(methods)


def check_no_crash(random):
    """Any operation on any values gives a value or a `ConfigError`, whose place can be found."""
    functions, methods = modelled_names()

    def value(depth=0):
        if depth > 1 or random.random() < 0.5 * depth + 0.02:
            return f"({random.choice(WILD.split('; '))})"
        x, y, z = (value(depth + 1) for _ in range(3))
        keyword = random.choice(("key", "default", "dtype", "kind", "reverse", "start", "repeat", "num", "vm", "self"))
        arguments = random.choice(
            ("", x, x, f"{x}, {y}", f"{x}, {y}", f"{x}, {y}, {z}", f"{x}, {keyword}={y}", f"*{x}")
        )
        symbol = random.choice(("+", "-", "*", "/", "//", "%", "**", "<<", "|", "&", "@", "<", "==", "in", "is", "or"))
        call = f"{random.choice(functions)}({arguments})"
        method = f"{z}.{random.choice(methods)}({arguments})"
        others = (f"({x} {symbol} {y})", f"{x}[{y}]", f"{x}[{y}:{z}]", f"{x}({y})", f"[*{x}]", f"{{{x}: {y}, **{z}}}")
        return random.choice((call, call, call, f"list({call})", method, method, *others, f'f"{{{x}!s:{{a}}}}"'))

    forms = (
        "a = {}",
        "l[{}] = {}",
        "{}[{}] = {}",
        "{}.x = {}",
        "d += {}",
        "a, *l = {}",
        "with {} as s: pass",
        "raise {}",
    )
    forms += ("for s in {}: l.append(s); break", "class C({}): pass", "del {}[{}]", "return {}", "s |= {}", "s = {}")
    bodies = [random.choice(forms).format(value(), value(), value()) for _ in range(8)]
    code = WILD_START + START + "".join(f"def g{i}():\n global a, d, l, s\n {body}\n" for i, body in enumerate(bodies))
    if random.random() < 0.1:
        cut = random.randrange(len(code))
        code = code[:cut] + random.choice("\t\n\0\x0c\r\\()'\"é:#\ufeff") + code[cut + random.randint(0, 3) :]
    config = parse_config("config.py", code).evaluate()
    errors = [config.failure] if config.failure else []
    for index, body in enumerate(bodies):
        try:
            if isinstance(function := config.values.get(f"g{index}"), ConfigFunction):
                function.call()
        except ConfigError as error:
            errors.append(error)
        except Exception as error:
            raise AssertionError(body) from error
    assert all(error.span.locate().line >= 1 for error in errors), code
