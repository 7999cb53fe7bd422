"""Writes a comparison of two models as text, and as one self-contained page."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dietlite.errors import some_of
from dietlite.evaluation.reports.page import Filters, Record, render, shortener

SCORE_NAMES = {
    "served": "served accuracy",
    "intent": "intent before the fallback",
    "entity_exact": "entity F1",
}
_VERDICTS = {
    "worse": "The new model is significantly worse.",
    "better": "The new model is significantly better.",
    "same": "The two models do not differ significantly.",
}
_CASES_PRINTED = 10
_LOSSES_NAMED = 20


def comparison_html(comparison: Record) -> str:
    """Returns comparison.html."""
    files = [case["file"] for case in comparison["mended"] + comparison["broken"]]
    return render(
        "comparison.html",
        **comparison,
        score_names=SCORE_NAMES,
        conclusion=conclusion(comparison),
        filters=Filters("changes"),
        filter_keys=lambda case: [(name,) for name in case["counted_under"]],
        short_path=shortener(comparison["data"], files),
    )


def comparison_lines(comparison: Record) -> Iterator[str]:
    """Yields the summary for a terminal. It has the intents that changed, and the first examples of each kind."""
    scores = {SCORE_NAMES[name]: score for name, score in comparison["scores"].items()}
    changed = {name: score for name, score in comparison["intents"].items() if score["mended"] or score["broken"]}
    by_intent = "By intent, with its entities"
    title = f"{comparison['examples']:,} examples"
    width = max(map(len, [title, by_intent, *scores, *changed]))
    yield from _table(title, scores, width)
    if changed:
        yield ""
        yield from _table(by_intent, changed, width)
    for kind in ("broken", "mended"):
        yield ""
        yield from _cases(kind, comparison[kind])
    yield ""
    yield conclusion(comparison)


def conclusion(comparison: Record) -> str:
    """The verdict as a sentence."""
    losses = []
    for key, noun in (("intents", "intent"), ("entity_types", "entity type")):
        if names := comparison["lost"][key]:
            losses.append(f"the {noun}{'s' if names[1:] else ''} {some_of(names, _LOSSES_NAMED)}")
    if losses:
        return f"The new model has lost {', and '.join(losses)}."
    return _VERDICTS[comparison["verdict"]]


def _table(title: str, scores: Mapping[str, Record], width: int) -> Iterator[str]:
    yield f"{title:<{width}}{'old':>8}{'new':>8}{'mended':>8}{'broken':>8}{'p':>8}"
    for name, score in scores.items():
        shares = f"{100 * score['old']:>8.1f}{100 * score['new']:>8.1f}"
        counts = f"{score.get('mended', ''):>8}{score.get('broken', ''):>8}"
        finding = "" if score["verdict"] == "same" else f"  {score['verdict']}"
        yield f"{name:<{width}}{shares}{counts}{score['p_value']:>8.3f}{finding}"


def _cases(kind: str, cases: Sequence[Record]) -> Iterator[str]:
    yield f"{kind.capitalize()}: {len(cases):,}"
    for case in cases[:_CASES_PRINTED]:
        changes = [f"{_describe(case['old'], part)} -> {_describe(case['new'], part)}" for part in case[kind]]
        label = f"{case['intent']}: " if case["intent"] else ""
        yield f"  {label}{case['text']}  ({'; '.join(changes)})"
    if len(cases) > _CASES_PRINTED:
        yield f"  and {len(cases) - _CASES_PRINTED:,} more, which --out and --json have"


def _describe(answer: Mapping[str, Any], part: str) -> str:
    if part == "intent":
        return answer["intent"] or "no intent"
    return ", ".join(f"{one['entity']}={one['value']}" for one in answer["entities"]) or "no entities"
