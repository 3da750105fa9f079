"""SmolVLM2's language model, a Llama decoder, over packed sequences that share a prefix.

A group's tokens stand in one row, whatever sentence or beam each belongs to. Their positions and
a mask say which come before which, so the prefix's keys and values serve them all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from syncap.compute import stop_if_cancelled
from syncap.models.vlm.adapter import Steering
from syncap.models.vlm.linear import Linear


@dataclass
class Cache:
    """The keys and values of the tokens so far. It grows in place, without gradients."""

    layers: Sequence[Tensor]
    """Each (groups, 2, key heads, room, head width)."""
    length: int

    @classmethod
    def of(cls, prefixes: Sequence[Tensor], spare: int = 0) -> Self:
        """A group for each prefix, padded to the longest, with room for `spare` more tokens."""
        length = max(prefix.shape[-2] for prefix in prefixes)
        layers, pair, heads, _, width = prefixes[0].shape
        stored = prefixes[0].new_empty(layers, len(prefixes), pair, heads, length + spare, width)
        stored[..., :length, :] = 0
        for group, prefix in enumerate(prefixes):
            stored[:, group, :, :, : prefix.shape[-2]] = prefix
        return cls(stored.unbind(), length)

    def mask(self, prefixes: Sequence[Tensor]) -> Tensor:
        """(groups, length): which places hold the prefixes that it was made of, not padding."""
        lengths = torch.tensor([prefix.shape[-2] for prefix in prefixes])
        return (torch.arange(self.length) < lengths[:, None]).to(prefixes[0].device)

    def joined(self, layer: int, new: Tensor) -> Tensor:
        """A layer's keys and values, followed by `new`."""
        stored, end = self.layers[layer], self.length + new.shape[-2]
        if new.requires_grad:
            return torch.cat([stored[..., : self.length, :], new], -2)
        stored[..., self.length : end, :] = new
        return stored[..., :end, :]


class Distinct(NamedTuple):
    """The tokens that are worth computing. Each other one, a repeat or padding, copies one."""

    places: Tensor
    """(distinct,): where they stand, counting through all groups."""
    copies: Tensor
    """(groups, tokens): which of them each token is."""

    @classmethod
    def of(cls, originals: Tensor) -> Self:
        """`originals` is (groups, tokens): each token's own place in its group, or its twin's."""
        starts = torch.arange(0, originals.numel(), originals.shape[1], device=originals.device)
        return cls(*(originals + starts[:, None]).unique(return_inverse=True))

    @classmethod
    def all(cls, tokens: Tensor) -> Self:
        """Each of (groups, tokens)."""
        places = torch.arange(tokens.numel(), device=tokens.device)
        return cls(places, places.view_as(tokens))

    def pick(self, each: Tensor) -> Tensor:
        """(groups, tokens, width), or what broadcasts to it → (distinct, width)."""
        return each.expand(*self.copies.shape, -1).flatten(0, 1).index_select(0, self.places)

    def spread(self, picked: Tensor) -> Tensor:
        """(distinct, width) → (groups, tokens, width)."""
        return F.embedding(self.copies, picked)


def packed_mask(cached: Tensor, own: Tensor) -> Tensor:
    """Each token sees its group's `cached` places, and those new tokens that `own` gives it."""
    return torch.cat([cached[:, None].expand(-1, own.shape[1], -1), own], 2)


class LanguageModel(nn.Module):
    def __init__(self, config: Mapping[str, Any]) -> None:
        """`config` is the `text_config` of the model's config.json."""
        super().__init__()
        width, self.head_width = config["hidden_size"], config["head_dim"]
        self.key_heads = config["num_key_value_heads"]
        self.theta = config.get("rope_parameters", config)["rope_theta"]
        self.embedding = nn.Parameter(torch.empty(config["vocab_size"], width))
        self.layers = nn.ModuleList(
            _Layer(config, number) for number in range(config["num_hidden_layers"])
        )
        self.norm = nn.RMSNorm(width, config["rms_norm_eps"])
        self.head = Linear(width, config["vocab_size"], bias=False)

    @torch.no_grad()
    def prefixes(self, embedded: Sequence[Tensor]) -> list[Tensor]:
        """Each (tokens, width) → keys and values, (layers, 2, key heads, tokens, head width)."""
        hidden = pad_sequence(list(embedded), batch_first=True)
        groups, count, _ = hidden.shape
        stored = hidden.new_empty(
            len(self.layers), groups, 2, self.key_heads, count, self.head_width
        )
        positions = torch.arange(count, device=hidden.device).expand(groups, -1)
        self(hidden, positions, positions[..., None] >= positions[0], Cache(stored.unbind(), 0))
        return [stored[:, group, ..., : len(one), :] for group, one in enumerate(embedded)]

    def next_logits(
        self, prefixes: Sequence[Tensor], texts: Sequence[Sequence[Sequence[int]]]
    ) -> list[Tensor]:
        """For each prefix, (texts, vocabulary): the unchanged model's logits after its `texts`.

        A prefix's texts form a trie, so that an opening that several share is computed once.
        """
        room = max(sum(map(len, own)) for own in texts)
        tokens, originals = torch.zeros(2, len(texts), room, dtype=torch.long)
        ancestors = torch.zeros(len(texts), room, room, dtype=torch.bool)
        ends = []
        for group, own in enumerate(texts):
            nodes: dict[tuple[int, ...], int] = {}
            for text in own:
                openings = (tuple(text[: at + 1]) for at in range(len(text)))
                path = torch.tensor([nodes.setdefault(one, len(nodes)) for one in openings])
                tokens[group, path], originals[group, path] = torch.tensor(text), path
                ancestors[group, path[:, None], path] = path[:, None] >= path
                ends.append((group, int(path[-1])))
        used, device = int(originals.max()) + 1, self.embedding.device
        cache, distinct = Cache.of(prefixes, used), Distinct.of(originals[:, :used].to(device))
        sees = packed_mask(cache.mask(prefixes), ancestors[:, :used, :used].to(device))
        states = self(
            self.embedding[tokens[:, :used]], sees.sum(2) - 1, sees, cache, None, distinct
        )
        logits = self.head(states[distinct.copies[*zip(*ends, strict=True)]]).float()
        return list(logits.split([len(own) for own in texts]))

    def forward(
        self,
        hidden: Tensor,
        positions: Tensor,
        sees: Tensor,
        cache: Cache,
        steering: Steering | None = None,
        distinct: Distinct | None = None,
    ) -> Tensor:
        """(distinct tokens, width): the last layer's states, for `head`. All join the cache.

        `hidden` is (groups, tokens, width) and `positions` (groups, tokens). `sees` is
        (groups, tokens, cached + tokens): which tokens each attends to.
        """
        steps = torch.arange(0, self.head_width, 2, device=hidden.device) / self.head_width
        angles = (positions[:, None, :, None] * self.theta**-steps).tile(2)
        rotation = angles.cos().to(hidden.dtype), angles.sin().to(hidden.dtype)
        mask = torch.where(sees, 0, -torch.inf).to(hidden.dtype)
        distinct = distinct or Distinct.all(positions)
        hidden = distinct.pick(hidden)
        if steering:
            steering = Steering(steering.adapter, *map(distinct.pick, steering[1:]))
        for layer in self.layers:
            stop_if_cancelled()
            hidden = layer(hidden, rotation, mask, cache, steering, distinct)
        cache.length += positions.shape[1]
        return self.norm(hidden)


class _Layer(nn.Module):
    def __init__(self, config: Mapping[str, Any], number: int) -> None:
        super().__init__()
        self.number = number
        width, inner = config["hidden_size"], config["intermediate_size"]
        self.heads, self.key_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.attention_norm = nn.RMSNorm(width, config["rms_norm_eps"])
        self.qkv = Linear(width, width + 2 * self.key_heads * config["head_dim"], bias=False)
        self.out = Linear(width, width, bias=False)
        self.mlp_norm = nn.RMSNorm(width, config["rms_norm_eps"])
        self.gate_up = Linear(width, 2 * inner, bias=False)
        self.down = Linear(inner, width, bias=False)

    def forward(
        self,
        hidden: Tensor,
        rotation: tuple[Tensor, Tensor],
        mask: Tensor,
        cache: Cache,
        steering: Steering | None,
        distinct: Distinct,
    ) -> Tensor:
        def project(name: str, inputs: Tensor) -> Tensor:
            outputs = getattr(self, name)(inputs)
            return outputs + steering.lora(self.number, name, inputs) if steering else outputs

        if steering:
            hidden = steering.signalled(self.number, hidden)
        heads = distinct.spread(project("qkv", self.attention_norm(hidden)))
        heads = heads.unflatten(-1, (self.heads + 2 * self.key_heads, -1)).transpose(1, 2)
        placed, values = heads.split([self.heads + self.key_heads, self.key_heads], 1)
        queries, keys = _rotated(placed, *rotation).split([self.heads, self.key_heads], 1)
        keys, values = cache.joined(self.number, torch.stack([keys, values], 1)).unbind(1)
        attended = _attention(queries, keys, values, mask)
        hidden = hidden + project("out", distinct.pick(attended.transpose(1, 2).flatten(2)))
        gate, up = self.gate_up(self.mlp_norm(hidden)).chunk(2, -1)
        return hidden + project("down", F.silu(gate) * up)


def _rotated(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary position embedding (Su et al. 2021)."""
    first, second = heads.chunk(2, -1)
    return heads * cos + torch.cat([-second, first], -1) * sin


def _attention(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    """Grouped-query attention: the query heads of one key head are stacked as rows."""
    groups, _, tokens, width = queries.shape
    stacked = (queries * width**-0.5).reshape(groups, keys.shape[1], -1, width)
    scores = (stacked @ keys.mT).unflatten(2, (-1, tokens)) + mask[:, None, None]
    return (scores.softmax(-1).flatten(2, 3) @ values).view(queries.shape)
