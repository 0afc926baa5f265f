from pathlib import Path

import pytest
from support.command_line import HEADER, cli, codes, write

IMAGE = '"image": {"class": "split_dims", "from": "data", "axis": "F", "dims": (-1, 1)},'
CONV = '"output": {"class": "conv", "from": "image", "filter_size": (3, 3), "padding": "same", "n_out": 32},'


def config(*lines, header=HEADER):
    return header + "network = {\n" + "".join(f"    {line}\n" for line in lines) + "}\n"


@pytest.mark.parametrize(
    ("comment", "warns"),
    [
        ("# (T,40,32)", False),
        ("# (B, 32, T, 40) channels first", False),
        ("# (B,T,D)", False),
        ("# (batch, time, 32)", False),
        ("# [B,T,40,F(32)]", False),
        ("# (T,20,32)", True),
        ("# (B, T, D=64)", True),
        ("# (T,32,32)", True),
        ("# [B,T,32,F(40)]", True),
        ("# (None, 80, 32)", True),
        ("# (B, 1, T, 32)", False),
        ("# [B,T,1]", False),
        ("# (B, 1, T, 64)", True),
        ("# [B,T,40,F(1)]", True),
        ("# (3, 5)", False),
        ("# [1] Hinton et al.", False),
        ("# (T,40,1) -> (T,40,32)", False),
        ("# (T,80,32) or so", False),
        ("# was (T,80,32)", False),
    ],
)
def test_only_plain_comments_are_checked(comment, warns):
    write({"net.config": config(IMAGE, f"{CONV}  {comment}")})
    assert codes("net.config") == {"net.config": ["NL610"] * warns}


def test_the_comment_shows_the_moved_feature_axis_of_a_bad_release():
    write({"net.config": config(f"{IMAGE}  # (T,40,1)", f"{CONV}  # (T,40,32)")})
    assert "NL610" in codes("net.config", "--returnn-version", "1.20210929.143323")["net.config"]


def annotated(text):
    write({"net.config": text})
    assert cli("annotate", "net.config").status == 0
    return Path("net.config").read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "  # [B,T,40,F(32)]"),
        (" # why", " # [B,T,40,F(32)]  # why"),
        ("  # [B,T,F(7)] old", "  # [B,T,40,F(32)] old"),
        ("  # (T,20,32)", "  # [B,T,40,F(32)]"),
        ("  # (time, bins, 32)", "  # (time, bins, 32)"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_annotate_writes_and_refreshes(before, after, newline):
    expected = config(f"{IMAGE}  # [B,T,40,F(1)]", CONV + after).replace("\n", newline)
    assert annotated(config(IMAGE, CONV + before).replace("\n", newline)) == expected
    assert annotated(expected) == expected
    assert codes("net.config") == {"net.config": []}


def test_annotate_leaves_a_dict_that_serves_several_shapes():
    text = HEADER + (
        "network = {}\n"
        'for name, size in (("a", 3), ("output", 4)):\n'
        '    network[name] = {"class": "linear", "from": "data", "n_out": size, "is_output_layer": True}\n'
    )
    assert annotated(text) == text


def test_annotate_names_what_it_cannot_read():
    write({"broken.config": HEADER + "network = {\n", "net.config": config(IMAGE, CONV)})
    done = cli("annotate", "broken.config", "missing.config", "net.config")
    assert (done.status, "broken.config" in done.err, "missing.config" in done.err) == (2, True, True)
    assert "# [B,T,40,F(32)]" in Path("net.config").read_text()


OWN = '"own": {"class": "own", "from": "data"},'
SUM = '"output": {"class": "combine", "kind": "add", "from": ["own", "data"], "n_out": 40},'
IMPORTS = HEADER + "import own_layers\nbehavior_version = 4\n"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([OWN], []),
        ([f"{OWN}  # netlint: shape [B,T,F(40)]"], []),
        ([f"{OWN}  # netlint: shape [B,T,F(64)]"], ["NL202"]),
        (["# netlint: shape [T,B,64] float32", OWN], ["NL202"]),
        ([f"{OWN}  # netlint: shape (B,T,64)"], ["NL611"]),
        ([f"{OWN}  # netlint: shape [B,B]"], ["NL611"]),
    ],
)
def test_a_declared_shape_is_checked_against_what_follows(lines, expected):
    write({"net.config": config(*lines, SUM, header=IMPORTS)})
    assert codes("net.config") == {"net.config": expected}


def test_a_declared_shape_sizes_later_parameters():
    after = '"output": {"class": "linear", "from": "own", "n_out": 3},'
    write({"net.config": config(f"{OWN}  # netlint: shape [B,T] sparse(9)", after, header=IMPORTS)})
    shapes = cli("shapes", "net.config", "--format", "json").json["configs"][0]
    assert (shapes["params"]["output/W"], shapes["layers"]["output"]["shape"]) == ([9, 3], [None, None, 3])
