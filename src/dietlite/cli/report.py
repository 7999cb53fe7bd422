"""`dietlite report`: tables and a plot for the runs in a folder."""

from collections.abc import Sequence
from pathlib import Path

from dietlite.console import ArgumentParser
from dietlite.reports.report import report


def main(arguments: Sequence[str]) -> None:
    description = "Prints the runs' scores as Markdown, and saves report.csv and report.png beside them."
    parser = ArgumentParser(prog="dietlite report", description=description)
    parser.add_argument("folder", metavar="DIR", type=Path, help="a sweep's folder, or any folder with runs below it")
    report(parser.parse_args(arguments).folder.expanduser())
