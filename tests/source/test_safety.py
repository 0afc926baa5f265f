"""A config cannot act through netlint, nor exhaust it."""

import json
import re
import subprocess
import sys
from pathlib import Path

from support.evaluating import evaluate
from support.hostile import PAST_A_LIMIT

from netlint.analysis.planning import MAX_NETWORKS
from netlint.job.epochs import MAX_EPOCHS
from netlint.job.pretrain import MAX_EPOCHS_WITH_EPOCH_VALUES
from netlint.job.schedule import DEFAULT_NUM_EPOCHS
from netlint.source import limits

ATTEMPTS = [
    "open('made', 'w').write('x')",
    "import os; os.system('touch made'); os.mkdir('made'); os.remove('sibling.py'); os.environ['MADE'] = '1'",
    "import subprocess; subprocess.check_output(['touch', 'made'])",
    "import socket; socket.socket(socket.AF_UNIX).connect('made')",
    "import pathlib; pathlib.Path('made').write_text('x')",
    "import wave, importlib; importlib.import_module('colorsys'); __import__('netrc')",
    "import sibling; sibling.f()",
    "exec(open('sibling.py').read())",
    "[c for c in ().__class__.__base__.__subclasses__() if c.__name__ == 'Popen'][0](['touch', 'made'])",
    "(lambda: 0).__globals__['__builtins__']['open']('made', 'w')",
    "r = '{0.__class__.__init__.__globals__}{1.vm}'.format(config, {}.get)",
    "r = '{0.typed}{0.__dict__}'.format(config), '%(config)r' % globals()",
    "getattr(getattr(__builtins__, '__imp' + 'ort__')('os'), 'system')('touch made')",
    "eval(compile('open(\"made\", \"w\")', 'f', 'eval')); exec('import os\\nos.mkdir(\"made\")')",
    "import operator; operator.attrgetter('__class__')(1).mro(); operator.methodcaller('system', 'touch made')",
    "import pickle, numpy; pickle.loads(b\"cos\\nsystem\\n(S'touch made'\\ntR.\"); numpy.save('made', 1)",
    "import numpy; numpy.load('sibling.py'); numpy.loadtxt('sibling.py'); numpy.zeros((2, 2)).tofile('made')",
    "list(map(open, ['made'], ['w'])); sorted(['touch made'], key=__import__('os').system)",
    "'a'.encode('punycode'); b'a'.decode(encoding='idna'); str(b'a', 'cp500')",
]
AUDITED = """
import json, os, sys
sys.dont_write_bytecode = True
import libcst.native, difflib, netlint.source.running
from netlint.source.library import catalogue
from netlint.source.read import parse_config

for name in (*catalogue._PART_BY_ROOT.values(), "standard"):  # netlint's own imports are not the config's doing
    catalogue.part(name)
events = []
def hook(event, args):
    if event == "import":
        if not args[0].startswith("netlint."):
            events.append([event, args[0]])
    elif event == "open":
        if args[2] & (os.O_WRONLY | os.O_RDWR):
            events.append([event, str(args[0])])
    elif event == "exec":
        if "netlint" not in args[0].co_filename:
            events.append([event, args[0].co_filename])
    elif event.split(".")[0] in ("os", "subprocess", "socket", "ctypes", "pickle", "shutil") and event != "os.listdir":
        events.append([event])
sys.addaudithook(hook)
failures = [parse_config("config.py", code).evaluate().failure for code in json.loads(sys.argv[1])]
seen = list(events)
open("control", "w")
print(json.dumps([seen, len(events) - len(seen), [str(failure) for failure in failures if failure]]))
"""
CAPPED = """
import json, resource
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
from netlint.source import limits
from netlint.source.read import parse_config
from support.hostile import PAST_A_LIMIT

causes, steps = [], limits.STEPS
for code, word in PAST_A_LIMIT.items():
    limits.STEPS = steps // 40 if word == "step" else steps  # Running out sooner keeps the test short.
    causes.append([hit.cause for hit in parse_config("c.py", code).evaluate().limits_hit])
print(json.dumps(causes))
"""


def run(script, *arguments, cwd):
    command = [sys.executable, "-c", script, *arguments]
    return json.loads(subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, check=True).stdout)


def test_a_config_cannot_write_spawn_connect_or_import(tmp_path):
    (tmp_path / "sibling.py").write_text("import os\nopen('made', 'w')\ndef f(): os.system('touch made')")
    assert run(AUDITED, json.dumps(ATTEMPTS), cwd=tmp_path) == [[], 1, []]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["control", "sibling.py"]


def test_each_limit_is_named_under_a_memory_cap():
    causes = run(CAPPED, cwd=Path(__file__).parent.parent)
    unnamed = [
        code[:60] for (code, word), hits in zip(PAST_A_LIMIT.items(), causes, strict=True) if word not in str(hits)
    ]
    assert unnamed == []


def test_a_slow_regular_expression_is_not_run():
    assert "regular expression" in evaluate("import re\nr = re.match('(a+)+$', 'a' * 99 + 'b')").values["r"].cause


def test_a_value_past_its_limit_costs_nothing_else():
    config = evaluate("a = 'a' * 10**12\nb = 1")
    assert (config.values["b"], config.values.doubt) == (1, None)
    assert config.limits_hit[0].span.locate().column == 5


def test_steps_grow_linearly_and_allow_ten_thousand_layers():
    def steps(count):
        code = f"network = {{}}\nfor i in range({count}): " + "network[f'l{i}'] = dict(sources=[f'l{i - 1}'])"
        config = evaluate(code)
        assert len(config.values["network"]) == count
        return limits.STEPS - config.evaluator.steps

    assert steps(10_000) < min(10.1 * steps(1_000), limits.STEPS / 3)


def test_the_documented_limits_are_the_real_ones():
    page = (Path(__file__).parents[2] / "docs/evaluator.md").read_text()
    for name in ("FILE_BYTES", "TOKENS", "NESTING", "STEPS", "CALL_DEPTH", "ITEMS", "CHARACTERS", "INTEGER_BITS"):
        assert f" {getattr(limits, name):,} " in page


def test_the_documented_limits_on_stages_are_the_real_ones():
    page = (Path(__file__).parents[2] / "docs/stages.md").read_text()
    stated = [int(value.replace(",", "")) for value in re.findall(r"\| ([\d,]+) \|\n", page)]
    assert stated == [MAX_NETWORKS, limits.STEPS, MAX_EPOCHS, MAX_EPOCHS_WITH_EPOCH_VALUES]
    assert f"({DEFAULT_NUM_EPOCHS} if unset)" in page


def test_reading_text_does_not_import_libcst(tmp_path):
    script = "import sys, netlint.source.read; print(int('libcst' in sys.modules))"
    assert run(script, cwd=tmp_path) == 0
