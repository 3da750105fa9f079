import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from syncap.captioning.folder import describe
from syncap.errors import SyncapError
from syncap.setting import setting
from syncap.storage.digests import file_digest
from syncap.systems.registry import SYSTEMS, system_class
from syncap.systems.seq2seq import Seq2Seq
from tests.training.factories import EXAMPLE, Toy, animal, mean_pool


@dataclass(frozen=True)
class Shouting(Seq2Seq):
    loudness: int = setting(1, "", affects="decoding")

    def decode(self, model, batch, exemplars):
        return [[word.upper() for word in words] for words in super().decode(model, batch, [])]


def test_systems_that_differ_only_in_decoding_share_a_training():
    assert Shouting(beam=3, loudness=2).training_identity() == Seq2Seq().training_identity()
    assert Shouting(beam=3).trained_as() == Seq2Seq().trained_as()
    assert Shouting(width=7).training_identity() != Seq2Seq().training_identity()
    assert Seq2Seq(beam=2).identity() != Seq2Seq(beam=3).identity()


def test_a_subclass_that_changes_training_has_its_own():
    @dataclass(frozen=True)
    class Wider(Shouting):
        width: int = setting(512, "")
        decode = Shouting.decode

    assert (Shouting.trains_as, Wider.trains_as) == (Seq2Seq, Wider)
    assert system_class("scvc_guided")().training_identity()["code"] == "Scvc"


def test_a_new_system_is_one_file_and_one_line(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(EXAMPLE).parent)
    monkeypatch.setitem(SYSTEMS, "mean_pool", "mean_pool:MeanPool")
    toy = Toy(tmp_path)
    model = toy.model(system_class("mean_pool")(width=16, max_words=8), tmp_path, epochs=10)
    assert describe(model).base == "mean_pool"
    rows = toy.outputs(model, None, tmp_path)
    assert rows and all(animal(row["clip_id"]) in row["caption"] for row in rows)


def test_a_users_system_imports_the_file_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my_sizes.py").write_text("WIDTH = 7")
    source = Path(EXAMPLE.rpartition(":")[0]).read_text().replace("(256,", "(WIDTH,")
    (tmp_path / "mine.py").write_text(f"from my_sizes import WIDTH\n{source}")
    assert system_class(f"{tmp_path}/mine.py:MeanPool")().width == 7


def test_the_first_releases_import_of_setting_still_works(tmp_path):
    source = Path(EXAMPLE.rpartition(":")[0]).read_text()
    (tmp_path / "old.py").write_text(source.replace("syncap.setting ", "syncap.settings.fields "))
    assert system_class(f"{tmp_path}/old.py:MeanPool")().width == 256


def test_renaming_the_first_releases_imports_keeps_a_training(tmp_path):
    source = Path(EXAMPLE.rpartition(":")[0]).read_text()
    (old := tmp_path / "old.py").write_text(source.replace("from syncap.models.", "from models."))
    assert old.read_text() != source
    assert mean_pool().training_identity()["code"] == f"MeanPool@{file_digest(old)}"


def test_every_systems_settings_are_read_without_torch():
    program = (
        "import sys; from syncap.systems.registry import SYSTEMS, system_class;"
        "[system_class(name)().identity() for name in SYSTEMS]; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_editing_a_users_file_changes_its_identity_and_moving_it_does_not(tmp_path):
    file = tmp_path / "moved.py"
    shutil.copy(EXAMPLE.rpartition(":")[0], file)
    before = system_class(f"{file}:MeanPool")().training_identity()
    assert before == system_class(EXAMPLE)().training_identity()
    file.write_text(file.read_text().replace("GRUCell", "RNNCell"))
    assert system_class(f"{file}:MeanPool")().training_identity() != before


def test_a_users_system_can_be_sent_to_a_spawned_worker():
    assert pickle.loads(pickle.dumps(mean_pool(beam=2))) == mean_pool(beam=2)


@pytest.mark.parametrize(
    ("name", "hint"),
    [("scvcc", "'scvc'"), ("absent.py:Mine", "does not exist"), (EXAMPLE[:-1], "'MeanPool'")],
)
def test_a_wrong_name_is_refused_with_a_hint(name, hint):
    with pytest.raises(SyncapError, match=hint):
        system_class(name)
