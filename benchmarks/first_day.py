"""Measures an assistant's first day: names, descriptions, a few examples and a log. docs/first-day.md has the figures.

Each row has the defaults of `dataset=files`. Finished runs are kept in `--out`, so the command can be stopped and
repeated.
"""

import argparse
import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from messages import BOTS, Figures, print_row
from numpy.typing import NDArray
from peers import peers_intents
from transformers import AutoModel, AutoTokenizer

import dietlite
from dietlite import Example
from dietlite.arithmetic import unit_length
from dietlite.data import corpora
from dietlite.data.descriptions import names_in_words
from dietlite.data.splits import draw_shots
from dietlite.evaluation.served import Scope, score_served

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SHOTS = (0, 1, 3, 5, 10)
UNLABELLED = 2000
VALIDATION_ROWS = 1000
CURVES = {  # by the first part of a row's name: its label, and Matplotlib's style
    "log": ("dietlite, with an unlabelled log", "C1s-"),
    "names": ("dietlite", "C0o-"),
    "setfit": ("SetFit", "C4x--"),
    "centroid": ("Nearest centroid", "C7+--"),
}
Settings = dict[str, Any]


def banking77(shots: int, seed: int, part: str) -> tuple[list[Example], list[Example], list[Example]]:
    """The drawn examples, other training rows as a log, and the rows to score. Validation rows are training rows."""
    corpus = corpora.banking77()
    drawn = draw_shots(corpus.train, shots, seed)
    taken = set(drawn)
    others = Random(seed).sample([one for one in corpus.train if one not in taken], UNLABELLED + VALIDATION_ROWS)
    return drawn, others[:UNLABELLED], list(corpus.test) if part == "test" else others[UNLABELLED:]


def accuracy(guesses: Iterable[str | None], rows: Sequence[Example]) -> Figures:
    """The share of the rows whose intent was guessed, in percent."""
    return {"accuracy": 100 * fmean(guess == row.intent for guess, row in zip(guesses, rows, strict=True))}


def with_log(run: Path, settings: Settings, messages: Sequence[Example]) -> Settings:
    """The settings with these messages as the unlabelled log, which is written beside the run."""
    path = run.with_name(f"{run.name}.log.jsonl")
    path.write_text("".join(json.dumps({"text": message.text}) + "\n" for message in messages))
    return settings | {"dataset.unlabelled": str(path.resolve())}


def few_shots(run: Path, settings: Settings, shots: int, part: str, uses_log: bool) -> Figures:
    """BANKING77's accuracy before the fallback."""
    _, log, rows = banking77(shots, settings["seed"], part)
    settings = settings | {"dataset.shots": shots, "dataset.hold_out": 0}  # which draws the same examples
    dietlite.fit(run, with_log(run, settings, log) if uses_log else settings, train=corpora.banking77().train)
    replies = dietlite.load(run).parse_batch(row.text for row in rows)
    return accuracy((reply.guess.name for reply in replies), rows)


def nearest_centroid(run: Path, settings: Settings, shots: int, part: str) -> Figures:
    """The peer of fifteen lines: each intent's mean sentence vector, or without examples its name's."""
    examples, _, rows = banking77(shots, settings["seed"], part)
    names = names_in_words({row.intent for row in rows if row.intent})
    examples = examples or [Example(words, intent) for intent, words in names.items()]
    vectors = sentence_vectors(*(example.text for example in examples))
    of_example = np.array([example.intent for example in examples])
    intents = np.unique(of_example)
    centroids = unit_length(np.array([vectors[of_example == intent].mean(axis=0) for intent in intents]))
    guesses = intents[(sentence_vectors(*(row.text for row in rows)) @ centroids.T).argmax(axis=1)]
    return accuracy(guesses, rows)


def setfit(run: Path, settings: Settings, shots: int, part: str) -> Figures:
    """SetFit with MiniLM, as `peers.py` runs it."""
    examples, _, rows = banking77(shots, settings["seed"], part)
    guesses = peers_intents("setfit-minilm", dietlite.Splits(train=examples, test=rows))
    return accuracy(guesses, rows)


@cache
def sentence_vectors(*texts: str) -> NDArray[np.float32]:
    """MiniLM's, at unit length."""
    tokenizer = AutoTokenizer.from_pretrained(MINILM)
    encoder = AutoModel.from_pretrained(MINILM)
    sums = []
    for start in range(0, len(texts), 64):
        batch = tokenizer(list(texts[start : start + 64]), padding=True, return_tensors="pt")
        with torch.no_grad():
            sums.append((encoder(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(dim=1))
    return unit_length(torch.cat(sums).numpy())


def served(run: Path, test: Sequence[Example]) -> Figures:
    """After the default fallback."""
    scores = score_served(test, dietlite.load(run).parse_batch(one.text for one in test), Scope.of(test))
    names = {
        "answered rightly": "in_scope_accuracy",
        "out of scope caught": "out_of_scope_recall",
        "served": "accuracy",
    }
    return {name: 100 * scores[key] for name, key in names.items()}


def hint3_few(run: Path, settings: Settings, bot: str) -> Figures:
    """One bot of HINT3, with three examples an intent."""
    dietlite.fit(run, settings | {"dataset": "hint3", "dataset.bot": bot, "dataset.shots": 3, "dataset.hold_out": 0})
    return served(run, corpora.hint3(bot).test)


def hint3_half(run: Path, settings: Settings, bot: str, uses_log: bool) -> Figures:
    """With all examples. Half of the test messages are scored, and the others may be the log."""
    messages = list(corpora.hint3(bot).test)
    Random(settings["seed"]).shuffle(messages)
    settings = settings | {"dataset": "hint3", "dataset.bot": bot}
    dietlite.fit(run, with_log(run, settings, messages[::2]) if uses_log else settings)
    return served(run, messages[1::2])


def assistant(run: Path, settings: Settings, test: Path, train: Sequence[Path]) -> Figures:
    """An assistant of your own."""
    dietlite.fit(run, settings, train=train)
    return served(run, dietlite.read(test))


def main() -> None:
    """Runs the rows that the arguments name."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], metavar="START", help="how the rows' names begin")
    parser.add_argument("--features", default="sparse+minilm")
    parser.add_argument("--part", choices=["valid", "test"], default="test", help="of BANKING77; develop on valid")
    parser.add_argument("--seeds", type=int, default=3, help="each draws other examples")
    parser.add_argument("--assistant", nargs="+", type=Path, metavar="FILE", help="test messages, then training files")
    parser.add_argument("--out", type=Path, default=Path("outputs/first-day"))
    options = parser.parse_args()
    folder = options.out / f"{options.features}-{options.part}"
    folder.mkdir(parents=True, exist_ok=True)

    rows: dict[str, Callable[[Path, Settings], Figures]] = {}
    if options.assistant:
        rows["assistant"] = partial(assistant, test=options.assistant[0], train=options.assistant[1:])
    for bot in BOTS:
        rows[f"hint3-few-{bot}"] = partial(hint3_few, bot=bot)
        rows[f"hint3-half-{bot}"] = partial(hint3_half, bot=bot, uses_log=False)
        rows[f"hint3-log-{bot}"] = partial(hint3_half, bot=bot, uses_log=True)
    for shots in SHOTS:
        rows[f"names-{shots:02}"] = partial(few_shots, shots=shots, part=options.part, uses_log=False)
        rows[f"log-{shots:02}"] = partial(few_shots, shots=shots, part=options.part, uses_log=True)
        rows[f"centroid-{shots:02}"] = partial(nearest_centroid, shots=shots, part=options.part)
        if shots:
            rows[f"setfit-{shots:02}"] = partial(setfit, shots=shots, part=options.part)

    for name, row in rows.items():
        if not name.startswith(tuple(options.only)):
            continue
        for seed in range(options.seeds):
            kept = folder / f"{name}-{seed}.json"
            if not kept.exists():
                kept.write_text(json.dumps(row(kept.with_suffix(""), {"features": options.features, "seed": seed})))
        print_row(name, results(folder, name))
    draw(folder)


def results(folder: Path, name: str) -> list[Figures]:
    """Those of a row's finished runs."""
    return [json.loads(path.read_text()) for path in sorted(folder.glob(f"{name}-*.json"))]


def draw(folder: Path) -> None:
    """Plots BANKING77's finished rows as `first-day.png`."""
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for kind, (label, style) in CURVES.items():
        runs = {shots: results(folder, f"{kind}-{shots:02}") for shots in SHOTS}
        means = {shots: fmean(run["accuracy"] for run in own) for shots, own in runs.items() if own}
        axes.plot(list(means), list(means.values()), style, label=label)
    axes.set(xlabel="Examples an intent", ylabel="Accuracy on BANKING77, %", xticks=SHOTS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(folder / "first-day.png", dpi=130)


if __name__ == "__main__":
    main()
