"""Work out one layer: what every class shares, around the class's own rule."""

from __future__ import annotations

from typing import Any

from netlint.model import codes, table
from netlint.model.edits import set_value
from netlint.model.faults import Fault, Undecidable, certain
from netlint.model.findings import Severity, did_you_mean
from netlint.model.successors import successor_of_option
from netlint.model.tensor import OpaqueTensor
from netlint.model.values import TracedDict, Unknown, doubt_of, key_span
from netlint.propagate.engine import crashes
from netlint.propagate.engine.layer_context import Inferred, LayerContext
from netlint.propagate.graph import cycles
from netlint.propagate.graph.lookup import Cycle
from netlint.propagate.graph.nodes import LayerOutcome, Node
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.claims import UNKNOWN_OUTPUT, Remark
from netlint.propagate.interface.rules import LayerRule
from netlint.propagate.shared import batch_norm, losses
from netlint.propagate.shared.declared_shape import declared_output
from netlint.propagate.shared.reuse import read_reuse

_SHARED_READS = frozenset(
    ("name_scope", "reuse_params", "target", "initial_output", "loss", "loss_scale", "loss_opts", "state")
)
_BUILT_IN_INITIAL_OUTPUTS = ("zeros", "ones", "var", "keep_over_epoch", "keep_over_epoch_no_init", "apply(0)")


def evaluate(node: Node) -> LayerOutcome:
    """Raises `Waiting` if the layer needs others first."""
    ctx = LayerContext(node)
    node.draft = ctx.outcome
    try:
        _attempt(ctx)
        if ctx.run.registry.plugin_files:
            crashes.verify_claims(ctx)
    except (Exception, SystemExit) as error:
        ctx.run.crashes.append(crashes.describe(ctx, error))
        reads, ctx = ctx.outcome.reads, LayerContext(node)  # Nothing else that the rule has said can be trusted.
        ctx.outcome.reads, ctx.outcome.layer_class = reads, node.option("class")
        _give_up(ctx, Undecidable("its rule failed, which is not the config's fault"))
    finally:
        node.draft = None
    outcome = ctx.outcome
    if outcome.failure:
        outcome.output, outcome.parameters_known, outcome.requests = UNKNOWN_OUTPUT, False, []
    _note_origins(ctx, node)
    return outcome


def _attempt(ctx: Reader) -> None:
    node, rule, outcome = ctx.node, ctx.rule, ctx.outcome
    misspelt: Remark | None = None
    try:
        outline = _outline(node.options)
        outcome.layer_class = accepted = ctx.run.accepted.get(outline) if rule else None
        if not accepted:
            _check_class(ctx, node, rule)
        assert rule
        _read_shared(ctx, rule)
        misspelt = None if accepted else _check_options(ctx, node, outline)
        if misspelt and not node.scope.region.template:
            outcome.failure = misspelt
        else:
            outcome.remarks += [misspelt] if misspelt else []
            _apply(ctx, rule)
    except Inferred:
        pass
    except Fault as fault:
        # A misspelt option is the likely cause of whatever fails next.
        outcome.remarks = [remark for remark in outcome.remarks if remark is not misspelt]
        outcome.failure = ctx.remark(fault)
        if misspelt:
            outcome.failure = misspelt._replace(needs_building=outcome.failure.needs_building)
    except Cycle as cycle:
        outcome.failure = cycles.explain(ctx.run.stack, cycle.node)
    except Undecidable as gap:
        _give_up(ctx, gap)
    except RecursionError:
        _give_up(ctx, Undecidable("its networks or dim tags are nested too deeply"))


def _outline(options: Any) -> tuple[Any, ...]:
    """The class and the keys, which are all that the checks of those two look at. Empty if they are in any doubt."""
    is_plain = type(options) is TracedDict and not options.doubt and type(options.get("class")) is str
    return (options["class"], *options) if is_plain else ()


def _check_class(ctx: Reader, node: Node, rule: LayerRule | None) -> None:
    certain(node.options)
    if not isinstance(node.options, dict):
        raise Fault(codes.BAD_VALUE, f"is {node.options!r:.40}, not a dict")
    if "class" not in node.options:
        guess = did_you_mean("class", [key for key in node.options if isinstance(key, str)])
        raise Fault(
            codes.MISSING_OPTION,
            'has no "class"',
            at=guess,
            help=f"is {guess!r} meant to be 'class'?" if guess else None,
        )
    name = ctx.option("class")
    if not isinstance(name, str):
        raise Undecidable("its class is not given by name", ctx.span("class"))
    release = ctx.dialect.release
    known = table.layer_class(name, release)
    ctx.outcome.layer_class = known.name if known else name
    if rule is not None:
        return
    ctx.sources()
    if known is None and ctx.is_certain(name):
        names, history = table.layer_class_names(release), table.history("layers", name, release)
        raise ctx.unknown_name("class", name, names, codes.UNKNOWN_CLASS, history=history)
    registered = name in ctx.run.scenario.config.registered_classes
    why = "which the config defines" if registered else "for which netlint has no rule"
    raise Undecidable(f"it is of the class {name!r}, {why}", ctx.span("class"))


def _read_shared(ctx: Reader, rule: LayerRule) -> None:
    """Read the layers that the options of every class can name."""
    options = ctx.node.options
    if rule.sources != "on demand":
        ctx.sources()
    if _SHARED_READS.isdisjoint(options):
        return
    name_scope = ctx.option("name_scope", None)
    if name_scope is not None and (not isinstance(name_scope, str) or name_scope[1:].endswith("/")):
        raise ctx.bad_value("name_scope", 'a name that does not end in "/"')
    if "reuse_params" in options:
        ctx.outcome.reuse = reuse.decide if (reuse := read_reuse(ctx)) else None
    if "target" in options and not ctx.flags.search:
        for index in range(len(ctx.target_names())):
            ctx.target(index)
    initial = options.get("initial_output")
    if isinstance(initial, str) and initial and initial not in _BUILT_IN_INITIAL_OUTPUTS:
        ctx.layer("initial_output")
    if "loss" in options or "loss_scale" in options or "loss_opts" in options:
        losses.prepare(ctx)
    if options.get("state") is not None:
        _read_nested(ctx, ctx.option("state"))


def _read_nested(ctx: Reader, names: Any) -> None:
    if isinstance(names, (dict, list, tuple)):
        for item in names.values() if isinstance(names, dict) else names:
            _read_nested(ctx, item)
    elif names is not None:
        ctx.named(names, "state")


def _check_options(ctx: Reader, node: Node, outline: tuple[Any, ...]) -> Remark | None:
    known = table.layer_class(node.options["class"], ctx.dialect.release)
    if known is None:
        return None
    severity: Severity = "error" if ctx.is_certain() else "warning"
    for key in (refused := known.refused(node.options)):
        if isinstance(value := node.options[key], Unknown) and value.maybe_absent:
            continue
        span = key_span(node.options, key) or node.name_span
        remark = ctx.remark(_unknown_option(node, known, key), severity)._replace(span=span, needs_building=True)
        if severity == "error":
            return remark
        ctx.outcome.remarks.append(remark)
    missing = known.missing(node.options)
    if missing and severity == "error":
        message = f"lacks the option{'s' * (len(missing) > 1)} {', '.join(map(repr, missing))}"
        fault = Fault(codes.MISSING_OPTION, message, note=known.history("required", missing[0]))
        return ctx.remark(fault)._replace(needs_building=True)
    if outline and not (refused or missing):
        ctx.run.accepted[outline] = known.name
    return None


def _unknown_option(node: Node, known: table.LayerClass, key: Any) -> Fault:
    message, span = f"has the option {key!r}, which {known.name} layers do not take", key_span(node.options, key)
    if history := known.history("options", key):
        advice, edits = successor_of_option(known.name, node.options, key)
        return Fault(codes.UNKNOWN_OPTION, message, note=history, help=advice, edits=edits)
    guess = did_you_mean(str(key), known.options - node.options.keys())
    edits = set_value(span, guess) if guess and span and _is_quoted(span) else ()
    return Fault(codes.UNKNOWN_OPTION, message, help=f"did you mean {guess!r}?" if guess else None, edits=edits)


def _is_quoted(span: Any) -> bool:
    """A key may also be a keyword of `dict(...)`."""
    location = span.locate()
    return location.text[location.column - 1 : location.column] in ("'", '"')


def _apply(ctx: Reader, rule: LayerRule) -> None:
    outcome = ctx.outcome
    output = rule.function(ctx)
    if ctx.run.registry.plugin_files:
        crashes.verify_output(output)
    ctx.building(output)
    outcome.output = output
    if "batch_norm" in ctx.node.options:
        batch_norm.apply_option(ctx, output)
    if "loss" in ctx.node.options and losses.is_active(ctx):
        complete, loop = outcome.parameters_known, ctx.loop
        if loop and not loop.stepwise and output.known and loop.axis in output.dims:
            output = output.replace(time=output.dims.index(loop.axis))  # RETURNN re-marks it before the losses.
        try:
            target = ctx.target()
            losses.check(ctx, "loss", "loss_opts", output, target.output if target else None)
        except Undecidable as gap:
            outcome.unchecked = outcome.unchecked or gap
            outcome.parameters_known = complete and gap.inherited


def _give_up(ctx: Reader, gap: Undecidable) -> None:
    """Keep what is still known: the output if it was inferred, else the size that the layer declares."""
    outcome, options = ctx.outcome, ctx.node.options
    outcome.unchecked = gap if outcome.unchecked is None or not gap.inherited else outcome.unchecked
    outcome.parameters_known = False
    if outcome.output is not UNKNOWN_OUTPUT:
        return
    outcome.built = not ctx.node.scope.region.template
    ctx.run.incomplete |= ctx.run.reaching
    if not gap.inherited and (declared := declared_output(ctx)):
        outcome.output, outcome.unchecked = declared, None
        return
    n_out = None if doubt_of(options) or not isinstance(options, dict) else options.get("n_out")
    if isinstance(n_out, int) and gap.inherited and "n_out" not in outcome.waived and "out_type" not in options:
        outcome.output = OpaqueTensor(ctx.new_dim(f"{ctx.name}:feature-dense", n_out, "feature", at="n_out"))


def _note_origins(ctx: Reader, node: Node) -> None:
    """Remember this layer as the birthplace of new axes, and as what moved the feature axis if it did."""
    outcome, read = ctx.outcome, ctx.feature_origins
    outcome.input_feature_origin = read[0][1] if read else None
    output = outcome.output
    if not output.known:
        return
    if read and read[0][0] is output and read[0][1] is not None:  # It hands on its input.
        outcome.feature_origin = read[0][1]
        return
    for dim in output.dims:
        if dim.origin is None and not dim.is_batch and not any(x.known and dim in x.dims for x, _ in read):
            dim.origin = ctx.origin()
    feature, first = output.feature_dim, read[0][0] if read else UNKNOWN_OUTPUT
    if first.known and len(first.dims) == len(output.dims) and (feature is None or first.feature_dim == feature):
        outcome.feature_origin = read[0][1]
    if outcome.feature_origin is None and feature is not None:
        for dim in output.dims:
            if dim.origin and dim.origin.layer == node.path:
                outcome.feature_origin = dim.origin
        outcome.feature_origin = outcome.feature_origin or ctx.origin()
