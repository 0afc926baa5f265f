"""What someone meets in their first minutes: habits from other linters, odd input, and the table of shapes."""

import os
import stat

import pytest
from support.command_line import BROKEN, CLEAN, HEADER, NETLINT, above, cli, codes, run, write

from netlint.system.files import write_atomically


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["rule", "NL301"], "did you mean `netlint explain`?"),
        (["help"], "did you mean `netlint --help`?"),
        (["--output-format=concise"], "did you mean --format?"),
        (["--config", "setup.cfg"], "did you mean --settings?"),
    ],
)
def test_another_linters_word_leads_to_ours(words, advice):
    done = cli(*words)
    assert (done.status, done.err.splitlines()[0].endswith(advice)) == (2, True)


def test_all_selects_every_code():
    write({"net.config": BROKEN, "pyproject.toml": '[tool.netlint]\nselect = ["ALL"]\nignore = ["NL1"]\n'})
    assert codes("net.config") == {"net.config": []}
    assert codes("net.config", "--select", "ALL") == {"net.config": ["NL101"]}


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16"])
def test_standard_input_is_refused_where_the_file_would_be(encoding):
    content = above("# größe\n", CLEAN).encode(encoding)
    write({"net.config": content})
    piped = run([*NETLINT, "--stdin-filename", "net.config"], stdin=content)
    assert (piped.status, "error[NL001]" in piped.out) == (1, True)
    assert piped.out == cli("net.config").out


def test_only_a_regular_file_is_replaced():
    os.mkfifo("pipe")
    with pytest.raises(OSError, match="not a regular file"):
        write_atomically("pipe", b"")
    assert stat.S_ISFIFO(os.stat("pipe").st_mode)


def test_columns_line_up_under_long_names():
    write({"net.config": CLEAN.replace("hidden", "encoder_" * 10)})
    _, header, first, _, second, *_ = cli("shapes", "net.config").out.splitlines()
    assert header.index("dim tags") == first.index("batch") == second.index("batch")


def test_a_parameter_in_a_unit_is_named_from_its_layer():
    unit = '{"output": {"class": "linear", "from": "prev:output", "n_out": 3}}'
    write({"net.config": HEADER + f'network = {{"output": {{"class": "rec", "from": "data", "unit": {unit}}}}}\n'})
    assert "  W [3,3]" in cli("shapes", "net.config").out


def test_a_shape_lost_to_a_warning_points_to_that_warning():
    write({"net.config": CLEAN + 'network["spare"] = {"class": "linaer", "from": "data"}\n'})
    done = cli("shapes", "net.config")
    assert (done.status, "error" in done.out) == (0, False)
    assert "(not built) (not checked: see warning[NL101])" in done.out
    assert "warning[NL101] 'spare' has the unknown class 'linaer'" in done.out


def test_a_long_parameter_name_widens_no_column():
    name = "conformer_block_01_conv_mod_bn"
    layers = f'"{name}": {{"class": "batch_norm", "from": "data"}}, "output": {{"class": "copy", "from": "{name}"}}'
    write({"net.config": f"{HEADER}network = {{{layers}}}\n"})
    _, header, _, parameter, *_ = cli("shapes", "net.config").out.splitlines()
    assert header.endswith("parameters  dim tags")
    assert parameter.index(f"batch_norm/{name}") == header.index("parameters")


@pytest.mark.parametrize("words", [("--task", "train"), ("++max_seqs", "3")])
def test_the_command_line_makes_no_config_of_a_bare_net_dict(words):
    write({"net.config": CLEAN, "networks/network_1.py": CLEAN.removeprefix(HEADER)})
    assert list(codes(*words)) == ["net.config"]
    assert cli("annotate", ".").status == 0
