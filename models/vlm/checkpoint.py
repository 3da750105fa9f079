"""Filling our networks from a SmolVLM2 checkpoint as transformers saves it."""

from collections.abc import Callable
from itertools import product

import torch
from torch import Tensor, nn

from syncap.compute import side_by_side
from syncap.models.vlm.language import LanguageModel
from syncap.models.vlm.linear import DifferentiableInt8Linear, Int8Linear, Linear
from syncap.models.vlm.vision import VisionEncoder

_SOURCES: dict[type, dict[str, list[str]]] = {
    VisionEncoder: {
        "patches": ["model.vision_model.embeddings.patch_embedding"],
        "positions": ["model.vision_model.embeddings.position_embedding.weight"],
        "layers": ["model.vision_model.encoder.layers"],
        "norm": ["model.vision_model.post_layernorm"],
        "projection": ["model.connector.modality_projection.proj"],
        "attention_norm": ["layer_norm1"],
        "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        "out": ["self_attn.out_proj"],
        "mlp_norm": ["layer_norm2"],
        "up": ["mlp.fc1"],
        "down": ["mlp.fc2"],
    },
    LanguageModel: {
        "embedding": ["model.text_model.embed_tokens.weight"],
        "layers": ["model.text_model.layers"],
        "norm": ["model.text_model.norm"],
        "head": ["lm_head"],
        "attention_norm": ["input_layernorm"],
        "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        "out": ["self_attn.o_proj"],
        "mlp_norm": ["post_attention_layernorm"],
        "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
        "down": ["mlp.down_proj"],
    },
}
"""Each part of one of our weights' names, as the checkpoint spells it. Several are stacked."""


def load_frozen(
    network: nn.Module,
    read: Callable[[str], Tensor],
    dtype: torch.dtype,
    device: str,
    *,
    int8: bool,
    training: bool,
) -> None:
    """Give `network` the tensors that `read` finds by name. `training` lets gradients through."""
    sources = _SOURCES[type(network)]

    def parts(name: str) -> list[Tensor]:
        spellings = product(*(sources.get(part, [part]) for part in name.split(".")))
        return [read(".".join(spelling)) for spelling in spellings]

    def filled(name: str) -> Tensor:
        weight = torch.empty_like(network.get_parameter(name), dtype=dtype, device=device)
        found = parts(name)
        for rows, part in zip(weight.split(list(map(len, found))), found, strict=True):
            rows.copy_(part)
        return weight

    def replace(name: str) -> None:
        layer = network.get_submodule(name)
        # The logits' gradient is one peak and a long tail, which bytes would round away.
        if isinstance(layer, Linear) and not (training and name == "head"):
            kind = DifferentiableInt8Linear if training else Int8Linear
            bias = None if layer.bias is None else filled(f"{name}.bias")
            network.set_submodule(name, kind(parts(f"{name}.weight"), bias))

    if int8:  # From the last, which is the largest, so that no core is left to finish it alone.
        side_by_side(replace, [name for name, _ in network.named_modules()][::-1], device)
    network.load_state_dict({name: filled(name) for name in network.state_dict()}, assign=True)
    network.requires_grad_(False)
