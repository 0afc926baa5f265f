"""Serve builds in real RETURNN over a Unix socket: TensorFlow is imported once, and each job gets a forked child.

    python oracle_server.py SOCKET [--until-stdin-closes] [--torch]

A client sends one line of JSON and reads the probe's report until the connection closes. Besides the probe's own keys,
a job may hold "text" (the config, in place of "path"), "compile_ops", "cluster" and "details". These shortcuts are for
tests, which is why they are not in the probe that `netlint verify` runs. For old releases, this runs on Python 3.8.
"""

import contextlib
import gc
import importlib.util
import json
import os
import select
import signal
import socket
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from unittest import mock

# By its path, because the Python of an old release cannot import netlint.
_spec = importlib.util.spec_from_file_location("probe", Path(__file__).parents[2] / "netlint" / "verify" / "probe.py")
probe = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(probe)

JOB_SECONDS = 600

WARM_UP = """#!rnn.py
use_tensorflow = True
extern_data = {"data": {"dim": 4}, "classes": {"dim": 3, "sparse": True}}
network = {
    "conv": {"class": "conv", "from": "data", "filter_size": (3,), "padding": "same", "n_out": 2, "batch_norm": True},
    "native": {"class": "rec", "from": "conv", "unit": "nativelstm2", "n_out": 2, "dropout": 0.1},
    "loop": {"class": "rec", "from": "native", "unit": {
        "output": {"class": "rnn_cell", "from": ["data:source", "prev:output"], "unit": "standardlstm", "n_out": 2}}},
    "output": {"class": "softmax", "from": "loop", "loss": "ce"},
}
"""


def stand_in_for_native_op(maker, grad_func=None):
    """An op with the native one's declared dtypes, ranks and output shapes. It takes no compiling and cannot run."""
    import tensorflow as tf

    description = maker.description
    inputs, outputs, _ = description._resolve_want_inplace_dummy(description.in_info, description.out_info)

    def op(*args, name=None, **kwargs):
        values = [*args, *(kwargs[spec["name"].lower()] for spec in inputs[len(args) :])]
        tensors = []
        for value, spec in zip(values, inputs):  # noqa: B905
            tensors.append(tf.convert_to_tensor(value, dtype=spec.get("dtype", "float32")))
            tensors[-1].shape.assert_has_rank(spec["ndim"])
        dtypes = [spec.get("dtype", "float32") for spec in outputs]
        results = tf.raw_ops.PyFuncStateless(input=tensors, token="stand-in", Tout=dtypes, name=name or maker.name)
        for result, spec in zip(results, outputs):  # noqa: B905
            result.set_shape(
                [size if isinstance(size, int) else tensors[size[0]].shape[size[1]] for size in spec["shape"]]
            )
        return results[0] if len(results) == 1 else tuple(results)

    return op


@contextlib.contextmanager
def as_on_cluster(path):
    """For a config that was written for another machine: its paths exist, and its tools answer."""
    import numpy
    import tensorflow as tf

    sys.modules["cachemanager"] = mock.MagicMock()
    numpy.loadtxt = lambda *args, **kwargs: 1.0
    for name in dir(tf.compat.v1):
        if name not in vars(tf):
            setattr(tf, name, getattr(tf.compat.v1, name))
    sys.path.insert(0, os.path.dirname(path))
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch("os.makedirs"))
        stack.enter_context(mock.patch("os.path.exists", lambda name: os.path.basename(name) != "__init__.py"))
        stack.enter_context(mock.patch("subprocess.check_output", lambda command, **_: os.fsencode(command[-1])))
        yield


def nested_networks(layer):
    """The networks that a layer holds, each after a word on where it stands."""
    cell = getattr(layer, "cell", None)
    places = {"before loop": "input_layers_net", "in loop": "net", "after loop": "output_layers_net"}
    found = [(place, getattr(cell, attribute, None)) for place, attribute in places.items()]
    found.append(("", getattr(layer, "subnetwork", None)))
    return [(place, net) for place, net in found if hasattr(net, "layers_desc")]


def list_outputs(net, prefix="", place=""):
    """RETURNN's own view of every output, with its dim tags: (path, class, place in a rec unit, repr)."""
    for name, layer in net.layers.items():
        if "/" in name or name.startswith("prev:") or type(layer).__name__ == "WrappedInternalLayer":
            continue
        yield prefix + name, layer.layer_class or type(layer).__name__, place, repr(layer.output)
        for inner_place, inner in nested_networks(layer):
            yield from list_outputs(inner, f"{prefix}{name}/", inner_place or place)


def run_job(job):
    if "torch.nn" in sys.modules and "tensorflow" not in sys.modules:
        os.chdir(os.path.dirname(job["path"]))
        return probe.build_model(job)
    if not job.get("compile_ops"):
        probe.module("tf.native_op").OpMaker.make_op = stand_in_for_native_op
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if "text" in job:
            job["path"] = os.path.join(folder, "oracle.config")
            Path(job["path"]).write_text(job["text"], encoding="utf-8")
        return probe.build(
            {"device": "cpu", **job},
            while_reading=(lambda: as_on_cluster(job["path"])) if job.get("cluster") else contextlib.nullcontext,
            details=(lambda net: {"outputs": list(list_outputs(net))}) if job.get("details") else None,
        )


def start_job(job, connection):
    """The probe ends the process itself, in the middle of RETURNN's first step."""

    def finish(report):
        connection.sendall(json.dumps(report).encode())
        connection.shutdown(socket.SHUT_RDWR)
        os.killpg(0, signal.SIGKILL)

    os.setsid()
    os.chdir(job["scratch"])
    probe.start({"device": "cpu", **job}, finish)


def answer(connection):
    job = json.loads(connection.makefile("rb").readline())
    return start_job(job, connection) if job.get("start") else run_job(job)


def answer_in_child(connection, respond):
    """Fork, and let the child send `respond()`. No state and no crash of one job reaches the next."""
    if os.fork():
        connection.close()
        return
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.alarm(JOB_SECONDS)
        gc.set_threshold(200_000)
        silence = os.open(os.devnull, os.O_WRONLY)
        os.dup2(silence, 1)
        os.dup2(silence, 2)
        try:
            answer = respond()
        except BaseException:
            answer = {"crash": traceback.format_exc()}
        connection.sendall(json.dumps(answer).encode())
        connection.shutdown(socket.SHUT_RDWR)  # The client need not wait while this process is taken down.
    finally:
        os._exit(0)


def warm_up():
    """Pay once for lazy imports. The trial build runs in a child, because it changes RETURNN's global state."""
    import tensorflow as tf

    def modules_after_a_build():
        report = run_job({"text": WARM_UP})
        return {"modules": list(sys.modules)} if report["builds"] else {"crash": report["error"]}

    ours, theirs = socket.socketpair()
    answer_in_child(theirs, modules_after_a_build)
    with ours, ours.makefile("rb") as stream:
        answer = json.load(stream)
    if "crash" in answer:
        sys.exit(f"RETURNN cannot build the warm-up network: {answer['crash']}")
    for name in answer["modules"]:
        if name not in sys.modules:
            with contextlib.suppress(ImportError):
                importlib.import_module(name)
    with tf.Graph().as_default():  # Loads TensorFlow's registry of ops.
        tf.compat.v1.get_variable("warm_up", [2, 2]) @ tf.compat.v1.placeholder("float32", [2, None])
    gc.collect()
    gc.freeze()


def serve(path, until_stdin_closes, for_torch):
    os.environ.update(DISABLE_CUDA="1", CUDA_VISIBLE_DEVICES="")
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    probe.import_returnn(with_tensorflow=not for_torch)
    if for_torch:
        importlib.import_module("torch._dynamo")  # every optimizer does, and it takes seconds
    else:
        warm_up()
    listener = socket.socket(socket.AF_UNIX)
    # The socket gets its name only once it listens, so a client that sees it can connect.
    listener.bind(path + ".new")
    os.chmod(path + ".new", 0o600)
    listener.listen(64)
    os.replace(path + ".new", path)
    watched = [listener, sys.stdin] if until_stdin_closes else [listener]
    while sys.stdin not in select.select(watched, [], [])[0]:
        connection, _ = listener.accept()
        answer_in_child(connection, lambda c=connection: answer(c))
    os._exit(0)  # TensorFlow takes seconds to shut down in order.


if __name__ == "__main__":
    serve(sys.argv[1], "--until-stdin-closes" in sys.argv, "--torch" in sys.argv)
