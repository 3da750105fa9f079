"""A tiny SmolVLM2 with random weights, saved as transformers saves the real one."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import SmolVLMConfig, SmolVLMForConditionalGeneration

from syncap.demo.scenes import MOTIONS, SUBJECTS
from syncap.models.vlm.adapter import SyntaxAdapter
from syncap.vlm.templates import SYMBOLS

_SPECIAL = ["<|im_start|>", "<end_of_utterance>", "<fake_token_around_image>", "<global-img>"]
_TEXT = [
    "A The There An a the is here and that there old standing near today. man's dog runs in park",
    " ".join(["", *SUBJECTS, *(f"{verb}s" for verb in MOTIONS)]),
]


def tiny_smolvlm(folder):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=[*_SPECIAL, "<image>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([f" {line}" for line in _TEXT], trainer)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    text = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
    config = SmolVLMConfig(
        vision_config=sizes | {"num_attention_heads": 2, "image_size": 32, "patch_size": 8},
        text_config=sizes | text | {"vocab_size": tokenizer.get_vocab_size(), "rope_theta": 1000},
        scale_factor=2,
        image_token_id=tokenizer.token_to_id("<image>"),
        pad_token_id=1,
    )
    torch.manual_seed(0)
    model = SmolVLMForConditionalGeneration(config).eval()
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return model


def random_adapter(base):
    torch.manual_seed(1)
    adapter = SyntaxAdapter(base.config["text_config"], SYMBOLS)
    for weight in adapter.layers.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return adapter
