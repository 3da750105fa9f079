import os
from types import SimpleNamespace

from syncap.storage import digest_cache
from syncap.storage.digest_cache import DigestCache
from syncap.storage.digests import file_digest


def test_swapped_folders_of_files_written_at_one_moment_are_told_apart(tmp_path, monkeypatch):
    def coarse(name):
        real = os.stat(name)  # noqa: PTH116
        return SimpleNamespace(
            st_size=real.st_size, st_ino=real.st_ino, st_mtime_ns=0, st_ctime_ns=0
        )

    monkeypatch.setattr(digest_cache, "os", SimpleNamespace(stat=coarse, path=os.path))
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "clip.npy").write_text(name)
    digests, file = DigestCache(tmp_path / "digests.json"), tmp_path / "one" / "clip.npy"
    before = digests.of([file])
    (tmp_path / "one").rename(tmp_path / "old")
    (tmp_path / "two").rename(tmp_path / "one")
    assert digests.of([file]) == [file_digest(file)] != before
