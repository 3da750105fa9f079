"""What a run says at its start and at its end."""

import json
import shlex
from collections import Counter

from syncap.captioning.folder import WEIGHTS
from syncap.metrics.names import PEOPLE
from syncap.plan.artifacts import require_whole
from syncap.plan.graph import Plan
from syncap.plan.record import PEOPLE_SCORES
from syncap.plan.step import Step, walk
from syncap.progress import log
from syncap.vlm.card import ADAPTER

DEMO = "The configuration has no [dataset], so the synthetic demo runs."


def announce(plan: Plan, pending: list[Step]) -> None:
    if plan.settings.demo:
        log.info(DEMO)
    summary = plan.survey.summary
    log.info("Clips: %s.", ", ".join(f"{n:,} {split}" for split, n in summary["kept"].items()))
    for note in summary["notes"]:
        log.info("%s", note)
    counts = Counter(step.stage for step in pending).items()
    log.info("To do: %s.", ", ".join(stage if n == 1 else f"{stage} ×{n}" for stage, n in counts))


def summarise(plan: Plan, wanted: list[Step]) -> None:
    """Print the scores that were asked for, and where the results are."""
    reached = walk(wanted)
    require_whole(reached, plan.digests)  # Reads the new artifacts now, and not at the next start.
    fingerprints = {step.fingerprint for step in reached}
    scores = {
        name: json.loads((steps.evaluate.path / "scores.json").read_bytes())
        for name, steps in plan.systems.items()
        if steps.evaluate.fingerprint in fingerprints and steps.evaluate.done()
    }
    people = plan.judges.people
    if people and people.done() and (scores or people.fingerprint in fingerprints):
        scores[PEOPLE] = json.loads((people.path / PEOPLE_SCORES).read_bytes())
    if scores:
        from rich.console import Console

        from syncap.metrics.table import score_table

        if plan.settings.demo:
            print("Scores on the synthetic demo. They say nothing of real videos.")
        Console().print(score_table(scores))
    print(f"Results: {plan.run}")
    if (plan.run / "report.html").exists():
        print(f"Report:  {plan.run / 'report.html'}")
    models = [plan.run / "models" / name for name in plan.systems]
    if any((model / file).exists() for model in models for file in (WEIGHTS, ADAPTER)):
        print(f"Try it:  syncap caption VIDEO --model {shlex.quote(str(plan.run))}")
