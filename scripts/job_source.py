"""Read from one RETURNN source tree, without running it, what the job around a network takes.

Each fact is a heading, under which netlint/job/facts.py looks it up, and a name. A tree is read at every commit of
RETURNN's history, so what a file or a class gives is cached.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from returnn_history import statements
from returnn_source import Source, method_calls, text_of

Fact = tuple[str, str]
PATHS = r"returnn/(?!extern/)[\w/]+\.py"
"""Until August 2020 the modules were flat. Nothing is read from those."""

READERS = (
    *("value", "typed_value", "opt_typed_value", "int", "float", "bool", "bool_or_other", "list", "int_list"),
    *("float_list", "int_pair", "has", "is_true", "is_typed", "is_of_type", "get_of_type"),
)
ASSERTING_READERS = ("int", "float", "bool", "int_list", "float_list")
READ = re.compile(rf"\.(?:({'|'.join(READERS)})\(|typed_dict(?:\[|\.\w+\())\s*(f?\"[^\"]*\"|'\w+'|\w+(?=[,)\]]))")
BACKEND_FOLDERS = {"tf": "tensorflow", "torch": "torch", "jax": "jax", "theano": "theano"}
KINDS = {"Dataset": "dataset", "Vocabulary": "vocabulary", "ExtractAudioFeatures": "extractor"}
"""The roots of the classes that a config builds from a dict of options."""

# The functions that certainly run on each occasion. A read counts only if no condition stands before it.
OCCASIONS = {
    "start": "__main__:init_config __main__:init __main__:init_backend_engine log:init_by_config",
    "dataset": "datasets/basic:kwargs_update_from_config",
    "model": "engine/base:get_epoch_model",
    "set-up": "engine/base:config_get_final_epoch",
    "tensorflow model": "tf/engine:init_network_from_config tf/engine:Runner.__init__ tf/network:get_fetches_dict",
    "tensorflow set-up": "tf/engine:init_train_from_config tf/updater:Updater.__init__",
    "tensorflow train": "tf/updater:create_optim_op tf/updater:_create_default_optimizer tf/updater:_post_process_grad",
    "tensorflow search": "tf/engine:Engine.search __main__:execute_main_task",
    "torch model": "torch/engine:Engine.__init__ torch/engine:_create_model",
    "torch set-up": "torch/engine:init_train_from_config torch/updater:Updater.__init__",
}

# Refusals that netlint's checks spell out by hand, each with the module and the code that show it.
REFUSALS = {
    "search_with_length_limit": ("tf/engine", r"assert[\s(]*not max_seq_length"),
    "forward_without_batch_size": ("__main__", r"forward_batch_size not set"),
    "eval_without_epoch": ("__main__", r"specify epoch or load_epoch"),
    "own_start_batch": ("engine/base", r"custom start_batch"),
    "start_epoch_against_load_epoch": ("engine/base", r"load_epoch != start_epoch - 1"),
    "no_batch_size": ("datasets/basic", r"batch_size must be set"),
    "partition_with_repeat": ("datasets/basic", r"partition_epoch == 1 or self.repeat_epoch == 1"),
    "partition_with_cache": ("datasets/hdf", r"partition_epoch == 1 or self.cache_byte_size"),
    "sorting_generated_data": ("datasets/generating", r"get_seq_len=None"),
    "unlisted_data_key": ("datasets/audio", r"unknown data key"),
    "label_outside_vocabulary": ("datasets/util/vocabulary", r"self.to_id\(self.unknown_label"),
    "tensorflow_schedule_without_kwargs": ("tf/updater", r"VAR_KEYWORD"),
    "tensorflow_schedule_with_epoch": ("tf/updater", r'"epoch" in signature'),
    "torch_schedule_without_kwargs": ("torch/updater", r"VAR_KEYWORD"),
    "torch_schedule_with_network": ("torch/updater", r'"network" in signature'),
    "torch_without_optimizer": ("torch/updater", r"'optimizer' needs to be set"),
    "torch_optimizer_with_rate": ("torch/updater", r'"lr" in opt_kwargs'),
    "torch_without_batch_size": ("torch/data/pipeline", r"assert batch_size != -1"),
    "torch_without_step": ("torch/engine", r"train_step not defined"),
    "torch_without_callback": ("__main__", r"no forward_callback specified"),
}


def read_tree(files: Mapping[str, bytes]) -> set[Fact]:
    """`files` holds the modules by their paths in the repository, such as "returnn/tf/engine.py"."""
    modules = {path[len("returnn/") : -len(".py")]: content for path, content in files.items()}
    if not {"__main__", "config", "engine/base", "datasets/basic", "tf/updater"} <= modules.keys():
        return set()
    facts = {("any reads as value", "include"), *under("any reads as bool_or_other", ("train", "dev", "eval"))}
    for name, content in modules.items():
        facts.update(module_facts(name, content))
    return facts | dataset_facts(tuple(item for item in modules.items() if item[0].startswith("datasets/")))


def under(heading: str, names: Iterable[str | None]) -> Iterator[Fact]:
    return ((heading, name) for name in names if name)


@lru_cache(maxsize=1000)
def module_facts(module: str, content: bytes) -> frozenset[Fact]:
    text, backend = content.decode(errors="replace"), BACKEND_FOLDERS.get(module.partition("/")[0], "any")
    facts = {(f"{backend} reads as {getter}", name) for getter, name in settings_read(text)}
    facts.update(("refusals", name) for name, (at, code) in REFUSALS.items() if at == module and re.search(code, text))
    for occasion, functions in OCCASIONS.items():
        for at, _, name in (word.partition(":") for word in functions.split()):
            facts.update(certain_reads(occasion, functions_named(content, name) if at == module else []))
    if module == "config":
        facts.update(under("command-line keys", re.findall(r'dest\s*=\s*"(\w+)"', text)))
    elif module == "__main__":
        for function in functions_named(content, "execute_main_task"):
            facts.update(under("tasks", compared_texts(function, "task")[0]))
    elif module == "learning_rate_control":
        facts.update(control_facts(content))
    elif module == "tf/updater":
        facts.update(under("own optimizers", own_optimizers(content)))
    elif module == "torch/updater":
        facts.update(torch_updater_facts(content))
    return frozenset(facts)


def functions_named(content: bytes, name: str) -> list[ast.FunctionDef]:
    """By "function" or "Class.method". A bare name also finds methods."""
    owner, _, name = name.rpartition(".")
    body = statements(content)
    classes = [node for node in body if isinstance(node, ast.ClassDef) and owner in ("", node.name)]
    candidates = [*(() if owner else body), *(node for cls in classes for node in cls.body)]
    return [node for node in candidates if isinstance(node, ast.FunctionDef) and node.name == name]


def settings_read(text: str) -> Iterator[tuple[str, str]]:
    """The getter and key of each read. Parsing every version of every module would take an hour, so this searches."""
    for read in READ.finditer(text):
        getter, key = read[1] or "typed_value", read[2]
        if read[1] and not re.search(
            r"(?i)(config|cfg)\w*(\(.*\))?\s*$", text[max(read.start() - 80, 0) : read.start()]
        ):
            continue
        if key.isidentifier():  # a variable that is assigned a text, or runs over several
            given = re.findall(rf"\b{key} (?:= (\"\w+\"$)|in [\[(]([^\])]*))", text, re.MULTILINE)
            names = re.findall(r'"(\w+)"', " ".join(map("".join, given)))
        elif choice := re.fullmatch(r"""f"(\w+)\{'(\w+)' if \w+ else '(\w+)'}\"""", key):
            names = [choice[1] + choice[2], choice[1] + choice[3]]
        else:
            names = [key[1:-1]]
        yield from ((getter, name) for name in names if name.isidentifier())


def certain_reads(occasion: str, functions: list[ast.FunctionDef]) -> Iterator[Fact]:
    for function in functions:
        for node in always_run(function.body, task=occasion.split()[-1]):
            match node:
                case ast.Call(func=ast.Attribute(value=owner, attr=getter), args=[ast.Constant(value=str(name)), *_]):
                    if getter in ASSERTING_READERS and ast.unparse(owner).endswith("config"):
                        yield f"{occasion} needs {getter}", name


def always_run(statements: list[ast.stmt], task: str) -> Iterator[ast.AST]:
    """The expressions that are evaluated whatever the settings are, given the task."""
    for statement in statements:
        if isinstance(statement, ast.If):
            yield from always_evaluated(statement.test)
            if tasks := compared_texts(statement.test, "task")[0]:
                yield from always_run(statement.body if task in tasks else statement.orelse, task)
        elif isinstance(statement, ast.With):
            yield from always_run(statement.body, task)
        elif isinstance(statement, (ast.Assign, ast.AnnAssign, ast.Expr, ast.Return)) and statement.value:
            yield from always_evaluated(statement.value)
        if not isinstance(statement, ast.FunctionDef) and any(isinstance(x, ast.Return) for x in ast.walk(statement)):
            return


def always_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if isinstance(node, ast.BoolOp):
        yield from always_evaluated(node.values[0])
    elif isinstance(node, ast.IfExp):
        yield from always_evaluated(node.test)
    elif not isinstance(node, (ast.Lambda, ast.ListComp, ast.DictComp, ast.SetComp, ast.GeneratorExp)):
        for child in ast.iter_child_nodes(node):
            yield from always_evaluated(child)


def compared_texts(node: ast.AST, variable: str) -> tuple[set[str], set[str]]:
    """The texts that a variable is compared with, and those that it is asked to start with. `variable` is a pattern."""
    whole: set[str | None] = set()
    for part in ast.walk(node):
        match part:
            case ast.Compare(ops=[ast.Eq() | ast.In(), *_]) if re.fullmatch(variable, ast.unparse(part.left)):
                whole.update(map(text_of, ast.walk(part.comparators[0])))
    calls = (call for owner, call in method_calls(node, "startswith") if re.fullmatch(variable, ast.unparse(owner)))
    return set(filter(None, whole)), {text for call in calls if (text := text_of(call.args[0]))}


def control_facts(content: bytes) -> Iterator[Fact]:
    for branch in (
        node for function in functions_named(content, "learning_rate_control_type") for node in ast.walk(function)
    ):
        match branch:
            case ast.If(test=test, body=[ast.Return(value=ast.Name(id=cls))]):
                for name in compared_texts(test, "type_name")[0]:
                    yield "controls", name
                    for owner in (cls, "LearningRateControl"):
                        readers = functions_named(content, f"{owner}.load_initial_kwargs_from_config")
                        yield from certain_reads(f"control {name}", readers)


def own_optimizers(content: bytes) -> Iterator[str]:
    """The other classes come with TensorFlow."""
    classes = (node for node in statements(content) if isinstance(node, ast.ClassDef) and node.bases)
    bases = {node.name: ast.unparse(node.bases[0]) for node in classes}
    for name, base in bases.items():
        while base in bases:
            base = bases[base]
        if base.endswith("Optimizer") and not name.startswith("_"):
            yield name.lower()


def torch_updater_facts(content: bytes) -> Iterator[Fact]:
    for function in (
        *functions_named(content, "_create_optimizer"),
        *functions_named(content, "_get_optimizer_param_groups"),
    ):
        yield from under("torch optimizer extras", (text_of(call.args[0]) for _, call in method_calls(function, "pop")))
    for node in (node for function in functions_named(content, "Updater.__init__") for node in function.body):
        match node:
            case ast.For(iter=ast.List(elts=names), body=[ast.If(body=[ast.Raise()])]):
                yield from under("torch refuses", map(text_of, names))
            case ast.If(test=ast.Call(args=[ast.Constant(value=str(name)), _]), body=[ast.Raise()]):
                yield "torch refuses", name


@lru_cache(maxsize=1)
def dataset_facts(modules: tuple[tuple[str, bytes], ...]) -> set[Fact]:
    contents = dict(modules)
    source = Source({})
    source.classes = {
        x.name: x for content in contents.values() for x in statements(content) if isinstance(x, ast.ClassDef)
    }
    basic = contents["datasets/basic"]
    lists = (
        x
        for function in functions_named(basic, "get_dataset_class")
        for x in ast.walk(function)
        if isinstance(x, ast.List)
    )
    searched = [contents.get(f"datasets/{text_of(item)}", b"") for node in lists for item in node.elts]
    visible = {name for content in searched for name in names_defined(content)}
    facts: set[Fact] = set()
    for name in source.classes:
        try:
            lineage = tuple(source.classes[cls] for cls in source._lineage(name))
        except KeyError:  # it derives from a class of Python's or of another package
            continue
        kind = KINDS.get(lineage[-1].name)
        if kind and (kind != "dataset" or name in visible):
            facts |= class_facts(kind, lineage)
    for function in functions_named(basic, "get_seq_order_for_epoch"):
        whole, prefixes = compared_texts(function, r"(self\.)?seq_ordering(_method)?")
        facts.update(under("orderings", whole), under("ordering prefixes", prefixes))
    return facts


def names_defined(content: bytes) -> Iterator[str]:
    for node in statements(content):
        if isinstance(node, ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.asname or alias.name for alias in node.names)


@lru_cache(maxsize=200)
def class_facts(kind: str, lineage: tuple[ast.ClassDef, ...]) -> frozenset[Fact]:
    """A class lists only where its options differ from those of its root, as all datasets share some twenty."""
    source, names = Source({}), [cls.name for cls in lineage]
    source.classes = dict(zip(names, lineage, strict=True))
    options, required, is_open = source._constructor(names)
    common, name = source._constructor(names[-1:])[0], names[0]
    facts = {
        (f"{kind} classes", name),
        *under(f"every {kind} takes", common),
        *under(f"{name} takes", options - common | ({"**"} if is_open else set())),
        *under(f"{name} lacks", common - options),
        *under(f"{name} needs", required),
    }
    for cls in lineage[:-1] if kind == "dataset" else ():
        facts.update((heading.format(name), value or name) for heading, value in ordering_traits(cls))
    return frozenset(facts)


@lru_cache(maxsize=200)
def ordering_traits(cls: ast.ClassDef) -> frozenset[Fact]:
    """Headings with a gap for the dataset's name, or values that are empty and stand for it."""
    traits = set(under("{} orderings", compared_texts(cls, r"self\.seq_ordering")[0]))
    for node in ast.walk(cls):
        match node:
            case ast.Attribute(attr="get_seq_order_for_epoch"):
                traits.add(("datasets that order", ""))
            case ast.FunctionDef(name="get_current_seq_order"):
                traits.add(("datasets that tell their order", ""))
            case ast.If(
                test=ast.Compare(left=ast.Attribute(attr="seq_ordering"), ops=[ast.NotEq()]), body=[ast.Raise()]
            ):
                traits.add(("datasets that refuse to order", ""))
    return frozenset(traits)
