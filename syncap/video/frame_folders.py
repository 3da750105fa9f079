"""Reading a clip that is stored as a folder of numbered pictures."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from syncap.corpora.videos import frame_files
from syncap.video.clip import Clip
from syncap.video.container import Unusable, check_frame_size
from syncap.video.sampling import Sampler


def read_frame_folder(
    clip: Clip, sampler: Sampler[Any], alive: Callable[[], object]
) -> list[np.ndarray] | Unusable:
    """The clip's shrunken frames, or its fault."""
    if clip.start or clip.end is not None:
        return Unusable("no frame rate", "a folder of frames has no times to cut it by")
    if not (files := frame_files(clip.path)):
        return Unusable("unreadable video", "the folder holds no numbered pictures")
    images = []
    for index in sampler.pick(len(files)):
        alive()
        images.append(sampler.shrink(_picture(files[index])))
    return images


def _picture(file: Path) -> np.ndarray:
    """RGB (height, width, 3) uint8, the right way up."""
    try:
        with Image.open(file, formats=("JPEG", "PNG", "WEBP", "BMP")) as image:
            check_frame_size(*image.size)
            if image.mode == "I;16":  # Pillow would clip it to 255.
                return (np.asarray(image) >> 8).astype(np.uint8)[..., None].repeat(3, axis=2)
            return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        if getattr(error, "errno", None):  # The system's error, and not Pillow's.
            raise
        raise Unusable("unreadable video", f"{file.name} is damaged, or no picture") from None
