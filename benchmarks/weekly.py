"""Measures whether triage pays, what a large log costs it, and how well the report finds wrong labels.

docs/improving.md has the figures. Finished runs are kept in `--out`, so the command can be stopped and repeated. It
exits with 1 if a target is missed. `wrong-labels` needs a Rasa project, and is left out without one.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean, stdev

from measuring import at_least, at_most, timed

import dietlite
from dietlite import Example
from dietlite.corpus import Corpus
from dietlite.data import corpora
from dietlite.evaluation.evaluate import assess
from dietlite.evaluation.review.messages import Message
from dietlite.evaluation.review.triage import triage
from dietlite.formats import read_corpus
from dietlite.serving.message_log import MessageLog
from dietlite.training.hydra_app.cross_validation import cross_validate

BOTS = ("curekart", "sofmattress")
LABELLED = 100
LOG_SIZE = 100_000
WRONG_SHARE = 0.05


def spread(values: Sequence[float]) -> str:
    """The mean, and for several values their standard deviation."""
    if len(values) == 1:
        return f"{values[0]:.1f}"
    return f"{fmean(values):.1f} ± {stdev(values):.1f}"


def trained(run: Path, examples: Sequence[Example], seed: int) -> dietlite.Model:
    """A model with the defaults for a user's own data."""
    if not (run / "metrics.json").exists():
        dietlite.fit(run, {"seed": seed}, train=examples)
    return dietlite.load(run)


def served_accuracies(bot: str, seed: int, out: Path) -> dict[str, float]:
    """On one half of the bot's test messages: before, and after labelling some of the other half in either way."""
    corpus = corpora.hint3(bot)
    messages = Random(seed).sample(list(corpus.test), len(corpus.test))
    log = messages[: len(messages) // 2]
    held_out = messages[len(messages) // 2 :]
    before = trained(out / f"{bot}-{seed}-before", corpus.train, seed)

    chosen = triage(before, [Message(example.text) for example in log], LABELLED, corpus.train)["messages"]
    by_text = {example.text.strip(): example for example in log}
    additions = {"random": log[:LABELLED], "triage": [by_text[message["text"]] for message in chosen]}
    models = {"before": before}
    for name, added in additions.items():
        models[name] = trained(out / f"{bot}-{seed}-{name}", [*corpus.train, *added], seed)
    return {name: 100 * dietlite.evaluate(model, held_out)["served"]["accuracy"] for name, model in models.items()}


def gain(options: argparse.Namespace) -> list[bool]:
    """Triage's choice against a random one."""
    met = []
    for bot in options.bots:
        runs = [served_accuracies(bot, seed, options.out) for seed in range(options.seeds)]
        leads = [run["triage"] - run["random"] for run in runs]
        print(f"{bot}: " + ", ".join(f"{name} {spread([run[name] for run in runs])}" for name in runs[0]))
        print(f"{bot}, triage's lead: {spread(leads)}; by seed {', '.join(f'{lead:.1f}' for lead in leads)}")
        met.append(at_least(f"{bot}, triage's lead in points", fmean(leads), 2))
    return met


def large_log(options: argparse.Namespace) -> list[bool]:
    """The worst case: nearly all messages differ, as each joins two of Curekart's at random."""
    corpus = corpora.hint3("curekart")
    run = options.out / "curekart-0-before"
    model = trained(run, corpus.train, seed=0)
    log = options.out / "messages.jsonl"
    if not log.exists():
        random = Random(0)
        texts = [" ".join(one.text for one in random.sample(list(corpus.test), 2)) for _ in range(LOG_SIZE)]
        reply = model.parse(texts[0]).to_dict()  # triage parses anew, so one reply gives the lines their size
        MessageLog(log, megabytes=1000).append({"time": "", "model_id": "", **reply, "text": text} for text in texts)
    command = [sys.executable, "-c", "from dietlite.cli import main; main()", "triage", str(run), str(log)]
    cost = timed([*command, "--out", str(options.out / "review")])
    return [at_most("large log, seconds", cost.seconds, 120), at_most("large log, gigabytes", cost.gigabytes, 1)]


def with_wrong_labels(corpus: Corpus, seed: int) -> tuple[Corpus, set[tuple[str, int | None]]]:
    """The corpus with a share of its examples given another intent at random, and the files and lines of those."""
    random = Random(seed)
    records = list(corpus.records)
    intents = sorted({example.intent for example in corpus.examples if example.intent})
    places = set()
    for index in random.sample(range(len(records)), round(WRONG_SHARE * len(records))):
        record = records[index]
        wrong = random.choice([intent for intent in intents if intent != record.example.intent])
        records[index] = record._replace(example=replace(record.example, intent=wrong))
        places.add((record.place.file, record.place.line))
    return replace(corpus, records=records), places


def wrong_labels(options: argparse.Namespace) -> list[bool]:
    """What `dietlite evaluate PROJECT --folds 5` lists. A label that the project itself has wrong counts against it."""
    if not options.project:
        return []
    precisions = []
    recalls = []
    for seed in range(options.seeds):
        corpus, spoilt = with_wrong_labels(read_corpus(options.project), seed)
        kept = options.out / f"wrong-labels-{options.project.name}-{seed}.json"
        if not kept.exists():
            assessment = assess(corpus.records, *cross_validate(corpus, 5, [], None))
            kept.write_text(json.dumps(assessment["likely_wrong_labels"]))
        listed = {(case["file"], case["line"]) for case in json.loads(kept.read_text())}
        precisions.append(100 * len(listed & spoilt) / max(len(listed), 1))
        recalls.append(100 * len(listed & spoilt) / len(spoilt))
    print(f"wrong labels: precision {spread(precisions)}, recall {spread(recalls)}")
    return [at_least("precision", fmean(precisions), 70), at_least("recall", fmean(recalls), 50)]


def main() -> None:
    """Runs the parts that the arguments name."""
    parts = {"gain": gain, "large-log": large_log, "wrong-labels": wrong_labels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--bots", nargs="+", choices=BOTS, default=BOTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--project", type=Path)
    parser.add_argument("--out", type=Path, default=Path("outputs/weekly"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    met = []
    for name in options.only:
        met += parts[name](options)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
