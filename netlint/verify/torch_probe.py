"""Make a config's model in real PyTorch, and take one step on random data. This EXECUTES the config.

probe.py runs this under the user's interpreter, so it imports nothing of netlint.
"""

import importlib
from typing import Any

BATCHES = ((2, 1), (3, 2))
"""Each size, with a factor on the lengths. An axis that differs between the two is dynamic."""
FRAMES, SAMPLES, LABELS = 120, 16000, 5


def module(name: str) -> Any:
    return importlib.import_module(name)


def random_batch(template: Any, size: int, factor: int, is_framewise: bool) -> "dict[str, Any]":
    """Unless `is_framewise`, an input whose time dim is not the first input's is short."""
    torch = module("torch")
    tensors = {key: data for key, data in template.data.items() if data.dtype != "string"}
    first = next(iter(tensors.values()))
    is_audio = not first.sparse_dim and first.dims[-1].dimension in (1, None)
    raw = {"seq_tag": module("numpy").array(["seq"] * size)}
    for key, data in tensors.items():
        is_long = is_framewise or data.dims[1:2] == first.dims[1:2]
        length = ((SAMPLES if is_audio else FRAMES) if is_long else LABELS) * factor
        shape = [size, *(dim.dimension or length for dim in data.dims[1:])]
        values = (
            torch.randn(shape) if "float" in data.dtype else torch.randint((data.sparse_dim and data.dim) or 2, shape)
        )
        raw[key] = values.to(getattr(torch, data.dtype))
        if len(shape) > 1:
            raw[key + ":seq_len"] = torch.tensor([shape[1], *[max(shape[1] - 1, 1)] * (size - 1)], dtype=torch.int32)
    return raw


def first_tensor(value: Any) -> Any:
    if isinstance(value, module("torch").Tensor):
        return value
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, (tuple, list)) else ()
    return next((found for found in map(first_tensor, parts) if found is not None), None)


def first_outputs(model: Any, step: Any) -> "dict[str, Any]":
    outputs: dict[str, Any] = {}

    def watcher(path: str) -> Any:
        def watch(_module: Any, _inputs: Any, result: Any) -> None:
            tensor = first_tensor(result)
            outputs.setdefault(path, None if tensor is None else list(tensor.shape))

        return watch

    named = model.named_modules() if isinstance(model, module("torch").nn.Module) else ()
    hooks = [
        part.register_forward_hook(watcher(path)) for path, part in named if path and "parametrizations" not in path
    ]
    try:
        step()
    finally:
        for hook in hooks:
            hook.remove()
    return {path: shape for path, shape in outputs.items() if shape is not None}


def take_steps(config: Any, model: Any, is_framewise: bool) -> "list[dict[str, Any]]":
    rf, feeding = module("returnn.frontend"), module("returnn.torch.data.extern_data")
    task = config.value("task", "train")
    is_forward = task == "forward"
    function = config.typed_value("forward_step" if is_forward else "train_step")
    template = feeding.extern_data_template_from_config_opts(config.typed_value("extern_data"))

    def step(size: int, factor: int) -> None:
        raw = random_batch(template, size, factor, is_framewise)
        data = feeding.raw_dict_to_extern_data(
            raw, extern_data_template=template, device="cpu", with_eval_targets=not is_forward
        )
        if is_forward:
            rf.init_forward_step_run_ctx(step=0, epoch=1)
        else:
            rf.init_train_step_run_ctx(train_flag=task == "train", step=0, epoch=1)
        function(model=model, extern_data=data, some_later_keyword=None)

    return [first_outputs(model, lambda batch=batch: step(*batch)) for batch in BATCHES] if function else []


def measure(config: Any, epoch: "int | None" = None) -> "dict[str, Any]":
    """The state dict, and what each module first gives; but not the frontend's, whose axes have no order."""
    rf = module("returnn.frontend")
    rf.select_backend_torch()
    model = config.typed_value("get_model")(epoch=epoch or 1, step=0, device="cpu", some_later_keyword=None)
    saving = (
        module("returnn.torch.frontend.bridge").rf_module_to_pt_module(model) if isinstance(model, rf.Module) else model
    )
    saving.train(config.value("task", "train") == "train")
    params = {
        name: {"shape": list(x.shape), "dtype": str(x.dtype).split(".")[-1]} for name, x in saving.state_dict().items()
    }
    try:
        runs = take_steps(config, model, is_framewise=False)
    except Exception:  # `extern_data` does not say whether the targets are as long as the input
        runs = take_steps(config, model, is_framewise=True)
    small, large = runs or ({}, {})
    comparable = [path for path in small if len(large.get(path, [None] * 99)) == len(small[path])]
    shapes = {path: [a if a == large[path][i] else None for i, a in enumerate(small[path])] for path in comparable}
    return {"params": params, "layers": {path: {"shape": shape} for path, shape in shapes.items()}}
