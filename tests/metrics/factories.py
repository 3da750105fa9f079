"""Tiny stand-ins for the pretrained parts and the parser."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from syncap.metrics.sentences import Sentences
from syncap.storage.digests import file_digest

WORDS = ["a", "the", "man", "dog", "cat", "run", "sing", "sleep", "guitar", "play", "in", "park"]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", "##ing", *WORDS]
REFERENCES = {
    "one": ["a man plays the guitar", "the man is playing a guitar in the park"],
    "two": ["a dog runs in the park", "the dog is running", "a dog plays"],
    "three": ["a cat sleeps", "the cat is sleeping in a box"],
}


def write_glove(path):
    """Each content word has an axis of its own."""
    rows = zip(WORDS, np.eye(len(WORDS)), strict=True)
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows))
    return path


def write_tokenizer(folder):
    vocabulary = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


def write_embeddings(folder):
    """A model folder that holds only input embeddings; they are returned."""
    write_tokenizer(folder)
    table = np.random.default_rng(0).normal(size=(len(PIECES), 6)).astype(np.float32)
    save_file({"embeddings.word_embeddings.weight": table}, folder / "model.safetensors")
    return table


def tiny_masked_lm(folder, family="bert"):
    """A random BERT or DistilBERT, saved in `folder` with its tokenizer."""
    import torch
    from transformers import AutoConfig, AutoModelForMaskedLM

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes |= {"intermediate_size" if family == "bert" else "hidden_dim": 24}
    config = AutoConfig.for_model(family, vocab_size=len(PIECES), **sizes)
    torch.manual_seed(0)
    model = AutoModelForMaskedLM.from_config(config).eval()
    for weight in model.parameters():
        weight.data.normal_(std=0.5)
    model.save_pretrained(folder)
    return model, write_tokenizer(folder)


def tiny_judge_of_sense(folder, monkeypatch, threshold=-1000.0):
    """A random BERT with a threshold. Under the default one, only a stutter or no word fails."""
    tiny_masked_lm(folder)
    thresholds = {file_digest(folder / "model.safetensors"): threshold}
    monkeypatch.setattr("syncap.metrics.fluency.SENSE_THRESHOLDS", thresholds)
    return str(folder)


def tiny_siglip(folder):
    """A random SigLIP, saved in `folder` with its tokenizer and its pictures' preparation."""
    import torch
    from transformers import SiglipConfig, SiglipImageProcessor, SiglipModel

    sizes = {"hidden_size": 16, "intermediate_size": 24}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    pieces = {piece: number for number, piece in enumerate(["<pad>", "<unk>", *WORDS])}
    text = {"vocab_size": len(pieces), "max_position_embeddings": 12}
    text |= {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": None}
    vision = {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    model = SiglipModel(SiglipConfig(text_config=sizes | text, vision_config=sizes | vision)).eval()
    model.save_pretrained(folder)
    SiglipImageProcessor(size={"height": 32, "width": 32}, resample=2).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel(pieces, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def flat_tags(words):
    return ["DT" if word in ("a", "the") else "VBZ" if word[-1] == "s" else "NN" for word in words]


def flat_tree(words):
    leaves = " ".join(f"({tag} {word})" for tag, word in zip(flat_tags(words), words, strict=True))
    return f"(ROOT (S {leaves}))" if words else "(ROOT)"


def write_coco_references(path, references=REFERENCES):
    rows = [{"image_id": key, "caption": text} for key in references for text in references[key]]
    path.write_text(
        json.dumps({"images": [{"id": key} for key in references], "annotations": rows})
    )
    return path


def cider_of(cider, outputs, references):
    """Each output's CIDEr-D against the references at its place."""
    return cider.score_clips(
        Sentences(outputs, np.arange(len(outputs))), Sentences.grouped(references)
    )
