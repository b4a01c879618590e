import threading
from contextlib import contextmanager

import pytest
from hypothesis import given, strategies as st
from threadpoolctl import threadpool_info

from finmine import InputError
from finmine._core.parallel import parallel_map, spans, thread_count, workers
from finmine._core.progress import Observer, observed_by


@given(st.lists(st.integers()), st.integers(1, 4))
def test_answers_come_in_the_order_of_the_blocks(blocks, jobs):
    assert list(parallel_map(pow, blocks, 2, n_jobs=jobs)) == [block**2 for block in blocks]


@given(st.integers(0, 200), st.integers(1, 50))
def test_spans_cover_every_place_once(total, size):
    places = list(range(total))
    assert [place for span in spans(total, size) for place in places[span]] == places


def _threads_of_an_inner_map(_):
    return {threading.get_ident(), *parallel_map(lambda _: threading.get_ident(), range(8))}


def test_a_map_inside_a_block_stays_on_its_thread():
    assert {len(seen) for seen in parallel_map(_threads_of_an_inner_map, range(4), n_jobs=2)} == {1}


def test_blas_has_one_thread_inside_a_block():
    import numpy  # noqa: F401

    pools = parallel_map(lambda _: threadpool_info(), range(2), n_jobs=2)
    assert {pool["num_threads"] for found in pools for pool in found} == {1}


def test_an_error_in_a_block_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda block: 1 / block, [1, 0, 2], n_jobs=2))


def test_workers_set_the_default_and_a_call_overrides_it():
    with workers(3):
        assert (thread_count(), thread_count(5)) == (3, 5)
    with pytest.raises(InputError, match="cannot be 0"):
        thread_count(0)


def test_progress_advances_once_a_block():
    heard = []

    class Recorder(Observer):
        @contextmanager
        def stage(self, description, total):
            heard.append((description, total))
            yield lambda: heard.append("step")

    with observed_by(Recorder()):
        list(parallel_map(abs, range(3), description="Counting"))
    assert heard == [("Counting", 3), "step", "step", "step"]
