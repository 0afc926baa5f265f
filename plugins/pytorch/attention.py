"""Attention, and torch's own Transformer."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import Axis, Size, Tensor, class_rule, convert, function_rule, known, session, sizes
from netlint_plugins.pytorch._shared import (
    bad_argument,
    broadcast,
    functional,
    need_features,
    need_rank,
    parameter,
    same_axis,
    sized,
)
from netlint_plugins.pytorch.containers import ModuleList
from netlint_plugins.pytorch.linear import Linear, linear
from netlint_plugins.pytorch.module import Layer
from netlint_plugins.pytorch.norms import LayerNorm
from netlint_plugins.pytorch.recurrent import batch_and_time


@function_rule(*functional("scaled_dot_product_attention"))
def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Any = None,
    dropout_p: Any = 0,
    is_causal: Any = False,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Tensor:
    for tensor in (query, key, value):
        tensor.index(-2)
    same_axis(query.axes[-1], key.axes[-1], f"needs the same features in the query {query} and the key {key}")
    outer = query.axes[:-2] if enable_gqa else broadcast(query.axes[:-2], key.axes[:-2], value.axes[:-2])
    if isinstance(attn_mask, Tensor) and not attn_mask.why:
        broadcast((*outer, query.axes[-2], key.axes[-2]), attn_mask.axes)
    return query.like([*outer, query.axes[-2], value.axes[-1]])


@class_rule("torch.nn.MultiheadAttention")
class MultiheadAttention(Layer):
    def __init__(
        self,
        embed_dim: Size,
        num_heads: Size,
        dropout: Any = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: Any = False,
    ) -> None:
        if num_heads == 0 or sizes.differ(embed_dim % num_heads, 0):
            raise bad_argument(f"cannot divide {embed_dim} features among {num_heads} heads", "AssertionError")
        width, packed = (
            sized(embed_dim, "features", "embed_dim"),
            sized(3 * embed_dim, "projected features", "embed_dim"),
        )
        kdim_, vdim_ = kdim or embed_dim, vdim or embed_dim
        self._keep(embed_dim=embed_dim, num_heads=num_heads, head_dim=embed_dim // num_heads, kdim=kdim_, vdim=vdim_)
        self.batch_first, self.dropout, self.add_zero_attn = batch_first, dropout, add_zero_attn
        is_joint = convert(sizes.compare(kdim_, "==", embed_dim) and sizes.compare(vdim_, "==", embed_dim), "bool")
        self.in_proj_weight = parameter(packed, width) if is_joint else None
        for name, size, argument in (("q", embed_dim, "embed_dim"), ("k", kdim_, "kdim"), ("v", vdim_, "vdim")):
            setattr(
                self, f"{name}_proj_weight", None if is_joint else parameter(width, sized(size, "features", argument))
            )
        self.in_proj_bias = parameter(packed) if bias else None
        self.bias_k, self.bias_v = (parameter(1, 1, width) if add_bias_kv else None for _ in range(2))
        self.out_proj = session().call(Linear, embed_dim, embed_dim, bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Any = None,
        need_weights: Any = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: Any = False,
    ) -> Any:
        need_rank(query, (2, 3))
        for tensor, size in ((query, self.embed_dim), (key, self.kdim), (value, self.vdim)):
            need_rank(tensor, (query.rank,))
            need_features(tensor, -1, Axis(size), "features")
        for first, second in zip(key.axes[:-1], value.axes[:-1], strict=True):
            same_axis(first, second, f"needs a value for each key, but gets {key} and {value}")
        batch: list[Axis] = []
        targets, sources = query.axes[0], key.axes[0]
        if query.rank == 3:
            own, targets = batch_and_time(query, self.batch_first, "attends along")
            other, sources = key.axes[:2] if self.batch_first else key.axes[1::-1]
            batch = [same_axis(own, other, f"needs the same batch in the query {query} and the key {key}")]
        _check_mask("key_padding_mask", key_padding_mask, [*batch, sources])
        if isinstance(attn_mask, Tensor) and not attn_mask.why:
            heads = Axis(sizes.product(axis.size for axis in batch) * self.num_heads)
            _check_mask("attn_mask", attn_mask, [*[heads] * (attn_mask.rank > 2), targets, sources])
        seen = sources.size + (self._optional("bias_k") is not None) + self.add_zero_attn
        weights = Tensor([*batch, *[self.num_heads] * (not average_attn_weights), targets, seen])
        output = linear(query, self.out_proj.weight)
        return output, weights if need_weights is True else None if need_weights is False else need_weights


def _check_mask(name: str, mask: Any, wanted: list[Axis]) -> None:
    if isinstance(mask, Tensor) and not mask.why:
        need_rank(mask, (len(wanted),))
        for found, axis in zip(mask.axes, wanted, strict=True):
            same_axis(found, axis, f"needs a {name} {Tensor(wanted)}, but gets {mask}")


class _Block(Layer):
    ATTENTIONS: tuple[str, ...] = ()

    def __init__(
        self,
        d_model: Size,
        nhead: Size,
        dim_feedforward: Size = 2048,
        dropout: Any = 0.1,
        activation: Any = None,
        layer_norm_eps: Any = 1e-5,
        batch_first: Any = False,
        norm_first: Any = False,
        bias: bool = True,
    ) -> None:
        make, dropping = session().call, session().named("torch.nn.Dropout")
        self._keep(norm_first=norm_first)
        for name in self.ATTENTIONS:
            setattr(self, name, make(MultiheadAttention, d_model, nhead, bias=bias, batch_first=batch_first))
        self.linear1, self.dropout = make(Linear, d_model, dim_feedforward, bias), make(dropping, dropout)
        self.linear2 = make(Linear, dim_feedforward, d_model, bias)
        for number in range(1, len(self.ATTENTIONS) + 2):
            setattr(self, f"norm{number}", make(LayerNorm, d_model, bias=bias))
            setattr(self, f"dropout{number}", make(dropping, dropout))
        self.activation = (
            session().named("torch.nn.functional.relu")
            if activation is None or isinstance(activation, str)
            else activation
        )

    def _run(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return session().call(session().attribute(self, name), *args, **kwargs)

    def _attend(self, number: int, x: Any, memory: Any, mask: Any, padding: Any) -> Any:
        """The order of norm and attention makes no difference to a shape."""
        x = self._run(f"norm{number}", x)
        memory = x if memory is None else memory
        attended = self._run(self.ATTENTIONS[number - 1], x, memory, memory, padding, False, mask)
        return self._run(f"dropout{number}", known(attended)[0])

    def _feed_forward(self, x: Any) -> Any:
        last = len(self.ATTENTIONS) + 1
        for name in (f"norm{last}", "linear1", "activation", "dropout", "linear2", f"dropout{last}"):
            x = self._run(name, x)
        return x


@class_rule("torch.nn.TransformerEncoderLayer")
class TransformerEncoderLayer(_Block):
    ATTENTIONS = ("self_attn",)

    def forward(
        self, src: Tensor, src_mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = False
    ) -> Any:
        return self._feed_forward(self._attend(1, src, None, src_mask, src_key_padding_mask))


@class_rule("torch.nn.TransformerDecoderLayer")
class TransformerDecoderLayer(_Block):
    ATTENTIONS = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        tgt_key_padding_mask: Any = None,
        memory_key_padding_mask: Any = None,
        tgt_is_causal: Any = False,
        memory_is_causal: Any = False,
    ) -> Any:
        x = self._attend(1, tgt, None, tgt_mask, tgt_key_padding_mask)
        return self._feed_forward(self._attend(2, x, memory, memory_mask, memory_key_padding_mask))


class _Stack(Layer):
    def _set_up(self, layer: Any, count: int, norm: Any) -> None:
        copies = [session().call(session().named("copy.deepcopy"), layer) for _ in range(count)]
        self._keep(layers=session().call(ModuleList, copies), num_layers=count, norm=norm)

    def _through(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        for layer in session().items(self.layers):
            x = session().call(layer, x, *args, **kwargs)
        return x if self.norm is None else session().call(self.norm, x)


@class_rule("torch.nn.TransformerEncoder")
class TransformerEncoder(_Stack):
    def __init__(
        self,
        encoder_layer: Any,
        num_layers: int,
        norm: Any = None,
        enable_nested_tensor: Any = True,
        mask_check: Any = True,
    ) -> None:
        self._set_up(encoder_layer, num_layers, norm)

    def forward(self, src: Any, mask: Any = None, src_key_padding_mask: Any = None, is_causal: Any = None) -> Any:
        return self._through(src, src_mask=mask, is_causal=bool(is_causal), src_key_padding_mask=src_key_padding_mask)


@class_rule("torch.nn.TransformerDecoder")
class TransformerDecoder(_Stack):
    def __init__(self, decoder_layer: Any, num_layers: int, norm: Any = None) -> None:
        self._set_up(decoder_layer, num_layers, norm)

    def forward(
        self,
        tgt: Any,
        memory: Any,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        tgt_key_padding_mask: Any = None,
        memory_key_padding_mask: Any = None,
        tgt_is_causal: Any = None,
        memory_is_causal: Any = False,
    ) -> Any:
        masks = {"tgt_mask": tgt_mask, "memory_mask": memory_mask, "tgt_key_padding_mask": tgt_key_padding_mask}
        return self._through(tgt, memory, **masks, memory_key_padding_mask=memory_key_padding_mask)


@class_rule("torch.nn.Transformer")
class Transformer(Layer):
    def __init__(
        self,
        d_model: Size = 512,
        nhead: Size = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: Size = 2048,
        dropout: Any = 0.1,
        activation: Any = None,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: Any = 1e-5,
        batch_first: Any = False,
        norm_first: Any = False,
        bias: bool = True,
    ) -> None:
        make = session().call
        options = d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first, bias
        self._keep(d_model=d_model, nhead=nhead, batch_first=batch_first)
        for name, custom, stack, block, count in (
            ("encoder", custom_encoder, TransformerEncoder, TransformerEncoderLayer, num_encoder_layers),
            ("decoder", custom_decoder, TransformerDecoder, TransformerDecoderLayer, num_decoder_layers),
        ):
            own = (
                make(stack, make(block, *options), count, make(LayerNorm, d_model, bias=bias))
                if custom is None
                else custom
            )
            setattr(self, name, own)

    def forward(
        self,
        src: Any,
        tgt: Any,
        src_mask: Any = None,
        tgt_mask: Any = None,
        memory_mask: Any = None,
        src_key_padding_mask: Any = None,
        tgt_key_padding_mask: Any = None,
        memory_key_padding_mask: Any = None,
        src_is_causal: Any = None,
        tgt_is_causal: Any = None,
        memory_is_causal: Any = False,
    ) -> Any:
        memory = session().call(self.encoder, src, mask=src_mask, src_key_padding_mask=src_key_padding_mask)
        masks = {"tgt_mask": tgt_mask, "memory_mask": memory_mask, "tgt_key_padding_mask": tgt_key_padding_mask}
        return session().call(self.decoder, tgt, memory, **masks, memory_key_padding_mask=memory_key_padding_mask)

    @staticmethod
    def generate_square_subsequent_mask(sz: Size, device: Any = None, dtype: Any = None) -> Tensor:
        return Tensor([sz, sz])
