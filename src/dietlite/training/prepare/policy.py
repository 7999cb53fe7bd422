"""Decides how a trained model replies: its fallback, synonyms and extraction."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dietlite.data.synonyms import conflicts, gather_claims, to_table
from dietlite.data.variants import find_answer_intents
from dietlite.errors import ConfigError, listed, some_of
from dietlite.features.featurizer import Featurizer
from dietlite.features.hints import Hints
from dietlite.formats.corpus import Resources
from dietlite.formats.rasa_config import RASA_AMBIGUITY_THRESHOLD, RASA_THRESHOLD
from dietlite.inference.policy import Policy
from dietlite.inference.saved import SavedModel
from dietlite.labels import Labels
from dietlite.schema import FALLBACK, Example
from dietlite.training.config.data import InferenceConfig
from dietlite.training.prepare.builtin import with_builtin_values
from dietlite.training.prepare.habits import (
    find_bare_intents,
    find_bare_name_type,
    find_joining_signs,
    find_refusing_intents,
)
from dietlite.training.prepare.lists import find_trusted_lookups
from dietlite.training.prepare.warm_start import extended

log = logging.getLogger(__name__)

DEFAULT_THRESHOLD = 0.4

# Without pretrained vectors, a network learns less from few examples than the ridge regression does. Where there are
# enough validation rows, calibration chooses the share.
_RIDGE_SHARE = 0.3
_RIDGE_SHARE_IF_SPARSE = 0.45


def choose_policy(
    settings: InferenceConfig,
    examples: Sequence[Example],
    resources: Resources,
    labels: Labels,
    featurizer: Featurizer,
    earlier_model: SavedModel | None,
) -> Policy:
    """An override outranks the project's config.yml, and that an earlier model."""
    earlier = earlier_model.policy if earlier_model else Policy()
    hints = featurizer.hints
    is_own_intent = any(example.intent == FALLBACK for example in examples)
    bases = {label.partition("/")[0] for label in labels.intents if "/" in label}
    retrieval = [name for name in extended(earlier.retrieval_intents, resources.retrieval_intents) if name in bases]
    policy = replace(
        choose_fallback(settings.threshold, resources, earlier_model.policy if earlier_model else None),
        knows_gibberish=FALLBACK in labels.intents and not is_own_intent,
        retrieval_intents=retrieval,
        responses=_responses(earlier.responses | resources.responses, labels, retrieval),
        synonyms=_synonyms(examples, resources, earlier),
        entity_temperature=settings.entity_temperature,
        **_extraction(settings.extract, resources, labels, hints, earlier),
    )
    if labels.multi_intent and retrieval:
        raise ConfigError(
            f"model.multi_intent chooses no responses, and the data has the retrieval intent {retrieval[0]}. "
            "Leave out the setting, or the responses."
        )
    if labels.multi_intent:
        labelled = sorted({example.intent for example in examples if example.intent and example.intent != FALLBACK})
        policy = replace(policy, combinations=list(extended(earlier.combinations, labelled)))
    if settings.ridge and labels.has_one_intent:
        policy = replace(
            policy,
            ridge_share=_RIDGE_SHARE if featurizer.dense_width else _RIDGE_SHARE_IF_SPARSE,
            answer_intents=find_answer_intents(examples),
            bare_intents=find_bare_intents(examples),
            bare_name_type=find_bare_name_type(examples),
            refusing_intents=find_refusing_intents(examples),
        )
    if settings.whole_words:
        policy = replace(policy, joining_signs=find_joining_signs(examples))
    if settings.lists:
        policy = replace(policy, mends_values=True, listed_values=earlier.listed_values | resources.lookups)
    if settings.lists and hints and settings.extract is None:
        policy = _with_trusted_lookups(policy, examples, resources, labels, hints)
    return with_builtin_values(policy, settings, resources.duckling, earlier, labels.tags.entities)


def choose_fallback(threshold: float | None, resources: Resources, earlier: Policy | None) -> Policy:
    """A policy with only the fallback's settings. `threshold` is the user's override."""
    policy = Policy(threshold=DEFAULT_THRESHOLD)
    if earlier:
        policy = Policy(
            threshold=earlier.threshold,
            ambiguity_threshold=earlier.ambiguity_threshold,
            ambiguity_at_zero=earlier.ambiguity_at_zero,
            never_falls_back=earlier.threshold == 0 and not earlier.ambiguity_at_zero,
        )
    if resources.threshold is not None:
        ambiguity = resources.ambiguity_threshold or 0.0
        policy = Policy(threshold=resources.threshold, ambiguity_threshold=ambiguity, ambiguity_at_zero=True)
    elif resources.pipeline == "default":
        policy = Policy(threshold=RASA_THRESHOLD, ambiguity_threshold=RASA_AMBIGUITY_THRESHOLD)
        if threshold is None:
            log.info("config.yml has an empty pipeline, so the fallback is Rasa's: a threshold of %g.", RASA_THRESHOLD)
    elif resources.pipeline == "own" and threshold is None and policy.threshold:
        log.warning(
            "config.yml has no FallbackClassifier, so Rasa would never fall back. This model answers nlu_fallback "
            "below a confidence of %g. Add inference.threshold=0 for no fallback.",
            policy.threshold,
        )
    return policy if threshold is None else policy.with_threshold(threshold)


def _with_trusted_lookups(
    policy: Policy, examples: Sequence[Example], resources: Resources, labels: Labels, hints: Hints
) -> Policy:
    """Also extracts by the lists that the examples bear out, where a project's RegexEntityExtractor allows it."""
    project = resources.extraction
    if project and not project.lookups:
        return policy
    trusted = find_trusted_lookups(examples, hints.patterns)
    if project:
        trusted = [name for name in trusted if name in labels.tags.entities]
    if trusted:
        log.info("Each listed value of %s is found, unless you add inference.extract=false.", some_of(trusted))
    return replace(policy, extracted_lookups=list(extended(policy.extracted_lookups, trusted)))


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
    """The policy's fields for the regexes and lookup tables that the user has asked to extract by."""
    regexes = list(hints.patterns.regexes) if hints else []
    lookups = list(hints.patterns.lookups) if hints else []
    if resources.extraction and resources.synonyms:  # Rasa extracts by no table that was made of synonyms alone
        lookups = [name for name in lookups if name in (*resources.lookups, *earlier.extracted_lookups)]
    project = resources.extraction
    ignore_case = earlier.extraction_ignores_case
    if asked is not None:  # a pattern with an intent's name is a hint at that intent
        wanted = {*regexes, *lookups} - ({*labels.intents} - {*labels.tags.entities}) if asked else set()
        if asked and not wanted:
            log.warning("inference.extract has no effect: the data has no regex or lookup table of an entity.")
    elif project:  # as Rasa does
        regexes = regexes if project.regexes else []
        lookups = lookups if project.lookups else []
        wanted = set(labels.tags.entities)
        if unmarked := [name for name in (*regexes, *lookups) if name not in (*wanted, *labels.intents)]:
            log.warning("%s: not extracted, as no example marks one. inference.extract=true would.", some_of(unmarked))
    else:
        regexes = earlier.extracted_regexes
        lookups = earlier.extracted_lookups
        wanted = {*regexes, *lookups}
    return {
        "extracted_regexes": [name for name in regexes if name in wanted],
        "extracted_lookups": [name for name in lookups if name in wanted],
        "extraction_ignores_case": not project.case_sensitive if project else ignore_case,
    }
