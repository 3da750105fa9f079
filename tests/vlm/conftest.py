from types import SimpleNamespace

import pytest
import torch

from syncap.vlm.base_model import BaseModel
from syncap.vlm.prompt import Prompt
from syncap.vlm.settings import VlmSettings
from tests.vlm.factories import random_adapter, tiny_smolvlm


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The tiny model in float32: transformers' own, and ours with an adapter."""
    folder = tmp_path_factory.mktemp("smolvlm")
    theirs = tiny_smolvlm(folder)
    base = BaseModel(VlmSettings(str(folder), precision="exact"), "cpu")
    prompt = Prompt(base)
    pictures = torch.randn(3, 8, 32, generator=torch.Generator().manual_seed(0)).numpy()
    prefixes = prompt.prefixes([(pictures[0], 8), (pictures[1], 4), None])
    return SimpleNamespace(
        folder=folder,
        theirs=theirs,
        base=base,
        prompt=prompt,
        adapter=random_adapter(base),
        prefixes=prefixes,
    )
