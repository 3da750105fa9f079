"""Starting a network's word layers from pretrained vectors, which small datasets need."""

import torch
from torch import Tensor, nn

from syncap.models.linear import Linear


def centred(vectors: Tensor) -> Tensor:
    """`vectors` (words, ·) less their mean, each scaled to unit variance. Missing ones stay 0."""
    known = vectors.any(1, keepdim=True)
    vectors = (vectors - vectors.sum(0) / known.sum().clamp(min=1)) * known
    return nn.functional.normalize(vectors) * vectors.shape[1] ** 0.5


def word_output(width: int, words: int) -> Linear:
    """Ids run from the commonest word down, so the bias starts at Zipf's law."""
    output = Linear(width, words)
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
