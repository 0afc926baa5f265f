"""Make each sample's model.001 with RETURNN, which the `test` extra installs.

    python sample_configs/make_checkpoints.py

A model is saved from the sample's trained.config, or else from its returnn.config. Its weights are untrained.
"""

import multiprocessing
import os
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

CONFIGS = (
    "clean_conv_frontend/returnn.config",
    "clean_preloaded_encoder/trained.config",
    "feature_axis_moved/trained.config",
    "input_axes_swapped/trained.config",
    "torch_kernel_drift/trained.config",
)


def save_with_tensorflow(config):
    from returnn.tf.engine import Engine

    engine = Engine(config=config)
    engine.init_train_from_config(config)
    engine.save_model("model.001")
    # The .meta file is larger than the model, and neither `model` nor a preload needs it.
    return "model.001.index", "model.001.data-00000-of-00001"


def save_with_torch(config):
    from returnn.torch.engine import Engine

    config.update({"model": "./model", "optimizer": {"class": "sgd"}})
    engine = Engine(config=config)
    engine.init_train_from_config(config)
    engine.epoch = 1
    engine._save_model()
    return ("model.001.pt",)


def save_model(path):
    from returnn.config import Config, set_global_config
    from returnn.util.basic import BackendEngine

    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # where RETURNN finds no earlier model to continue from
        config = Config()
        set_global_config(config)
        config.load_file(str(path))
        config.set("device", "cpu")
        BackendEngine.select_engine(config=config)
        for name in save_with_torch(config) if BackendEngine.is_torch_selected() else save_with_tensorflow(config):
            shutil.copy(name, path.parent)


if __name__ == "__main__":
    for name in CONFIGS:  # RETURNN allows one backend and one behavior_version in a process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(save_model, Path(__file__).resolve().parent / name).result()
