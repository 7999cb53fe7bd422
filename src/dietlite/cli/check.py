"""`dietlite data check`: counts of examples, descriptions or messages, and every problem with its file and line."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from dietlite.console import escape_controls
from dietlite.corpus import Corpus, Resources
from dietlite.data.synonyms import conflicts, gather_claims
from dietlite.data.user_files import select
from dietlite.errors import DataError, listed
from dietlite.evaluation.review.messages import is_server_log, read_log
from dietlite.formats import audit, inspect
from dietlite.formats.collector import errors_of
from dietlite.formats.formats import holds_lines
from dietlite.text.tokenizer import wording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments that only `check` has."""
    parser.add_argument("test", metavar="TEST", type=Path, nargs="?", help="test data, to compare with PATH")
    parser.add_argument("--test", dest="named_test", metavar="TEST", type=Path, help="another way to give TEST")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def check(options: argparse.Namespace) -> None:
    """Prints the counts and the warnings. Raises `DataError` on errors, and with `--strict` on warnings."""
    paths = filter(None, (options.path, options.named_test or options.test))
    corpora = []
    for path in paths:
        corpus = _read_examples(path.expanduser(), options)
        if corpus is None:
            _show_messages(path.expanduser(), options)
        else:
            _show_counts(corpus)
            corpora.append(corpus)
    warnings = _find_warnings(corpora) if corpora else {}
    _show("Not read", chain.from_iterable(one.describe_unread() for one in corpora))
    for heading, lines in warnings.items():
        _show(f"{heading} ({len(lines):,})", lines)

    errors = errors_of(*corpora) if corpora else []
    for one in corpora:
        errors += audit.slow_regexes(one)
    if errors:
        raise DataError(listed(f"Problems to mend ({len(errors):,})", errors, most=len(errors)))
    count = sum(map(len, warnings.values()))
    if count and options.strict:
        raise DataError(f"--strict allows no warnings, and there are {count:,}.")
    print(f"\nNo errors. Warnings: {count:,}.")


def _read_examples(path: Path, options: argparse.Namespace) -> Corpus | None:
    """Returns None for messages without labels."""
    if is_server_log(path) or (holds_lines(path) and not options.columns):
        return None
    corpus = inspect(path, options.skip_bad_rows, options.encoding, options.columns)
    return None if corpus.is_unlabelled and path.is_file() else corpus


def _show_messages(path: Path, options: argparse.Namespace) -> None:
    texts = [message.text for message in read_log(path, options.encoding, options.columns) if message.text.strip()]
    if not texts:
        raise DataError(f"{path} holds no examples and no messages.")
    distinct = len(set(map(wording, texts)))
    print(f"{_as_line(str(path))}: {len(texts):,} messages without labels, {distinct:,} of them distinct")
    print(
        "  They are for `dietlite triage` and dataset.unlabelled=. If a column has labels, give --columns intent=NAME"
    )


def _find_warnings(corpora: Sequence[Corpus]) -> dict[str, list[str]]:
    """Returns the warnings by heading. The first corpus is for training, and a second for testing."""
    corpus = corpora[0]
    train = select(corpus, "train")
    held_out = corpus.part("valid") + corpus.part("test") if corpus.part("train") else []
    for test in corpora[1:]:
        held_out = select(test, "test") + held_out
    return {
        "Bad rows skipped": list(chain.from_iterable(one.skipped for one in corpora)),
        "Warnings": list(chain.from_iterable(one.warnings for one in corpora)),
        "Duplicates": list(audit.duplicates(train)),
        "One text under two intents": list(audit.contradictions(train)),
        "Train/test overlap": list(audit.overlap(train, held_out)),
        f"Thin labels, with under {audit.THIN} examples": list(audit.thin_labels([one.example for one in train])),
        "Synonyms with several values": list(conflicts(gather_claims(corpus.examples, corpus.resources))),
        "Examples without an intent": list(audit.without_intent(train)),
        "Spans with two types, of which training takes the first": list(audit.two_types(train)),
    }


def _show_counts(corpus: Corpus) -> None:
    files = {record.place.file for record in corpus.records}
    where = f" in {len(files)} files" if len(files) > 1 else ""
    print(f"{_as_line(corpus.name)}: {len(corpus.records):,} examples{where}")
    described = corpus.resources.descriptions.items()
    _show(f"Descriptions ({len(described)})", [f"{intent}: {text[:80]}" for intent, text in described])
    titles = {"intent": "Intents", "entity": "Entities", "role": "Roles", "group": "Groups"}
    for kind, counts in audit.count_labels(corpus.examples).items():
        _show(f"{titles[kind]} ({len(counts)})", [f"{count:7,}  {label}" for label, count in counts.most_common()])
    _show("Besides the examples", _describe(corpus.resources))


def _describe(resources: Resources) -> Iterator[str]:
    for kind, lists in resources.lists.items():
        yield from (f"{len(entries):7,}  {kind} {name}" for name, entries in lists.items())
    if resources.responses:
        yield f"{len(resources.responses):7,}  responses"
    yield from (f"the retrieval intent {name}" for name in resources.retrieval_intents)
    if resources.threshold is not None:
        yield f"fallback below {resources.threshold:g}, or within {resources.ambiguity_threshold:g} of the next intent"
    if resources.extraction:
        yield "entities are extracted by regexes and lookup tables"
    if resources.duckling:
        yield f"Duckling's dimensions: {', '.join(resources.duckling.dimensions or ['all'])}"


def _show(heading: str, lines: Iterable[str]) -> None:
    if shown := [f"  {_as_line(line)}" for line in lines]:
        print(f"\n{heading}", *shown, sep="\n")


def _as_line(text: str) -> str:
    """A label or a file's name may hold anything, also what a terminal would obey."""
    return escape_controls(text).replace("\n", "\\n")
