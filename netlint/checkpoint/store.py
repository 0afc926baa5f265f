"""Where the checkpoints that one config names are looked for."""

from __future__ import annotations

import os
from collections.abc import Mapping

from netlint.checkpoint.index import CheckpointAbsent, CheckpointUnsupported, checkpoint_prefix, read_checkpoint
from netlint.checkpoint.saved import Checkpoint
from netlint.model.findings import InputError


class CheckpointStore:
    """Finds and reads checkpoints, and records what that depended on. Its methods never raise for bad input."""

    def __init__(self, config_path: str = "", in_memory: Mapping[str, Checkpoint] | None = None) -> None:
        """`in_memory` holds models that a script has saved, by the name it gave. They hide files of that name."""
        self.files_used: set[str] = set()
        """Every path read or looked for. A directory stands for its listing."""
        self.problems: list[str] = []
        """Bad input, for `ConfigResult.problems`."""
        self._in_memory = {os.path.normpath(name): saved for name, saved in (in_memory or {}).items()}
        # RETURNN's working directory is not known; these are the two likely ones.
        self._folders = list(dict.fromkeys(["", os.path.dirname(config_path)]))
        self._read: dict[str, Checkpoint | InputError] = {}
        self.is_for_torch = False
        self._needed_suffixes: tuple[str, ...] = ()

    def read_state_dicts(self, *, for_training: bool) -> None:
        """From now on it looks for PyTorch's files. Training passes over an epoch whose optimizer was not saved."""
        self.is_for_torch = True
        self._needed_suffixes = (".pt", ".opt.pt") if for_training else (".pt",)

    def exists(self, path: str) -> bool:
        places = [os.path.join(folder, path) for folder in self._folders]
        self.files_used.update(places)
        return any(map(os.path.exists, places))

    def open_given(self, path: str) -> Checkpoint | None:
        """The checkpoint that the user asked for. Failing to read it is a problem."""
        found = self._read_once(path)
        if isinstance(found, Checkpoint):
            return found
        self._report(found)
        return None

    def open_named(self, path: str) -> Checkpoint | InputError:
        """A checkpoint that a config names, or why it cannot be read. Only a damaged one is a problem."""
        found = self._read_once(path)
        for folder in self._folders[1:]:
            if isinstance(found, CheckpointAbsent):
                found = self._read_once(os.path.join(folder, path))
        if isinstance(found, InputError) and not isinstance(found, (CheckpointAbsent, CheckpointUnsupported)):
            self._report(found)
        return found

    def saved_epochs(self, model: str) -> dict[int, str]:
        """The checkpoints that exist for the `model` setting, by epoch, as RETURNN would name them."""
        folder, stem = os.path.split(model)
        parent = os.path.normpath(folder)
        listings = [[os.path.basename(x) for x in self._in_memory if os.path.normpath(os.path.dirname(x)) == parent]]
        listings += [self._list(os.path.join(base, folder) or ".") for base in self._folders]
        for names in listings:
            epochs: dict[int, str] = {}
            if self.is_for_torch and names is not listings[0]:
                stems = {name.removesuffix(".pt") for name in names}
                names = [x for x in stems if all(x + suffix in names for suffix in self._needed_suffixes)]
            for name in sorted(x.removesuffix(".index") for x in names):  # "model.001" beats "model.pretrain.001"
                digits = name.rpartition(".")[2]
                epoch = int(digits) if digits.isascii() and digits.isdigit() else 0
                if epoch and name in (f"{stem}.{epoch:03d}", f"{stem}.pretrain.{epoch:03d}"):
                    epochs.setdefault(epoch, os.path.join(folder, name))
            if epochs:
                return epochs
        return {}

    def lacks_only_meta_file(self, checkpoint: Checkpoint, *, marker: bool) -> bool:
        """Whether its data is here and its `.meta` is not. A lone index is taken for a copy made for linting.

        With `marker`, any file under the bare prefix does as well.
        """
        if self.is_for_torch or any(checkpoint is saved for saved in self._in_memory.values()):
            return False
        meta, data = checkpoint.prefix + ".meta", f"{checkpoint.prefix}.data-00000-of-{checkpoint.shards:05d}"
        self.files_used.update((meta, data))
        return os.path.exists(data) and not os.path.exists(meta) and not (marker and os.path.exists(checkpoint.prefix))

    def link_target(self, checkpoint: Checkpoint) -> str:
        """The prefix that a link like `best.meta` leads to, which is where RETURNN reads the epoch from."""
        meta = checkpoint.prefix + ("" if self.is_for_torch else ".meta")
        self.files_used.add(meta)
        return checkpoint_prefix(os.path.realpath(meta)) if os.path.islink(meta) else checkpoint.prefix

    def _read_once(self, path: str) -> Checkpoint | InputError:
        prefix = checkpoint_prefix(path)
        if saved := self._in_memory.get(os.path.normpath(prefix)):
            return saved
        if path not in self._read:
            self.files_used.update((prefix + (".pt" if self.is_for_torch else ".index"), prefix))
            try:
                self._read[path] = _read_state_dict(path) if self.is_for_torch else read_checkpoint(path)
            except InputError as error:
                error.__traceback__ = error.__context__ = error.__cause__ = None  # they would keep every caller alive
                self._read[path] = error
        return self._read[path]

    def _list(self, folder: str) -> list[str]:
        self.files_used.add(folder)
        try:
            return os.listdir(folder)
        except (OSError, ValueError):
            return []

    def _report(self, error: InputError) -> None:
        if str(error) not in self.problems:
            self.problems.append(str(error))


def _read_state_dict(path: str) -> Checkpoint:
    from netlint.checkpoint.state_dict import read_state_dict  # zipfile and pickletools are slow to import

    return read_state_dict(path)
