"""The strings in a net dict that name layers, found without any rule, so also in a layer that is faulty or unread."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from netlint.model import table
from netlint.model.network import LayerResult
from netlint.model.source_map import Naming
from netlint.model.spans import Span
from netlint.model.values import value_span

NAMING_OPTIONS = frozenset(
    """
    from a align_target b base base_ctx batch_dim_base bias chunking_layer collocate_with condition
    control_dependencies declare_same_sizes_as explicit_search_source explicit_search_sources explicit_state extra
    extra_deps factor false_from filter filter_input gradient init_by_layer initial_output initial_state key_shift
    logits loss_opts loss_opts_ mask masked_from max_seq_len max_seq_len_via noise_estimation offset
    output_dim_via_time_from parameters position postfix prefix rec_layer repeat repetitions reuse_params scale
    seq_len_source shape_deps shift signal size size_base size_target sizes sorted_sequence start state target target_
    targets true_from value values var weights window_size window_start x y
    """.split()  # noqa: SIM905
)
"""Options of RETURNN's classes whose strings may be the names of layers."""
NAMING_SETTINGS = ("search_output_layer", "forward_output_layer")
_DEEPEST = 6
_EXTRA_NET = re.compile(r"extra[^:/]*:")
_LENGTH_OF = re.compile(r"""max_len_from\(\s*["'](?:base:)?([^"']+)["']""")
Layers = Mapping[str, LayerResult]
Found = Iterator[tuple[Naming, Span]]


def namings_in_layer(layer: LayerResult, layers: Layers) -> Found:
    read = {source.removeprefix("prev:") for source in layer.shape.sources}
    extra_net = _EXTRA_NET.match(layer.shape.name)
    for text, span, is_sure in _strings_of_layer(layer.options, _DEEPEST):
        for naming in _resolve(text, layer.shape.parent, layers, extra_net[0] if extra_net else ""):
            if is_sure or naming.layer in read:
                yield naming, span


def namings_in_settings(settings: Mapping[Any, Any], layers: Layers) -> Found:
    for key in NAMING_SETTINGS:
        for text, span in _strings(settings.get(key), value_span(settings, key), _DEEPEST):
            yield from ((naming, span) for naming in _resolve(text, None, layers))


def _strings_of_layer(options: Any, depth: int) -> Iterator[tuple[str, Span, bool]]:
    """With whether the option is known to take names. In a plugin's class, any may."""
    if not isinstance(options, dict) or not isinstance(name := options.get("class"), str) or not depth:
        return
    is_own_class = table.layer_class(name) is None
    for key, value in options.items():
        if isinstance(value, dict) and isinstance(value.get("class"), str):
            yield from _strings_of_layer(value, depth - 1)
        elif key in NAMING_OPTIONS or (is_own_class and key != "class"):
            yield from ((*found, key in NAMING_OPTIONS) for found in _strings(value, value_span(options, key), depth))


def _strings(value: Any, span: Span | None, depth: int) -> Iterator[tuple[str, Span]]:
    if isinstance(value, str) and span:
        yield value, span
    elif isinstance(value, (dict, list, tuple)) and depth:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(item, (int, float)):
                yield from _strings(item, value_span(value, key) or span, depth - 1)


def _resolve(text: str, holder: str | None, layers: Layers, extra_net: str = "") -> Iterator[Naming]:
    """Each layer on the way: "block/att" names both the block and what is in it."""
    inside = [found.span(1) for found in _LENGTH_OF.finditer(text)] if "(" in text else ()
    for start, stop in inside or [(len("layer:") * text.startswith("layer:"), len(text))]:
        scope = holder
        while text.startswith(("base:", "prev:"), start):
            if text.startswith("base:", start):
                if scope is None or scope not in layers:
                    return
                scope = layers[scope].shape.parent
            start += len("base:")
        for part in text[start:stop].split("/"):
            scope = f"{scope}/{part}" if scope else extra_net + part if extra_net + part in layers else part
            if scope not in layers or part.partition(":")[0] == "data":
                break
            yield Naming(scope, text, start, start + len(part))
            start += len(part) + 1
