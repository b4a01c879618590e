import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def _one_blas_thread():
    """statsmodels multiplies tiny matrices, which threads only slow down."""
    with threadpool_limits(1):
        yield
