"""A toy corpus on disk: a clip's features name its animal, and sentences come in three forms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from syncap.captioning.folder import package
from syncap.captioning.generate import generate
from syncap.storage.features import FeatureWriter
from syncap.storage.tables import read_table, write_table
from syncap.streams.recipe import Recipe
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.trees import read_tree, syntax_tokens
from syncap.systems.registry import restore
from syncap.training.settings import TrainSettings
from syncap.training.train import train
from syncap.words.settings import WordSettings
from syncap.words.vocabulary import build_vocabulary

EXAMPLE = f"{Path(__file__).parents[2] / 'examples' / 'mean_pool.py'}:MeanPool"
ANIMALS = ["cat", "dog", "bird"]
THINGS = {"train": ["city", "lamp", "road"], "val": ["ship", "tree"], "test": ["moon", "door"]}
FORMS = [
    "(ROOT (S (NP (DT a) (NN {})) (VP (VBZ runs))))",
    "(ROOT (S (NP (DT the) (JJ small) (NN {})) (VP (VBZ is) (VP (VBG running) (RB away)))))",
    "(ROOT (NP (NP (NN view)) (PP (IN of) (NP (DT a) (NN {})))))",
]
SPLITS = {"train": 18, "val": 3, "test": 6}


def sentence_table(rows):
    """From (clip, split, bracket tree) rows."""
    trees = [read_tree(tree) for _, _, tree in rows]
    return pa.table(
        {
            "clip_id": [row[0] for row in rows],
            "split": [row[1] for row in rows],
            "text": [" ".join(tree.words()) for tree in trees],
            "tokens": [tree.words() for tree in trees],
            "pos": [tree.tags() for tree in trees],
            "tree": list(map(str, trees)),
            "syntax_tokens": list(map(syntax_tokens, trees)),
        }
    )


def animal(clip):
    return ANIMALS[int(clip.partition("-")[2]) % len(ANIMALS)]


def mean_pool(**settings):
    return restore(EXAMPLE, {"width": 16, "max_words": 8, **settings})


@dataclass
class Toy:
    root: Path

    def __post_init__(self):
        self.captions, self.exemplars = (self.root / f"{n}.parquet" for n in ("said", "drawn"))
        self.vocabulary = self.root / "vocabulary"
        self.streams = {"frames": self.root / "frames.h5"}
        self.words = WordSettings(glove=self.root / "glove.txt")
        self.clips = {f"{s}-{n}": s for s, count in SPLITS.items() for n in range(count)}
        said, drawn, rng = [], [], np.random.default_rng(0)
        with FeatureWriter(self.streams["frames"]) as writer:
            for clip, split in self.clips.items():
                features = rng.normal(0, 0.1, (2, 6)).astype(np.float32)
                features[:, ANIMALS.index(animal(clip))] += 2
                writer.add(clip, features)
                said += [(clip, split, form.format(animal(clip))) for form in FORMS]
                drawn += [(clip, split, form.format(rng.choice(THINGS[split]))) for form in FORMS]
        write_table(sentence_table(said), self.captions)
        write_table(sentence_table(drawn), self.exemplars)
        words = sorted({w for text in sentence_table(said + drawn)["tokens"] for w in text.as_py()})
        lines = [" ".join([word, *map(str, rng.normal(size=24).round(2))]) for word in words]
        self.words.glove.write_text("\n".join(lines))
        build_vocabulary(self.captions, self.exemplars, self.words, self.vocabulary)

    def train(self, system, folder, start_from=None, **settings):
        """Train into `folder`/trained, as the pipeline does: `work` lasts, `out` starts empty."""
        out = folder / f"trained-{len(list(folder.glob('trained-*')))}"
        out.mkdir(parents=True)
        train(
            system,
            TrainSettings(**{"epochs": 3, "batch_size": 12, "learning_rate": 0.03, **settings}),
            captions=self.captions,
            exemplars=self.exemplars,
            vocabulary=self.vocabulary,
            streams=self.streams,
            syntax=SyntaxSettings(),
            words=self.words,
            start_from=start_from,
            device="cpu",
            work=folder / "work",
            out=out,
        )
        return out

    def model(self, system, folder, frames=None, **settings):
        trained = self.train(system, folder, **settings) if system.trained else None
        (out := folder / "model").mkdir(parents=True)
        package(trained, "toy", system, Recipe(frames, None, None, SyntaxSettings()), {}, out)
        return out

    def outputs(self, model, system, folder):
        generate(
            model,
            exemplars=self.exemplars,
            streams=self.streams,
            split="test",
            device="cpu",
            work=folder / "chunks",
            out=folder,
            system=system,
        )
        return read_table(folder / "outputs.parquet").to_pylist()
