from pathlib import Path

import pytest

from hfedsl import HfedslError
from hfedsl.folders import locked, new_folder, write_atomically


def test_an_empty_working_folder_is_filled_and_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o700)
    with new_folder(Path()) as staging:
        (staging / "a").write_text("kept")
    assert [path.read_text() for path in Path().iterdir()] == ["kept"]
    assert tmp_path.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("name", [".", "absent"])
def test_a_failure_leaves_nothing(tmp_path, name):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / name) as staging:
        (staging / "a").touch()
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", [".", "absent"])
def test_of_two_that_fill_one_folder_the_slower_is_refused(tmp_path, name):
    out = tmp_path / name
    with pytest.raises(HfedslError, match="already exists"), new_folder(out) as slower:
        (slower / "a").write_text("slower")
        with new_folder(out) as faster:
            (faster / "a").write_text("faster")
    assert [path.read_text() for path in out.iterdir()] == ["faster"]


def test_a_private_file_is_closed_to_others(tmp_path):
    write_atomically(tmp_path / "key", b"secret", private=True)
    assert (tmp_path / "key").stat().st_mode & 0o077 == 0


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    path = tmp_path / "lock"
    with locked(path, ""), pytest.raises(HfedslError, match="busy"), locked(path, "busy"):
        pass
    with locked(path, "still busy"):
        pass
