"""The base model's side of a caption: the request, and the tokens that an answer is made of."""

import re
from collections.abc import Sequence
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from syncap.compute import side_by_side
from syncap.models.vlm.decoding import Lexicon
from syncap.vlm.base_model import BaseModel
from syncap.words.stopwords import STOP_WORDS

REQUEST = "Describe the video in ten words or fewer."
"""It gets about twelve. Asked for a sentence, the model writes twenty, and guesses more."""
_QUESTION = 'Does this sentence describe the video correctly? "{}" Answer yes or no.'

_PREFIXES_AT_ONCE = 4
"""On a CPU: few enough that a batch of clips has work for several cores."""

# SmolVLM2's chat template. Its last token, the colon, is left to the captions.
_OPENING, _CLOSING = "<|im_start|>User:", "<end_of_utterance>\nAssistant"
_BEFORE_PICTURE, _AFTER_PICTURE = (
    "<fake_token_around_image><global-img>",
    "<fake_token_around_image>",
)

# In the vocabulary, Ġ stands for a space.
_WRITABLE = re.compile(r"Ġ?[A-Za-z]+|Ġ?[0-9]+|[Ġ,.-]|'(s|t|re|ve|ll|d|m)")
_WORD_START = re.compile(r"Ġ|'")
_UNFINISHED = re.compile(r"Ġ?([0-9]+|[Ġ,-]|[Aa]n?|[Tt]he|and|or|of|with|Dr|Mrs?|Ms|St|vs)")
_SUFFIX = re.compile(r"(?<=...)(ing|ed|es|s|e)$")


class Prompt:
    """The frozen language model, asked to describe a clip."""

    def __init__(self, base: BaseModel) -> None:
        self.model, self.device = base.language(), base.device
        self._tokenizer = base.tokenizer()
        self._picture_tokens = base.picture_tokens
        self.lexicon = self._lexicon()

    def prefixes(self, clips: Sequence[tuple[np.ndarray, int] | None]) -> list[Tensor]:
        """The request's keys and values after each clip: image tokens and their number, or None."""
        embedded = list(map(self._request, clips))
        size = _PREFIXES_AT_ONCE if self.device == "cpu" else len(clips)
        batches = side_by_side(
            self.model.prefixes, [*batched(embedded, size, strict=False)], self.device
        )
        return [prefix for batch in batches for prefix in batch]

    def verdicts(
        self, prefixes: Sequence[Tensor], captions: Sequence[Sequence[str]]
    ) -> list[np.ndarray]:
        """For each prefix's captions, the log-odds of a yes when asked if one describes it."""
        request = len(self._ids(REQUEST + _CLOSING))
        questions = [
            [self._ids(f"{_QUESTION.format(text)}{_CLOSING}:") for text in own] for own in captions
        ]
        answers = self.model.next_logits([one[..., :-request, :] for one in prefixes], questions)
        yes, no = self.encode("Yes")[0], self.encode("No")[0]
        return [(logits[:, yes] - logits[:, no]).cpu().numpy() for logits in answers]

    def encode(self, sentence: str) -> list[int]:
        """A sentence's tokens, as the answer to the request."""
        return self._ids(f" {sentence}")

    def decode(self, tokens: Sequence[int]) -> str:
        text = self._tokenizer.decode(tokens).strip()
        return text[:1].upper() + text[1:]

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids

    def _embedded(self, text: str) -> Tensor:
        return self.model.embedding[self._ids(text)]

    def _request(self, clip: tuple[np.ndarray, int] | None) -> Tensor:
        parts = [self._embedded(_OPENING)]
        if clip is not None:
            image_tokens, length = clip
            pictures = torch.tensor(image_tokens[:length]).to(self.model.embedding)
            for picture in pictures.split(self._picture_tokens):
                parts += [self._embedded(_BEFORE_PICTURE), picture, self._embedded(_AFTER_PICTURE)]
        return torch.cat([*parts, self._embedded(REQUEST + _CLOSING)])

    def _lexicon(self) -> Lexicon:
        pieces = [self._tokenizer.id_to_token(at) or "" for at in range(len(self.model.embedding))]
        numbers: dict[str, int] = {}

        def stem(piece: str) -> int:
            word = piece.removeprefix("Ġ").lower()
            # A long piece with no space before it is most often a word after a hyphen.
            if len(word) < (3 if piece.startswith("Ġ") else 5) or word in STOP_WORDS:
                return 0
            return numbers.setdefault(_SUFFIX.sub("", word), len(numbers) + 1)

        def table(values: list[bool] | list[int]) -> Tensor:
            return torch.tensor(values, device=self.device)

        return Lexicon(
            opener=pieces.index(":"),
            stop=pieces.index("."),
            starts_word=table([bool(_WORD_START.match(piece)) for piece in pieces]),
            barred=table([not _WRITABLE.fullmatch(piece) for piece in pieces]),
            unfinished=table([bool(_UNFINISHED.fullmatch(piece)) for piece in pieces]),
            stems=table([stem(piece) for piece in pieces]),
        )
