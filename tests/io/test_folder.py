import errno
from pathlib import Path

import pytest

from finmine import InputError
from finmine.io._folder import check_folder, write_folder

SUMMARY = {"versions": {"finmine": "0"}}


def save(folder, inputs=(), **texts):
    files = {name: lambda out, text=text: out.write(text.encode()) for name, text in texts.items()}
    write_folder(folder, files, SUMMARY, inputs)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "summary.json"}


def test_a_rerun_replaces_its_own_files_and_leaves_the_others(tmp_path):
    save(tmp_path, a="old", b="old")
    (tmp_path / "notes").write_text("mine")
    save(tmp_path, a="new", c="new")
    assert contents(tmp_path) == {"a": "new", "c": "new", "notes": "mine"}


@pytest.mark.parametrize("name", ["a", "summary.json"])
def test_another_programs_file_of_the_same_name_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="was not written by finmine"):
        save(tmp_path, a="new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_input_from_the_last_run_is_neither_replaced_nor_removed(tmp_path):
    save(tmp_path, model="old")
    with pytest.raises(InputError, match="is an input"):
        save(tmp_path, inputs=[tmp_path / "model"], predictions="new")
    assert contents(tmp_path) == {"model": "old"}


def test_a_summary_cannot_claim_files_outside_its_folder(tmp_path):
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/summary.json").write_text(
        '{"versions": {"finmine": "0"}, "files": ["../precious", ".."]}'
    )
    save(tmp_path / "out", a="new")
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_full_disk_leaves_the_last_run_whole_and_makes_no_new_folder(tmp_path):
    def fill(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save(tmp_path / "out", a="old", b="old")
    for folder in ["out", "deep/fresh"]:
        with pytest.raises(InputError, match="No space left"):
            write_folder(tmp_path / folder, {"a": lambda _: 0, "b": fill}, SUMMARY, [])
    assert contents(tmp_path / "out") == {"a": "old", "b": "old"}
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("moves_allowed", range(6))
def test_an_interrupt_at_any_move_restores_the_last_run(tmp_path, monkeypatch, moves_allowed):
    save(tmp_path, a="old", b="old")
    summary, rename, moves = (tmp_path / "summary.json").read_text(), Path.rename, []

    def interrupted(source, target):
        moves.append(rename(source, target))
        if len(moves) == moves_allowed + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path, a="new", c="new")
    assert contents(tmp_path) == {"a": "old", "b": "old"}
    assert (tmp_path / "summary.json").read_text() == summary


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "taken").write_text("")
    for folder in ["taken", "taken/below"]:
        with pytest.raises(InputError, match="Cannot write to"):
            check_folder(tmp_path / folder, [])
