"""What TSN's networks see of a clip: one snippet from each segment, cropped to a square."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import cv2
import numpy as np

from syncap.compute import thread_count
from syncap.motion.snippets import Snippets

View = dict[str, np.ndarray]
"""For each network, uint8 (segments, side, side, channels), or a batch of those."""

LEAST_CROP = 0.66
BATCHES_AHEAD = 2


def centre_view(snippets: Snippets, side: int) -> View:
    """The whole frame of each segment's central snippet."""
    return _view(snippets, snippets.rows()[:, 0], np.array([[0, 0], [1, 1]]), side)


def random_view(snippets: Snippets, side: int, flip: bool, rng: np.random.Generator) -> View:
    """A random snippet of each segment under one random crop, mirrored half the time if `flip`."""
    extent = rng.uniform(LEAST_CROP, 1, 2)
    corner = rng.uniform(0, 1 - extent)
    rows = [rng.choice(segment) for segment in snippets.rows()]
    view = _view(snippets, rows, np.stack([corner, corner + extent]), side)
    return mirrored(view) if flip and rng.random() < 0.5 else view


def mirrored(view: View) -> View:
    """The view with left and right exchanged, which also reverses the x flows."""
    flow = view["temporal"][:, :, ::-1].copy()
    flow[..., ::2] = 255 - flow[..., ::2]
    return {"spatial": view["spatial"][:, :, ::-1], "temporal": flow}


def _view(snippets: Snippets, rows: Iterable[int], window: np.ndarray, side: int) -> View:
    def cut(picture: np.ndarray) -> np.ndarray:
        (top, left), (bottom, right) = np.rint(window * picture.shape[:2]).astype(int)
        shrinks = bottom - top >= 1.5 * side
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        return cv2.resize(picture[top:bottom, left:right], (side, side), interpolation=method)

    pairs = [(cut(snippets.rgb(row)), cv2.merge([*map(cut, snippets.flow(row))])) for row in rows]
    frames, flows = zip(*pairs, strict=True)
    return {"spatial": np.stack(frames), "temporal": np.stack(flows)}


def stacked(views: Sequence[View]) -> View:
    return {name: np.stack([view[name] for view in views]) for name in views[0]}


def view_batches[Item](
    view: Callable[[Item], View], items: Sequence[Item], size: int
) -> Iterator[tuple[Sequence[Item], View]]:
    """Batches of `items` with their views, in order, made by threads ahead of their use."""
    with ThreadPoolExecutor(thread_count()) as pool:
        views = pool.map(view, items, buffersize=(1 + BATCHES_AHEAD) * size)
        for batch in batched(items, size, strict=False):
            yield batch, stacked([next(views) for _ in batch])
