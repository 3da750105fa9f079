import multiprocessing
import os
import random
import select
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from syncap.storage.rejects import Reject
from syncap.video.clip import CRASHED, INACCESSIBLE, TIMED_OUT, Clip
from syncap.video.decoding import decode_clips
from tests.video.factories import write_video
from tests.video.samplers import CrashesOnWideFrames, Faulty, SlowToFinish, Whole

SCRIPT = """
import sys
from pathlib import Path
from syncap.video.clip import CRASHED, INACCESSIBLE, TIMED_OUT, Clip
from syncap.video.decoding import decode_clips
from tests.video.samplers import Whole
for _, images in decode_clips([Clip(name, Path(name)) for name in sys.argv[1:]], Whole()):
    print(len(images), flush=True)
"""


def outcomes(paths, sampler=None, **options):
    """Each file's number of frames, or the reason for its reject."""
    rows = decode_clips([Clip(str(path), path) for path in paths], sampler or Whole(), **options)
    return [row.reason if isinstance(row, Reject) else len(row) for _, row in rows]


def start_script(folder, *videos):
    (folder / "script.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, folder / "script.py", *videos]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True)


@pytest.fixture
def good(tmp_path):
    return write_video(tmp_path / "good.mp4", 5)


@pytest.fixture
def hanging(tmp_path):
    os.mkfifo(tmp_path / "hanging.mp4")
    return tmp_path / "hanging.mp4"


def test_a_bad_file_costs_only_itself(tmp_path, good):
    contents = {"empty.mp4": b"", "text.avi": b"hello\n" * 99, "cut.mp4": good.read_bytes()[:900]}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    found = outcomes([*(tmp_path / name for name in [*contents, "absent.mp4"]), good])
    assert found == [*["unreadable video"] * 3, INACCESSIBLE, 5]


def test_randomly_damaged_files_give_frames_or_rejects(tmp_path):
    chance, paths = random.Random(0), []
    for suffix in (".mp4", ".mkv", ".avi", ".ts", ".flv"):
        whole = write_video(tmp_path / f"whole{suffix}", options={"g": "5"}).read_bytes()
        for number in range(20):
            damaged = bytearray(whole)
            for _ in range(2 * number):
                damaged[chance.randrange(len(whole))] = chance.randrange(256)
            paths.append(tmp_path / f"{number}{suffix}")
            paths[-1].write_bytes(damaged)
    found = outcomes(paths, Whole(4))
    assert len(found) == len(paths)
    assert found[::20] == [4] * 5
    assert not {CRASHED, TIMED_OUT} & set(found)


def test_a_hang_or_a_crash_costs_only_that_file(tmp_path, good, hanging):
    wide = write_video(tmp_path / "wide.mp4", size=(80, 48))
    found = outcomes([hanging, wide, good], CrashesOnWideFrames(), timeout=1)
    assert found == [TIMED_OUT, CRASHED, 5]


def test_work_on_decoded_frames_is_not_under_the_deadline(good):
    assert outcomes([good], SlowToFinish(), timeout=1) == [5]


def test_a_fault_in_the_program_is_raised_and_not_blamed_on_the_clip(good):
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        outcomes([good], Faulty())


def test_several_workers_keep_the_order(tmp_path):
    paths = [write_video(tmp_path / f"{count}.mp4", count) for count in (9, 1, 7, 3, 2)]
    assert outcomes(paths, workers=2) == [9, 1, 7, 3, 2]


def test_a_name_is_only_a_name(tmp_path, good, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a b.mp4", "été.mp4", "-i.mp4", "pipe:0", "concat:a|b", "%03d.png", "\udce9.mp4"]
    for name in names:
        Path(name).write_bytes(good.read_bytes())
    assert outcomes(map(Path, names)) == [5] * len(names)


def test_no_playlist_or_name_opens_an_address_or_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        lists = {
            "remote.m3u8": hls.format(f"http://{address}/a.ts"),
            "disguised.mp4": hls.format(f"http://{address}/a.ts"),
            "local.m3u8": hls.format("other.ts"),
            "joined.mp4": "ffconcat version 1.0\nfile other.ts\n",
        }
        for name, text in lists.items():
            Path(name).write_text(text)
        found = outcomes(map(Path, [*lists, f"tcp://{address}", "concat:other.ts"]), timeout=5)
        assert found == ["unreadable video"] * 4 + [INACCESSIBLE] * 2
        assert not select.select([server], [], [], 0)[0]


def test_leaving_early_ends_the_decoder(good, hanging):
    before = psutil.Process().children()
    rows = decode_clips([Clip("a", good), Clip("b", hanging)], Whole())
    next(rows)
    rows.close()
    assert psutil.Process().children() == before


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it lives until its deadline")
def test_a_script_needs_no_guard_and_its_stuck_decoder_dies_with_it(tmp_path, good, hanging):
    with start_script(tmp_path, good, hanging) as script:
        assert script.stdout.readline() == "5\n"
        (decoder,) = psutil.Process(script.pid).children()
        script.kill()
    for _ in range(200):
        try:
            if decoder.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    decoder.kill()
    pytest.fail("the decoder outlived its parent")


def test_a_forked_daemon_worker_can_decode(good):
    context = multiprocessing.get_context("fork")
    worker = context.Process(target=lambda: sys.exit(outcomes([good])[0]), daemon=True)
    worker.start()
    worker.join()
    assert worker.exitcode == 5
