"""`dietlite bundle`: a copy of a model that holds its encoder."""

from collections.abc import Sequence
from pathlib import Path

from dietlite.cli.options import add_encoder, add_force, add_trust_code, out_folder_for_model
from dietlite.console import ArgumentParser, show
from dietlite.outputs import staged_output_folder
from dietlite.storage.saved_model import read_model, require_weights, write_model


def main(arguments: Sequence[str]) -> None:
    """Writes the copy, and says where it is."""
    description = "Copies a model together with its encoder, so that it runs with no network."
    parser = ArgumentParser(prog="dietlite bundle", description=description)
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's folder, or the model folder inside it")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder, or an earlier bundle's")
    add_force(parser)
    add_encoder(parser)
    add_trust_code(parser)
    options = parser.parse_args(arguments)
    out = out_folder_for_model(options)
    model = read_model(options.model.expanduser(), options.encoder, trust_code=options.trust_code)
    require_weights(model, "bundled: it holds its encoder already")
    with staged_output_folder(out) as draft:
        write_model(model, draft, bundle=True)
    show(f"Saved in {out}")
