"""The sorted table that TensorFlow keeps a checkpoint's index in, and the protobuf encoding of its values."""

from __future__ import annotations

from collections.abc import Iterator

MAGIC = bytes.fromhex("57fb808b247547db")
FOOTER_SIZE = 48
TRAILER_SIZE = 5
"""After each block: one byte for its compression, four for its checksum."""
MAX_KEY_SIZE = 4096
"""Keys share prefixes, so without a bound a small file could spell out gigabytes of them."""


class Corrupt(Exception):
    """The bytes are not what TensorFlow writes. The message says what is wrong."""


class Compressed(Exception):
    """A block is compressed, which TensorFlow stopped doing around release 1.2."""


def masked_checksum(content: bytes) -> int:
    """The CRC32C of `content`, scrambled as the table stores it."""
    import google_crc32c

    crc = int(google_crc32c.value(content))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """The base-128 number at `position`, and the position after it."""
    value = 0
    for count, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise Corrupt("a number is cut short or too long")


def read_table(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Every key and value, in order. `data` must end in `MAGIC`."""
    if len(data) < FOOTER_SIZE:
        raise Corrupt("it is shorter than a footer")
    body, footer = data[:-FOOTER_SIZE], data[-FOOTER_SIZE : -len(MAGIC)]
    meta_offset, meta_size, position = _read_handle(footer, 0)
    index_offset, index_size, _ = _read_handle(footer, position)
    # The footer has no checksum. Demanding that the blocks tile the file keeps a damaged one from hiding any.
    if meta_offset + meta_size + TRAILER_SIZE != index_offset or index_offset + index_size + TRAILER_SIZE != len(body):
        raise Corrupt("its footer does not match its length")
    _read_block(body, meta_offset, meta_size)
    expected_offset, last_key = 0, None
    for _, handle in _read_entries(_read_block(body, index_offset, index_size)):
        offset, size, _ = _read_handle(handle, 0)
        if offset != expected_offset:
            raise Corrupt("its blocks overlap or leave a gap")
        expected_offset = offset + size + TRAILER_SIZE
        for key, value in _read_entries(_read_block(body, offset, size)):
            if last_key is not None and key <= last_key:
                raise Corrupt("its names are out of order")
            last_key = key
            yield key, value
    if expected_offset != meta_offset:
        raise Corrupt("a block is not listed")


def read_fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    """The number and value of each field of a protobuf message. Fixed-width fields are passed over."""
    position = 0
    while position < len(message):
        tag, position = read_varint(message, position)
        number, wire_type = tag >> 3, tag & 7
        if number == 0 or wire_type not in (0, 1, 2, 5):
            raise Corrupt("an entry is not a protobuf message")
        if wire_type == 0:
            value, position = read_varint(message, position)
            yield number, value
            continue
        size = 8 if wire_type == 1 else 4
        if wire_type == 2:
            size, position = read_varint(message, position)
        if position + size > len(message):
            raise Corrupt("an entry is cut short")
        if wire_type == 2:
            yield number, message[position : position + size]
        position += size


def _read_handle(data: bytes, position: int) -> tuple[int, int, int]:
    offset, position = read_varint(data, position)
    size, position = read_varint(data, position)
    return offset, size, position


def _read_block(body: bytes, offset: int, size: int) -> bytes:
    end = offset + size
    if end + TRAILER_SIZE > len(body):
        raise Corrupt("a block reaches past the end of the file")
    if masked_checksum(body[offset : end + 1]) != int.from_bytes(body[end + 1 : end + TRAILER_SIZE], "little"):
        raise Corrupt(f"the checksum of the block at byte {offset} is wrong")
    if body[end] == 1:
        raise Compressed
    if body[end]:
        raise Corrupt("a block is of an unknown type")
    return body[offset:end]


def _read_entries(block: bytes) -> Iterator[tuple[bytes, bytes]]:
    restart_points = int.from_bytes(block[-4:], "little")
    end = len(block) - 4 * (restart_points + 1)
    if end < 0:
        raise Corrupt("a block is too short for its restart points")
    position, key = 0, b""
    while position < end:
        shared, position = read_varint(block, position)
        fresh, position = read_varint(block, position)
        size, position = read_varint(block, position)
        if shared > len(key) or position + fresh + size > end:
            raise Corrupt("an entry reaches outside its block")
        if shared + fresh > MAX_KEY_SIZE:
            raise Corrupt(f"a name is longer than the limit of {MAX_KEY_SIZE} bytes")
        key = key[:shared] + block[position : position + fresh]
        position += fresh + size
        yield key, block[position - size : position]
