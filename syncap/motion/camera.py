"""Removing the camera's motion from a pair of frames (Wang and Schmid's warping)."""

import cv2
import numpy as np

CORNERS = 200
INLIER_DISTANCE = 1 / 256
"""As a share of the frame's height: one pixel at 340×256."""
LEAST_INLIERS = 26
LEAST_COVER = 0.25
"""The inliers must span this share of the frame. Fewer are an object, whose motion must stay."""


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


def steadied(first: np.ndarray, second: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """`second` as the first frame's camera saw it. What left the view is taken from `first`."""
    return cv2.warpPerspective(
        second,
        homography,
        first.shape[::-1],
        dst=first.copy(),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_TRANSPARENT,
    )
