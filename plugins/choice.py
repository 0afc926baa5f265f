"""Beam search: choosing labels, and leaving the beam again."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Fault, Layer, TensorType, codes, layer_rule
from netlint_plugins._faults import broken_loop, contradiction, invalid, loss_mismatch, missing, unsuitable
from netlint_plugins._options import is_stepwise, only_source

_INPUT_TYPES = ("prob", "log_prob", "logits", "regression")


@layer_rule("choice", sources="on demand")
def choice(ctx: Context) -> TensorType:
    search = ctx.option("search", ctx.flags.search)
    scored = ctx.option("add_to_beam_scores", search or ctx.flags.search)
    sampled = bool(ctx.option("scheduled_sampling", False))
    count = _count_sources(ctx)
    sources = ctx.sources() if search or scored or sampled else []
    if search:
        _read_search_sources(ctx)
    outputs = [target.output for index in range(count) if (target := ctx.target(index))]
    if not outputs:
        if not search or sampled or ctx.option("cheating", False):
            message = "has no target, so it has nothing to give unless it searches"
            raise Fault(codes.UNKNOWN_TARGET, message, at="target")
        outputs = [_labels_of(source.output) for source in sources]
    ctx.option("beam_size")
    beam = ctx.integer("beam_size", least=1) if search else sources[0].beam_size if sources else None
    ctx.set_beam(beam, chooses=bool(search or scored))
    for index, output in enumerate(outputs):
        ctx.sub_output(f"out_{index}", output)
    ctx.building(outputs[0])
    if not isinstance(search, bool):
        raise ctx.bad_value("search", "True or False")
    if not search and ctx.has("explicit_search_source"):
        message = "does not search, and then RETURNN does not take an explicit_search_source"
        advice = 'use "explicit_search_sources" with a list'
        raise Fault(codes.UNKNOWN_OPTION, message, at="explicit_search_source", help=advice)
    if search:
        _check_search(ctx, sources, outputs[0])
    elif sampled:
        if len(sources) != 1:
            raise invalid("can sample from one source only", at="scheduled_sampling")
        ctx.one_of("input_type", _INPUT_TYPES, "prob")
    if scored and beam and not search and ctx.one_of("input_type", _INPUT_TYPES, "prob") != "regression":
        _check_forced(ctx)
    return outputs[0]


def _count_sources(ctx: Context) -> int:
    names, targets = ctx.option("from"), ctx.option("target")
    count = len(names) if isinstance(names, (list, tuple)) else 1
    if not count:
        raise missing('needs a source, but its "from" is empty', at="from")
    if targets is not None and not isinstance(targets, (str, list)):
        raise ctx.bad_value("target", "a name, a list of names or None")
    if targets is not None and count != (1 if isinstance(targets, str) else len(targets)):
        raise ctx.bad_value("target", f"one target for each of its {count} sources")
    return count


def _read_search_sources(ctx: Context) -> None:
    at = "explicit_search_sources"
    if ctx.option("explicit_search_source", None):
        ctx.layer("explicit_search_source")
    elif isinstance(names := ctx.option(at, None), dict):
        for key in names:
            ctx.layer((at, key))
    elif names:
        ctx.layers(at)


def _labels_of(scores: TensorType) -> TensorType:
    scores = scores.batch_major()
    axis = scores.require_axis("feature")
    return TensorType(scores.remove_axes(axis).dims, "int32", sparse_dim=scores.dims[axis])


def _check_search(ctx: Context, sources: list[Layer], out: TensorType) -> None:
    for index, source in enumerate(sources):
        if source.output.known and source.output.sparse:
            raise unsuitable(f"needs scores, but {source.name!r} is sparse", at=("from", index))
    scores, classes = sources[0].output, out.feature_dim
    if scores.known and (scores.feature_axis is None or scores.rank - (scores.batch_axis is not None) != 1):
        raise unsuitable(f"needs the scores of one step [B,F], but gets {scores}", at="from", dims=scores.dims[1:])
    if classes and scores.feature_dim and scores.feature_dim.size != classes.size:
        message = f"gets {scores.feature_dim.size} scores for the {classes.size} classes of its target"
        raise loss_mismatch(message, at="from", dims=[scores.feature_dim, classes])
    if ctx.one_of("input_type", _INPUT_TYPES, "prob") == "regression" and ctx.option("beam_size") != 1:
        raise ctx.bad_value("beam_size", "1 for regression")
    sizes = ctx.option("source_beam_sizes", None) if len(sources) > 1 else None
    if sizes and not (isinstance(sizes, (list, tuple)) and len(sizes) == len(sources)):
        raise ctx.bad_value("source_beam_sizes", f"one size for each of its {len(sources)} sources")
    if ctx.option("cheating", False):
        ctx.one_of("cheating", (True, "exclusive"))
    if ctx.loop is None:
        _beam_of(sources[0])
    if ctx.loop is None and ctx.option("length_normalization", True):
        message = "searches outside a rec unit, where it has no length to normalise by"
        raise broken_loop(message, help='set "length_normalization": False')


def _check_forced(ctx: Context) -> None:
    """The target is given, and only its score joins the beam."""
    if ctx.option("length_normalization", True):
        at = "length_normalization"
        message = "adds the score of a given label to the beam, so it cannot normalise by length"
        raise broken_loop(message, at=at, help=f'set "{at}": False', edits=ctx.edit(at, False))


def _beam_of(source: Layer) -> int | None:
    """None if the source is not known."""
    if source.beam_size is None and source.output.known:
        advice = 'a beam comes from a "choice" layer in a rec unit, and only while that searches'
        raise broken_loop(f"needs a beam, but {source.name!r} has none", at="from", help=advice)
    return source.beam_size


def _leave_beam(ctx: Context, source: Layer, out: TensorType) -> TensorType:
    ctx.set_beam(None, chooses=source.beam_size is not None)
    ctx.building(out)
    if ctx.flags.search and is_stepwise(ctx):
        raise broken_loop("ends the search from inside its loop", help="move it out of the rec unit")
    return out


@layer_rule("decide")
def decide(ctx: Context) -> TensorType:
    source = only_source(ctx)
    out = source.output
    if out.known and out.batch_axis != 0 and (ctx.flags.search or ctx.dialect.has("decide_is_batch_major")):
        out = out.batch_major()
    return _leave_beam(ctx, source, out)


@layer_rule("decide_keep_beam", sources="optional")
def decide_keep_beam(ctx: Context) -> TensorType:
    source = only_source(ctx)
    ctx.set_beam(source.beam_size, chooses=source.beam_size is not None)
    return source.output


@layer_rule("choice_get_beam_scores", "choice_get_src_beams", sources="optional")
def beam_information(ctx: Context) -> TensorType:
    source = only_source(ctx)
    out = TensorType([BATCH], "int32" if ctx.option("class") == "choice_get_src_beams" else "float32")
    ctx.set_beam(source.beam_size, chooses=is_stepwise(ctx) and bool(source.beam_size))
    ctx.building(out)
    _beam_of(source)
    return out


@layer_rule("split_batch_beam")
def split_batch_beam(ctx: Context) -> TensorType:
    source = only_source(ctx)
    x, size, beam = source.output.batch_major(), _beam_of(source), ctx.dim("beam_dim")
    if beam and beam.size != size:
        raise contradiction(f"has the beam_dim {beam}, but the beam holds {size}", at="beam_dim", dims=[beam])
    return _leave_beam(ctx, source, x.insert_dim(beam or ctx.new_dim(f"beam:{source.name}", size), 1))
