"""Measures dietlite beside its peers: the same splits, one scorer. docs/benchmarks.md has the figures.

Finished rows are kept, so the command can be stopped and repeated. It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from environments import prepare
from measuring import timed

from dietlite import Splits
from dietlite.data import corpora
from dietlite.data.corpus import Place, Record, Resources
from dietlite.data.download import cache_folder
from dietlite.data.readers import read_corpus
from dietlite.data.splits import SplitsWithResources, deal_folds
from dietlite.data.writers import write
from dietlite.features.encoders.hub import locate
from dietlite.storage import megabytes_in, write_text

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FOLDS = 3


class Work(NamedTuple):
    splits: Callable[[], list[Splits]]
    overrides: list[str]  # dietlite's
    rasas_epochs: int | None = None  # where all would take hours; such a run gives a time only


class Contender(NamedTuple):
    script: str
    environment: str
    options: tuple[str, ...] = ()
    encoder: str | None = None


def financial_demo() -> list[Splits]:
    """The folds of `dietlite evaluate --folds`."""
    corpus = read_corpus(Path(os.environ.get("DIETLITE_DATA", ""), "assistants/financial-demo"))
    dealt = list(zip(corpus.examples, deal_folds(corpus.examples, FOLDS, seed=0), strict=True))
    return [
        SplitsWithResources(
            train=[example for example, at in dealt if at != fold],
            test=[example for example, at in dealt if at == fold],
            resources=corpus.resources,
        )
        for fold in range(FOLDS)
    ]


WORK = {
    "financial-demo": Work(financial_demo, ["dataset=files"]),
    "nlu-benchmark": Work(lambda: [corpora.nlu_benchmark(1)], ["dataset=nlu_benchmark"], rasas_epochs=3),
    # Rasa's batches grow to 256 by the last epoch, which on ATIS needs over 24 GB. A single epoch keeps them at 64.
    "atis": Work(lambda: [corpora.atis()], ["dataset=atis"], rasas_epochs=1),
    "banking77-10": Work(lambda: [corpora.banking77(10)], ["dataset=banking77", "dataset.shots=10"]),
}
CONTENDERS = {
    "dietlite": Contender("ours.py", "dietlite"),
    "rasa": Contender("rasa_default.py", "rasa"),
    "tfidf-crf": Contender("tfidf_crf.py", "classical"),
    "dietlite-minilm": Contender("ours.py", "dietlite", ("features=sparse+minilm",), MINILM),
    "logistic-minilm": Contender("frozen_logistic.py", "sentence-transformers", (MINILM,), MINILM),
}


def save_data(splits: Splits, folder: Path) -> None:
    records = [Record(example, Place("train", line)) for line, example in enumerate(splits.train, 1)]
    resources = splits.resources if isinstance(splits, SplitsWithResources) else Resources()
    for kind, name in (("jsonl", "train.jsonl"), ("yaml", "train.yml")):
        write_text(folder / name, write(records, resources, kind)[0])
    write_text(folder / "texts.json", json.dumps([example.text for example in splits.test]))


def compete(contender: Contender, environment: Path, work: Work, splits: Splits) -> dict[str, Any]:
    """In a new folder, so that no contender finds a cache of its own."""
    command = [environment / "bin/python", Path(__file__).resolve().parent / "contenders" / contender.script]
    is_cut_short = work.rasas_epochs and contender.environment == "rasa"
    options = [*contender.options, *(work.overrides if contender.environment == "dietlite" else [])]
    options += [f"{work.rasas_epochs}"] if is_cut_short else []
    data = Path(os.environ.get("DIETLITE_DATA", cache_folder())).resolve()
    with TemporaryDirectory() as name, chdir(name):
        folder, model = Path(name), Path(name, "run")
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


def measure(name: str, works: list[str], out: Path) -> None:
    contender = CONTENDERS[name]
    if not (missing := [work for work in works if not (out / work / f"{name}.json").exists()]):
        return
    environment = prepare(contender.environment, out / "environments")
    sizes = {"install_megabytes": megabytes_in(environment / "lib"), "encoder_megabytes": 0.0}
    if contender.environment == "dietlite":
        sizes["inference_megabytes"] = megabytes_in(prepare("dietlite-inference", out / "environments") / "lib")
    if contender.encoder:  # which also downloads it, outside the timing
        sizes["encoder_megabytes"] = (locate(contender.encoder, None).folder / "model.safetensors").stat().st_size / 1e6
    for work in missing:
        print(f"{name} on {work}", flush=True)
        runs = [compete(contender, environment, WORK[work], splits) for splits in WORK[work].splits()]
        (out / work).mkdir(exist_ok=True)
        write_text(out / work / f"{name}.json", json.dumps({"runs": runs, **sizes}))


def report(out: Path) -> list[bool]:
    """Of all rows so far. Its imports come late, since Linux hands a parent's peak memory on to its children."""
    from peer_report import Row, check, plot, tables

    results = {}
    for name, work in WORK.items():
        if files := {one: file for one in CONTENDERS if (file := out / name / f"{one}.json").exists()}:
            gold = [example for splits in work.splits() for example in splits.test]
            results[name] = {one: Row(gold, json.loads(file.read_bytes())) for one, file in files.items()}
    write_text(out / "peers.md", text := tables(results))
    plot(results, out / "peers.png")
    print(text)
    return check(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--out", type=Path, default=Path("outputs/peers"), help="delete a row to measure it anew")
    options = parser.parse_args()
    for name in options.only:
        measure(name, options.work, options.out.resolve())
    sys.exit(0 if all(report(options.out)) else 1)


if __name__ == "__main__":
    main()
