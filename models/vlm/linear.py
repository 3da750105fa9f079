"""The frozen networks' linear layer."""

from torch import nn


class Linear(nn.Linear):
    """Left unfilled, since a checkpoint follows: random weights would take seconds to draw."""

    def reset_parameters(self) -> None:
        pass
