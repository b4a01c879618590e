"""Input past a limit is refused quickly, by a process that may not take much memory."""

import gzip
import subprocess
import sys
from datetime import date, timedelta

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
import finmine
for path in sys.argv[1:]:
    try:
        finmine.io.read_any(path)
    except finmine.InputError as error:
        print(error)
"""


def test_oversized_input_is_refused_under_a_memory_cap(saved, workbook):
    def days(count):
        return (date(1990, 1, 1) + timedelta(day % 9000) for day in range(count))

    def one_day_each(count):
        return "date,ticker,close\n" + "".join(
            f"{day},T{n},1\n" for n, day in enumerate(days(count))
        )

    names = ",".join(f"c{n}" for n in range(20_000))
    cases = {
        saved(gzip.compress(b"1,2,3,4\n" * 2**21) * 129, "bomb.csv.gz"): "bytes, unpacked",
        saved(gzip.compress(b"x" * 2**24) * 5, "line.csv.gz"): "characters in a line",
        saved("1," * 60_000, "columns.csv"): "50,000 columns",
        saved(f"{names}\n" * 2 + "1\n" * 10**6, "ragged.csv"): "cells",
        saved(one_day_each(250_000), "tickers.csv"): "200,000 tickers",
        saved(one_day_each(20_000), "cells.csv"): "100,000,000 tickers × dates",
        saved(one_day_each(9_000), "sparse.csv"): "under 1% have a price",
        workbook(Data={0: ["x"] * 9000, 1_000_000: [1]}): "cells in a sheet",
    }
    run = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", CAPPED, *cases],
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        env={"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"},
    )
    assert run.returncode == 0, run.stderr
    for limit, message in zip(cases.values(), run.stdout.splitlines(), strict=True):
        assert "over the limit" in message
        assert limit in message
