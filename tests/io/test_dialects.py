"""Random tables, written by the standard library in random dialects, read back equal."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

from hypothesis import given, settings, strategies as st

from finmine.io import read_prices, read_table

WORDS = ["own", "Zoë Müller", "a, b; c", 'a "b"', "36 months", "two\nlines", "<b>|", "O'Brien"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%Y/%m/%d"]

dialects = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([".", ".,", ",", ",.", ",\xa0"]),
        "date": st.sampled_from(DATES),
        "missing": st.sampled_from(["", "NA", "null", "?", "#N/A"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "above": st.sampled_from([[], [["Report"], []], [["Exported by hand"], ["# Source: x"]]]),
        "below": st.sampled_from([[], [[], []], [["Source: our books"]]]),
        "trailing": st.booleans(),
        "gzip": st.booleans(),
    }
)


def written(value, dialect):
    if isinstance(value, float):
        decimal, *thousands = dialect["marks"]
        return f"{value:,.2f}".translate({ord("."): decimal, ord(","): "".join(thousands)})
    if isinstance(value, date):
        return value.strftime(dialect["date"])
    return dialect["missing"] if value is None else str(value)


def save(folder, names, rows, dialect):
    text = io.StringIO()
    options = {"delimiter": dialect["separator"], "quoting": dialect["quoting"]}
    cells = [names, *([written(value, dialect) for value in row] for row in rows)]
    for row in [
        *dialect["above"],
        *(row + [""] * dialect["trailing"] for row in cells),
        *dialect["below"],
    ]:
        line = io.StringIO()
        csv.writer(line, **options).writerow(row)
        text.write(line.getvalue().removesuffix("\r\n") + dialect["line_end"])
    data = text.getvalue().encode(dialect["encoding"])
    path = folder.mktemp("dialect") / "table.csv"
    path.write_bytes(gzip.compress(data) if dialect["gzip"] else data)
    return path


@settings(max_examples=100)
@given(dialects, st.integers(0, 2**32), st.integers(1, 30))
def test_tables(tmp_path_factory, dialect, seed, height):
    rng = random.Random(seed)
    makers = {
        "amount": lambda row: rng.randint(-(10**8), 10**8) * 2 / 100 + 0.01,
        "count": lambda row: rng.randint(-5, 5000),
        "purpose": lambda row: rng.choice(WORDS),
        "account": lambda row: f"0{rng.randint(0, 9999)}",
        "issued": lambda row: date(2020, 1, 13) + timedelta(row * 9),
    }
    names = rng.sample(list(makers), rng.randint(2, 5))
    rows = [[makers[name](row) for name in names] for row in range(height)]
    rows = [[round(cell, 2) if isinstance(cell, float) else cell for cell in row] for row in rows]
    for row in rows[1:]:
        if len(names) > 2 and rng.random() < 0.3:
            row[rng.randrange(len(names))] = None
    frame = read_table(save(tmp_path_factory, names, rows, dialect))
    assert frame.columns == names
    assert [list(row) for row in frame.rows()] == rows


@settings(max_examples=50)
@given(dialects, st.integers(0, 2**32), st.booleans())
def test_prices(tmp_path_factory, dialect, seed, wide):
    rng = random.Random(seed)
    tickers = sorted(rng.sample(["000001", "A", "BRK.B", "LOW", "M&M", "NA", "7203"], 3))
    days = [date(2020, 1, 13) + timedelta(day) for day in range(rng.randint(1, 30))]
    close = [[rng.randint(100, 10**6) / 100 for _ in days] for _ in tickers]
    if wide:
        names, rows = ["Date", *tickers], list(zip(days, *close, strict=True))
    else:
        names = ["Symbol", "Date", "Close"]
        rows = [
            (t, *bar)
            for t, own in zip(tickers, close, strict=True)
            for bar in zip(days, own, strict=True)
        ]
    rng.shuffle(rows)
    panel = read_prices(save(tmp_path_factory, names, rows, dialect))
    assert (panel.tickers, panel.dates.tolist(), panel.close.tolist()) == (tickers, days, close)
