"""Run suites, print their tables, and bring the page of timings up to date."""

import traceback

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks._page import write_section
from benchmarks._rows import HEADINGS
from benchmarks._suite import Results, run_suite, suite_names


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(suite_names()))
@click.option("--print-only", is_flag=True, help="Leave docs/performance.md as it is.")
def main(suites: tuple[str, ...], print_only: bool) -> None:
    """Time finmine beside its peers. With no suite named, run them all."""
    console, failed = Console(), []
    for name in suites or suite_names():
        console.print(f"Running {name} …")
        try:
            results = run_suite(name)
        except Exception:  # one broken suite should not cost the others their run
            traceback.print_exc()
            failed.append(name)
            continue
        console.print(_table(results))
        if results.rows and not print_only:
            write_section(results)
    if failed:
        raise click.ClickException(f"These suites failed: {', '.join(failed)}.")


def _table(results: Results) -> Table:
    table = Table(*HEADINGS, title=results.title, caption=results.machine, box=box.SIMPLE_HEAD)
    for row in results.rows:
        table.add_row(*map(Text, row.cells()))
    return table


if __name__ == "__main__":
    main()
