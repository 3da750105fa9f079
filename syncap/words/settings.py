"""The `[words]` section."""

from dataclasses import dataclass
from pathlib import Path

from syncap.pretrained import Part
from syncap.setting import setting


@dataclass(frozen=True)
class WordSettings:
    """The vocabulary, and the word vectors that start the embeddings and measure COS."""

    glove: Path | None = setting(
        None,
        "Word vectors in GloVe's text format: plain, .gz, or a .zip that holds one such file. "
        "The papers use glove.840B.300d. Left empty, the vectors come from `model`.",
    )
    model: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2",
        "A BERT-like model, on the Hugging Face hub or in a folder, whose input embeddings serve "
        "as word vectors when `glove` is empty.",
    )
    min_count: int = setting(
        2, "A word joins the vocabulary once the training text holds it this often.", low=1
    )
    pool_min_count: int = setting(
        3,
        "A word joins a tag's pool in the POS-to-words table once the training text holds it "
        "this often with that tag.",
        low=1,
    )

    def parts(self) -> tuple[Part, ...]:
        """What must be fetched."""
        if self.glove:
            return ()
        return (Part(self.model, "[words] model", ("tokenizer.json", "model.safetensors")),)
