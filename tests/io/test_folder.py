import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from finmine import InputError
from finmine.io._folder import Run, check_folder, write_folder

SUMMARY = {"study": "credit", "versions": {"finmine": "0"}}


def save(folder, inputs=(), study="credit", overwrite=False, **texts):
    files = {name: lambda out, text=text: out.write(text.encode()) for name, text in texts.items()}
    write_folder(
        folder, files, {**SUMMARY, "study": study}, Run(study, inputs, overwrite), ["card"]
    )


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
        '{"study": "credit", "versions": {"finmine": "0"}, "files": ["../precious", ".."]}'
    )
    save(tmp_path / "out", a="new")
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_full_disk_leaves_the_last_run_whole_and_makes_no_new_folder(tmp_path):
    def fill(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    save(tmp_path / "out", a="old", b="old")
    for folder in ["out", "deep/fresh"]:
        with pytest.raises(InputError, match="No space left"):
            write_folder(tmp_path / folder, {"a": lambda _: 0, "b": fill}, SUMMARY, Run("credit"))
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
            check_folder(tmp_path / folder, Run("credit"))


MODEL = {"model.finmine": "fitted"}


def test_another_study_is_replaced_only_when_asked(tmp_path):
    save(tmp_path, **MODEL)
    with pytest.raises(InputError, match=r"holds a credit study and its model.*`overwrite=True`"):
        save(tmp_path, study="forecast", a="new")
    assert contents(tmp_path) == MODEL
    save(tmp_path, study="forecast", overwrite=True, a="new")
    assert contents(tmp_path) == {"a": "new"}


def test_a_summary_without_its_study_is_known_by_its_settings(tmp_path):
    summary = {"versions": {"finmine": "0.1.0"}, "settings": {"bad": None}, "files": []}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    with pytest.raises(InputError, match="holds a credit study"):
        save(tmp_path, study="knn", a="new")
    save(tmp_path, a="new")


def test_predictions_never_replace_a_model(tmp_path):
    save(tmp_path, **MODEL)
    with pytest.raises(InputError, match="holds a model"):
        save(tmp_path, study="predict", overwrite=True, a="new")


def test_an_export_adds_its_files_to_its_models_folder_alone(tmp_path):
    save(tmp_path, report="credit's", **MODEL)
    with pytest.raises(InputError, match="holds a credit study"):
        save(tmp_path, [tmp_path.parent], "export", card="of another model")
    with pytest.raises(InputError, match="changes the model"):
        save(tmp_path, [tmp_path], "export", card="of a new cut-off", **MODEL)
    save(tmp_path, [tmp_path / "model.finmine"], "export", card="sql", report="export's")
    assert contents(tmp_path) == {**MODEL, "report": "credit's", "card": "sql"}
    save(tmp_path, **MODEL)
    assert contents(tmp_path) == MODEL


def test_edited_bins_are_the_users(tmp_path):
    for _ in range(2):
        save(tmp_path, **{"bins.toml": "found"})
    (tmp_path / "bins.toml").write_text("edited")
    for inputs in ([tmp_path / "bins.toml"], []):
        save(tmp_path, inputs, **{"bins.toml": "found again"})
        assert contents(tmp_path) == {"bins.toml": "edited", "bins-2.toml": "found again"}


def test_runs_at_the_same_time_never_mix(tmp_path):
    def run(name):
        save(tmp_path / "out", **{"shared": name, name: name})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, "abcdefghijkl"))
    found = contents(tmp_path / "out")
    assert found == dict.fromkeys(["shared", found["shared"]], found["shared"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_files_have_the_usual_permissions_or_the_last_runs_stricter_ones(tmp_path):
    out, usual = tmp_path / "out", tmp_path / "usual"
    usual.mkdir()
    (usual / "a").touch()
    save(out, a="old", b="old")
    assert out.stat().st_mode == usual.stat().st_mode
    (out / "a").chmod(0o600)
    save(out, a="new", b="new")
    assert (out / "a").stat().st_mode & 0o777 == 0o600
    assert (out / "b").stat().st_mode == (usual / "a").stat().st_mode


KILLED = """
import os, sys
from pathlib import Path
from finmine.io._folder import Run, write_folder

rename, moves = Path.rename, iter(range(int(sys.argv[2])))
Path.rename = lambda *paths: os._exit(9) if next(moves, None) is None else rename(*paths)
files = dict.fromkeys("ac", lambda out: out.write(b"new"))
summary = {"study": "credit", "versions": {"finmine": "0"}}
write_folder(Path(sys.argv[1]), files, summary, Run("credit"))
"""


@pytest.mark.parametrize(("moves", "left"), [(0, "ab"), (3, "ab"), (7, "ac")])
def test_the_next_run_clears_up_after_a_killed_one(tmp_path, moves, left):
    save(tmp_path, a="old", b="old")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(moves)]).returncode == 9
    check_folder(tmp_path, Run("credit"))
    assert contents(tmp_path) == dict.fromkeys(left, "old" if left == "ab" else "new")
