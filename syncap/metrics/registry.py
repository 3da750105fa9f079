"""Every metric, in the order of the tables. A new one is a module and a line in `METRICS`."""

from importlib import import_module
from typing import Any, Literal, NamedTuple


class Metric(NamedTuple):
    label: str
    better: Literal["lower", "higher"] | None
    """None for a control, which is read beside another score."""
    digits: int
    module: str = ""
    """The module whose `measure(card)` adds it to a `Scorecard`. Empty: it comes with another."""
    needs: str = "captions"
    """The card's attribute without which it is skipped, and its module not imported."""
    formula: str = ""
    """The module's function from summed statistics to the score. Empty: it is a mean."""

    @property
    def heading(self) -> str:
        return self.label + {"lower": " ↓", "higher": " ↑", None: ""}[self.better]

    def function(self, name: str) -> Any:
        return getattr(import_module(self.module, __package__), name)


METRICS = {
    "match": Metric("match", "higher", 2, ".match", "pictures"),
    "sense": Metric("sense", "higher", 3, ".fluency", "fluency_sample"),
    "ted": Metric("TED", "lower", 2, ".ted", "trees"),
    "ted_strict": Metric("TED, strict", "lower", 2),
    "ted_second": Metric("TED, second parser", "lower", 2),
    "cos": Metric("COS", "higher", 3, ".cos", "vectors"),
    "log_ppl": Metric("log PPL", "lower", 2),
    "lsa": Metric("LSA", "higher", 3, ".diversity"),
    "self_cider": Metric("Self-CIDEr", "higher", 3),
    "bleu4": Metric("BLEU-4", "higher", 2, ".bleu", formula="bleu"),
    "meteor": Metric("METEOR", "higher", 2, ".meteor", "wants_meteor", "meteor"),
    "rouge_l": Metric("ROUGE-L", "higher", 2, ".rouge"),
    "cider": Metric("CIDEr-D", "higher", 2, ".cider"),
    "match_shuffled": Metric("match, shuffled", None, 2),
    "match_gain": Metric("match − shuffled", "higher", 2),
    "cos_shuffled": Metric("COS, shuffled", None, 3),
    "cos_gain": Metric("COS − shuffled", "higher", 3),
    "cider_shuffled": Metric("CIDEr-D, shuffled", None, 2),
    "cider_gain": Metric("CIDEr-D − shuffled", "higher", 2),
    "copied": Metric("copied", "lower", 3, ".copied", "exemplars", "share"),
}

JUDGES = {
    "match": "Match is how well a caption fits its clip's pictures: 100 × the cosine between the "
    "two, as a pretrained image-text model sees them.",
    "sense": "Sense is the share of captions that are sensible English: likely enough for BERT, "
    "with no word or phrase said twice running.",
}
"""The metrics that need no references, each with a line that says what it is."""

PEOPLE = "people's captions"
"""Their name in the tables, beside the systems. No system can have it."""

ASPECTS = {name: Metric(name, "higher", 3) for name in ("syntax", "semantics", "fluency")}
"""What people rate (SCVC Table II)."""
