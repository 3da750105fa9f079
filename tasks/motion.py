"""The stages of LSTM-CSS between the decoded streams and its captioner."""

from functools import partial
from pathlib import Path

from syncap.plan.artifacts import read_manifest
from syncap.plan.reuse import unless_made
from syncap.storage.digests import digest
from syncap.tasks.stage import Stage


class MineRoles(Stage):
    """Subject, predicate and object of each caption, and each clip's motion classes."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.roles.mine import mine_roles

        mine_roles(self.parsed("captions"), self.settings.roles, out)


class TrainMotion(Stage):
    """Fine-tune TSN. An edited caption retrains it only if a mined label has changed."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.storage.tables import read_table, table_digest

        labels, flow = self.given("roles", "motions.parquet"), self.given("flow")

        def train() -> None:
            from syncap.motion.train import train_motion

            train_motion(labels, flow, self.settings.motion, self.device, work, out)

        key = digest(table_digest(read_table(labels)), flow.name)
        unless_made(self.request.plan, self.step, key, out, train)


class ExtractMotion(Stage):
    """TSN's features and its consensus M for every clip."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.motion.extract import extract_motion

        files = read_manifest(self.given("tsn"))["files"]
        weights = {name: value for name, value in files.items() if name.startswith("tsn/")}
        flow = self.given("flow")
        extract = partial(extract_motion, self.given("tsn", "tsn"), flow, self.device, out)
        unless_made(self.request.plan, self.step, digest(weights, flow.name), out, extract)


class TrainCrf(Stage):
    """Fit the CRF and predict each clip's triple."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.roles.crf import train_crf

        clips, settings = self.ingested("clips"), self.settings.roles
        train_crf(self.given("roles"), self.streams(), clips, settings, self.device, out)


class PredictTriples(Stage):
    """Each clip's triple under the CRF of a finished model."""

    def make(self, out: Path, work: Path) -> None:
        from syncap.roles.predict import predict_triples

        predict_triples(self.given("crf", "crf"), self.streams(), out)
