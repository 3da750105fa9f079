"""The decoder behind the syntactic losses (Eq. 7, 9 and 10). Only training uses it."""

from torch import Tensor, nn

from syncap.models.attention import padding_bias
from syncap.models.interface import PAD, Stream
from syncap.models.layers import run_lstm, sentence_loss, teacher_forcing


class SyntaxDecoder(nn.Module):
    """An LSTM reads a parse's tokens; its state then attends over H^syn to predict the next one.

    Attention comes after the LSTM (Luong et al. 2015), so no Python loop runs over a parse.
    """

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, width // 4)
        self.lstm = nn.LSTM(width // 4, width, batch_first=True)
        self.keys_and_values = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, tokens)

    def forward(self, parses: Tensor, which: Tensor, hidden: Stream) -> Tensor:
        """−log P(parse | H^syn), (rows,). Row r of `hidden` must tell `parses[which[r]]`."""
        lengths = (parses != PAD).sum(1)
        inputs, targets = teacher_forcing(parses, lengths)
        states = run_lstm(self.lstm, self.embedding(inputs), lengths + 1).index_select(0, which)
        keys, values = self.keys_and_values(hidden.values).chunk(2, -1)
        bias, scale = padding_bias(*hidden)[:, None], keys.shape[-1] ** -0.5
        seen = bias.baddbmm(states, keys.mT, alpha=scale).softmax(-1) @ values
        return sentence_loss(lambda x: self.output(x.tanh()), states + seen, targets[which])
