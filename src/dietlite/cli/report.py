"""`dietlite report`: tables and plots for the runs in a folder."""

from collections.abc import Sequence
from pathlib import Path

from dietlite.cli.options import add_force
from dietlite.console import ArgumentParser


def main(arguments: Sequence[str]) -> None:
    """Runs the command."""
    description = "Prints the runs' scores as Markdown, and saves report.csv and report.png beside them."
    parser = ArgumentParser(prog="dietlite report", description=description)
    parser.add_argument("folder", metavar="DIR", type=Path, help="a sweep's folder, or any folder with runs below it")
    parser.add_argument("--latex", action="store_true", help="print the tables for a paper, and save report.tex")
    add_force(parser)
    options = parser.parse_args(arguments)

    from dietlite.evaluation.reports.report import report, report_in_latex  # scipy and matplotlib each take a while

    write = report_in_latex if options.latex else report
    write(options.folder.expanduser(), options.force)
