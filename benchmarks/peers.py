"""Measures dietlite beside its peers: the same splits, one scorer. docs/benchmarks.md has the figures.

Each finished row is kept, so the command can be stopped and repeated. It writes the table and the picture of all rows
so far, and exits with 1 only if a peer scores significantly higher than dietlite does on the same features.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from environments import prepare
from measuring import timed

from dietlite import Splits
from dietlite.corpus import Place, Record, Resources
from dietlite.data import corpora
from dietlite.data.download import cache_folder
from dietlite.data.splits import SplitsWithResources, assign_folds
from dietlite.features.encoders.hub import locate
from dietlite.files import megabytes_in, write_text
from dietlite.formats import read_corpus
from dietlite.formats.writers import write

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FOLDS = 3
OUT = Path("outputs/peers")


class Work(NamedTuple):
    """A corpus on which the contenders are measured."""

    splits: Callable[[], list[Splits]]  # one for each fold
    overrides: Sequence[str] = ()  # dietlite's
    is_few_shot: bool = False
    rasas_epochs: int | None = None  # where all would take hours; such a run gives a time only
    rasas_batch_size: int | None = None  # of such a run, in place of batches that grow


class Contender(NamedTuple):
    """A script in contenders/, and the environment in which it runs."""

    script: str
    environment: str
    options: tuple[str, ...] = ()
    encoder: str | None = None
    is_for_few_shots: bool = False  # then it takes part in no other work


def financial_demo() -> list[Splits]:
    """Returns the folds that `dietlite evaluate --folds` would make."""
    corpus = read_corpus(Path(os.environ.get("DIETLITE_DATA", ""), "assistants/financial-demo"))
    dealt = list(zip(corpus.examples, assign_folds(corpus.examples, FOLDS, seed=0), strict=True))
    folds: list[Splits] = []
    for test_fold in range(FOLDS):
        train = [example for example, fold in dealt if fold != test_fold]
        test = [example for example, fold in dealt if fold == test_fold]
        folds.append(SplitsWithResources(train=train, test=test, resources=corpus.resources))
    return folds


WORK = {
    "financial-demo": Work(financial_demo, ["dataset=files"]),
    "nlu-benchmark": Work(lambda: [corpora.nlu_benchmark(1)], ["dataset=nlu_benchmark"], rasas_epochs=3),
    # Rasa's batches grow to 256 by the last epoch, which on ATIS needs over 24 GB. They start at 64.
    "atis": Work(lambda: [corpora.atis()], ["dataset=atis"], rasas_epochs=2, rasas_batch_size=64),
    "banking77-10": Work(lambda: [corpora.banking77(10)], ["dataset=banking77", "dataset.shots=10"], is_few_shot=True),
}
CONTENDERS = {  # the quickest first
    "dietlite-linear": Contender("ours.py", "dietlite-slim", ("model=linear",)),
    "tfidf-crf": Contender("tfidf_crf.py", "classical"),
    "dietlite-linear-minilm": Contender("ours.py", "dietlite-slim", ("model=linear", "features=sparse+minilm"), MINILM),
    "logistic-minilm": Contender("frozen_logistic.py", "sentence-transformers", (MINILM,), MINILM),
    "dietlite": Contender("ours.py", "dietlite"),
    "dietlite-minilm": Contender("ours.py", "dietlite", ("features=sparse+minilm",), MINILM),
    "setfit-minilm": Contender("setfit_few_shot.py", "setfit", (MINILM,), MINILM, is_for_few_shots=True),
    "rasa": Contender("rasa_default.py", "rasa"),
}


def save_data(splits: Splits, folder: Path) -> None:
    """Writes the training examples in both formats that contenders read, and the test texts without their labels."""
    records = [Record(example, Place("train", line)) for line, example in enumerate(splits.train, 1)]
    resources = splits.resources if isinstance(splits, SplitsWithResources) else Resources()
    for kind, name in (("jsonl", "train.jsonl"), ("yaml", "train.yml")):
        text, _warnings = write(records, resources, kind)
        write_text(folder / name, text)
    write_text(folder / "texts.json", json.dumps([example.text for example in splits.test]))


def compete(contender: Contender, environment: Path, work: Work, splits: Splits) -> dict[str, Any]:
    """Trains one contender on one fold, and has it parse the test texts. It runs in a new folder, without any cache."""
    command = [environment / "bin/python", Path(__file__).resolve().parent / "contenders" / contender.script]
    is_cut_short = work.rasas_epochs and contender.environment == "rasa"
    options = list(contender.options)
    if contender.script == "ours.py":
        options += work.overrides
    if is_cut_short:
        options += [f"{number}" for number in (work.rasas_epochs, work.rasas_batch_size) if number]
    data = Path(os.environ.get("DIETLITE_DATA", cache_folder())).resolve()
    with TemporaryDirectory() as name, chdir(name):
        folder = Path(name)
        model = folder / "run"
        env = os.environ | {"DIETLITE_DATA": f"{data}", "DIETLITE_CACHE": name, "RASA_TELEMETRY_ENABLED": "false"}
        save_data(splits, folder)
        model.mkdir()
        seconds, gigabytes = timed([*command, "train", folder, model, *options], env)
        result = {"seconds": seconds, "gigabytes": gigabytes, "model_megabytes": megabytes_in(model / "model")}
        if (model / "epochs.json").exists():
            result["epochs"] = json.loads((model / "epochs.json").read_bytes())
        if not is_cut_short:
            started = time.time()
            timed([*command, "parse", model, folder / "texts.json", folder / "answers.json"], env)
            result["answers"] = json.loads((folder / "answers.json").read_bytes())
            result["start_seconds"] = result["answers"][0]["at"] - started
    return result


def peers_intents(name: str, splits: Splits, out: Path = OUT) -> list[str]:
    """For other benchmarks: the intent that a peer finds in each test text, after training on `splits.train`."""
    contender = CONTENDERS[name]
    environment = prepare(contender.environment, out.resolve() / "environments")
    return [answer["intent"] for answer in compete(contender, environment, Work(list), splits)["answers"]]


def measure(name: str, works: list[str], out: Path) -> None:
    """Measures a contender on each corpus for which `out` has no result yet."""
    contender = CONTENDERS[name]
    works = [work for work in works if WORK[work].is_few_shot or not contender.is_for_few_shots]
    missing = [work for work in works if not (out / work / f"{name}.json").exists()]
    if not missing:
        return
    environment = prepare(contender.environment, out / "environments")
    sizes = {"install_megabytes": megabytes_in(environment / "lib"), "encoder_megabytes": 0.0}
    if contender.encoder:  # which also downloads it, outside the timing
        weights = locate(contender.encoder, None).folder / "model.safetensors"
        if not contender.is_for_few_shots:  # SetFit saves its own, fine-tuned
            sizes["encoder_megabytes"] = weights.stat().st_size / 1e6
    for work in missing:
        print(f"{name} on {work}", flush=True)
        runs = [compete(contender, environment, WORK[work], splits) for splits in WORK[work].splits()]
        (out / work).mkdir(exist_ok=True)
        write_text(out / work / f"{name}.json", json.dumps({"runs": runs, **sizes}))


def report(out: Path) -> list[str]:
    """Prints and saves the table and the picture of all results so far, and returns dietlite's losses."""
    # Imported late, because Linux hands a parent's peak memory on to its children.
    from peer_report import Row, losses, plot, tables, with_earlier_rasa

    results = {}
    for name, work in WORK.items():
        files = {contender: out / name / f"{contender}.json" for contender in CONTENDERS}
        measured = [contender for contender in CONTENDERS if files[contender].exists()]
        if not measured:
            continue
        gold = []
        for splits in work.splits():
            gold += splits.test
        results[name] = {contender: Row(gold, json.loads(files[contender].read_bytes())) for contender in measured}
    if not results:
        sys.exit(f"There are no results in {out}.")
    results = with_earlier_rasa(results)
    text = tables(results)
    write_text(out / "peers.md", text)
    plot(results, out / "peers.png")
    print(text)
    return losses(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [name for name in CONTENDERS if name != "rasa"]
    parser.add_argument("--only", nargs="*", choices=CONTENDERS, default=usual, help="by default, all but rasa")
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--out", type=Path, default=OUT, help="delete a row's file there to measure it anew")
    options = parser.parse_args()
    for name in options.only:
        measure(name, options.work, options.out.resolve())
    if lost := report(options.out):
        sys.exit("\n".join(lost))


if __name__ == "__main__":
    main()
