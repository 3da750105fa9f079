"""A toy grammar and a tiny encoder, for parsers that train in a second."""

import itertools
import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from syncap.syntax.settings import ParserTraining

NOUNS = ["cat", "dog", "man", "girl", "bird"]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "red", "sees", "near", "runs", *NOUNS]


def toy_trees():
    phrases = [f"(NP (DT A) {more}(NN {noun}))" for noun in NOUNS for more in ("", "(JJ red) ")]
    for one, other in itertools.product(phrases, repeat=2):
        yield f"( (S {one} (VP (VBZ sees) {other}) (. .)))"
        yield f"( (S {one} (VP (VBZ runs) (PP-LOC (IN near) {other}))))"


def write_encoder(folder, width=32):
    """One layer of random weights, under BERT's names."""
    folder.mkdir()
    tokenizer = Tokenizer(models.WordPiece({w: i for i, w in enumerate(WORDS)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps({"num_attention_heads": 2}))
    rng = np.random.default_rng(0)
    rows = {"word": len(WORDS), "position": 512, "token_type": 2}
    arrays = {
        f"embeddings.{name}_embeddings.weight": rng.normal(0, 0.1, (count, width))
        for name, count in rows.items()
    }
    layer = "encoder.layer.0"
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        arrays[f"{name}.LayerNorm.weight"] = np.ones(width)
        arrays[f"{name}.LayerNorm.bias"] = np.zeros(width)
    attention = ["self.query", "self.key", "self.value", "output.dense"]
    for name in [
        *(f"attention.{part}" for part in attention),
        "intermediate.dense",
        "output.dense",
    ]:
        arrays[f"{layer}.{name}.weight"] = rng.normal(0, 0.1, (width, width))
        arrays[f"{layer}.{name}.bias"] = rng.normal(0, 0.1, width)
    save_file({k: v.astype(np.float32) for k, v in arrays.items()}, folder / "model.safetensors")
    return folder


def toy_training(folder, epochs=12):
    (treebank := folder / "toy.mrg").write_text("\n".join(toy_trees()))
    encoder = str(write_encoder(folder / "encoder"))
    return ParserTraining(
        (treebank,), encoder, layers=1, rank=4, epochs=epochs, batch_pieces=150, learning_rate=0.01
    )
