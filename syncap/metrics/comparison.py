"""Whether two systems of a run surely differ, given the luck of the clips and of the seeds."""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa

from syncap.metrics.bootstrap import Estimate, resample, summarise, summarise_difference
from syncap.metrics.scorecard import Scorecard, statistic
from syncap.metrics.table import over_seeds
from syncap.storage.tables import read_table, table_stamp, write_table

_STATISTICS = "statistics.parquet"

Differences = dict[tuple[str, str], dict[str, Estimate]]
"""(first system, second) → metric → the first's score less the second's."""


def write_statistics(card: Scorecard, folder: Path) -> None:
    """Store each metric's numbers for each clip, from which any paired test follows."""
    columns = {name: list(one.per_clip) for name, one in card.statistics.items()}
    bootstrap = [card.settings.resamples, card.settings.seed]
    table = pa.table({"clip_id": card.clip_ids, **columns})
    write_table(table, folder / _STATISTICS, bootstrap=bootstrap)


def compare(runs: Mapping[str, Sequence[Path]]) -> Differences:
    """Each pair of systems both ways round, from the Evaluate folders of each system's seeds.

    A pair is compared on the clips that it shares, and both sides see the same resamples. The
    mean of n seeds is unsure too, by Student's t with n − 1 degrees of freedom: a draw of that
    error is added to each resample.
    """
    systems = {name: _Seeds(folders) for name, folders in runs.items()}
    found: Differences = {}
    for (first, ours), (second, theirs) in combinations(systems.items(), 2):
        clips, random = ours.clips & theirs.clips, np.random.default_rng(ours.seed)
        found[first, second], found[second, first] = {}, {}
        if not clips:
            continue
        a, b = ours.resampled(clips), theirs.resampled(clips)
        t_a, t_b = ours.t_draws(random), theirs.t_draws(random)
        for metric in filter(b.__contains__, a):
            (mean_a, error_a, scores_a), (mean_b, error_b, scores_b) = a[metric], b[metric]
            value, scores = mean_a - mean_b, scores_a - scores_b + error_a * t_a - error_b * t_b
            if np.isfinite(value):
                found[first, second][metric] = summarise_difference(
                    metric, value, scores, len(clips)
                )
                found[second, first][metric] = summarise_difference(
                    metric, -value, -scores, len(clips)
                )
    return found


def gain_intervals(folders: Sequence[Path]) -> dict[str, tuple[float, float] | None]:
    """The 95% interval of each gain over shuffled videos, for the mean of a system's seeds."""
    system = _Seeds(folders)
    draws = system.t_draws(np.random.default_rng(system.seed))
    return {
        metric: summarise(mean, scores + error * draws, len(system.clips)).interval
        for metric, (mean, error, scores) in system.resampled(system.clips).items()
        if metric.endswith("_gain")
    }


def run_scores(runs: Mapping[str, Sequence[Path]]) -> dict[str, dict[str, float]]:
    """A run's scores.json: each system's means, `METRIC_std` and `METRIC_p_vs_OTHER`."""
    scores = {}
    for name, folders in runs.items():
        result = over_seeds([json.loads((one / "scores.json").read_bytes()) for one in folders])
        deviations = result.get("deviations", {})
        scores[name] = result["scores"] | {f"{key}_std": deviations[key] for key in deviations}
    for (name, other), differences in compare(runs).items():
        for metric, difference in differences.items():
            if difference.p_value is not None:
                scores[name][f"{metric}_p_vs_{other}"] = difference.p_value
    return scores


class _Seeds:
    """One system's stored statistics, a table for each seed."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._tables = [read_table(folder / _STATISTICS) for folder in folders]
        self.resamples, self.seed = table_stamp(self._tables[0], folders[0])["bootstrap"]
        self.clips = frozenset.intersection(
            *(frozenset(table["clip_id"].to_pylist()) for table in self._tables)
        )
        self._found: dict[frozenset[str], dict[str, tuple[float, float, np.ndarray]]] = {}

    def resampled(self, clips: frozenset[str]) -> dict[str, tuple[float, float, np.ndarray]]:
        """By metric: the mean over the seeds, its standard error, and the mean in each resample."""
        if clips not in self._found:
            by_metric: dict[str, list[np.ndarray]] = {}
            for table in self._tables:
                rows = table.filter(
                    pa.array([key in clips for key in table["clip_id"].to_pylist()])
                )
                names = rows.column_names[1:]
                found = {name: statistic(name, np.stack(rows[name].to_numpy())) for name in names}
                for name, scores in resample(found, self.resamples, self.seed).items():
                    by_metric.setdefault(name, []).append(np.r_[found[name].value(), scores])
            self._found[clips] = {
                name: _mean(np.array(seeds))
                for name, seeds in by_metric.items()
                if len(seeds) == len(self._tables)
            }
        return self._found[clips]

    def t_draws(self, random: np.random.Generator) -> np.ndarray:
        return random.standard_t(max(len(self._tables) - 1, 1), self.resamples)


def _mean(seeds: np.ndarray) -> tuple[float, float, np.ndarray]:
    """`seeds` is (seeds, 1 + resamples), with the scores on all the clips first."""
    means = seeds.mean(axis=0)
    error = seeds[:, 0].std(ddof=1) / len(seeds) ** 0.5 if len(seeds) > 1 else 0
    return float(means[0]), error, means[1:]
