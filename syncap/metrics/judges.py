"""Loading the pretrained models that judge captions."""

import json
from typing import Any

import torch
from transformers.utils import logging

from syncap.errors import SyncapError
from syncap.pretrained import Part


def load_judge(kind: Any, part: Part, device: torch.device | str, *families: str) -> Any:
    """`part` as the transformers class `kind`. Its model type must be one of `families`."""
    folder = part.fetch()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        if json.loads((folder / "config.json").read_bytes()).get("model_type") not in families:
            raise ValueError("it is another kind of model")
        model, report = kind.from_pretrained(
            folder, dtype=torch.float32, local_files_only=True, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError("some of its weights are missing")
    except Exception as error:  # transformers passes on its libraries' own errors.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise SyncapError(
            f"Can't load {folder}: {cause}. Set {part.setting} to a whole model of the type "
            f"{' or '.join(families)}, or delete that line."
        ) from error
    return model.to(device).eval()
