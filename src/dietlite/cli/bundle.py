"""`dietlite bundle`: a copy of a model that holds its encoder."""

from collections.abc import Sequence
from pathlib import Path

from dietlite.cli.options import add_encoder, new_folder
from dietlite.console import ArgumentParser
from dietlite.inference.saved import read_model, require_weights, write_model


def main(arguments: Sequence[str]) -> None:
    """Writes the copy, and says where it is."""
    description = "Copies a model together with its encoder, so that it runs with no network."
    parser = ArgumentParser(prog="dietlite bundle", description=description)
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's folder, or the model folder inside it")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    add_encoder(parser)
    options = parser.parse_args(arguments)
    out = new_folder(options.out)
    model = read_model(options.model.expanduser(), options.encoder)
    require_weights(model, "bundled: it holds its encoder already")
    write_model(model, out, bundle=True)
    print(f"Saved in {out}")
