import pickle
import shutil
from dataclasses import dataclass

import pytest

from syncap.errors import SyncapError
from syncap.setting import setting
from syncap.systems.registry import system_class
from syncap.systems.seq2seq import Seq2Seq
from tests.training.factories import EXAMPLE, mean_pool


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
