"""Start RETURNN's Engine on configs, to save real checkpoints and to see what loading them does.

It reads one JSON job per line and answers with one line. TensorFlow is imported once; each job gets a forked child.
A job has "folder" (the working directory), "config", and optionally "save" (a prefix) with "without" (variables).
"""

import json
import os
import signal
import socket
import subprocess
import sys
import warnings
from pathlib import Path

SAVED_VALUE = 7
"""Every number of a saved model, so that a loaded parameter can be told from one that kept its initial value."""


def start_engine(job):
    from support.oracle_server import stand_in_for_native_op

    from netlint.verify import probe

    probe.module("tf.native_op").OpMaker.make_op = stand_in_for_native_op
    config = probe.load_config({"path": job["config"], "device": "cpu"})
    probe.module("util.basic").BackendEngine.select_engine(config=config)
    engine = probe.module("tf.engine").Engine(config=config)
    if config.value("task", "train") == "train":
        engine.init_train_from_config(config)
    else:
        engine.init_network_from_config(config)
    return engine


def save(engine, job):
    import numpy
    import tensorflow as tf

    for variable in engine.network.get_params_list():
        value = numpy.full(variable.shape, SAVED_VALUE, variable.dtype.as_numpy_dtype)
        engine.network.get_var_assigner(variable).assign(value, engine.tf_session)
    if job.get("without"):
        kept = [x for x in engine.network.get_saveable_params_list() if x.op.name not in job["without"]]
        engine.network.saver = tf.compat.v1.train.Saver(kept)
    engine.network.save_params_to_file(job["save"], engine.tf_session)


def state_of(variable, value):
    if list(value.shape) != variable.shape.as_list():
        return "misshapen"
    loaded = value == SAVED_VALUE
    return "loaded" if loaded.all() else "partly loaded" if loaded.any() else "initial"


def run_job(job):
    os.chdir(job["folder"])
    try:
        engine = start_engine(job)
    except (Exception, SystemExit) as error:
        return {"error": type(error).__name__, "message": str(error)[:2000]}
    if job.get("save"):
        save(engine, job)
        return {"error": None}
    variables = engine.network.get_params_list()
    values = engine.tf_session.run(variables)
    states = {variable.op.name: state_of(variable, value) for variable, value in zip(variables, values, strict=True)}
    return {"error": None, "parameters": states}


def serve():
    from support.oracle_server import answer_in_child, warm_up

    from netlint.verify import probe

    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.environ.update(DISABLE_CUDA="1", CUDA_VISIBLE_DEVICES="")
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    probe.import_returnn()
    warm_up()
    for line in sys.stdin:
        ours, theirs = socket.socketpair()
        answer_in_child(theirs, lambda line=line: run_job(json.loads(line)))
        with ours, ours.makefile() as stream:
            print(stream.read() or '{"crash": "RETURNN died"}', file=answers, flush=True)
    os._exit(0)  # TensorFlow takes seconds to shut down in order.


class EngineServer:
    """The client."""

    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-m", "support.engine_server"],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, config, **job):
        print(json.dumps({"folder": str(config.parent), "config": str(config), **job}), file=self._process.stdin)
        self._process.stdin.flush()
        answer = json.loads(self._process.stdout.readline() or '{"crash": "the server did not start"}')
        if "crash" in answer:
            raise RuntimeError(answer["crash"])
        return answer

    def close(self):
        self._process.communicate()


if __name__ == "__main__":
    serve()
