"""What SQLGlot cannot translate for us: how each database turns a cell of any type into text."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Templates in a database's own SQL, in which `:cell` is the cell as it was loaded.

    Attributes
    ----------
    text : str
        The cell as text that compares letter for letter, whatever the table's collation.
    is_text : str
        Whether the cell was loaded as text.
    is_rounded : str or None
        Whether `text` may lose digits of the cell, which is then cast as it is.
    patterns : {"regex", "regex_instr", "glob", "like"}
        How text is matched.
    row : str
        Numbers the rows in the order in which they are read.
    fence : {"materialized", "limit"} or None
        What makes a step run once, where the planner would copy it into each use of its result.
    ignores_case : bool
        Whether two quoted names that differ only in letter case are one column.
    """

    text: str = "CAST(:cell AS TEXT)"
    is_text: str = "LOWER(TYPEOF(:cell)) IN ('text', 'varchar', 'string')"
    is_rounded: str | None = None
    patterns: Literal["regex", "regex_instr", "glob", "like"] = "regex"
    row: str = "ROW_NUMBER() OVER ()"
    fence: Literal["materialized", "limit"] | None = None
    ignores_case: bool = True


DIALECTS = {
    # DuckDB runs this one too, so it uses nothing that only SQLite has.
    "sqlite": Dialect(is_rounded="TYPEOF(:cell) = 'real'", patterns="glob", fence="materialized"),
    "duckdb": Dialect(fence="materialized"),
    "postgres": Dialect(
        text='CAST(:cell AS TEXT) COLLATE "C"',
        is_text="CAST(PG_TYPEOF(:cell) AS TEXT) IN ('text', 'character varying', 'character')",
        fence="materialized",
        ignores_case=False,
    ),
    "mysql": Dialect(
        text="CAST(:cell AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_bin",
        is_text="CHARSET(:cell) <> 'binary'",
        patterns="regex_instr",  # MariaDB has no REGEXP_LIKE
        fence="limit",
    ),
    "spark": Dialect(text="CAST(:cell AS STRING)", row="MONOTONICALLY_INCREASING_ID()"),
    "tsql": Dialect(
        # Without a style, a date would be written as "Jan 31 2024".
        text="CONVERT(NVARCHAR(4000), :cell, 126) COLLATE Latin1_General_100_BIN2",
        is_text="CAST(SQL_VARIANT_PROPERTY(:cell, 'BaseType') AS VARCHAR(20)) LIKE '%char'",
        is_rounded="SQL_VARIANT_PROPERTY(:cell, 'BaseType') = 'float'",
        patterns="like",
        row="ROW_NUMBER() OVER (ORDER BY (SELECT NULL))",
    ),
    "snowflake": Dialect(
        text="COLLATE(CAST(:cell AS VARCHAR), '')",
        is_text="TYPEOF(TO_VARIANT(:cell)) = 'VARCHAR'",
        is_rounded="TYPEOF(TO_VARIANT(:cell)) = 'DOUBLE'",
        patterns="regex_instr",  # its REGEXP_LIKE must match the whole text
        row="ROW_NUMBER() OVER (ORDER BY SEQ8())",
        ignores_case=False,
    ),
    "bigquery": Dialect(text="COLLATE(CAST(:cell AS STRING), '')"),
}
