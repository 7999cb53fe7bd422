"""`dietlite bundle`: a copy of a model that holds its encoder."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from dietlite.errors import ModelError
from dietlite.inference.saved import read_model, write_model


def main(arguments: Sequence[str]) -> None:
    description = "Copies a model together with its encoder, so that it runs with no network."
    parser = argparse.ArgumentParser(prog="dietlite bundle", description=description)
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's folder, or the model folder inside it")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    parser.add_argument("--encoder", metavar="PATH", help="where the model's encoder is now, if it has moved")
    options = parser.parse_args(arguments)
    out = options.out.expanduser().absolute()
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ModelError(f"{out} exists already, and is kept. Choose another --out.")
    write_model(read_model(options.model.expanduser(), options.encoder), out, bundle=True)
    print(f"Saved in {out}")
