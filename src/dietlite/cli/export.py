"""`dietlite export`: a model as ONNX, and what that costs in accuracy."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from dietlite.cli.options import add_encoder, new_folder
from dietlite.data.readers import read_corpus
from dietlite.data.user_files import select
from dietlite.evaluation.scores import ALL_TASK_NAMES, score
from dietlite.inference.export import export
from dietlite.inference.model import Model
from dietlite.inference.saved import read_model
from dietlite.runs.folder import RunFolder
from dietlite.storage import megabytes_in


def main(arguments: Sequence[str]) -> None:
    description = "Writes a model as ONNX, with its encoder. The folder works wherever a MODEL is asked for."
    parser = argparse.ArgumentParser(prog="dietlite export", description=description)
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's folder, or the model folder inside it")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    parser.add_argument("--int8", action="store_true", help="store weights in eight bits, a quarter of the size")
    parser.add_argument(
        "--data", metavar="PATH", type=Path, help="to compare scores on; by default the run's test split"
    )
    add_encoder(parser)
    options = parser.parse_args(arguments)
    source, out = options.model.expanduser(), new_folder(options.out)
    saved = read_model(source, options.encoder)
    examples, _ = RunFolder(source).read_predictions()
    if options.data:
        examples = [record.example for record in select(read_corpus(options.data), "test")]
    export(saved, out, options.int8)
    print(f"Saved in {out}: {megabytes_in(out):.1f} MB")
    if not examples:
        print("There are no test examples. To compare the scores, give --data.")
        return
    before, after = (
        score(examples, Model(model).parse_batch(example.text for example in examples), saved.labels)
        for model in (saved, read_model(out))
    )
    print(f"{f'F1 on {len(examples):,} examples':<24}{'before':>10}{'exported':>10}")
    for task in before:
        print(
            f"{ALL_TASK_NAMES[task]:<24}"
            + "".join(f"{100 * one[task]['micro']['f1']:>10.2f}" for one in (before, after))
        )
