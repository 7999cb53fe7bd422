"""`dietlite export`: a model as ONNX, and what that costs in accuracy."""

from collections.abc import Sequence
from pathlib import Path

from dietlite.cli.options import add_encoder, add_force, add_trust_code, out_folder_for_model
from dietlite.console import ArgumentParser, show
from dietlite.data.user_files import select
from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.scores import ALL_TASK_NAMES, score
from dietlite.files import megabytes_in
from dietlite.formats import read_corpus
from dietlite.model import Model
from dietlite.outputs import staged_output_folder
from dietlite.pipeline.pipeline import Pipeline
from dietlite.schema import Example
from dietlite.storage.export import export
from dietlite.storage.run_folder import RunFolder
from dietlite.storage.saved_model import initialize, read_model


def main(arguments: Sequence[str]) -> None:
    """Exports the model and, where there are test examples, prints its scores before and after."""
    options = _parser().parse_args(arguments)
    source = options.model.expanduser()
    out = out_folder_for_model(options, options.data)
    saved = initialize(read_model(source, options.encoder, trust_code=options.trust_code), source)
    examples, _ = RunFolder(source).read_predictions()
    if options.data:
        examples = [record.example for record in select(read_corpus(options.data), "test")]
    with staged_output_folder(out) as draft:
        export(saved, draft, options.int8)
        megabytes = megabytes_in(draft)
    show(f"Saved in {out}: {megabytes:.1f} MB")
    if examples:
        _print_scores(examples, saved, initialize(read_model(out, trust_code=options.trust_code), out))
    else:
        print("There are no test examples. To compare the scores, give --data.")


def _parser() -> ArgumentParser:
    description = "Writes a model as ONNX, with its encoder. The folder works wherever a MODEL is asked for."
    parser = ArgumentParser(prog="dietlite export", description=description)
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's folder, or the model folder inside it")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder, or an earlier export's")
    add_force(parser)
    parser.add_argument("--int8", action="store_true", help="a quarter of the size, and a faster encoder")
    parser.add_argument(
        "--data", metavar="PATH", type=Path, help="to compare scores on; by default the run's test split"
    )
    add_encoder(parser)
    add_trust_code(parser)
    return parser


def _print_scores(examples: Sequence[Example], original: Pipeline, exported: Pipeline) -> None:
    before = _f1_by_task(original, examples)
    after = _f1_by_task(exported, examples)
    heading = f"F1 on {len(examples):,} examples"
    print(f"{heading:<24}{'before':>10}{'exported':>10}")
    for task in before:
        print(f"{ALL_TASK_NAMES[task]:<24}{before[task]:>10.2f}{after[task]:>10.2f}")


def _f1_by_task(model: Pipeline, examples: Sequence[Example]) -> dict[str, float]:
    predictions = predict_examples(Model(model), examples)
    scores = score(examples, predictions, model.labels)
    return {task: 100 * scores[task]["micro"]["f1"] for task in scores}
