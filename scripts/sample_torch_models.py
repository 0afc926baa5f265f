"""Hold netlint against real torch on modules that other people wrote. This EXECUTES their files.

python scripts/sample_torch_models.py ROOT PACKAGE --seed N --count N --out FOLDER [--path DIR] [--skip TEXT]

ROOT holds the package, such as i6_experiments. Classes are drawn at random, one from each distinct file. Arguments are
guessed from their names and types, and a class counts once real torch runs it with one of the guesses.
"""

import argparse
import ast
import dataclasses
import importlib
import inspect
import json
import os
import random
import re
import signal
import sys
import types
import typing
from collections import Counter
from pathlib import Path

import returnn.frontend as rf
import torch
from returnn.config import Config, set_global_config

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options
from netlint.verify import torch_probe
from netlint.verify.built import Built
from netlint.verify.compare import compare

SECONDS = 15
FEWEST_PARAMETERS = 8
NUMBERS = [
    ("sample_rate|sampling_rate", 16000), ("n_fft|fft", 400), ("f_min", 60), ("f_max", 7600), ("win_size", 0.025),
    ("hop_size", 0.01), ("min_amp|eps", 1e-10), ("start_epoch|epoch|step", 1), ("dropout|prob|zoneout|rate", 0.1),
    ("per_n_frames|repeat_per", 25), ("head", 4), ("kernel|filter_size", 3), ("stride|dilation|groups", 1),
    ("padding", 1), ("layers|blocks|depth|num_repeat", 2), ("mask|max_dim_|repeat_feat", 3), ("idx|index", 0),
    ("label|vocab|target|class|symbol", 11), ("scale|weight|temp|factor", 1), ("ff|hidden", 32),
]  # fmt: skip
WIDTH = 16
INPUTS = ("x", "x.transpose(1, 2)", "audio", "audio[..., 0]", "labels")
CONFIG = """#!rnn.py
import torch
import returnn.frontend as rf
from returnn.tensor import Dim, batch_dim
{imports}

backend = "torch"
behavior_version = 21
time, width, one, classes = Dim(None, name="time"), Dim({width}, name="width"), Dim(1), Dim(11, name="classes")
extern_data = {{"data": {{"dims": [batch_dim, time, {last}], "dtype": "{dtype}", {more}}}}}

def get_model(**kwargs):
    return {made}

def train_step(*, model, extern_data, **kwargs):
    data = extern_data["data"]
    x = audio = labels = data.raw_tensor
    lengths = time.dyn_size_ext.raw_tensor
    mask = torch.arange(x.shape[1])[None, :] < lengths[:, None]
    model({arguments})
"""


def written(cls, imports):
    imports.add(f"import {cls.__module__}")
    return f"{cls.__module__}.{cls.__qualname__}"


def as_meant(kind, owner):
    """A field that is annotated with a library's class often needs the subclass that is defined beside its owner."""
    beside = vars(sys.modules[owner.__module__]).values()
    subclasses = [x for x in beside if dataclasses.is_dataclass(x) and kind in getattr(x, "__bases__", ())]
    return subclasses[0] if subclasses else kind


def guess(name, kind, imports, depth=0):
    """Source for a value of this name and type."""
    origin, parts = typing.get_origin(kind), [x for x in typing.get_args(kind) if x is not ...]
    if origin is typing.Union:
        is_needless = type(None) in parts and re.search("stride|padding|activation|loss|cache|spec", name)
        return "None" if is_needless else guess(name, parts[0], imports, depth)
    if origin is typing.Literal:
        return repr(parts[0])
    if origin in (list, tuple) and parts:
        items = [guess(name, part, imports, depth) for part in (parts if parts[1:] else parts * 2)]
        return f"[{', '.join(items)}]" if origin is list else f"({', '.join(items)})"
    if dataclasses.is_dataclass(kind) and depth < 5:
        hints = typing.get_type_hints(kind)
        fields = [
            x
            for x in dataclasses.fields(kind)
            if x.default is x.default_factory is dataclasses.MISSING or x.name.endswith("_str")
        ]
        values = [f"{x.name}={guess(x.name, as_meant(hints[x.name], kind), imports, depth + 1)}" for x in fields]
        return f"{written(kind, imports)}({', '.join(values)})"
    if name.endswith(("_str", "_dtype")):
        return '"ReLU"' if name.endswith("_str") else '"qint8"'
    if re.search("activation$|^norm$", name):
        return "torch.nn.SiLU()"
    if kind is bool or kind is str:
        return repr(kind is bool or "relu")
    number = next((value for pattern, value in NUMBERS if re.search(pattern, name)), WIDTH)
    if getattr(kind, "__name__", "") == "Dim":
        return "classes" if number == 11 else "width" if name.startswith("in") else f"Dim({max(int(number), 1)})"
    return repr(float(number) if kind is float else int(number) if kind is int else number)


def required(function):
    parameters = list(inspect.signature(function).parameters.values())[1:]
    return [x.name for x in parameters if x.default is x.empty and x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)]


def construction(cls, imports):
    hints, values = typing.get_type_hints(cls.__init__), []
    for name in required(cls.__init__):
        settings = getattr(sys.modules[cls.__module__], "ModelConfig", None)
        if name == "model_config_dict" and settings:
            imports.add("import dataclasses")
            values.append(f"{name}=dataclasses.asdict({guess(name, settings, imports)})")
        else:
            values.append(f"{name}={guess(name, hints.get(name), imports)}")
    return f"{written(cls, imports)}({', '.join(values)})"


def configs(cls):
    imports = set()
    made, is_frontend = construction(cls, imports), issubclass(cls, rf.Module)
    for tensor in INPUTS[::2] if is_frontend else INPUTS:
        by_name = [
            ("spatial|axis", "time"),
            ("len", "lengths"),
            ("mask", "mask"),
            ("", "data" if is_frontend else tensor),
        ]
        names = required(cls.__call__ if is_frontend else cls.forward)
        arguments = [f"{name}={next(value for word, value in by_name if re.search(word, name))}" for name in names]
        kinds = {"l": ("", "int64", '"sparse_dim": classes'), "a": ("one", "float32", '"feature_dim": one')}
        last, dtype, more = kinds.get(tensor[0], ("width", "float32", '"feature_dim": width'))
        fields = {"imports": "\n".join(sorted(imports)), "made": made, "arguments": ", ".join(arguments)}
        yield CONFIG.format(width=WIDTH, last=last, dtype=dtype, more=more, **fields)


def measure(module, name, path):
    """Writes a config that runs, and what torch made of it. Files for MiniReturnn get a stand-in for its context."""
    context = sys.modules["returnn.torch.context"] = types.ModuleType("returnn.torch.context")
    context.get_run_ctx = lambda: types.SimpleNamespace(epoch=1, global_step=0, device="cpu", stage="train_step")
    context.RunCtx = object
    for unused in ("torchaudio", "torchaudio.functional", "torchaudio.transforms"):  # many files only import it
        sys.modules.setdefault(unused, types.ModuleType(unused)).mask_along_axis = None
    for text in configs(getattr(importlib.import_module(module), name)):
        path.write_text(text)
        try:
            set_global_config(config := Config())
            config.load_file(str(path))
            facts = torch_probe.measure(config)
        except Exception as error:
            print(f"{module}.{name}: {error!r}"[:300], flush=True)
            continue
        if len(facts["params"]) >= FEWEST_PARAMETERS:
            path.with_suffix(".json").write_text(json.dumps(facts))
        return


def in_fork(log, work, *arguments):
    if not (child := os.fork()):
        try:
            for stream in (1, 2):
                os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream)
            signal.alarm(SECONDS)
            work(*arguments)
        except Exception as error:
            print(f"{arguments[0]}: {error!r}"[:300], flush=True)
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def candidates(args):
    files = sorted(path for path in (args.root / args.package).resolve().rglob("*.py") if path.is_file())
    rng, seen = random.Random(args.seed), set()
    rng.shuffle(files)
    for path in files:
        text = path.read_text(errors="replace")
        module = ".".join([args.package, *path.relative_to((args.root / args.package).resolve()).with_suffix("").parts])
        is_plain = not re.search(r"sisyphus|i6_core|subprocess|os\.system|urllib|requests|hub|from_pretrained", text)
        is_new = text not in seen and not any(re.search(pattern, module) for pattern in args.skip)
        if is_plain and is_new and re.search(r"\((torch\.nn|nn|rf)\.Module\)", text) and "returnn_common" not in text:
            seen.add(text)
            try:
                names = [x.name for x in ast.parse(text).body if isinstance(x, ast.ClassDef) and x.bases]
            except SyntaxError:
                continue
            yield from ((module, name) for name in (["Model"] if "Model" in names else []) + names[-1:-4:-1])


def judge(path, roots, totals):
    facts = json.loads(path.with_suffix(".json").read_text())
    built = Built.from_report({"returnn": None, "torch": "", "task": "train", "device": None, "builds": True, **facts})
    result = analyse(str(path), Options(path=roots))
    found = compare(built, result)
    warnings = [x for x in result.findings if x.severity == "warning"]
    totals.update(models=1, params=len(built.params), outputs=len(built.layers), warned=bool(warnings))
    totals.update(crashes=len(result.problems))
    totals.update(f"{x.kind} ({'params' if x.subject in built.params else 'outputs'})" for x in found)
    for line in [
        *result.problems,
        *(x.message for x in warnings),
        *sorted(found, key=lambda x: "unknown" in x.kind)[:1],
    ]:
        print(f"{path.name} ({len(found)}): {line}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("package")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--out", type=Path, required=True, help="for the configs; those that it holds are used again")
    parser.add_argument("--path", action="append", default=[], help="another import root")
    parser.add_argument("--skip", action="append", default=[], help="a pattern for modules to leave out")
    args = parser.parse_args()
    roots = (str(args.root), *args.path)
    sys.path[:0] = roots
    torch.set_num_threads(1)
    for name in ("librosa.filters", "typeguard", "torch._dynamo", "returnn.torch.engine"):  # once, not in each fork
        importlib.import_module(name)
    args.out.mkdir(parents=True, exist_ok=True)
    for module, name in candidates(args):
        if len(list(args.out.glob("*.json"))) >= args.count:
            break
        if not (path := args.out / f"{module}.config").with_suffix(".json").exists():
            in_fork(args.out / "log", measure, module, name, path)
    totals = Counter()
    for facts in sorted(args.out.glob("*.json")):
        judge(facts.with_suffix(".config"), roots, totals)
    print(", ".join(f"{name} {number}" for name, number in totals.items()))
    return int(any(name.startswith(("wrong", "false", "crashes")) and number for name, number in totals.items()))


if __name__ == "__main__":
    sys.exit(main())
