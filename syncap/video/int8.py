"""The int8 form of a frame network. Fixed pictures calibrate it, never a user's data."""

from importlib.resources import files

import numpy as np
from PIL import Image, ImageEnhance

from syncap.errors import SyncapError
from syncap.progress import log
from syncap.runtime import CpuNetwork, Graph, exported, is_one_file
from syncap.storage.atomic import atomic
from syncap.video.crops import CentreCrops
from syncap.video.settings import INT8_RECIPE

_PHOTOGRAPHS = (
    "astronaut.png chelsea.png coffee.png motorcycle_left.png rocket.jpg camera.png text.png "  # noqa: SIM905
    "grass.png".split()
)
_VIEWS = 4
_LEAST_COSINE = 0.97


def int8_network(graph: Graph, crops: CentreCrops) -> CpuNetwork:
    """`graph` quantised, on first use. A model that int8 would ruin is refused."""
    exact = exported(graph)
    if not is_one_file(exact):
        raise SyncapError(
            "This model is over 2 GiB, which is too large to quantise. "
            "Set [frames] precision, or --precision, to exact."
        )
    path = exact.with_suffix(f".{INT8_RECIPE}.int8.onnx")
    if not path.exists():
        from syncap.video.quantise import quantise

        log.info("Quantising the %s network, once", graph.name)
        pictures = _pictures(crops)
        with atomic(path) as draft:
            quantise(exact, pictures, draft)
            ours, true = (CpuNetwork(form)(pictures[::_VIEWS])[0] for form in (draft, exact))
            if not (cosine := cosines(ours, true).mean()) >= _LEAST_COSINE:
                raise SyncapError(
                    f"In int8 this model's features have a cosine of only {cosine:.2f} to the "
                    "exact ones. Set [frames] precision, or --precision, to exact."
                )
    return CpuNetwork(path)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row, of two (rows, width) arrays."""
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) / norms


def _pictures(crops: CentreCrops) -> np.ndarray:
    """Seeded views of scikit-image's photographs, (pictures, height, width, 3) uint8."""
    random = np.random.RandomState(0)  # Unlike a Generator's, its stream is frozen.
    views = []
    for name in _PHOTOGRAPHS:
        with (files("skimage") / "data" / name).open("rb") as file:
            photograph = Image.open(file).convert("RGB")
        for share in np.linspace(1, 0.4, _VIEWS):
            size = share * np.array(photograph.size)
            corner = random.uniform(size=2) * (photograph.size - size)
            view = photograph.crop((*corner, *(corner + size)))
            view = ImageEnhance.Brightness(view).enhance(random.uniform(0.7, 1.3))
            views.append(crops.shrink(np.asarray(view)))
    return np.stack(views)
