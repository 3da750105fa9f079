"""Tiny videos and a tiny timm model, for any test that needs them."""

from fractions import Fraction

import av
import numpy as np


def numbered_frame(index, size=(64, 48)):
    """A picture that shows `index` as ten black or white stripes, over a moving ramp."""
    width, height = size
    image = np.zeros((height, width, 3), np.uint8)
    image[...] = ((np.arange(width) + 2 * index) * 4 % 256)[:, None] * np.array([1, 0.5, 0.2])
    bits = index >> (np.arange(width) * 10 // width) & 1
    image[: height // 2] = 255 * bits[:, None]
    return image


def frame_number(image):
    """The index that `numbered_frame` drew."""
    height, width = image.shape[:2]
    stripes = image[height // 4, (2 * np.arange(10) + 1) * width // 20, 1] > 127
    return int(stripes @ 2 ** np.arange(10))


def write_video(
    path, frames=20, *, size=(64, 48), rate=10, codec="libx264", options=None, stamps=None,
    pixels="yuv420p", container_options=None, prepare=None,
):  # fmt: skip
    """Write `frames`, a number of numbered frames or RGB images. `stamps` are in 1/`rate` s.

    `prepare` is called with the stream before anything is written.
    """
    if isinstance(frames, int):
        frames = [numbered_frame(index, size) for index in range(frames)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate=rate, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.thread_count = pixels, 1
        if prepare:
            prepare(stream)
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts, frame.time_base = stamps[index] if stamps else index, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def tiny_timm_model(folder, seed=0, **config):
    """Save a random, narrow ResNet for 32-pixel crops, 96 features wide; return its name."""
    import timm
    import torch
    from timm.models._hub import save_for_hf

    torch.manual_seed(seed)
    overlay = {"input_size": (3, 32, 32), **config}
    model = timm.create_model("test_resnet", pretrained_cfg_overlay=overlay, zero_init_last=False)
    folder.mkdir(parents=True, exist_ok=True)
    save_for_hf(model, folder, safe_serialization=True)
    return str(folder)
