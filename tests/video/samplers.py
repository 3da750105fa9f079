"""Samplers for tests. The decoder's process imports this module."""

import os
import signal
import time
from dataclasses import dataclass

from syncap.video.sampling import evenly


@dataclass(frozen=True)
class Whole:
    """Up to `count` evenly spaced frames, as they are."""

    count: int = 10_000

    def pick(self, n):
        return evenly(n, self.count)

    def shrink(self, image):
        return image

    def finish(self, images):
        return images


@dataclass(frozen=True)
class Chosen(Whole):
    indices: tuple[int, ...] = ()

    def pick(self, n):
        return [index % n for index in self.indices]


class CrashesOnWideFrames(Whole):
    def shrink(self, image):
        if image.shape[1] > 64:
            os.kill(os.getpid(), signal.SIGKILL)
        return image


class SlowToFinish(Whole):
    def finish(self, images):
        time.sleep(1.5)
        return images


class Faulty(Whole):
    def finish(self, images):
        raise ZeroDivisionError
