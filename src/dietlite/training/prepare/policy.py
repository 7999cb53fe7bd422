"""Decides how a trained model replies: its fallback, synonyms and extraction."""

import logging
from collections.abc import Sequence
from typing import Any

from dietlite.data.corpus import Resources
from dietlite.data.synonyms import conflicts, gather_claims, to_table
from dietlite.errors import listed, some_of
from dietlite.features.hints import Hints
from dietlite.inference.policy import Policy
from dietlite.inference.saved import SavedModel
from dietlite.labels import Labels
from dietlite.schema import FALLBACK, Example
from dietlite.training.config.data import InferenceConfig
from dietlite.training.prepare.warm_start import extended

log = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 0.4


def choose_policy(
    settings: InferenceConfig,
    examples: Sequence[Example],
    resources: Resources,
    labels: Labels,
    hints: Hints | None,
    earlier_model: SavedModel | None,
) -> Policy:
    """An override outranks the project's config.yml, and that an earlier model."""
    earlier = earlier_model.policy if earlier_model else Policy()
    thresholds = (settings.threshold, resources.threshold, earlier.threshold or DEFAULT_THRESHOLD)
    ambiguity = earlier.ambiguity_threshold if resources.ambiguity_threshold is None else resources.ambiguity_threshold
    is_own_intent = any(example.intent == FALLBACK for example in examples)
    bases = {label.partition("/")[0] for label in labels.intents if "/" in label}
    retrieval = [name for name in extended(earlier.retrieval_intents, resources.retrieval_intents) if name in bases]
    return Policy(
        threshold=next(threshold for threshold in thresholds if threshold is not None),
        ambiguity_threshold=ambiguity,
        knows_gibberish=FALLBACK in labels.intents and not is_own_intent,
        retrieval_intents=retrieval,
        responses=_responses(earlier.responses | resources.responses, labels, retrieval),
        synonyms=_synonyms(examples, resources, earlier),
        **_extraction(settings.extract, resources, labels, hints, earlier),
    )


def _responses(responses: dict[str, Any], labels: Labels, retrieval: Sequence[str]) -> dict[str, Any]:
    wanted = [f"utter_{label}" for label in labels.intents if label.partition("/")[0] in retrieval]
    if missing := [name for name in wanted if name not in responses]:
        log.warning("There is no response %s. Is the domain among the training files?", some_of(missing))
    return {name: responses[name] for name in wanted if name in responses}


def _synonyms(examples: Sequence[Example], resources: Resources, earlier: Policy) -> dict[str, dict[str, str]]:
    claims = gather_claims(examples, resources)
    if clashes := list(conflicts(claims)):
        log.warning("%s", listed("Synonyms with several values", clashes, most=5))
    table = to_table(claims)
    return {name: earlier.synonyms.get(name, {}) | table.get(name, {}) for name in extended(earlier.synonyms, table)}


def _extraction(
    asked: bool | None, resources: Resources, labels: Labels, hints: Hints | None, earlier: Policy
) -> dict[str, Any]:
    regexes, lookups = (list(hints.patterns.regexes), list(hints.patterns.lookups)) if hints else ([], [])
    project, ignore_case = resources.extraction, earlier.extraction_ignores_case
    if asked is not None:  # a pattern with an intent's name is a hint at that intent
        wanted = {*regexes, *lookups} - ({*labels.intents} - {*labels.tags.entities}) if asked else set()
        if asked and not wanted:
            log.warning("inference.extract has no effect: the data has no regex or lookup table of an entity.")
    elif project:  # as Rasa does
        regexes, lookups = regexes if project.regexes else [], lookups if project.lookups else []
        wanted = set(labels.tags.entities)
        if unmarked := [name for name in (*regexes, *lookups) if name not in (*wanted, *labels.intents)]:
            log.warning("%s: not extracted, as no example marks one. inference.extract=true would.", some_of(unmarked))
    else:
        regexes, lookups = earlier.extracted_regexes, earlier.extracted_lookups
        wanted = {*regexes, *lookups}
    return {
        "extracted_regexes": [name for name in regexes if name in wanted],
        "extracted_lookups": [name for name in lookups if name in wanted],
        "extraction_ignores_case": not project.case_sensitive if project else ignore_case,
    }
