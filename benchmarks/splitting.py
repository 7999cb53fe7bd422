"""Measures how well messages are divided into requests, with a model of SNIPS or CLINC150.

    python benchmarks/splitting.py RUN {snips,clinc150} [--develop] [--show]

Pairs are two sentences of different intents, joined in one of several ways. A pair is right if its parts are two, and
have those intents in order. The thresholds were chosen on validation sentences, and test sentences are reported.
"""

import argparse
import random
import sys
import time
from collections.abc import Sequence

from measuring import at_least, at_most

import dietlite
from dietlite.data import corpora
from dietlite.schema import Example

JOINERS = (
    " and ",
    " and ",
    " and then ",
    " and also ",
    ", ",
    ", and ",
    ". ",
    ". Also, ",
    "; ",
    " then ",
    " plus ",
    "? ",
)
PAIRS = 1000
SEEDS = (0, 1, 2)


def pairs_of(examples: Sequence[Example], seed: int) -> list[tuple[str, list[str | None]]]:
    """Joined texts, each with its two intents."""
    chance = random.Random(seed)
    pairs = []
    while len(pairs) < PAIRS:
        first, second = chance.sample(examples, 2)
        if first.intent != second.intent:
            text = first.text.strip() + chance.choice(JOINERS) + second.text.strip()
            pairs.append((text, [first.intent, second.intent]))
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("corpus", choices=["snips", "clinc150"])
    parser.add_argument("--develop", action="store_true", help="use the validation sentences")
    parser.add_argument("--show", action="store_true", help="print each single sentence that is split")
    arguments = parser.parse_args()
    splits = getattr(corpora, arguments.corpus)()
    examples = [one for one in (splits.valid if arguments.develop else splits.test) if one.intent != "oos"]
    model = dietlite.load(arguments.run, split=True)

    singles = model.parse_batch([example.text for example in examples])
    accuracy = sum(one.intent.name == example.intent for one, example in zip(singles, examples, strict=True))
    accuracy /= len(examples)
    print(f"single sentences with the right intent: {accuracy:.1%}, so at best {accuracy**2:.1%} of pairs are right")
    split = [one for one in singles if one.parts]
    for one in split if arguments.show else []:
        print([(one.text[part.start : part.end], part.intent.name) for part in one.parts])
    met = [at_most(f"% of {len(singles)} single sentences that are split", 100 * len(split) / len(singles), 2)]

    for seed in SEEDS:
        pairs = pairs_of(examples, seed)
        started = time.process_time()
        predictions = model.parse_batch([text for text, _ in pairs])
        milliseconds = 1000 * (time.process_time() - started) / PAIRS
        found = [[part.intent.name for part in prediction.parts] for prediction in predictions]
        right = sum(intents == wanted for intents, (_, wanted) in zip(found, pairs, strict=True))
        met.append(at_least(f"seed {seed}, {milliseconds:.1f} ms a pair: % right", 100 * right / PAIRS, 85))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
