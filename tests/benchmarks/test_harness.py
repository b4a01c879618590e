import numpy as np
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_info

from benchmarks import Row, __main__, best_time, public_data, time_command
from benchmarks._page import write_section
from benchmarks._suite import Results, suite_names
from finmine._core.parallel import thread_count


def results(name, seconds):
    return Results(name, name.title(), "How.", [Row("a | b", 1, seconds, "peer", 3.0)], "a machine")


def test_a_row_reads_in_fitting_units_with_its_ratio():
    cells = Row("work", 2, 0.044, "peer", 3.7).cells()
    assert cells == ("work", "2", "44 ms", "peer", "3.7 s", "84×", "")
    assert Row("work", 1, 12.0, note="90 MB").cells() == ("work", "1", "12 s", "", "", "", "90 MB")


def test_a_rerun_rewrites_only_its_own_section(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Title\n")
    for measured in results("one", 1.0), results("two", 1.5):
        write_section(measured, page)
    before = page.read_text(encoding="utf-8")
    write_section(results("one", 0.5), page)
    old, new = "1.0 s | peer | 3.0 s | 3.0×", "500 ms | peer | 3.0 s | 6.0×"
    assert rf"| a \| b | 1 | {old}" in before
    assert page.read_text(encoding="utf-8") == before.replace(old, new)


@pytest.mark.parametrize(("flags", "writes"), [([], 1), (["--print-only"], 0)])
def test_the_page_is_written_unless_only_printing(monkeypatch, flags, writes):
    written = []
    monkeypatch.setattr(__main__, "run_suite", lambda name: results(name, 1.0))
    monkeypatch.setattr(__main__, "write_section", written.append)
    assert "dtw" in suite_names()
    assert "3.0×" in CliRunner().invoke(__main__.main, ["dtw", *flags]).output
    assert len(written) == writes


@pytest.mark.parametrize("threads", [1, 2])
def test_timed_work_gets_the_stated_threads(threads):
    seen = set()

    def work():
        seen.update({thread_count()}, (pool["num_threads"] for pool in threadpool_info()))

    best_time(work, threads)
    assert max(seen) == threads


def test_a_command_is_charged_its_own_memory_only():
    ballast = np.ones(200_000_000, np.uint8)
    cost = time_command("python", "-c", "b'x' * 60_000_000", repeats=1)
    assert 60 < cost.megabytes < ballast.nbytes / 2e6


def test_a_failed_command_is_not_a_timing():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        time_command("python", "-c", "1 / 0")


def test_public_data_is_found_or_skipped(tmp_path, monkeypatch):
    monkeypatch.setenv("FINMINE_DATA", str(tmp_path))
    (tmp_path / "here.csv").touch()
    assert (public_data("here.csv"), public_data("gone.csv")) == (tmp_path / "here.csv", None)
