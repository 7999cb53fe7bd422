"""Measures `allow` and the second opinion. docs/dialogue.md has the figures.

Finished runs and the LLM's answers are kept in `--out`, so the command can be stopped and repeated. It exits with 1 if
a target is missed. `real` needs a server that speaks OpenAI's chat protocol, and is left out without one.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean, median

from measuring import at_least

import dietlite
from dietlite import Example
from dietlite.data import corpora
from dietlite.pipeline.allowed_intents import AllowedIntents
from dietlite.pipeline.fallback import DEFAULT_THRESHOLD, Fallback
from dietlite.pipeline.second_opinion import OUT_OF_SCOPE, SecondOpinion
from dietlite.schema import FALLBACK

BOTS = ("curekart", "sofmattress")
PRIORS = (1, 0.5, 0.3, 0.2, 0.1, 0.01)
THRESHOLDS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
ALLOWED = 3  # intents at each turn
SHOTS = 10  # of CLINC150's training examples, for each intent
WEEKS = 3


class PerfectLlm:
    """Stands in for an LLM: it answers with the corpus's label if that is among the candidates."""

    def __init__(self, examples: Iterable[Example]) -> None:
        self._labels = {" ".join(example.text.split()): example.intent for example in examples}

    def choose(self, instructions: str, message: str, choices: Sequence[str]) -> str:
        label = self._labels[json.loads(message)["message"]]
        return label if label in choices else OUT_OF_SCOPE


def with_perfect_llm(run: Path, examples: Sequence[Example]) -> dietlite.Model:
    """The run's model, with the product's own choice of candidates."""
    component = SecondOpinion(PerfectLlm(examples), masks=False)
    pipeline = dietlite.load(run).pipeline.with_components(component)
    component.initialize(pipeline)
    return dietlite.Model(pipeline)


def trained(name: str, examples: Sequence[Example], options: argparse.Namespace) -> Path:
    """The folder of a run with the defaults for a user's own data, and with `--set`."""
    run = options.out / "-".join([name, *options.set]).replace("=", "_")
    if not (run / "metrics.json").exists():
        dietlite.fit(run, {"seed": 0} | dict(one.split("=", 1) for one in options.set), train=examples)
    return run


def percent(flags: Iterable[bool]) -> float:
    """The share of true ones."""
    return 100 * fmean(flags)


def show(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def answers(model: dietlite.Model, examples: Sequence[Example], **about: object) -> list[str]:
    """The intents as they are served."""
    return [one.intent.name for one in model.parse_batch([example.text for example in examples], **about)]


def accuracy(examples: Sequence[Example], names: Sequence[str]) -> float:
    """The fallback is right for a message that is out of scope."""
    return percent(name == example.intent for example, name in zip(examples, names, strict=True))


def allow(options: argparse.Namespace) -> list[bool]:
    """On validation data: what each prior gains where the message fits the turn, and risks where it does not."""
    clinc = corpora.clinc150()
    shots: dict[str, list[Example]] = {}
    for example in clinc.train:
        shots.setdefault(example.intent, []).append(example)
    few = [example for intent, examples in shots.items() if intent != "oos" for example in examples[:SHOTS]]
    valid = [Example(one.text, FALLBACK if one.intent == "oos" else one.intent) for one in clinc.valid]
    curekart = corpora.hint3("curekart")
    show("Corpus", "Prior", "Fits: right", "Other: pressed", "Other, rival allowed: pressed", "Out of scope: pressed")
    for name, train, examples in (("clinc150", few, valid), ("curekart", curekart.train, curekart.test)):
        model = dietlite.load(trained(name, train, options))
        random = Random(0)
        inside = [example for example in examples if example.intent != FALLBACK]
        outside = [example for example in examples if example.intent == FALLBACK]
        others = [random.sample([one for one in model.intents if one != gold.intent], ALLOWED) for gold in inside]
        fitting = [[gold.intent, *names[1:]] for gold, names in zip(inside, others, strict=True)]
        rivals = []
        for gold, names, found in zip(inside, others, model.parse_batch(one.text for one in inside), strict=True):
            rival = next(one.name for one in found.intent_ranking if one.name not in (gold.intent, FALLBACK))
            rivals.append([rival, *names[1:]])
        anything = [random.sample(model.intents, ALLOWED) for _ in outside]

        show(name, "no allow", accuracy(inside, answers(model, inside)), "", "", "")
        for prior in PRIORS:
            model.pipeline.require(AllowedIntents).prior = prior
            cases = ((inside, others), (inside, rivals), (outside, anything))
            pressed = [percent(one != FALLBACK for one in answers(model, some, allow=lists)) for some, lists in cases]
            show(name, f"{prior:g}", accuracy(inside, answers(model, inside, allow=fitting)), *pressed)
    return []


def ceiling(options: argparse.Namespace) -> list[bool]:
    """For each threshold: what is sent, and what a perfect LLM would make of it."""
    show("Bot", "Threshold", "Sent", "Sent, in scope", "Right intent among the candidates", "Alone", "Ceiling")
    at_default = {}
    for bot in BOTS:
        corpus = corpora.hint3(bot)
        model = with_perfect_llm(trained(bot, corpus.train, options), corpus.test)
        for threshold in THRESHOLDS:
            model.pipeline.require(Fallback).set_threshold(threshold)
            docs = model.parse_locally(example.text for example in corpus.test)
            alone = accuracy(corpus.test, [doc.intent.name for doc in docs])
            model.ask_llm(docs)
            pairs = zip(corpus.test, docs, strict=True)
            covered = [
                doc.intent.name == gold.intent for gold, doc in pairs if doc.decided_by and gold.intent != FALLBACK
            ]
            sent = percent(bool(doc.decided_by) for doc in docs)
            best = accuracy(corpus.test, [doc.intent.name for doc in docs])
            show(bot, f"{threshold:g}", sent, len(covered), percent(covered), alone, best)
            if threshold == DEFAULT_THRESHOLD:
                at_default[bot] = percent(covered)
    return [at_least(f"{bot}, right intent among the candidates", share, 90) for bot, share in at_default.items()]


def weeks(options: argparse.Namespace) -> list[bool]:
    """Each week a quarter of the messages arrives, and the LLM's answers are learnt. The last quarter measures."""
    show("Bot", "After week", "Labels added", "Sent", "Alone", "In scope, alone", "Ceiling")
    for bot in BOTS:
        corpus = corpora.hint3(bot)
        messages = Random(0).sample(list(corpus.test), len(corpus.test))
        held_out, *logs = (messages[start :: WEEKS + 1] for start in range(WEEKS + 1))
        inside = [example for example in held_out if example.intent != FALLBACK]
        added: list[Example] = []
        for week in range(WEEKS + 1):
            run = trained(f"{bot}-week{week}" if week else bot, [*corpus.train, *added], options)
            local = dietlite.load(run)
            model = with_perfect_llm(run, messages)
            alone = (accuracy(held_out, answers(local, held_out)), accuracy(inside, answers(local, inside)))
            found = model.parse_batch(example.text for example in held_out)
            sent = percent(bool(one.decided_by) for one in found)
            show(bot, week, len(added), sent, *alone, accuracy(held_out, [one.intent.name for one in found]))
            if week < WEEKS:
                replies = model.parse_batch(example.text for example in logs[week])
                added += [Example(one.text, one.intent.name) for one in replies if one.decided_by]
    return []


def real(options: argparse.Namespace) -> list[bool]:
    """A real LLM, on a sample of SOFMattress's messages that are sent. They are asked about one at a time."""
    if not options.llm_url:
        return []
    corpus = corpora.hint3("sofmattress")
    run = trained("sofmattress", corpus.train, options)
    pairs = zip(corpus.test, answers(dietlite.load(run), corpus.test), strict=True)
    sent = [example for example, name in pairs if name == FALLBACK]
    sample = Random(0).sample(sent, min(options.sample, len(sent)))
    model = dietlite.load(run, llm_url=options.llm_url, llm_model=options.llm_model, llm_timeout=300)
    path = options.out / f"{run.name}-{options.llm_model.replace('/', '-')}.json"
    kept = json.loads(path.read_text()) if path.exists() else {}
    for example in sample:
        if example.text not in kept or kept[example.text]["failure"]:
            started = time.perf_counter()
            found = model.parse(example.text)
            seconds = time.perf_counter() - started
            kept[example.text] = {"intent": found.intent.name, "failure": found.llm_failure, "seconds": seconds}
            path.write_text(json.dumps(kept))
    rows = [kept[example.text] for example in sample]
    show("LLM", "Sample", "In scope", "Right without", "Right with", "Ceiling", "Failures", "Median seconds")
    show(
        options.llm_model,
        f"{len(sample)} of {len(sent)}",
        sum(example.intent != FALLBACK for example in sample),
        accuracy(sample, [FALLBACK] * len(sample)),
        accuracy(sample, [row["intent"] for row in rows]),
        accuracy(sample, answers(with_perfect_llm(run, sample), sample)),
        sum(bool(row["failure"]) for row in rows),
        median(row["seconds"] for row in rows),
    )
    return []


def main() -> None:
    """Runs the parts that the arguments name."""
    parts = {"allow": allow, "ceiling": ceiling, "weeks": weeks, "real": real}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--set", metavar="KEY=VALUE", nargs="+", default=[], help="overrides for training")
    parser.add_argument("--llm-url")
    parser.add_argument("--llm-model")
    parser.add_argument("--sample", type=int, default=50)
    parser.add_argument("--out", type=Path, default=Path("outputs/second-opinion"))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    met = []
    for name in options.only:
        met += parts[name](options)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
