"""A new stage or extractor is one new file, such as this one, and one line."""

import json

import h5py

from syncap.storage.tables import read_table
from syncap.streams.registry import EXTRACTORS
from syncap.tasks.parse import ParseCaptions
from syncap.tasks.registry import STAGES
from syncap.tasks.stage import Stage
from tests.streams.test_registry import COLOURS


class CountWords(Stage):
    """How many words the captions have."""

    published = ("words.txt",)
    in_every_run = True

    def requires(self):
        return {"captions": self.clone(ParseCaptions)}

    def make(self, out, work):
        tokens = read_table(self.table("captions"))["tokens"].to_pylist()
        (out / "words.txt").write_text(str(sum(map(len, tokens))))


def test_a_new_stage_is_planned_run_published_shown_and_redone(finished, monkeypatch, capsys):
    monkeypatch.setitem(STAGES, "CountWords", __name__)
    finished.syncap("plan")
    assert "to run: not made yet" in capsys.readouterr().out.splitlines()[-1]
    assert finished.build() == {"CountWords"}
    assert (finished.run / "words.txt").read_text() == str(13 * (3 + 6 + 6))
    finished.syncap("show", finished.run)
    assert "CountWords" in capsys.readouterr().out
    finished.syncap("redo", "CountWords", "--yes")
    assert not [*finished.folder.glob("data/cache/CountWords/[!.]*")]
    assert finished.syncap("run", "CountWords") == 0
    assert [*finished.folder.glob("data/cache/CountWords/[!.]*")]


def test_a_new_extractor_has_a_section_a_stage_and_a_place_in_the_recipe(finished, monkeypatch):
    monkeypatch.setitem(EXTRACTORS, "colours", COLOURS)
    section = "[colours]\nframes = 3\n[system.gfn]\nstreams = colours\nwidth = 16\n"
    finished.edit("[system.scvc]", section + "[system.scvc]")
    assert finished.build("Train", system="gfn") == {"ExtractStreams", "Train", "PackageModel"}
    with h5py.File(finished.run / "colours.h5", locking=False) as file:
        assert file["clip0"].shape == (3, 3)
    recipe = json.loads((finished.run / "models/gfn/model.json").read_text())["recipe"]
    assert recipe["colours"] == {"frames": 3}
