"""Measure everything again, and rewrite the page's tables: python -m benchmarks.holds_up [NAME]"""

import re
import sys
from pathlib import Path

from benchmarks.holds_up import choices, placement, setups
from benchmarks.holds_up.years import real_years

PAGE = Path(__file__).parents[2] / "docs" / "methods-what-holds-up.md"
TABLES = {**setups.TABLES, **choices.TABLES, **placement.TABLES}


def main(names: list[str]) -> None:
    """Replace what stands between each table's two marks. The prose stays as it is."""
    years = real_years()
    for name in names or TABLES:
        rows = list(TABLES[name](years))
        rule = ["---", *["--:"] * (len(rows[0]) - 1)]
        lines = [rows[0], rule, *(row.values() for row in rows)]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        print(table, end="\n\n")
        marked = re.compile(f"(<!-- table: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
        PAGE.write_text(marked.sub(rf"\g<1>{table}\n\g<2>", PAGE.read_text("utf-8")), "utf-8")


main(sys.argv[1:])
