from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from syncap.errors import SyncapError
from syncap.settings.load import SECTIONS, load_settings
from syncap.settings.reference import commented, reference

ROOT = Path(__file__).parents[2]
DATASET = "[dataset]\nvideos = v\nannotations = a.csv\n"


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "mine.cfg"

    def load(text):
        path.write_bytes(text.encode())
        return load_settings(path)

    return load


@given(
    case=st.sampled_from([str.lower, str.upper, str.title]),
    equals=st.sampled_from(["=", " = ", ": ", "\t=\t"]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n", "  # why\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
    quote=st.sampled_from(["", '"']),
)
def test_typing_habits_change_no_setting(load, case, equals, newline, mark, quote):
    lines = [
        case("[train]"),
        f"{case('batch_size')}{equals}7",
        case("[frames]"),
        f"{case('precision')}{equals}{quote}{case('int8')}{quote}",
    ]
    clean = load("[train]\nbatch_size = 7\n[frames]\nprecision = int8")
    assert load(mark + newline.join(lines)).values() == clean.values()


@pytest.mark.parametrize("typed", ['"gfn, scvc"', "'gfn', 'scvc'", "gfn,scvc,", "\n gfn\n scvc"])
def test_a_list_may_be_quoted_or_go_over_lines(load, typed):
    assert load(f"[run]\nsystems = {typed}").run.systems == ("gfn", "scvc")


def test_paths_keep_their_percent_signs_commas_and_spaces(load):
    settings = load("[dataset]\nvideos = 100% a, b\n  ${HOME}\nannotations = c#1.csv")
    assert settings.dataset.videos == (Path("100% a, b"), Path("${HOME}"))
    assert settings.dataset.annotations == (Path("c#1.csv"),)


def test_only_the_named_file_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("luigi.cfg").write_text("[train]\nseed = 9")
    Path("other.cfg").write_text(DATASET)
    monkeypatch.setenv("LUIGI_CONFIG_PATH", "other.cfg")
    assert load_settings().train.seed == 0


def test_a_section_inherits_from_its_base_and_overrides_train(load):
    settings = load(
        DATASET + "[train]\nepochs = 3\nseed = 4\n[system.scvc]\nwidth = 32\n"
        "[system.low]\nbase = scvc\nword_replacement = 0.3\nepochs = 5"
    )
    low = settings.system("low")
    assert (low.system.width, low.system.word_replacement) == (32, 0.3)
    assert (low.train.epochs, low.train.seed, settings.system("scvc").train.epochs) == (5, 4, 3)


@pytest.mark.parametrize(
    ("others", "streams"),
    [
        ("scvc", ("frames",)),
        ("fusion", ("frames", "motion")),
        ("css", ("frames", "motion")),
        ("fusion\n[system.fusion]\nstreams = frames, objects", ("frames",)),
        ("scvc\n[system.css]\nwidth = 8", ("frames",)),
        ("fusion\n[system.gfn]\nstreams = frames", ("frames",)),
    ],
)
def test_gfn_reads_motion_where_the_run_makes_it_unless_told_otherwise(load, others, streams):
    settings = load(f"{DATASET}[system.mine]\nbase = gfn\n[run]\nsystems = gfn, mine, {others}")
    assert {settings.systems[name].system.reads() for name in ("gfn", "mine")} == {streams}


def test_train_keys_reach_the_demos_systems(load):
    settings = load("[train]\nepochs = 1")
    assert settings.demo
    assert {named.train.epochs for named in settings.systems.values() if named.train} == {1}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[train]\nepochs = many", "whole number"),
        ("[train]\nlearning_rate = 0,5", "decimal point"),
        ("[train]\nlearning_rate = nan", "finite"),
        ("[frames]\ncount = 0", "least allowed is 1"),
        ("[frames]\nprecision = int", "Did you mean 'int8'"),
        ("[train]\n[Train]", "twice"),
        ("[DEFAULT]\nseed = 1", "no section"),
        ("[run]\nsystems = scvv", "Did you mean 'scvc'"),
        ("[run]\nname = ../up", "can't be a name"),
        ("[run]\nroot =", "write a path"),
        ("[system.a]\nbase = b\n[system.b]\nbase = a", "its own base"),
        ("[system.scvc]\nwidht = 3", "Did you mean 'width'"),
        ("[dataset]\nvideos = v", "needs annotations"),
    ],
)
def test_a_mistake_is_named(load, text, said):
    with pytest.raises(SyncapError, match=said):
        load(text)


@pytest.mark.parametrize("profile", sorted(ROOT.glob("configs/*.cfg")), ids=lambda path: path.name)
def test_each_profile_loads(profile):
    assert load_settings(profile).systems


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8") == reference()


def test_the_commented_defaults_are_the_defaults(load):
    sections = "[run]" + commented().partition("[run]")[2]
    named = sections.replace("# videos =", "videos = v", 1).replace(
        "# annotations =", "annotations = a.csv"
    )
    uncommented, plain = load(named.replace("\n# ", "\n")), load(DATASET)
    assert all(getattr(uncommented, name) == getattr(plain, name) for name in SECTIONS)


def test_toml_and_overrides_give_the_settings_of_the_plain_file(load, tmp_path):
    plain = load(DATASET + "[run]\nsystems = gfn, scvc\n[system.scvc]\ncln = no\nepochs = 3")
    toml = '[dataset]\nvideos = ["v"]\nannotations = "a.csv"\n[system.scvc]\ncln = false\n'
    (tmp_path / "mine.toml").write_text(toml + '[run]\nsystems = ["gfn", "scvc"]')
    overridden = load_settings(tmp_path / "mine.toml", ["System.scvc.epochs = 3"])
    assert overridden.values() == plain.values()


@pytest.mark.parametrize(
    ("overrides", "said"),
    [(["epochs=3"], "section.key=value"), (["train.epochs=1", "train.Epochs=2"], "twice")],
)
def test_a_wrong_override_is_named(overrides, said):
    with pytest.raises(SyncapError, match=said):
        load_settings(None, overrides)


def test_each_trained_system_is_there_once_for_each_seed(load):
    text = DATASET + "[run]\nsystems = exemplar_only, scvc, vlm_tuned\nseeds = 4, 7\n"
    seeds = {name: named.values().get("seed") for name, named in load(text).systems.items()}
    del seeds["exemplar_only"]
    assert seeds == {"scvc": 4, "scvc.seed7": 7, "vlm_tuned": 4, "vlm_tuned.seed7": 7}
    with pytest.raises(SyncapError, match="takes the place of"):
        load(text + "[train]\nseed = 1")
