"""Run pairs of configs in real RETURNN, the second from the checkpoint of the first, and compare their outputs.

    python computing.py < PAIRS_JSON > ANSWERS_JSON

For the layout "gpu", RETURNN is told that it has a GPU while it builds the graph. It then makes the channels-first
graph that it would make there, and oneDNN runs that on the CPU. No GPU kernel is run.
"""

import json
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

LENGTHS = (9, 6)
TRAINING_STEPS = 2


def compare(pairs):
    """For each (old text, new text, layout): {"difference", "channels_first"}, or {"error", "config"}."""
    env = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "1", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, __file__], input=json.dumps(pairs), capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def compute(text, layout, model):
    """The output after a few training-mode steps, which move batch norm's statistics. The first call saves `model`."""
    import numpy
    import tensorflow as tf

    from netlint.verify import probe

    probe.module("tf.util.basic").is_gpu_available_in_session = lambda session=None: layout == "gpu"
    Path(f"{model}.config").write_text(text)
    random, threads = (
        numpy.random.RandomState(1),
        {"intra_op_parallelism_threads": 1, "inter_op_parallelism_threads": 1},
    )
    with tf.Graph().as_default(), tf.compat.v1.Session(config=tf.compat.v1.ConfigProto(**threads)) as session:
        config = probe.load_config({"path": f"{model}.config"})
        net = probe.construct(config, probe.select_net_dict(config, None), "train")
        data = net.extern_data.data["data"]
        feed = {data.placeholder: random.normal(size=(len(LENGTHS), max(LENGTHS), data.dim))}
        feed |= {data.get_sequence_lengths(): LENGTHS, net.extern_data.get_batch_info().dim: len(LENGTHS)}
        net.initialize_params(session)
        if os.path.exists(f"{model}.index"):
            net.load_params_from_file(model, session)
        else:
            for variable in net.get_params_list():
                low = 0.5 if "variance" in variable.name else -0.5
                variable.load(random.uniform(low, low + 1, variable.shape.as_list()), session)
            net.save_params_to_file(model, session)
        out = net.get_default_output_layer().output
        # The order of the output's own axes is free, so they are put in one that both configs agree on.
        axes = sorted(
            range(out.batch_ndim),
            key=lambda a: (a != out.batch_dim_axis, a == out.feature_dim_axis, a != out.time_dim_axis),
        )
        updates = tf.compat.v1.get_collection(tf.compat.v1.GraphKeys.UPDATE_OPS) + net.get_post_control_dependencies()
        for _ in range(TRAINING_STEPS):
            session.run([out.placeholder, updates], {**feed, net.train_flag: True})
        values = session.run(out.placeholder, {**feed, net.train_flag: False}).transpose(axes)
        formats = [op.get_attr("data_format") for op in session.graph.get_operations() if op.type == "Conv2D"]
        return {"values": values.tolist(), "channels_first": b"NCHW" in formats}


def in_child(*job):
    """RETURNN's global state allows one config in a process."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        try:
            answer = compute(*job)
        except BaseException:
            answer = {"error": traceback.format_exc(limit=-2)}
        with open(writing, "w") as stream:
            json.dump(answer, stream)
        os._exit(0)
    os.close(writing)
    with open(reading) as stream:
        answer = stream.read()
    os.waitpid(child, 0)
    return json.loads(answer) if answer else {"error": "the process died"}


def answer(old, new, layout):
    import numpy

    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for which, text in (("old", old), ("new", new)):
            runs.append(in_child(text, layout, os.path.join(folder, "model")))
            if "error" in runs[-1]:
                return {**runs[-1], "config": which}
    before, after = (numpy.array(run["values"]) for run in runs)
    apart = abs(before - after).max() / (abs(before).max() or 1) if before.shape == after.shape else numpy.inf
    return {"difference": float(apart), "channels_first": runs[1]["channels_first"]}


if __name__ == "__main__":
    import gc

    from netlint.verify.probe import import_returnn, module

    import_returnn()
    module("tf.layers.rec")
    gc.freeze()
    json.dump([answer(*pair) for pair in json.load(sys.stdin)], sys.stdout)
