"""What the networks share: masks, recurrences, the sentence loss, and input and output layers."""

from collections.abc import Callable, Mapping, Sequence

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.interface import END, PAD, START, Tensors

Advance = Callable[[Tensor, Tensors, Tensors], tuple[Tensor, Tensors]]
"""One recurrent step: (input, context, state) to (output, next state)."""
ROW_UNIT = 8
"""oneDNN compiles a kernel for each number of rows, so numbers are rounded up to a multiple."""
_LEAST_GROUPS, _GROUP_ROWS = 4, 96
_LOSS_CHUNK = 384
"""Words scored at once on a CPU: larger logits get fresh pages from the system at every step."""


def skips_padding(tensor: Tensor) -> bool:
    """Whether leaving padding out pays. A GPU loses more by the added launches and waits."""
    return not tensor.is_cuda


def real_steps(lengths: Tensor, steps: int) -> Tensor:
    """(rows, steps): true before each row's length."""
    return torch.arange(steps, device=lengths.device) < lengths[:, None]


def mean_over_steps(values: Tensor, lengths: Tensor) -> Tensor:
    """(rows, steps, width) to (rows, width), ignoring padding."""
    weights = real_steps(lengths, values.shape[1]).to(values.dtype) / lengths.clamp(min=1)[:, None]
    return (weights[:, None] @ values)[:, 0]


def take(tensors: Tensors, rows: Tensor | slice) -> Tensors:
    """The given rows of every tensor."""
    if isinstance(rows, slice):
        return {name: tensor[rows] for name, tensor in tensors.items()}
    return {name: tensor.index_select(0, rows) for name, tensor in tensors.items()}


def joined(parts: Mapping[str, Tensors]) -> Tensors:
    """The tensors of several named parts, as one context or state."""
    return {f"{owner}/{name}": x for owner, own in parts.items() for name, x in own.items()}


def part(tensors: Tensors, owner: str) -> Tensors:
    """One part of what `joined` gave."""
    prefix = f"{owner}/"
    return {name.removeprefix(prefix): x for name, x in tensors.items() if name.startswith(prefix)}


def stack_rows(parts: Sequence[Tensor], fill: float = 0, steps: int = 0) -> Tensor:
    """The rows of all `parts`, with their second dimension filled to the longest, or to `steps`."""
    if parts[0].dim() == 1:
        return torch.cat(list(parts))
    steps = max(steps, *(rows.shape[1] for rows in parts))
    inner = (0, 0) * (parts[0].dim() - 2)
    return torch.cat(
        [F.pad(rows, (*inner, 0, steps - rows.shape[1]), value=fill) for rows in parts]
    )


def teacher_forcing(words: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Inputs that begin with START and targets that end with END, both (rows, words + 1)."""
    targets = F.pad(words, (0, 1), value=PAD).scatter(1, lengths[:, None], END)
    return F.pad(words, (1, 0), value=START), targets


def sentence_loss(project: Callable[[Tensor], Tensor], hidden: Tensor, targets: Tensor) -> Tensor:
    """Each row's −log P(targets), (rows,), from `hidden` (rows, steps, width) through `project`."""
    hidden, wanted = hidden.flatten(0, 1), targets.flatten()
    places = torch.arange(len(wanted), device=wanted.device)
    size = len(wanted)
    if skips_padding(hidden):
        places, size = places[wanted != PAD], _LOSS_CHUNK
    chunks = zip(
        hidden.index_select(0, places).split(size), wanted[places].split(size), strict=True
    )
    losses = torch.cat(
        [F.cross_entropy(project(x), y, ignore_index=PAD, reduction="none") for x, y in chunks]
    )
    return losses.new_zeros(len(wanted)).index_copy(0, places, losses).view_as(targets).sum(1)


def longest_first(lengths: Tensor, steps: int) -> tuple[Tensor, list[int]]:
    """The rows' order by falling length, and how many of them to compute at each step."""
    order = lengths.argsort(descending=True, stable=True)
    if not skips_padding(lengths):
        return order, [len(order)] * steps
    counts = real_steps(lengths, steps).sum(0).tolist()
    return order, [min(count + -count % ROW_UNIT, len(order)) for count in counts if count]


def unroll(
    advance: Advance,
    inputs: Tensor,
    lengths: Tensor,
    context: Tensors,
    state: Tensors,
    prepare: Callable[[Tensor], Tensor] = lambda inputs: inputs,
) -> Tensor:
    """The outputs (rows, steps, ·) of a recurrence over `inputs` (rows, steps, ·).

    `prepare` maps the inputs of all steps at once. On a CPU, rows leave as they end. Outputs past
    a row's length are finite and mean nothing.
    """
    rows, steps = inputs.shape[:2]
    order, counts = longest_first(lengths, steps)
    grid = order * steps + torch.arange(steps, device=order.device)[:, None]
    places = torch.cat([grid[step, :count] for step, count in enumerate(counts)])
    context, state, held, outputs = take(context, order), take(state, order), rows, []
    for step_input in prepare(inputs.flatten(0, 1).index_select(0, places)).split(counts):
        if len(step_input) < held:
            held = len(step_input)
            context, state = take(context, slice(held)), take(state, slice(held))
        output, state = advance(step_input, context, state)
        outputs.append(output)
    packed = torch.cat(outputs)
    padded = packed.new_zeros(rows * steps, *packed.shape[1:]).index_copy_(0, places, packed)
    return padded.unflatten(0, (rows, steps))


def run_lstm(lstm: nn.LSTM, inputs: Tensor, lengths: Tensor) -> Tensor:
    """The states (rows, steps, ·) of a forward, batch-first LSTM; those of padding mean nothing.

    A CPU runs groups of like length, since packed sequences would lose it the fused kernel.
    """
    if not skips_padding(inputs):
        return lstm(inputs)[0]
    order = lengths.argsort(descending=True, stable=True)
    sizes = [len(group) for group in order.chunk(max(_LEAST_GROUPS, len(order) // _GROUP_ROWS))]
    groups = zip(inputs.index_select(0, order).split(sizes), order.split(sizes), strict=True)
    states = [lstm(group[:, : max(1, int(lengths[rows[0]]))])[0] for group, rows in groups]
    return stack_rows(states, steps=inputs.shape[1]).index_select(0, order.argsort())


class FeatureProjection(nn.Module):
    """Standardise each feature vector, so that any backbone's scale will do, and project it."""

    def __init__(self, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(features, width)

    def forward(self, values: Tensor) -> Tensor:
        """(..., features) to (..., width)."""
        values = values.to(self.linear.weight.dtype)
        return self.linear(self.dropout(F.layer_norm(values, values.shape[-1:])))


def centred(table: ArrayLike) -> Tensor:
    """Word vectors (words, ·) less their mean, each scaled to unit variance. Zeros stay zeros."""
    vectors = torch.as_tensor(table)
    known = vectors.any(1, keepdim=True)
    vectors = (vectors - vectors.sum(0) / known.sum().clamp(min=1)) * known
    return nn.functional.normalize(vectors) * vectors.shape[1] ** 0.5


def word_output(width: int, words: int) -> nn.Linear:
    """Ids run from the commonest word down, so the bias starts at Zipf's law."""
    output = nn.Linear(width, words)
    with torch.no_grad():
        output.bias.copy_(-torch.arange(1, words + 1).log())
    return output


def word_layers(vectors: Tensor, width: int) -> tuple[nn.Embedding, nn.Linear]:
    """An embedding and an output layer in which words with like `centred` vectors start alike."""
    words, size = vectors.shape
    embedding, output = nn.Embedding(words, width), word_output(width, words)
    projected = vectors @ torch.randn(size, width) * size**-0.5
    with torch.no_grad():
        embedding.weight.mul_(0.2).add_(projected, alpha=0.5)
        output.weight.add_(projected, alpha=2 * width**-0.5)
    return embedding, output


def pretrained_embedding(vectors: Tensor, width: int, scale: float) -> nn.Embedding:
    """An embedding that starts from the principal components of `vectors` (words, ·).

    `scale` is the size of an entry. A word whose vector is zero starts at random.
    """
    known = vectors.any(1)
    units = nn.functional.normalize(vectors[known] - vectors[known].mean(0), dim=1)
    components = units @ torch.linalg.eigh(units.T @ units).eigenvectors[:, -width:]
    weight = torch.randn(len(vectors), width)
    weight[known] *= 0.3
    weight[known, : components.shape[1]] += nn.functional.normalize(components, dim=1) * width**0.5
    return nn.Embedding.from_pretrained(weight * scale, freeze=False)
