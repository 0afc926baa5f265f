"""Formats, encodings, overrides and sibling modules, as RETURNN treats them."""

import os
import subprocess
import sys

import pytest
from support.evaluating import UNKNOWN, evaluate, outline, result_of, text_at

from netlint.model.findings import InputError
from netlint.model.values import value_span
from netlint.source import limits
from netlint.source.read import parse_config, read_text

CLEAN = "#!rnn.py\n# größe\nif True:\n    n = {'名': 1}\n"
LATIN = "#!rnn.py\n# coding: latin-1\n# größe\nn = {'\\u540d': 1}\n"
FILES = {
    "clean.config": CLEAN.encode(),
    "crlf.config": CLEAN.replace("\n", "\r\n").encode(),
    "cr.config": CLEAN.replace("\n", "\r").encode(),
    "tabs.config": CLEAN.replace("    ", "\t").rstrip().encode(),
    "blank lines.config": ("\n\n " + CLEAN).encode(),
    "coding.config": LATIN.encode(),
    "no_shebang.py": "\n  n = {'名': 1}".encode(),
    "json.config": '{ // one\n"n": /* two */ {"名": 1}, "url": "a//b"}'.encode(),
    "refused bom.config": CLEAN.encode("utf-8-sig"),
    "refused bom.py": CLEAN.encode("utf-8-sig"),
    "refused utf16.config": CLEAN.encode("utf-16"),
    "refused latin.config": LATIN.encode("latin-1"),
    "refused no_shebang.config": b"n = {\n'a': 1\n}\n",
    "refused json.config": b'{"n": 1,}',
    "refused null.py": b"n = 1\0",
}
RETURNN_LOADS = """
import sys
from returnn.config import Config
for path in sys.argv[1:]:
    try:
        config = Config()
        config.load_file(path)
        print(config.typed_dict["n"] == {"\\u540d": 1})
    except Exception:
        print("refused")
"""


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return parse_config(folder / name).evaluate(**options)


def test_files_are_read_or_refused_as_returnn_does(tmp_path):
    configs = [read(tmp_path, name, content) for name, content in FILES.items()]
    ours = ["refused" if config.failure else str(config.values["n"] == {"名": 1}) for config in configs]
    assert ours == ["refused" if name.startswith("refused") else "True" for name in FILES]
    command = [sys.executable, "-X", "utf8", "-c", RETURNN_LOADS, *FILES]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.split() == ours


def test_a_refused_encoding_is_named_and_the_values_are_still_read(tmp_path):
    config = read(tmp_path, "a.config", FILES["refused latin.config"])
    assert "not UTF-8" in config.failure.message
    assert (config.failure.span.locate().line, config.values["n"]) == (3, {"名": 1})
    assert "größe" in read_text(tmp_path / "a.config")


def test_json_values_have_places(tmp_path):
    values = read(tmp_path, "a.config", '{"network": {\n/* c */ "a": {"from": ["x", "y"]}, "a": 1.5}}').values
    assert text_at(value_span(values["network"], "a")) == "1.5"
    assert values["network"].overwritten[0][1].locate().column == 9


def test_the_line_format_gives_settings(tmp_path):
    values = read(tmp_path, "a.config", "num_inputs 40 # c\ndevice cpu\nuse_tensorflow true").settings()
    assert values == {"num_inputs": 40, "device": "cpu", "use_tensorflow": True}


def test_unreadable_input_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "big").write_bytes(b"#" * (limits.FILE_BYTES + 1))
    for name, cause in {"pipe": "named pipe", "big": "size limit", ".": "directory", "none": "No such file"}.items():
        with pytest.raises(InputError, match=cause):
            parse_config(tmp_path / name)


def test_task_is_set_before_and_after_the_config():
    code = "task = config.value('task', 'train')\nr = task\ntask = 'train'"
    assert evaluate(code).values["r"] == "train"
    config = evaluate(code, task="search")
    assert (config.values["r"], config.values["task"], config.keys_read) == ("search", "search", {"task"})


def test_a_function_that_reads_the_task_counts_as_reading_it():
    config = evaluate("task = 'train'\nr = task\ndef get_network(): return task", task="search")
    assert not config.keys_read
    assert (config.values["get_network"].call(), config.keys_read) == ("search", {"task"})


def test_overrides_and_getters_agree_with_returnn():
    from returnn.config import Config

    code = (
        "size = 1; name = 'a'; rate = 0.5; early = size; flag = 1; pair = [1, 2]\n"
        "r = [config.int('beam', 12), config.bool('cheat', False), config.float('scale', 0), config.list('words'),\n"
        "  config.has('beam'), config.is_typed('beam'), config.typed_value('beam'), config.value('words', None),\n"
        "  config.value('pair', None), config.int('pair', 0, 1), config.bool('flag', None), config.is_true('cheat'),\n"
        "  config.int_list('beam'), config.int_pair('size'), config.opt_typed_value('beam'), config.float('no', '2'),\n"
        "  config.bool_or_other('words'), config.get_of_type('rate', float), config.value('no', 3)]\n"
    )
    overrides = [("size", "2*3"), ("name", "7"), ("rate", "a b"), ("beam", "4"), ("cheat", "yes")]
    overrides += [("scale", "+-1"), ("words", "a,b")]
    real, arguments = Config(), [word for key, value in overrides for word in (f"++{key}", value)]
    real.parse_cmd_args(arguments)
    real.typed_dict["config"] = real
    exec(code, real.typed_dict)
    real.parse_cmd_args(arguments)
    values = evaluate(code, overrides=overrides).values
    for key in ("r", "size", "name", "rate", "early"):
        assert outline(values[key]) == real.typed_dict[key]
    assert "beam" not in values


def test_the_global_config_is_this_config():
    code = "from returnn.config import get_global_config\nget_global_config().set('a', 1)\nconfig.update({'b': 2})"
    assert result_of(code + "\nr = a, b, __name__, __file__") == (1, 2, "__returnn_config__", "config.py")


def test_a_sibling_package_is_read_when_it_is_imported(tmp_path):
    (tmp_path / "networks").mkdir()
    (tmp_path / "networks/__init__.py").write_text("from .one import network as one\nfrom . import two\nall = [one]")
    (tmp_path / "networks/one.py").write_text("network = {'n': 1}")
    (tmp_path / "networks/two.py").write_text("from .one import *\nsize = network['n'] + 1")
    code = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\n"
    config = read(
        tmp_path, "c.py", code + "def get():\n import networks.two\n return networks.all[0], networks.two.size"
    )
    network, size = config.values["get"].call()
    assert (network, size, config.unread_imports) == ({"n": 1}, 2, [])
    assert value_span(network, "n").locate().path == str(tmp_path / "networks/one.py")
    assert str(tmp_path / "networks/two.py") in config.files_used


def test_a_module_that_is_looked_for_is_recorded(tmp_path):
    assert str(tmp_path / "absent.py") in read(tmp_path, "c.py", "import absent").files_used


@pytest.mark.parametrize(
    ("sibling", "kind", "file"),
    [("size = 1", "ImportError", "c.py"), ("sise = (", "SyntaxError", "base.py"), ("x", "NameError", "base.py")],
)
def test_a_failure_in_a_sibling_is_the_configs(tmp_path, sibling, kind, file):
    (tmp_path / "base.py").write_text(sibling)
    failure = read(tmp_path, "c.py", "from base import sise").failure
    assert (failure.kind, failure.span.locate().path) == (kind, str(tmp_path / file))


@pytest.mark.parametrize("include", ["exec(open({!r}).read())", "config.load_file({!r})"])
def test_an_included_config_is_read_if_it_is_there(tmp_path, include):
    (tmp_path / "base.config").write_text("#!rnn.py\nsize = 2")
    assert read(tmp_path, "c.py", "size = 1\n" + include.format("base.config")).values["size"] == 2
    assert outline(read(tmp_path, "c.py", "size = 1\n" + include.format("absent")).values["size"]) == UNKNOWN
