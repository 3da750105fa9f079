"""Frames with known motion, and flow folders made from them without a video file."""

import cv2
import numpy as np

from syncap.motion.flow import SnippetSampler
from syncap.video.clip import Clip
from syncap.video.shards import write_shard


def texture(seed, height, width):
    noise = np.random.default_rng(seed).random((height, width), np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 1.5) + 2 * cv2.GaussianBlur(noise, (0, 0), 5)
    return cv2.normalize(smooth, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def moving_frames(count, *, pan=(0, 0), move=(0, 0), size=(340, 256), seed=0, flat=False):
    """Grey frames: the scene shifts by `pan` a frame, and a central square by `move` within it."""
    width, height = size
    side = height // 3
    scene, square = texture(seed, height, width), texture(seed + 1, side, side)
    frames = []
    for step in np.arange(count) - count // 2:
        frame = np.full_like(scene, 90) if flat else scene.copy()
        left, top = (np.array(size) - side) // 2 + step * np.array(move)
        if any(move):
            frame[top : top + side, left : left + side] = square
        frames.append(np.roll(frame, step * np.array(pan), axis=(1, 0)))
    return frames


def snippets_of(frames, settings):
    sampler = SnippetSampler(settings)
    images = [cv2.cvtColor(frames[i], cv2.COLOR_GRAY2RGB) for i in sampler.pick(len(frames))]
    return sampler.finish([sampler.shrink(image) for image in images])


def write_flow(folder, arrays_by_clip):
    def extract(clips):
        return ((clip, arrays_by_clip[clip.key]) for clip in clips)

    write_shard(lambda: extract, [Clip(key, folder) for key in arrays_by_clip], [], folder)
    return folder
