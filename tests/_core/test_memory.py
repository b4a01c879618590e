import pytest
from hypothesis import given, strategies as st

from finmine import InputError
from finmine._core.memory import memory_bytes, memory_text


@pytest.mark.parametrize(
    ("written", "size"),
    [("2GB", 2e9), (" 2 gb ", 2e9), ("2G", 2e9), (2, 2e9), (".5", 5e8), ("512MiB", 2**29)],
)
def test_an_amount_is_read_as_people_write_it(written, size):
    assert memory_bytes(written) == size


@pytest.mark.parametrize("written", ["", "lots", "-1GB", "1,5GB", "1kB", 0, 2e9, float("nan")])
def test_anything_else_is_refused_with_an_example(written):
    with pytest.raises(InputError, match="such as 500MB"):
        memory_bytes(written)


@given(st.integers(10**7, 10**14))
def test_an_amount_that_a_message_suggests_is_enough_and_not_much_more(size):
    assert size <= memory_bytes(memory_text(size)) <= 1.1 * size
