"""Derives behavioural tests from whole corpora, as CheckList does (Ribeiro et al., 2020).

Requests that a model answers rightly are turned into refusals, or put after a negation. The frames for that are
model-written. Finished runs are kept in `--out`. docs/real-messages.md has the figures.
"""

import argparse
import re
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from random import Random

import dietlite
from dietlite import Example, Model
from dietlite.data import corpora
from dietlite.data.splits import draw_shots
from dietlite.schema import FALLBACK

SHOTS = 10
VALIDATION_ROWS = 3000
REQUEST = re.compile(
    r"(?:i (?:want|need|would like|wish) (?:you )?to|i'd like to|(?:can|could|would|will) you(?: please)?|please"
    r"|(?:how|where) (?:do|can) i|can i|help me|(?=(?:set|play|tell|show|give|add|book|find|make|change|order|send) ))"
    r"\s*(?P<action>[^.?!,;:]+)[.?!]*",
    re.IGNORECASE,
)
STATE = re.compile(r"(?:know|be|have|mind|see|find out)\b", re.IGNORECASE)  # "don't know ..." is no refusal
NEGATOR = re.compile(r"\b(?:not|no|never|cannot|dont|cant|didnt|doesnt|wont|isnt)\b|n['’]t\b", re.IGNORECASE)
REFUSALS = """
don't {}; please do not {}; Do not {}!; dont {} please; never {}; I don't want to {}; I do not want you to {};
I don't need to {}; i dont wanna {}; I'm not trying to {}; I am not asking you to {}; I no longer want to {};
I no longer need to {}, thanks; you shouldn't {}; you must not {}; there is no need to {}; no need to {};
I have no wish to {}; I wouldn't want to {}; I'd rather not {}; I would prefer not to {}; I decided not to {};
I'm not going to {}; I didn't ask you to {}; let's not {}; actually, don't {}; I never wanted to {};
I'm not looking to {}; hi, I don't wish to {}; could you please not {}; I don't think I want to {};
whatever you do, don't {}; I won't {}; I don't intend to {}; you don't have to {}; we do not plan to {} right now
"""
REQUESTS_WITH_A_NEGATOR = """
why not {}; why don't you {}; don't forget to {}; I don't know how to {}; I can't {}; I am not able to {};
if it's not too much trouble {}; I don't have much time so please {}; no I want to {}; never mind I want to {};
I don't want that I want to {}; that's not what I meant I need to {}; I don't like it so {}; if you don't mind {};
I haven't been able to {}; I don't want to wait, {}; no problem, can you {}; I'm not sure how to {}
"""


def frames(written: str) -> list[str]:
    """The frames of one of the lists above."""
    return [frame.strip() for frame in written.split(";")]


def split(corpus: str, part: str, seed: int) -> tuple[list[Example], list[Example]]:
    """Ten examples of each intent, and the rows to derive tests from. Validation rows are other training rows."""
    splits = corpora.banking77() if corpus == "banking77" else corpora.clinc150()
    examples = [example for example in splits.train if example.intent != "oos"]
    train = draw_shots(examples, SHOTS, seed)
    if part == "test":
        return train, [example for example in splits.test if example.intent != "oos"]
    trained_on = set(train)
    return train, Random(0).sample([example for example in examples if example not in trained_on], VALIDATION_ROWS)


def are_right(model: Model, examples: Sequence[Example]) -> list[bool]:
    """Whether each example gets its intent, after the fallback."""
    predictions = model.parse_batch(example.text for example in examples)
    return [found.intent.name == example.intent for found, example in zip(predictions, examples, strict=True)]


def percent(flags: Sequence[bool]) -> float:
    """The share that is true."""
    return 100 * sum(flags) / len(flags)


def rewritten(requests: Sequence[Example], written: str) -> list[Example]:
    """Each request in three of the frames, which take turns."""
    turns = cycle(frames(written))
    return [Example(next(turns).format(request.text), request.intent) for request in requests for _ in range(3)]


def negation_figures(run: Path, rows: Sequence[Example], show: int) -> dict[str, float]:
    """`show` is how many of the failures of each kind to print."""
    model = dietlite.load(run)
    unchecked = dietlite.load(run, disable=[name for name in ("negation", "opposites") if name in model.components])
    actions = [Example(found["action"], row.intent) for row in rows if (found := REQUEST.fullmatch(row.text.strip()))]
    actions = [action for action in actions if not NEGATOR.search(action.text) and not STATE.match(action.text)]
    asked = [Example(f"I want to {action.text}", action.intent) for action in actions]
    requests = [action for action, is_right in zip(actions, are_right(unchecked, asked), strict=True) if is_right]

    refusals = rewritten(requests, REFUSALS)
    replies = model.parse_batch(refusal.text for refusal in refusals)
    obeyed = [reply.intent.name == refusal.intent for reply, refusal in zip(replies, refusals, strict=True)]
    misread = [not was and reply.intent.name != FALLBACK for reply, was in zip(replies, obeyed, strict=True)]
    figures = {"requests": len(requests), "refusals obeyed": percent(obeyed), "given another intent": percent(misread)}
    print_some("Obeyed", [one.text for one, flag in zip(refusals, obeyed, strict=True) if flag], show)
    print_some(
        "Misread", [f"{one.text}: {one.intent.name}" for one, flag in zip(replies, misread, strict=True) if flag], show
    )

    tests = {
        "requests after a negator": rewritten(requests, REQUESTS_WITH_A_NEGATOR),
        "real messages with a negator": [row for row in rows if NEGATOR.search(row.text)],
        "all real messages": rows,
    }
    for name, examples in tests.items():
        before, after = are_right(unchecked, examples), are_right(model, examples)
        figures[f"cost to {name}"] = percent(before) - percent(after)
        lost = [one for one, was, is_ in zip(examples, before, after, strict=True) if was and not is_]
        print_some(f"Lost of {name}", [f"{one.text}: {one.intent}" for one in lost], show)
    return figures


def punctuation_figures(run: Path, part: str) -> dict[str, float]:
    """The share of ATIS's sentences whose intent or entities change with each closing mark."""
    dietlite.fit(run, {"dataset": "atis"})
    model = dietlite.load(run)
    texts = [example.text for example in getattr(corpora.atis(), part)]

    def answers(mark: str) -> list[object]:
        replies = model.parse_batch(text + mark for text in texts)
        return [(one.intent.name, [(span.start, span.end, span.entity) for span in one.entities]) for one in replies]

    plain = answers("")
    return {
        repr(mark): percent([one != other for one, other in zip(plain, answers(mark), strict=True)]) for mark in "?.!"
    }


def print_some(title: str, lines: Sequence[str], most: int) -> None:
    """Prints a sample of the lines."""
    for line in Random(0).sample(lines, min(most, len(lines))):
        print(f"  {title}: {line}")


def print_row(title: str, figures: dict[str, float]) -> None:
    """Prints a line of results."""
    print(f"{title}: {', '.join(f'{name} {figure:.1f}' for name, figure in figures.items())}", flush=True)


def main() -> None:
    """Runs the rows that the arguments name."""
    parser = argparse.ArgumentParser(description=__doc__)
    corpus_names = ["banking77", "clinc150", "atis"]
    parser.add_argument("--only", nargs="+", choices=corpus_names, default=corpus_names)
    parser.add_argument("--features", nargs="+", default=["sparse", "sparse+minilm"])
    parser.add_argument("--part", choices=["valid", "test"], default="test", help="develop on valid")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print this many failures of each kind")
    parser.add_argument("--out", type=Path, default=Path("outputs/robustness"))
    options = parser.parse_args()
    for corpus in options.only:
        if corpus == "atis":
            print_row("atis, answers changed", punctuation_figures(options.out / corpus, options.part))
            continue
        train, rows = split(corpus, options.part, options.seed)
        for features in options.features:
            run = options.out / f"{corpus}-{features}-{options.seed}"
            dietlite.fit(run, {"features": features, "seed": options.seed}, train=train)
            print_row(f"{corpus}, {features}", negation_figures(run, rows, options.show))


if __name__ == "__main__":
    main()
