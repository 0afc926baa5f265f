"""Makes the source map of a config, from the networks that its plans have built."""

from __future__ import annotations

from netlint.analysis.backends import Networks
from netlint.analysis.planning import Build, Load, Plan, Show
from netlint.job.versions import release_of
from netlint.loading.sequence import follow_loading
from netlint.loading.state_dicts import state_dict_steps
from netlint.model.options import Options
from netlint.model.source_map import Definition, Mention, Naming, Saved, SourceMap, Wiring
from netlint.model.spans import Span
from netlint.propagate.naming import namings_in_layer, namings_in_settings


def map_source(plans: list[Plan], networks: Networks, options: Options) -> SourceMap:
    steps, found = [step for plan in plans for step in plan.steps], SourceMap(release_of(options))
    # Stages share most of their places, and each is located once.
    defined: dict[tuple[str, Span, Span], None] = {}
    named: dict[tuple[Naming, Span, str | None], None] = {}
    for scenario in {id(step.scenario): step.scenario for step in reversed(steps) if isinstance(step, Build)}.values():
        layers = networks.of(scenario).layers
        named.update(((*each, None), None) for each in namings_in_settings(scenario.settings, layers))
        for name, layer in layers.items():
            found.wiring.add(Wiring(name, layer.shape.state, layer.shape.sources))
            named.update(((*each, name), None) for each in namings_in_layer(layer, layers))
            if span := layer.name_span or layer.value_span:
                defined[name, span, layer.value_span or span] = None
    found.definitions = [Definition(layer, name.locate(), value.locate()) for layer, name, value in defined]
    found.mentions = [Mention(naming, span.locate(), reader) for naming, span, reader in named]
    for step in steps:
        if isinstance(step, Show):
            found.inputs = networks.of(step.scenario).inputs
        elif isinstance(step, Load):
            what = step.loading, step.scenario, networks.of(step.scenario)
            for loaded in state_dict_steps(*what) if step.loading.store.is_for_torch else follow_loading(*what).steps:
                for match in loaded.matching.found:
                    found.saved.setdefault(match.parameter.name, Saved(loaded.checkpoint.name, match.saved.shape))
    return found
