"""From a setting to a `Dataset`. It may be a dict, a function that gives one, an HDF path or one of two short forms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from netlint.job.datasets.dataset import Dataset
from netlint.job.datasets.files import DataFiles
from netlint.job.datasets.providers import data_map_entries, plain_dict, provide
from netlint.job.faults import SettingError
from netlint.job.settings import describe
from netlint.model import codes
from netlint.model.callables import ConfigError, ConfigFunction
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown, doubt_of, shallow_copy, value_span
from netlint.source.config import Config
from netlint.source.read import compile_expression

MAX_NESTING = 12
MAX_DATASETS = 200
FROM_SETTINGS = {
    "window": "window",
    "context_window": "context_window",
    "chunking": "chunking",
    "seq_ordering": "batching",
}
"""The options that `train`, `dev` and `eval` take from the settings, unless they are given as functions."""
WRAPPERS = frozenset(
    {"MultiEpochDataset", "MultiProcDataset", "PostprocessingDataset", "ConcatSeqsDataset", "ChunkShuffleDataset"}
    | {"ClusteringDataset"}
)


class Default(NamedTuple):
    """An option that RETURNN adds unless the dataset has it."""

    value: Any
    setting: str = ""
    span: Span | None = None


class DatasetReader:
    def __init__(self, config: Config, files: DataFiles) -> None:
        self._config = config
        self._files = files
        self._count = 0

    def main(self, role: str, settings: TracedDict) -> Dataset:
        """`train`, `dev` or `eval`."""
        value = settings[role]
        if isinstance(value, (list, tuple)) and all(isinstance(item, str) for item in value):
            value = ",".join(value)
        defaults = {} if role == "train" else {"seq_ordering": Default("sorted"), "chunking": Default(None)}
        if isinstance(value, dict) or (isinstance(value, str) and not value.startswith("config:")):
            given = {option: key for option, key in FROM_SETTINGS.items() if settings.get(key) is not None}
            defaults = {
                x: Default(settings[key], key, value_span(settings, key)) for x, key in given.items()
            } | defaults
        return self.read(value, role, value_span(settings, role), defaults)

    def read(self, value: Any, what: str, span: Span | None, defaults: dict[str, Default], depth: int = 0) -> Dataset:
        dataset = Dataset(what, span)
        self._count += 1
        if depth > MAX_NESTING or self._count > MAX_DATASETS:
            return dataset
        try:
            options = plain_dict(self._as_dict(value, dataset))
        except (ConfigError, SettingError) as error:
            dataset.fault = error
            return dataset
        if options is None:
            return dataset
        dataset.options, dataset.class_span = shallow_copy(options), value_span(options, "class") or span
        dataset.class_name = _class_name(dataset.options.pop("class"))
        for option, default in defaults.items():
            if default.value is not None and dataset.options.get(option) is None:
                dataset.options[option], dataset.inherited[option] = default.value, default.setting
                if default.span:
                    dataset.options.value_spans[option] = default.span
        for key, holder, at, path in _nested(dataset):
            inner = value_span(holder, at) or span
            dataset.parts[key] = self.read(holder[at], what + path, inner, _passed_on(dataset), depth + 1)
        provide(dataset, self._files)
        return dataset

    def _as_dict(self, value: Any, dataset: Dataset) -> Any:
        """Anything but a dict stands for a dataset that netlint cannot see into."""
        for _ in range(MAX_NESTING):
            if isinstance(value, ConfigFunction):
                value = value.call()
            elif isinstance(value, str) and value:
                value = self._from_text(value, dataset.span)
        if isinstance(value, dict) and not doubt_of(value) and "class" not in value:
            raise SettingError(f'`{dataset.what}` has no "class"', dataset.span, code=codes.BAD_DATASET)
        if value is None or isinstance(value, (int, float)):
            message = f"`{dataset.what}` must describe a dataset, but is {describe(value)}"
            raise SettingError(message, dataset.span, code=codes.BAD_DATASET)
        return value

    def _from_text(self, text: str, span: Span | None) -> Any:
        name, colon, rest = text.partition(":")
        if text.startswith("{") or name == "config":
            expression = compile_expression(rest if name == "config" else text, span, self._config)
            return expression.call(kwargs=self._config.values)
        if name == "sprint":
            return Unknown("RASR provides it")
        if not colon:
            return TracedDict({"class": "HDFDataset", "files": [path for path in text.split(",") if path]})
        options = compile_expression(f"dict({rest})", span, self._config).call()
        return TracedDict({**options, "class": name}) if plain_dict(options) is not None else options


def _class_name(value: Any) -> str | None:
    if isinstance(value, Unknown) and (value.path or "").startswith("returnn.datasets."):
        return (value.path or "").rpartition(".")[2]
    return value if isinstance(value, str) else None


def _nested(dataset: Dataset) -> Iterator[tuple[Any, Any, Any, str]]:
    """The key of each part, where its description stands, and the path to that. Unmapped datasets are never made."""
    options, parts = dataset.options, dataset.options.get("datasets")
    if dataset.class_name in WRAPPERS and "dataset" in options:
        yield "dataset", options, "dataset", '["dataset"]'
    elif dataset.class_name == "ConcatDataset" and isinstance(parts, (list, tuple)) and not doubt_of(parts):
        yield from ((index, parts, index, f'["datasets"][{index}]') for index in range(len(parts)))
    elif dataset.class_name in ("MetaDataset", "CombinedDataset") and (named := plain_dict(parts)):
        mapped = {entry[1] for entry in data_map_entries(dataset) or ()}
        yield from ((key, named, key, f'["datasets"]["{key}"]') for key in named if key in mapped)


def _passed_on(dataset: Dataset) -> dict[str, Default]:
    """`MultiProcDataset` hands its own options to the dataset that it runs."""
    if dataset.class_name != "MultiProcDataset":
        return {}
    return {
        option: Default(dataset.options[option], dataset.inherited.get(option, ""), dataset.span_of(option))
        for option in ("seq_ordering", "window")
        if option in dataset.options
    }
