"""Every metric, in the order of the tables. A new one is a module and a line in `METRICS`."""

from importlib import import_module
from typing import Any, Literal, NamedTuple


class Metric(NamedTuple):
    label: str
    better: Literal["lower", "higher"] | None
    """None for a control, which is read beside another score."""
    digits: int
    about: str = ""
    """A line that explains it wherever it is shown."""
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


_BLEU = "BLEU-n is the precision of runs of 1 to n words against the references, in percent."
_SHUFFLED = "Shuffled is the score of captions that were written for another clip's video."
_GAIN = "A score less its shuffled one lies surely above 0 if the system uses the video."

# fmt: off
METRICS = {
    "match": Metric("match", "higher", 2,
        "Match is how well a caption fits its clip's pictures: 100 × the cosine between the two, "
        "as a pretrained image-text model sees them.", ".match", "pictures"),
    "sense": Metric("sense", "higher", 3,
        "Sense is the share of captions that are sensible English: likely enough for BERT, with "
        "no word or phrase said twice running.", ".fluency", "fluency_sample"),
    "ted": Metric("TED", "lower", 2,
        "TED counts the edits between the parse trees of a caption and its exemplar, without "
        "their words. 0 is the same form.", ".ted", "trees"),
    "ted_strict": Metric("TED, strict", "lower", 2,
        "Strict TED also counts the S nodes, which the SCVC authors' program leaves out."),
    "ted_second": Metric("TED, second parser", "lower", 2,
        "The second parser's TED comes from a parser that took no part in training."),
    "cos": Metric("COS", "higher", 3,
        "COS is the cosine between the mean word vectors of a caption and of its clip's "
        "references.", ".cos", "vectors"),
    "log_ppl": Metric("log PPL", "lower", 2,
        "Log PPL is BERT's mean surprise at a caption's words. Fluent English has little."),
    "lsa": Metric("LSA", "higher", 3,
        "LSA is how much a clip's captions differ in their words, from 0 to 1.", ".diversity"),
    "self_cider": Metric("Self-CIDEr", "higher", 3,
        "Self-CIDEr is how much a clip's captions differ in their phrases, from 0 to 1."),
    "bleu1": Metric("BLEU-1", "higher", 2, _BLEU, ".bleu", formula="bleu1"),
    "bleu2": Metric("BLEU-2", "higher", 2, _BLEU, ".bleu", formula="bleu2"),
    "bleu3": Metric("BLEU-3", "higher", 2, _BLEU, ".bleu", formula="bleu3"),
    "bleu4": Metric("BLEU-4", "higher", 2, _BLEU, ".bleu", formula="bleu"),
    "meteor": Metric("METEOR", "higher", 2,
        "METEOR aligns a caption with a reference by words, stems, synonyms and paraphrases, in "
        "percent.", ".meteor", "wants_meteor", "meteor"),
    "rouge_l": Metric("ROUGE-L", "higher", 2,
        "ROUGE-L is the longest sequence of words shared with a reference, in percent.", ".rouge"),
    "cider": Metric("CIDEr-D", "higher", 2,
        "CIDEr-D is the agreement with all the references in their telling words and phrases, "
        "from 0 to 1,000.", ".cider"),
    "match_shuffled": Metric("match, shuffled", None, 2, _SHUFFLED),
    "match_gain": Metric("match − shuffled", "higher", 2, _GAIN),
    "cos_shuffled": Metric("COS, shuffled", None, 3, _SHUFFLED),
    "cos_gain": Metric("COS − shuffled", "higher", 3, _GAIN),
    "cider_shuffled": Metric("CIDEr-D, shuffled", None, 2, _SHUFFLED),
    "cider_gain": Metric("CIDEr-D − shuffled", "higher", 2, _GAIN),
    "copied": Metric("copied", "lower", 3,
        "Copied is the share of a caption's content words that its exemplar has too.",
        ".copied", "exemplars", "share"),
}
# fmt: on

JUDGES = ("match", "sense")
"""The metrics that need no references, so that they can judge people's captions too."""

SIGNIFICANCE = 0.05
"""A difference is sure if its p-value is lower."""

ALIGNMENT_PRIOR = "It has an alignment prior, which the SCVC paper's model lacks."
"""The note for any system whose `alignment` is above 0."""

PEOPLE = "people's captions"
"""Their name in the tables, beside the systems. No system can have it."""

ASPECTS = {name: Metric(name, "higher", 3) for name in ("syntax", "semantics", "fluency")}
"""What people rate (SCVC Table II)."""
