"""What is undecidable costs only what it must, and is never reported as a failure."""

import pytest
from support.evaluating import MAYBE, UNKNOWN, evaluate, result_of

from netlint.source.read import parse_config

U = UNKNOWN
PRELUDE = "import os, sys, unread\nu = unread.flag()\n"

CASES = [
    ("r = {'a': 1}\nif u: r['b'] = 2; r['c'] = 3\nelse: r['b'] = 2", {"a": 1, "b": 2, "c": MAYBE}),
    ("r = a = {'n': 1}\nif u: x = 1\na['n'] = 2", {"n": 2}),
    ("r = {'n': 1, 'm': 1}\nif u: r['n'] += 1\nelse: r['m'] = r['n']", {"n": U, "m": 1}),
    ("r = {'a': 1, 'b': 2}\nif u: del r['a']", {"a": MAYBE, "b": 2}),
    ("r = [1]\nif u: r.append(2)", U),
    ("import numpy\na = numpy.array([2, 1])\na.sort()\nr = int(a[0]), a.shape", (1, (2,))),
    ("import numpy\na = numpy.array([2, 1])\na.fill(0)\nr = int(a[0])", U),
    ("import numpy\na = numpy.array([2, 1])\n(a if u else [0])[0] = 5\nr = int(a[0])", U),
    ("r = [1]\nif u: r.append(2)\nelse: r += [2]", [1, 2]),
    ("def f(n):\n d = {}\n d['n'] = n\n d['m'] = 0\n return d\nr = f(1) if u else f(2)", {"n": U, "m": 0}),
    ("if u: a = {'n': 1}; r = [a]\nelse: a = {'n': 1}; r = [a]\na['n'] = 2", [{"n": 2}]),
    ("r = 1\nif u: r = 2; raise ValueError", 1),
    ("r = 1\nif u: r = undefined", 1),
    ("r = 1\nif not u: sys.exit(1)\nelse: r = 2", 2),
    ("assert u\nr = 1", 1),
    ("r = 1 if u and False else 2, 1 if u or True else 2, u or 1", (2, 1, U)),
    ("def f():\n if u: return 1, 2\n return 1, 3\nr = f()", (1, U)),
    ("r = {'n': 0}\ndef f():\n if u: return\n r['n'] = 1\nf()\nr['m'] = 1", {"n": U, "m": 1}),
    ("def f():\n if u: return 1\n raise ValueError\nr = f()", 1),
    ("n = m = 0\nfor i in range(3):\n m = 1\n if u: break\n n += 1\nr = n, m", (U, 1)),
    ("n = m = 0\nfor i in range(3):\n m += 1\n if u: continue\n n += 1\nr = n, m", (U, 3)),
    ("a = b = c = k = 0\nfor i in u: a = b; b = c; c = 1; k = 0\nr = a, k", (U, 0)),
    ("r = 0\nfor i in [1]:\n for j in (): pass\n else:\n  if u: break\n r = 1", U),
    ("r = 0\nfor i in [1]:\n try:\n  if u: break\n  r -= 1\n finally: r += 1", U),
    ("r = 0\nfor i in [1]:\n try:\n  if u: break\n finally: r += 1", 1),
    ("r = 0\ntry:\n try: unread.f(); r -= 1\n finally: r += 1\nexcept OSError: pass", U),
    ("setattr(sys.modules[__name__], 'a', 1)\nr = a, 'x' in sys.modules", (1, U)),
    ("sys._getframe().f_globals['a'] = 1\nimport builtins\nbuiltins.b = 1\nr = a, b", (U, U)),
    ("from Util import NotSpecified as N\nimport tensorflow as tf\nr = N is N, 1 is N, tf.nn.relu is None", (1, 0, 0)),
    ("import types\nr = types.SimpleNamespace(a=1).a", 1),
    ("r = 0; d = {'a': 1}\ntry: d[u] += 1\nexcept KeyError: r = 1", U),
    ("r = 0\ntry: 1 // u\nexcept ZeroDivisionError: r = 1", U),
    ("import numpy\nr = list(numpy.ones(2)[u:])", U),
    ("r = 0; d = {'a': 1}\ntry: del d[u]\nexcept KeyError: r = 1", U),
    ("n = 0\nwhile u: n += 1\nr = n", U),
    ("n = 0\nwhile True:\n n += 1\n if unread.done(): break\nr = n, 1", (U, 1)),
    ("def f(n): return 0 if n == 0 else f(n - 1) + 1\nr = f(u), 1", (U, 1)),
    ("r = [i for i in range(3) if u], [i + u for i in range(2)], {k: 1 for k in u}", (U, [U, U], U)),
    ("def g():\n yield 1\n if u: yield 2\nr = next(g()), list(g())", (1, U)),
    ("i = iter([1, 2])\nif u: a = next(i)\nelse: a = next(i)\nr = a, next(i)", (1, 2)),
    ("i = iter([1, 2])\nif u: next(i)\nr = next(i)", U),
    ("try: import horovod_like; r = 1\nexcept ImportError: r = 2", U),
    ("try: import numpy; r = 1\nexcept ImportError: r = 2", 1),
    ("a = b = 0\ntry: a = 1; unread.f(); b = 1\nexcept OSError: pass\nr = a, b", (1, U)),
    ("try: unread.f(); undefined\nexcept OSError: r = 1", 1),
    ("r = 0\ntry:\n if u: raise KeyError\nexcept KeyError: r = 1", U),
    ("a = {'n': 1}; b = {'n': 1, 'm': 1}\n(a if u else b)['n'] = 2\nr = a, b", ({"n": U}, {"n": U, "m": 1})),
    ("r = {'a': {'n': 1}}\nfor k in u: r[k]['d'] = 0", {"a": {"n": 1, "d": MAYBE}}),
    ("r = {'a': {'n': 1}}\nr.get(u).update(n=2)", {"a": U}),
    ("a = {'n': 1}\nd = {'a': a}\nd[u] = 1\nfor k, v in d.items(): v['n'] = 2\nr = a, d", ({"n": U}, U)),
    ("a = {'n': 1}\nfor v in sorted([a, {}], key=lambda x: u): v['n'] = 2\nr = a", {"n": U}),
    ("r = {}\n[r.update(a=1) for _ in u]", {"a": MAYBE}),
    ("r = {'n': 1}\nif u:\n def f(): r['n'] = 2\nf()", {"n": U}),
    ("r = {'n': 1}\ndef pop(): r['n'] = 2\npop = pop if u else print\npop()", {"n": U}),
    ("inner = [1]; other = {'n': 1}\nunread.f({'x': inner})\nr = inner, other", (U, {"n": 1})),
    ("class A: pass\na = A(); a.n = 1\nunread.f(a)\nr = a.n, a.other", (U, U)),
    ("import pprint, json, tensorflow as tf\nr = [u]\nprint(r); pprint.pprint(r); json.dumps(r); tf.f(r); str(r)", [U]),
    ("import random\nr = [1, 2]\nrandom.shuffle(r)", U),
    ("r = eval('%r' % {'a': 1, 'b': u})", {"a": 1, "b": U}),
    ("def f(a, b=1): return a, b\nr = f(0, **u), f(*u), dict(a=1, **u)", ((0, U), (U, U), U)),
    ("d = {}\nif u: d['zz'] = 1\ndef f(a=1): return a\nr = f(**d), len(d), 'zz' in d, 'y' in d", (1, U, U, False)),
    ("a = 1\nfrom unread import *\nb = 2\nr = a, b, anything, len('x')", (U, 2, U, 1)),
    ("a = 1\nfrom math import *\nfrom os.path import *\nr = a, sqrt(4), join('a', 'b'), erfc", (1, 2.0, "a/b", U)),
    ("a = 1\nexec(u)\nr = a, anything", (U, U)),
    ("class A(unread.B):\n def __init__(self): super().__init__(1); self.n = 2\nr = A().n, A().m", (2, U)),
    ("r = os.environ.get('A', 'x'), 'A' in os.environ, os.getenv('A'), os.environ['A']", ("x", False, None, U)),
    ("try: r = os.environ['A']\nexcept KeyError: r = 1", 1),
    ("assert 'A' in os.environ\na = os.getenv('A')\nassert a\nr = 1", 1),
    ("a = os.environ.get('A') + '/data'\nr = a, 1", (U, 1)),
    ("if 'A' not in os.environ: raise ValueError('set A')\nr = 1", 1),
    ("match u:\n case [a]: r = 1, a\n case _: r = 1, 2", (1, U)),
    ("import enum\nclass E(enum.Flag): A = 1\nr = E.A == 1", U),
    ("s = {1}\ns.add(u)\nr = len(s), 2 in s", (U, U)),
    ("r = 1 if sys.version_info[0] >= 3 else 2, 1 if sys.version_info >= (3,) else 2", (1, 1)),
]


@pytest.mark.parametrize(("code", "expected"), CASES)
def test_keeps_exactly_what_is_known(code, expected):
    assert result_of(PRELUDE + code) == expected


def test_given_environment_variables_are_set():
    assert result_of("import os\nr = int(os.environ['N'])", env=[("N", "3")]) == 3


def test_a_failure_after_an_undecidable_branch_is_certain():
    assert evaluate(PRELUDE + "if u: a = 1\nundefined").failure.kind == "NameError"


def test_an_unset_variable_with_a_default_excuses_no_failure():
    assert evaluate("import os\nos.environ.get('DEBUG', '0')\nassert False").failure.kind == "AssertionError"


def test_failing_on_every_side_is_not_reported_but_leaves_the_rest_unknown():
    config = evaluate(PRELUDE + "if u: raise ValueError\nelse: raise KeyError")
    assert config.failure is None
    assert config.values.doubt


def test_an_unknown_says_why():
    cause = evaluate("import os\nr = 1 if os.path.exists('x') else 2").values["r"].cause
    assert cause == "it depends on an undecidable branch: it calls os.path.exists"


def test_only_unfamiliar_imports_count_as_unread():
    config = evaluate("import os, numpy, tensorflow, TFUtil, returnn.tf.engine, my_layers.extra")
    assert [unknown.path for unknown in config.unread_imports] == ["my_layers"]


def test_a_star_import_of_unread_code_may_set_any_setting():
    assert "unread" in evaluate("from unread import *").open_ended.cause
    assert evaluate("from returnn.tf.util.data import *").open_ended is None


def test_importing_netlint_for_its_guard_hides_nothing():
    text = "#!rnn.py\nimport netlint\nnetwork = {'a': {}}\nnetlint.guard(config)\nnetlint.lint_network(network, {})\n"
    config = parse_config("guarded.config", text).evaluate()
    assert (config.unread_imports, config.values.doubt, config.values["network"].doubt) == ([], None, None)
