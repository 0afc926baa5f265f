"""Runs configs through a real RETURNN Engine, epoch by epoch and without data. Prints one JSON line for each.

python engine_worker.py CONFIG...
"""

import contextlib
import io
import json
import sys


def stages_of(path):
    """The parameters of each epoch, up to the error that stops RETURNN, and those that it did not carry over."""
    from returnn.config import Config, set_global_config
    from returnn.log import log
    from returnn.tf.engine import Engine
    from returnn.util.basic import BehaviorVersion

    outcome = {"epochs": [], "error": None}
    BehaviorVersion._reset()
    said = io.StringIO()
    try:
        with contextlib.redirect_stdout(said):
            log.initialize(verbosity=[4])
            config = Config()
            set_global_config(config)
            config.load_file(path)
            engine = Engine(config=config)
            engine.init_train_from_config()
            for epoch in range(1, engine.final_epoch + 1):
                engine.epoch = epoch
                engine.init_train_epoch()
                outcome["epochs"].append({v.op.name: v.shape.as_list() for v in engine.network.get_params_list()})
            if config.int("behavior_version", 0) >= 2:
                engine.updater.create_optim_op()
    except Exception as error:
        outcome["error"] = f"{type(error).__name__}: {error}"[:300]
    outcome["discarded"] = "Will not set param" in said.getvalue()
    return outcome


if __name__ == "__main__":
    for config_path in sys.argv[1:]:
        print("RESULT", json.dumps(stages_of(config_path)), flush=True)
