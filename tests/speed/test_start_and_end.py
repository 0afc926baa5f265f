"""A run imports only what it needs, and its quick exit loses nothing."""

import sys

from support.command_line import BROKEN, CLEAN, NETLINT, run
from support.evaluating import result_of

RARELY_NEEDED = {
    *("fractions", "hashlib", "netlint.job.script", "netlint.loading.sequence", "netlint.modules"),
    *("netlint.project.suppression", "netlint.run.cache", "netlint_plugins.pytorch"),
}


def test_a_plain_run_imports_nothing_that_is_rarely_needed(tmp_path):
    (tmp_path / "a.config").write_text(CLEAN + "import os\nmodel = os.path.join('a', 'b')\n")
    done = run([sys.executable, "-X", "importtime", "-m", "netlint", "--no-cache", str(tmp_path / "a.config")])
    modules = {line.split("|")[-1].strip() for line in done.err.splitlines()}
    assert done.status == 0 and "libcst" in modules
    assert not modules & RARELY_NEEDED


def test_what_a_config_can_import_does_not_depend_on_what_netlint_has_imported(monkeypatch):
    monkeypatch.delitem(sys.modules, "fnmatch", raising=False)
    assert result_of("try:\n from fnmatch import translate\n r = 1\nexcept ImportError:\n r = 2") == 1


def test_a_plugins_threads_and_exit_handlers_finish(tmp_path):
    (tmp_path / "a.config").write_text(BROKEN)
    (tmp_path / "late.py").write_text(
        "import atexit, threading\n"
        "atexit.register(print, 'handler', end='')\n"
        "threading.Thread(target=lambda: (threading.main_thread().join(), print('thread'))).start()\n"
    )
    (tmp_path / "pyproject.toml").write_text('[tool.netlint]\nplugins = ["late.py"]\n')
    done = run([*NETLINT, "a.config"], cwd=tmp_path)
    assert done.status == 1 and done.out.endswith("thread\nhandler")
