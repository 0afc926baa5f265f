"""Build a config in real RETURNN and describe the outcome. This EXECUTES the config.

    python probe.py JOB_JSON REPORT_PATH

It runs under the user's interpreter, so it imports nothing of netlint and keeps to what Python 3.6 understands.
"""

import importlib
import json
import os
import runpy
import sys
import traceback
from contextlib import ExitStack
from importlib.util import find_spec
from inspect import signature
from typing import Any

DEFAULT_NUM_EPOCHS = 5
FRAMES_KEPT = 6
SILENT: "dict[str, Any]" = {"log": [], "tf_log_dir": None, "dry_run": True}


def module(name: str) -> Any:
    return importlib.import_module("returnn." + name)


def import_returnn(with_tensorflow: bool = True) -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow 2.16 and later need tf-keras for the RNN cells; without that package, asking for it breaks the import.
    if find_spec("tf_keras"):
        os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    module("config")
    module("tf.engine" if with_tensorflow else "torch.engine")
    # RETURNN renders every local variable for each exception that it survives, which can take seconds.
    module("util.better_exchook").better_exchook = lambda *args, **kwargs: None


def apply_options(config: Any, job: "dict[str, Any]") -> None:
    if job.get("overrides"):
        config.parse_cmd_args([word for key, value in job["overrides"] for word in ("++" + key, value)])
    config.update({key: job[key] for key in ("task", "device", "behavior_version") if job.get(key) is not None})


def load_config(job: "dict[str, Any]") -> Any:
    """As with RETURNN's command line, the options are applied both before and after the file runs."""
    config = module("config").Config()
    if hasattr(module("config"), "set_global_config"):
        module("config").set_global_config(config)
    else:
        module("__main__").config = config
    apply_options(config, job)
    config.load_file(job["path"])
    apply_options(config, job)
    if hasattr(module("util.basic"), "BehaviorVersion") and config.value("behavior_version", None) is not None:
        module("util.basic").BehaviorVersion.set(config.int("behavior_version", 0))
    return config


def select_net_dict(config: Any, epoch: "int | None") -> Any:
    """The net dict of the epoch, or the final one. Its "#config" is applied."""
    pretrain = module("pretrain").pretrain_from_config(config)
    if pretrain and epoch and epoch <= pretrain.get_train_num_epochs():
        net_dict = pretrain.get_network_json_for_epoch(epoch)
    elif config.typed_value("get_network"):
        net_dict = config.typed_value("get_network")(epoch=epoch or config.int("num_epochs", DEFAULT_NUM_EPOCHS))
    elif pretrain:
        net_dict = pretrain.get_final_network_json()
    else:
        net_dict = module("config").network_json_from_config(config)
    config.update(net_dict.get("#config", {}))
    return net_dict


def construct(config: Any, net_dict: Any, task: str) -> Any:
    """The network and its losses, with the flags that RETURNN's engine sets for the task."""
    network = module("tf.network")
    extern_data = network.ExternData()
    if "auto_create_placeholders" in signature(extern_data.init_from_config).parameters:
        extern_data.init_from_config(config, auto_create_placeholders=True)
    else:
        extern_data.init_from_config(config)
    net = network.TFNetwork(
        name="",
        config=config,
        extern_data=extern_data,
        rnd_seed=1,
        train_flag=module("tf.util.basic").get_global_train_flag_placeholder() if task in ("train", "eval") else False,
        eval_flag=config.bool("search_do_eval", True) if task == "search" else task != "forward",
        search_flag=task == "search" or (task == "forward" and config.bool("forward_use_search", False)),
    )
    net.construct_from_dict(net_dict)
    if task == "train" and config.list("search_train_network_layers"):
        net.construct_extra_net(
            net_dict, layer_list=config.list("search_train_network_layers"), search_flag=True, dep_layers_in_extra=True
        )
    net.maybe_construct_objective()
    return net


def plain_size(size: Any) -> "int | None":
    return None if size is None else int(size)


def describe_layers(net: Any, prefix: str = "") -> "dict[str, Any]":
    """The declared layers outside rec units. Inside one, the axes depend on what RETURNN moves out of the loop."""
    rows = {}
    for name, layer in net.layers.items():
        if name not in net.layers_desc:
            continue
        output = layer.output
        rows[prefix + name] = {
            "class": layer.layer_class,
            "shape": [plain_size(size) for size in output.batch_shape],
            "batch_axis": output.batch_dim_axis,
            "time_axis": output.time_dim_axis,
            "feature_axis": output.feature_dim_axis,
            "sparse": bool(output.sparse),
            "sparse_dim": plain_size(output.dim) if output.sparse else None,
            "dtype": output.dtype,
        }
        if isinstance(layer, module("tf.layers.basic").SubnetworkLayer):
            rows.update(describe_layers(layer.subnetwork, prefix + name + "/"))
    return rows


def describe_parameters(net: Any) -> "dict[str, Any]":
    """What a checkpoint would hold, without the step counter and the state of random generators."""
    saved = {id(variable) for variable in net.get_saveable_params_list()}
    return {
        variable.op.name: {"shape": variable.shape.as_list(), "dtype": variable.dtype.base_dtype.name}
        for variable in net.get_params_list()
        if id(variable) in saved and not variable.op.name.endswith("random_generator/StateVar")
    }


def describe_error(error: BaseException) -> "dict[str, Any]":
    layer = None
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name in ("construct_layer", "_create_layer"):
            layer = frame.f_locals.get("name", layer)
    frames = traceback.extract_tb(error.__traceback__)[-FRAMES_KEPT:]
    return {
        "type": type(error).__name__,
        "message": str(error).strip(),
        "layer": None if layer is None else str(layer),
        "frames": [[frame.filename, frame.lineno, frame.name, frame.line] for frame in frames],
    }


def device_in_use() -> str:
    util = module("tf.util.basic")
    return "gpu" if getattr(util, "is_gpu_available_in_session", util.is_gpu_available)() else "cpu"


def build(job: "dict[str, Any]", while_reading: Any = ExitStack, details: Any = None) -> "dict[str, Any]":
    """Build the config at `job["path"]`. RETURNN's global state allows one call in a process.

    The job may also hold "task", "epoch", "device", "behavior_version" and "overrides" (`++key value` pairs).
    The config's own code runs inside `while_reading()`, and `details(net)` may give more entries for the report.
    """
    report = {
        "returnn": getattr(sys.modules["returnn"], "__version__", None),
        "tensorflow": sys.modules["tensorflow"].__version__,
        "task": job.get("task") or "train",
        "device": job.get("device"),
        "stage": "config",
    }
    with sys.modules["tensorflow"].Graph().as_default():
        try:
            with while_reading():
                config = load_config(job)
                report["task"] = config.value("task", "train")
                net_dict = select_net_dict(config, job.get("epoch"))
            report.update(stage="network", device=device_in_use())
            net = construct(config, net_dict, report["task"])
        except (Exception, SystemExit) as error:
            return dict(report, builds=False, error=describe_error(error))
        report.update(builds=True, layers=describe_layers(net), params=describe_parameters(net))
        report["unbuilt"] = [name for name in net_dict if name not in net.layers]
        report.update(details(net) if details else {})
    return report


def build_model(job: "dict[str, Any]") -> "dict[str, Any]":
    """The same for the PyTorch backend."""
    measure = runpy.run_path(os.path.join(os.path.dirname(__file__), "torch_probe.py"))["measure"]
    report = {
        "returnn": getattr(sys.modules["returnn"], "__version__", None),
        "torch": sys.modules["torch"].__version__,
        "task": job.get("task") or "train",
        "device": "cpu",
    }
    try:
        config = load_config(job)
        report["task"] = config.value("task", "train")
        return dict(report, builds=True, **measure(config, job.get("epoch")))
    except (Exception, SystemExit) as error:
        return dict(report, builds=False, error=describe_error(error))


def start(job: "dict[str, Any]", finish: Any) -> None:
    """Run the job through RETURNN's own entry point, and call `finish(report)` after its first step or its failure.

    `finish` must end the process. No model, log or output is written.
    """
    entry, scratch = module("__main__"), job["scratch"]
    report = {"returnn": getattr(sys.modules["returnn"], "__version__", None), "starts": False}

    def after_step(*args: Any, **kwargs: Any) -> None:
        engine = entry.engine
        # RETURNN would get to these only after a whole epoch.
        for dataset in engine.eval_datasets.values() if hasattr(engine, "tf_session") else ():
            engine.network.extern_data.check_matched_dataset(dataset, engine.network.get_used_data_keys())
        finish(dict(report, starts=True))

    def watched(run: Any) -> Any:
        def run_and_report(runner: Any, *args: Any, **kwargs: Any) -> None:
            run(runner, *args, **kwargs)
            if runner.run_exception:
                finish(dict(report, error=describe_error(runner.run_exception)))

        return run_and_report

    options = {key: job[key] for key in ("task", "device", "behavior_version") if job.get(key) is not None}
    words = [word for key, value in job.get("overrides", ()) for word in ("++" + key, value)]
    try:
        entry.init(command_line_options=[job["path"], *words], config_updates=dict(options, **SILENT))
        for key in ("output_file", "search_output_file", "eval_output_file"):
            if key == "output_file" or entry.config.value(key, None):
                entry.config.set(key, os.path.join(scratch, key))
        entry.engine.save_model = lambda *args, **kwargs: None
        engine: Any = sys.modules[type(entry.engine).__module__]
        if hasattr(engine, "Runner"):
            engine.Runner._print_process, engine.Runner.run = after_step, watched(engine.Runner.run)
        else:
            engine._print_process = after_step
        entry.execute_main_task()
    except (Exception, SystemExit) as error:
        finish(dict(report, error=describe_error(error)))
    finish(dict(report, starts=True))


def main() -> None:
    job, report_path = json.loads(sys.argv[1]), sys.argv[2]
    # As under `python -m`: a RETURNN checkout in the working directory is found, and netlint's own files are not.
    if os.path.realpath(sys.path[0]) == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = os.getcwd()
    sys.path += job.get("roots", ())
    if job.get("device") == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Older releases use any GPU that they can see.

    def finish(report: "dict[str, Any]") -> None:
        with open(report_path, "w") as file:
            json.dump(report, file)
        os._exit(0)  # A job's threads and worker processes would go on.

    try:
        import_returnn(with_tensorflow=job.get("backend") != "torch")
    except Exception as error:
        finish({"unavailable": describe_error(error)})
    if job.get("start"):
        start(job, finish)
    finish(build_model(job) if job.get("backend") == "torch" else build(job))


if __name__ == "__main__":
    main()
