"""Lets `python -m finmine` stand for the `finmine` command."""

from finmine.cli import main

if __name__ == "__main__":
    main(prog_name="finmine")
