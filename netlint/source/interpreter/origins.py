"""What netlint knows of modules by their names alone."""

from __future__ import annotations

import re
import sys
from functools import lru_cache

FLAT_MODULES = {
    "rnn": "__main__",
    "better_exchook": "util.better_exchook",
    "Config": "config",
    "Log": "log",
    "Pretrain": "pretrain",
    "NativeOp": "native_op",
    "LearningRateControl": "learning_rate_control",
    "EngineBase": "engine.base",
    "EngineBatch": "engine.batch",
    "Util": "util.basic",
    "Debug": "util.debug",
    "DebugHelpers": "util.debug_helpers",
    "Fsa": "util.fsa",
    "TaskSystem": "util.task_system",
    "Dataset": "datasets.basic",
    "BundleFile": "datasets.bundle_file",
    "CachedDataset": "datasets.cached",
    "CachedDataset2": "datasets.cached2",
    "GeneratingDataset": "datasets.generating",
    "HDFDataset": "datasets.hdf",
    "LmDataset": "datasets.lm",
    "MetaDataset": "datasets.meta",
    "NormalizationData": "datasets.normalization_data",
    "NumpyDumpDataset": "datasets.numpy_dump",
    "RawWavDataset": "datasets.raw_wav",
    "SprintDataset": "datasets.sprint",
    "StereoDataset": "datasets.stereo",
    "SprintCache": "sprint.cache",
    "SprintControl": "sprint.control",
    "SprintErrorSignals": "sprint.error_signals",
    "SprintExternInterface": "sprint.extern_interface",
    "SprintInterface": "sprint.interface",
    "HyperParamTuning": "tf.hyper_param_tuning",
    "TFCompat": "tf.compat",
    "TFDataPipeline": "tf.data_pipeline",
    "TFDistributed": "tf.distributed",
    "TFEngine": "tf.engine",
    "TFHorovod": "tf.horovod",
    "TFNativeOp": "tf.native_op",
    "TFNetwork": "tf.network",
    "TFSprint": "tf.sprint",
    "TFUpdater": "tf.updater",
    "TFUtil": "tf.util.basic",
    "TFKenLM": "tf.util.ken_lm",
    "TFNetworkLayer": "tf.layers.basic",
    "TFNetworkRecLayer": "tf.layers.rec",
    "TFNetworkSegModLayer": "tf.layers.segmental_model",
    "TFNetworkSigProcLayer": "tf.layers.signal_processing",
}
"""RETURNN's modules before it became a package, and where they are now."""

_LIBRARIES = frozenset(
    (
        *("numpy", "scipy", "tensorflow", "tf_keras", "keras", "tensorflow_probability", "tensorflow_addons", "torch"),
        *("h5py", "librosa", "soundfile", "sentencepiece", "sklearn", "matplotlib", "pandas", "yaml", "six", "tree"),
        *("horovod", "mpi4py", "theano", "cachemanager", "typing_extensions", "imp", "distutils", "netlint"),
        *("torchaudio", "torchvision", "typeguard", "einops", "safetensors", "tqdm", "attr", "attrs", "packaging"),
    )
)
_OTHER_NAMES = {"posixpath": "os.path", "crnn": "returnn", "_collections_abc": "collections.abc"}
_FRAMEWORKS = ("returnn_common", "sisyphus", "i6_core", "returnn_import")
_TF_COMPAT = re.compile(r"^(?:tensorflow|returnn\.tf)\.compat\.(?:v1|v2|tf)\b")
_REEXPORTED = re.compile(r"returnn_common\.nn\.(Dim|SpatialDim|FeatureDim|Data|batch_dim|single_step_dim)")
_CHANGING_METHODS = re.compile(
    r"(append|extend|insert|remove|pop|popitem|clear|sort|reverse|update|setdefault|add|discard|\w+_update"
    r"|__(set|del)item__|__i(add|mul|or)__)$"
)
_CHANGING_FUNCTIONS = re.compile(
    r"shuffle|heap|insort|(set|del)(item|attr)|^i(add|or)$|update|^exec|^eval$|^vars$|^next$|^print$|^super$"
    r"|^(dict|list|set|object|type)\.|^(put|place|copyto|fill_diagonal|at)$"
)
_READING_MODULES = frozenset(
    (
        *("builtins", "os", "sys", "time", "datetime", "math", "cmath", "statistics", "random", "re", "string", "json"),
        *("logging", "pprint", "warnings", "textwrap", "subprocess", "socket", "platform", "glob", "fnmatch", "shutil"),
        *("hashlib", "base64", "gzip", "pathlib", "copy", "inspect", "typing", "itertools", "traceback", "tempfile"),
    )
)
"""Of the standard library. Their functions change no argument, but for those that `_CHANGING_FUNCTIONS` matches."""
_REBUILDING_MODULES = ("torch.nn.utils.", "torch.ao.", "torch.quantization.", "torch.distributed.", "torch.fx.")
_READING_METHODS = frozenset(
    (
        *("write", "writelines", "print", "pprint", "format", "join", "dump", "dumps", "set_shape", "reshape"),
        *("debug", "info", "warn", "warning", "error", "log", "startswith", "endswith", "index", "count"),
    )
)


@lru_cache(maxsize=4096)
def canonical(path: str) -> str:
    """One spelling for each thing: today's name for a flat module, and TensorFlow without its `compat` layers."""
    flat, dot, rest = path.removeprefix("returnn.").partition(".")
    if flat in FLAT_MODULES:
        path = f"returnn.{FLAT_MODULES[flat]}{dot}{rest}"
    elif flat in _OTHER_NAMES:
        path = _OTHER_NAMES[flat] + dot + rest
    elif _REEXPORTED.fullmatch(path):
        path = "returnn.tensor." + path.rpartition(".")[2]
    return _TF_COMPAT.sub("tensorflow", path) if ".compat." in path else path


def is_well_known(name: str) -> bool:
    """Whether a module is taken to be installed, and to register nothing with RETURNN."""
    root = name.partition(".")[0]
    return root in sys.stdlib_module_names or root in _LIBRARIES or root in FLAT_MODULES or root in ("returnn", "crnn")


def is_never_read(name: str) -> bool:
    """Frameworks that build on RETURNN's live objects: reading them would be slow and tell nothing."""
    return name in _FRAMEWORKS


def changes_receiver(method: str) -> bool:
    return bool(_CHANGING_METHODS.match(method))


def changes_arguments(path: str | None, name: str | None) -> bool:
    """Whether an unread callee may change the objects that it is given. It may, unless it is known to only read."""
    if path is None or not is_well_known(path) or path.startswith("netlint.not_modelled"):
        return name not in _READING_METHODS
    if path.startswith("returnn.") and not path.startswith(("returnn.tf.util", "returnn.datasets", "returnn.log")):
        return not path.startswith("returnn.util.") or "update" in path
    root = path.partition(".")[0]
    if root == "torch":
        return path.startswith(_REBUILDING_MODULES)
    if root in sys.stdlib_module_names and root not in _READING_MODULES:
        return True
    last = path.removeprefix("builtins.") if root == "builtins" else path.rpartition(".")[2]
    return root != "tensorflow" and bool(_CHANGING_FUNCTIONS.search(last))


def calls_back(path: str | None) -> bool:
    """Whether a callee that changes nothing itself may run the functions that it is given, outside a graph."""
    return path is None or not path.startswith(
        ("tensorflow.", "returnn.", "inspect.", "typing.", "netlint.", "typeguard.")
    )


def may_patch_classes(path: str | None) -> bool:
    """RETURNN only registers the classes that it is given."""
    return path is not None and path.startswith(("unittest.", "builtins.", "dataclasses.", "types.", "operator."))
