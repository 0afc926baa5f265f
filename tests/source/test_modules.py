"""Which file an import or a relative path leads to, and what the module then holds."""

import pytest
from support.evaluating import UNKNOWN, outline

from netlint.source.read import parse_config

PRELUDE = "import importlib, os, pathlib, sys, unread\n"
FILES = {
    "sizes.py": "width = 10",
    "large/sizes.py": "width = 20",
    "package/__init__.py": "name = __path__[0].split('/')[-1]\n__path__.append(__path__[0] + '/../large')",
    "options.py": (
        "from dataclasses import KW_ONLY, InitVar, dataclass\n"
        "@dataclass\nclass A:\n n: int\n k: InitVar[int] = 1\n def __post_init__(self, k): self.n *= k\n"
        "@dataclass\nclass B:\n n: int\n _: KW_ONLY\n k: int = 4\n"
    ),
}
READ = "\nnames = {}\nexec(open('sizes.py').read(), names)\nr = names['width']"
CASES = [
    ("os.chdir('large')" + READ, 20),
    ("os.chdir(pathlib.Path('large')); os.chdir('..')" + READ, 10),
    ("os.chdir(unread.folder)" + READ, UNKNOWN),
    ("if unread.flag: os.chdir('large')" + READ, UNKNOWN),
    ("os.chdir('large'); sys.path.insert(0, '.')\nfrom sizes import width as r", 20),
    ("sys.path.insert(0, os.path.dirname(os.path.realpath('link.py')))\nfrom sizes import width as r", 20),
    ("sys.path.insert(0, str(pathlib.Path('link.py').resolve().parent))\nfrom sizes import width as r", 20),
    ("import sizes; sizes.width = 99; importlib.reload(sizes); r = sizes.width", 10),
    ("import sizes; sizes.width = 99; del sys.modules['sizes']; import sizes; r = sizes.width", 10),
    ("import sizes; sizes.width = 99; sys.modules.pop('sizes'); import sizes; r = sizes.width", 10),
    ("import sizes; sizes.width = 99; import sizes; r = sizes.width", 99),
    ("import large.sizes; sys.modules['sizes'] = large.sizes\nfrom sizes import width as r", 20),
    ("import package.sizes; r = package.name, package.sizes.width", ("package", 20)),
    ("import options; options.A(2, 4); options.B(8, k=2); r = 1", 1),
    ("\u00b5 = 8; r = \u03bc, dict(gro\u0308sse=1)['gr\u00f6sse']", (8, 1)),
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "link.py").symlink_to("large/sizes.py")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(("code", "expected"), CASES)
def test_the_file_is_the_one_that_python_would_read(folder, code, expected):
    config = parse_config(folder / "c.py", PRELUDE + code).evaluate()
    assert (config.failure, outline(config.values["r"])) == (None, expected)


def test_a_folder_that_could_become_a_package_is_recorded(folder):
    assert str(folder / "common") in parse_config(folder / "c.py", "import common.sizes").evaluate().files_used
