from syncap.cli import main
from tests.corpora.factories import numbered, touch_videos, write_csv, write_text


def lines(capsys, *arguments):
    assert main(["check", *map(str, arguments)]) == 0
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_without_videos_every_clip_counts(tmp_path, capsys):
    printed = lines(capsys, write_csv(tmp_path / "a.csv", numbered(30)))
    assert "all 30 30 60" in printed
    assert printed[-1] == "Rejects: 0"


def test_rows_and_rejects_are_listed_and_a_run_that_would_stop_is_foretold(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", numbered(4), header=("film", "caption"))
    videos = touch_videos(tmp_path / "v", "c0.mp4", "c1.mp4", "c2.mp4")
    printed = lines(capsys, path, "--videos", videos, "--video-column", "film", "--rows")
    assert sum(line.startswith("caption c") for line in printed) == 6
    assert "rejected clip c3 video not found: c3" in printed
    assert printed[-1].startswith("A run would stop: 1 of 4 clips")


def test_with_no_arguments_the_configuration_is_checked(tmp_path, capsys, monkeypatch):
    path = write_csv(tmp_path / "a.csv", numbered(4))
    videos = touch_videos(tmp_path / "v", "c0.mp4")
    config = write_text(tmp_path / "my.cfg", f"[dataset]\nannotations = {path}\nvideos = {videos}")
    monkeypatch.setenv("LUIGI_CONFIG_PATH", str(config))
    assert "all 4 1 2" in lines(capsys)


def test_an_unreadable_file_fails_without_a_traceback(tmp_path, capsys):
    assert main(["check", str(tmp_path / "absent.csv")]) == 1
    assert "absent.csv" in capsys.readouterr().err


def test_nothing_in_a_file_reaches_the_terminal_as_a_code(tmp_path, capsys):
    code = "\x1b[31m"
    rows = [*numbered(30), (f"a{code}", f"a {code}dog"), (f"b{code}", "")]
    path = write_csv(tmp_path / "a.csv", [(*row, "") for row in rows], ("video", "caption", code))
    assert main(["check", str(path), "--rows"]) == 0
    assert main(["check", str(path), "--video-column", "film"]) == 1
    for printed in capsys.readouterr():
        assert "\x1b" not in printed
        assert r"\x1b[31m" in printed
