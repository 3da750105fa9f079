"""The flow stage: TSN's snippets of optical flow, with the camera's motion removed.

The warping is Wang and Schmid's. Flow is computed only where a snippet is sampled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

import cv2
import numpy as np

from syncap.compute import thread_count
from syncap.motion.settings import FlowSettings
from syncap.motion.snippets import FLOWS, REFERENCE_HEIGHT, encode, file_rows, frame_size, quantise
from syncap.storage.features import Arrays
from syncap.video.clip import Extract
from syncap.video.decoding import decode_clips

CORNERS = 200
INLIER_DISTANCE = 1 / 256
"""As a share of the frame's height: one pixel at 340×256."""
LEAST_INLIERS = 26
LEAST_COVER = 0.25
"""The inliers must span this share of the frame. Fewer are an object, whose motion must stay."""

Solver = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Two grey frames (H, W) → the flow (H, W, 2) from the first to the second, in pixels."""


def camera_motion(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """The homography from one grey frame to the next, or None where the matches support none.

    Corners tracked by Lucas–Kanade give the matches, so no dense flow is needed to find it.
    """
    half = cv2.pyrDown(first)
    corners = cv2.goodFeaturesToTrack(half, CORNERS, 0.001, half.shape[0] / 18)
    if corners is None or len(corners) < LEAST_INLIERS:
        return None
    corners = 2 * corners.reshape(-1, 2)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, corners, corners.copy(), winSize=(16, 16), maxLevel=3, criteria=(3, 10, 0.02)
    )
    tracked = found.ravel() == 1
    corners, moved = corners[tracked], moved[tracked]
    if len(corners) < LEAST_INLIERS:
        return None
    # Fitting at the full distance can settle halfway between the background and a slow object.
    distance = INLIER_DISTANCE * len(first)
    homography, _ = cv2.findHomography(corners, moved, cv2.RANSAC, distance / 2, maxIters=200)
    if homography is None:
        return None
    errors = np.linalg.norm(cv2.perspectiveTransform(corners[None], homography)[0] - moved, axis=1)
    inliers = corners[errors <= distance]
    if len(inliers) < LEAST_INLIERS:
        return None
    cover = cv2.contourArea(cv2.convexHull(inliers)) / first.size
    return homography if cover >= LEAST_COVER else None


def stabilised(first: np.ndarray, second: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """`second` as the first frame's camera saw it. What left the view is taken from `first`."""
    return cv2.warpPerspective(
        second,
        homography,
        first.shape[::-1],
        dst=first.copy(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_TRANSPARENT,
    )


def _dis(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(1)  # The preset's quarter size understates small objects' motion.
    return solver.calc(first, second, None)


def _tvl1(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from syncap.motion.tvl1 import tvl1_flow  # numba would slow each decoder's start.

    return tvl1_flow(first, second)


SOLVERS: dict[str, Solver] = {"dis": _dis, "tvl1": _tvl1}


def warped_flow(
    first: np.ndarray, second: np.ndarray, solve: Solver
) -> tuple[np.ndarray, np.ndarray]:
    """The flow (H, W, 2) that the camera's motion does not explain, and its `MEASURES`.

    Displacements are in pixels of a 340×256 frame, whatever the size of these frames.
    """
    homography = camera_motion(first, second)
    steady = second if homography is None else stabilised(first, second, homography)
    flow = solve(first, steady)
    followed = cv2.remap(
        steady, _grid(first.shape) + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    residuals = [cv2.norm(first, i, cv2.NORM_L1) / first.size for i in (second, steady, followed)]
    flow *= REFERENCE_HEIGHT / len(first)
    displacement = np.abs(flow.view(np.complex64)).mean()
    return flow, np.array([homography is None, *residuals, displacement])


@cache
def _grid(shape: tuple[int, int]) -> np.ndarray:
    return np.dstack(tuple(np.indices(shape, np.float32)[::-1]))


@dataclass(frozen=True)
class SnippetSampler:
    """Turns a clip into its snippets, inside a decoder's process."""

    settings: FlowSettings
    square_pixels = False
    """Frames of any proportions are resized to one shape."""

    def pick(self, n: int) -> list[int]:
        """Six frames in a row for each snippet. A shorter clip holds its last frame."""
        segments, each = self.settings.segments, self.settings.snippets
        places = [
            (s + (0.5 + k / each) % 1) / segments for s in range(segments) for k in range(each)
        ]
        starts = [int(place * max(n - FLOWS, 0)) for place in places]
        return [min(start + step, n - 1) for start in starts for step in range(FLOWS + 1)]

    def shrink(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, frame_size(self.settings.size), interpolation=cv2.INTER_AREA)

    def finish(self, images: list[np.ndarray]) -> Arrays:
        cv2.setNumThreads(1)  # The cores are shared out among the decoders.
        runs = [images[start : start + FLOWS + 1] for start in range(0, len(images), FLOWS + 1)]
        frames, flows, measures = zip(*map(self._snippet, runs), strict=True)
        segments = np.arange(len(runs)) // self.settings.snippets
        streams = {
            "rgb": file_rows(frames),
            "flow": file_rows(flows),
            "snippets": np.column_stack([segments, measures]).astype(np.float32),
        }
        return {name: (rows, len(runs)) for name, rows in streams.items()}

    def _snippet(self, run: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        size = frame_size(min(self.settings.stored_size, self.settings.size))
        stored = partial(cv2.resize, dsize=size, interpolation=cv2.INTER_AREA)
        greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in run]
        pairs = [warped_flow(*pair, SOLVERS[self.settings.method]) for pair in pairwise(greys)]
        fields = [field for flow, _ in pairs for field in cv2.split(quantise(stored(flow)))]
        measures = np.mean([measured for _, measured in pairs], axis=0)
        return encode(stored(run[0])), encode(np.concatenate(fields)), measures


def flow_extractor(settings: FlowSettings, device: str = "cpu") -> Extract:
    """Gives the streams `rgb`, `flow` and `snippets`. Flow always runs on the CPU."""
    return partial(
        decode_clips,
        sampler=SnippetSampler(settings),
        timeout=settings.timeout,
        workers=thread_count(),
    )
