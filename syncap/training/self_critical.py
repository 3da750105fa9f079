"""Self-critical training (Rennie et al. 2017): sampled captions are rewarded by CIDEr-D."""

import numpy as np
import pyarrow as pa

from syncap.errors import SyncapError
from syncap.metrics.cider import Cider
from syncap.metrics.sentences import Sentences
from syncap.models.interface import END, Network, Tensors
from syncap.models.search import sample
from syncap.training.data import Batches, references
from syncap.training.model import Model
from syncap.training.sentences import to_device
from syncap.words.vocabulary import SPECIALS


class SelfCritical:
    """Each sample's baseline is the mean reward of its clip's other samples.

    The end token is scored like a word. Otherwise a caption gains by trailing off in "with a".
    """

    def __init__(self, model: Model, captions: pa.Table, samples: int) -> None:
        if not isinstance(model.network, Network):
            raise SyncapError(
                f"{type(model.system).__name__} does not write word by word, so it can't be "
                "trained self-critically. Set self_critical_epochs = 0 in its [system] section."
            )
        self._model, self._samples = model, samples
        self._references = {
            clip: [[*tokens, SPECIALS[END]] for tokens in said]
            for clip, said in references(captions).items()
        }
        self._cider = Cider(self._references.values())

    def rewards(self, written: list[list[str]], clips: list[str]) -> np.ndarray:
        """(clips, samples), for each clip's samples in turn. One that was cut has no end token."""
        most = self._model.system.max_words
        ended = [words if len(words) == most else [*words, SPECIALS[END]] for words in written]
        outputs = Sentences(ended, np.arange(len(clips)).repeat(self._samples))
        said = Sentences.grouped(self._references[clip] for clip in clips)
        return self._cider.score_clips(outputs, said).reshape(len(clips), self._samples)

    def __call__(self, batches: Batches, rows: np.ndarray, rng: np.random.Generator) -> Tensors:
        """The loss for the clips of some caption rows, and the mean reward."""
        model, count = self._model, self._samples
        batch = batches.take(rows, rng, repeats=count)
        forms = (batch.exemplars or batch.captions) if model.system.imitates else None
        prompts = batch._replace(captions=None, exemplars=forms)
        decoded, log_probs = sample(model.network, prompts, model.system.max_words)
        rewards = self.rewards(model.words(decoded), batches.clip_ids[rows].tolist())
        advantages = (rewards - rewards.mean(axis=1, keepdims=True)) * count / (count - 1)
        weights = to_device(advantages.astype(np.float32).ravel(), model.device)
        reward = to_device(np.array(rewards.mean(), np.float32), model.device)
        return {"loss_policy": -(weights * log_probs).mean(), "reward": reward}
