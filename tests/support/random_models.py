"""Random PyTorch models, valid and not, and what real torch makes of them."""

import random
import warnings

import torch

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options
from netlint.verify.torch_probe import first_outputs

FEATURES = 12
BATCHES = ((2, 97), (3, 211), (5, 158))
"""Sizes and lengths. A model must pass or fail on all, since one that runs by chance is no case."""
STEPS = """
nn.Linear({last}, {n}, bias={flag}) | x = M(x)
nn.Conv1d({second}, {n}, {k}, stride={s}, padding={p}, dilation={s2}) | x = M(x)
nn.Conv1d({second}, {second}, {k}, padding="same", groups={second}) | x = M(x)
nn.Conv2d({second}, {n}, ({k}, {s2}), stride=({s}, 1), padding={p}, groups={s2}) | x = M(x)
nn.ConvTranspose1d({second}, {n}, {k}, stride={s}, padding={p}, bias={flag}) | x = M(x)
nn.ConvTranspose2d({second}, {n}, {k}, stride=2, output_padding={p}, groups={s2}) | x = M(x)
nn.utils.weight_norm(nn.Conv1d({second}, {n}, 1), dim={dim}) | x = M(x)
nn.utils.parametrizations.weight_norm(nn.Linear({last}, {n})) | x = M(x)
nn.utils.spectral_norm(nn.ConvTranspose1d({second}, {n}, {k})) | x = M(x)
nn.utils.parametrizations.spectral_norm(nn.Linear({last}, {n})) | x = M(x)
nn.MaxPool1d({k}, {s}, {p}, ceil_mode={flag}) | x = M(x)
nn.AvgPool2d(({k}, 1), ceil_mode={flag}) | x = M(x)
nn.AdaptiveAvgPool1d({n}) | x = M(x)
nn.Upsample(scale_factor={s}) | x = M(x)
nn.ReflectionPad1d({p}) | x = M(x)
nn.BatchNorm1d({second}, affine={flag}) | x = M(x)
nn.BatchNorm2d({second}, track_running_stats={flag}) | x = M(x)
nn.InstanceNorm1d({second}, affine=True) | x = M(x)
nn.GroupNorm({s}, {second}) | x = M(x)
nn.LayerNorm({last}, bias={flag}) | x = M(x)
nn.RMSNorm({last}) | x = M(x)
nn.PReLU({second}) | x = M(x)
nn.GLU({dim}) | x = M(x)
nn.Flatten({dim}) | x = M(x)
nn.Unflatten({dim}, ({s}, -1)) | x = M(x)
nn.Bilinear({last}, {last}, {n}) | x = M(x, x)
nn.Embedding(50, {n}) | x = M(x.argmax(-1) % 50)
nn.LSTM({last}, {n}, {s2}, batch_first=True, bidirectional={flag}, proj_size={p}) | x, (h, c) = M(x)
nn.GRU({last}, {n}, bias={flag}, bidirectional=True) | x = M(x)[{p}]
nn.LSTMCell({last}, {n}) | x = M(x)[0]
nn.MultiheadAttention({last}, {s}, batch_first={flag}, add_bias_kv={flag}) | x = M(x, x, x)[{p}]
nn.TransformerEncoder(nn.TransformerEncoderLayer({last}, {s}, {n}, batch_first=True), 2) | x = M(x)
nn.TransformerDecoderLayer({last}, 1, {n}, bias={flag}) | x = M(x, x)
nn.Sequential(nn.Linear({last}, {n}), nn.GELU(), nn.Dropout(), nn.Linear({n}, {last})) | x = x + M(x)
nn.ModuleList(nn.Linear({last}, {n}) for _ in range({s})) | x = torch.cat([f(x) for f in M], {dim})
nn.ModuleDict(dict(a=nn.Linear({last}, {n}), b=nn.Tanh())) | x = M["b"](M["a"](x))
nn.Parameter(torch.zeros({last})) | x = x * M
nn.Parameter(torch.randn({last}, {n})) | x = x @ M
nn.Parameter(torch.randn({n}, {last})) | x = torch.einsum("...f,gf->...g", x, M)
nn.ParameterList([torch.ones({second}, 1)]) | x = x - M[0]
x = x.transpose({dim}, {dim2})
x = x.transpose(1, 2)
x = x.permute(0, 2, 1, 3)
x = x.movedim({dim}, {dim2})
x = x.unsqueeze({dim})
x = x.unsqueeze(1)
x = x.squeeze({dim})
x = x.flatten({dim}, {dim2})
x = x.reshape(x.shape[0], -1, {last})
x = x.reshape(*x.shape[:-1], {s}, -1)
x = x.reshape(x.size(0), x.size(1), {last})
x = x.unsqueeze({dim}).expand(*[-1] * {dim2}, {n}, *[-1] * (x.dim() - {dim2}))
x = x.repeat(1, {s2}, {s})
x = x.repeat_interleave({s}, dim={dim})
x = x[:, {p}:]
x = x[:, :-{k}]
x = x[:, ::{s}]
x = x[..., :{k}]
x = x[..., {n}]
x = x[:, None, ..., {p}::2]
x = x[:, -1]
x = x[torch.arange(x.shape[0]), lengths * 0]
x = x[:, 1:] - x[:, :-{s2}]
x = x.chunk({s}, {dim})[-1]
x = x.split({k}, -1)[-1]
x = torch.split(x, [{p}, {last} - {p}], dim=-1)[1]
x = torch.tensor_split(x, {s}, dim={dim})[-1]
x = x.unfold({dim}, {k}, {s})
x = torch.stack([x, x.exp()], {dim})
x = torch.cat([x, x.mean({dim}, keepdim=True)], {dim2})
x = F.pad(x, ({p}, {k}, 0, {p}))
x = F.interpolate(x, size={n})
x = x.sum({dim}, keepdim={flag})
x = x.max({dim}).values
x = x.topk({k}, {dim})[0]
x = x.cumsum({dim}).softmax({dim2})
x = x + x.amax({dim})
x = x + x.transpose({dim}, {dim2})
x = x @ x.transpose(-1, -2)
x = torch.bmm(x.transpose(1, 2), x)
x = F.scaled_dot_product_attention(x, x, x)
x = x.masked_fill((torch.arange(x.shape[1]) >= lengths[:, None])[..., None], 0)
x = x * (torch.arange(lengths.max()) < lengths.unsqueeze(1)).unsqueeze({dim})
x = torch.where(x > 0, x, 0.0) if x.sum() > 0 else x.abs()
x = torch.gather(x, {dim}, x.argmax({dim}, keepdim=True))
x = F.cross_entropy(x, x.argmax({dim}) * 0, reduction="none")
x = torch.stft(x.sum(-1), 16, {k}, center={flag}, return_complex=True).abs()
x = R.pad_packed_sequence(R.pack_padded_sequence(x, lengths, {flag}), batch_first=True)[0]
""".strip().splitlines()
HEAD = """import torch
from torch import nn
import torch.nn.functional as F
import torch.nn.utils.rnn as R

class Model(nn.Module):
    def __init__(self, **kwargs):
        super().__init__()
"""
TAIL = f"""
backend = "torch"
extern_data = {{"data": {{"dim": {FEATURES}}}}}
get_model = Model

def train_step(*, model, extern_data, **kwargs):
    data = extern_data["data"]
    model(data.raw_tensor, data.dims[1].dyn_size_ext.raw_tensor)
"""


def source_of(steps):
    made, run = [], []
    for index, step in enumerate(steps):
        module, _, line = step.rpartition(" | ")
        made += [f"self.m{index} = {module}"] * bool(module) + [f"self.after{index} = nn.Identity()"]
        run += [
            line.replace("M(", f"self.m{index}(").replace(" M", f" self.m{index}").replace("(M[", f"(self.m{index}[")
        ]
        run += [f"x = self.after{index}(x)"]
    body = "".join(f"        {line}\n" for line in made)
    return (
        HEAD + body + "\n    def forward(self, x, lengths):\n" + "".join(f"        {x}\n" for x in [*run, "return x"])
    )


def run_in_torch(steps):
    """The state dict's shapes and each batch's outputs; None if every batch fails, and False if only some do."""
    names, runs = {}, []
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        for size, length in BATCHES:
            try:
                exec(source_of(steps), names)
                model, data = names["Model"](), (torch.randn(size, length, FEATURES), torch.full([size], length))
                runs.append(first_outputs(model, lambda: model(*data)))  # noqa: B023
            except Exception:
                continue
    if len(runs) < len(BATCHES):
        return False if runs else None
    return {name: list(tensor.shape) for name, tensor in model.state_dict().items()}, runs


def grow(seed):
    """The steps of a model, and what torch makes of it. Only its last step may be at fault."""
    rng, steps, shape = random.Random(seed), [], [*BATCHES[0], FEATURES]
    may_fail, truth = rng.random() < 0.4, None
    for _ in range(rng.randint(2, 7)):
        for _ in range(20):
            sizes = {"last": shape[-1], "second": shape[1] if shape[1:] else 1}
            sizes = {name: size + (rng.random() < 0.1) for name, size in sizes.items()}
            step = rng.choice(STEPS).format(
                **sizes,
                **{"n": rng.choice([4, 6, 8]), "k": rng.randint(1, 4), "s": rng.randint(1, 3), "s2": rng.randint(1, 2)},
                **{
                    "p": rng.randint(0, 1),
                    "flag": rng.random() < 0.5,
                    "dim": rng.randint(-2, 3),
                    "dim2": rng.randint(0, 2),
                },
            )
            outcome = run_in_torch([*steps, step])
            if outcome is None and may_fail and steps and rng.random() < 0.3:
                return [*steps, step], None
            last = outcome and [run.get(f"after{len(steps)}") for run in outcome[1]]
            if last and all(x and 0 < torch.Size(x).numel() < 200_000 and len(x) < 6 for x in last):
                steps, truth, shape = [*steps, step], outcome, last[0]
                break
    return steps, truth


def disagreements(seed):
    """What netlint gets wrong about one model, and the counts of what it was asked."""
    steps, truth = grow(seed)
    result = analyse("model.py", Options(), source_of(steps) + TAIL)
    errors = [x.message for x in result.findings if x.severity == "error"]
    wrong, counts = list(result.problems), {"models": 1}
    if truth is None:
        return steps, wrong, counts | {"faults": 1, "caught": int(bool(errors))}
    params, runs = truth
    found = {name: list(x.shape) if x.shape is not None else None for name, x in result.params.items()}
    wrong += [f"false error: {message}" for message in errors] + [f"parameters: {found} != {params}"] * (
        found != params and not errors
    )
    counts |= {"outputs": len(runs[0]), "exact": 0}
    for path in runs[0]:
        shapes = [run[path] for run in runs]
        real = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=False)]
        output = result.layers[path].output if path in result.layers else None
        if output and (
            len(output.sizes) != len(real) or any(a not in ("?", b) for a, b in zip(output.sizes, real, strict=True))
        ):
            wrong.append(f"{path}: {output.sizes} != {real}")
        counts["exact"] += bool(output) and list(output.sizes) == real
    return steps, wrong, counts
