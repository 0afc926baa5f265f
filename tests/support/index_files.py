"""Writes checkpoint indexes without TensorFlow, sound or damaged, and checks what the reader makes of them."""

from hypothesis import strategies as st

from netlint.checkpoint.index import parse_index
from netlint.checkpoint.table import FOOTER_SIZE, MAGIC, masked_checksum
from netlint.model.findings import InputError

HEADER = bytes.fromhex("08011a020801")
DTYPES = {"float32": 1, "float64": 2, "int32": 3, "int64": 9}


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def message_field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def entry(shape, dtype="float32"):
    axes = b"".join(message_field(2, b"\x08" + varint(size) if size else b"") for size in shape)
    return b"\x08" + varint(DTYPES[dtype]) + message_field(2, axes)


def block(items):
    content, last = b"", b""
    for key, value in items:
        shared = next((i for i, (a, b) in enumerate(zip(key, last, strict=False)) if a != b), min(len(key), len(last)))
        content += varint(shared) + varint(len(key) - shared) + varint(len(value)) + key[shared:] + value
        last = key
    return content + bytes(4) + (1).to_bytes(4, "little")


def table(data_blocks, compression=0, change_index=lambda content: content):
    """A file of these blocks, whatever they hold, with the right checksums and footer."""
    body = b""

    def append(content):
        nonlocal body
        handle, content = varint(len(body)) + varint(len(content)), content + bytes([compression])
        body += content + masked_checksum(content).to_bytes(4, "little")
        return handle

    handles = [(bytes([number]), append(content)) for number, content in enumerate(data_blocks)]
    footer = append(block([])) + append(change_index(block(handles)))
    return body + footer.ljust(FOOTER_SIZE - len(MAGIC), b"\0") + MAGIC


def data_blocks(variables, per_block=1000):
    """`variables` maps names to (shape, dtype)."""
    items = [(b"", HEADER), *sorted((name.encode(), entry(*facts)) for name, facts in variables.items())]
    return [block(items[start : start + per_block]) for start in range(0, len(items), per_block)]


def write_checkpoint(prefix, variables):
    """Writes the index of a model with these (shape, dtype)s, and gives its prefix."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    prefix.with_name(prefix.name + ".index").write_bytes(table(data_blocks(variables)))
    return str(prefix)


def read(data):
    """The (shape, dtype) of each variable, or None for a refusal, which must be one line that names the file."""
    try:
        checkpoint = parse_index(data, "model.001")
    except InputError as error:
        assert str(error).startswith("model.001.index: ") and str(error).isprintable()
        return None
    return {name: (variable.shape, variable.dtype) for name, variable in checkpoint.variables.items()}


models = st.dictionaries(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=12),
    st.tuples(st.lists(st.integers(0, 2**40), max_size=4).map(tuple), st.sampled_from(sorted(DTYPES))),
    max_size=8,
)
edits = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 3), st.binary(max_size=11)), min_size=1, max_size=3)
"""Each puts bytes in place of up to three at a position."""


def edited(data, changes):
    for position, removed, inserted in changes:
        position %= len(data) + 1
        data = data[:position] + inserted + data[position + removed :]
    return data


def check_damaged_file(variables, per_block, changes):
    data = table(data_blocks(variables, per_block))
    assert read(data) == variables
    assert read(edited(data, changes)) in (None, variables)


def check_damage_behind_right_checksums(variables, per_block, changes, where):
    """No checksum can tell such a file from a sound one, so any well-formed answer will do."""
    blocks = data_blocks(variables, per_block)
    if where < 0:
        data = table(blocks, change_index=lambda content: edited(content, changes))
    else:
        blocks[where % len(blocks)] = edited(blocks[where % len(blocks)], changes)
        data = table(blocks)
    for name, (shape, dtype) in (read(data) or {}).items():
        assert name and dtype and all(type(size) is int and 0 <= size < 2**63 for size in shape)


PROPERTIES = {
    check_damaged_file: (models, st.integers(1, 9), edits),
    check_damage_behind_right_checksums: (models, st.integers(1, 9), edits, st.integers(-1, 5)),
}
