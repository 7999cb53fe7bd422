"""Opens what earlier releases stored: models, checkpoints and runs. No other file knows their formats.

tests/saved/ has a tiny example of each format version. Those never change.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from dietlite.features.vectors import WordVectors, map_table
from dietlite.pipeline.builtin_entities import BuiltinEntities
from dietlite.pipeline.calibrator import Calibrator
from dietlite.pipeline.component import Component
from dietlite.pipeline.entity_ruler import EntityRuler
from dietlite.pipeline.entity_synonyms import EntitySynonyms
from dietlite.pipeline.expected_slot import AnswerCheck, ExpectedSlot
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.featurizer import VECTORS_FILE, Featurizer
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.intent_sets import IntentSets
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.pipeline.negation import Negation
from dietlite.pipeline.network import Network
from dietlite.pipeline.opposites import Opposites
from dietlite.pipeline.pipeline import in_order, named
from dietlite.pipeline.response_selector import ResponseSelector
from dietlite.pipeline.short_answers import ShortAnswers
from dietlite.pipeline.span_expander import SpanExpander
from dietlite.pipeline.speller import Speller
from dietlite.pipeline.tokenizer import MARKS, Tokenizer, cut_key
from dietlite.storage.job import JOB_VERSION, Job
from dietlite.text.hashing import hashes_of
from dietlite.text.language import guess_language
from dietlite.text.spelling import letters_of
from dietlite.text.tokenizer import normalize

Json = dict[str, Any]
Files = Callable[[str], Path | None]

# Models of formats 1 to 5. Each had one vocabulary.json and, but for the first, one policy.json.

# What a model without one of these keys means.
_MANIFEST: Json = {"hints": None, "details": {}, "domain_intents": None, "own_components": {}, "descriptions": {}}
_ENCODER: Json = {"layers": "last", "word_by_word": True, "max_length": None}
_VOCABULARY: Json = {"regexes": {}, "lookups": {}, "cuts": {}, "spelling": None, "affixes": None}
_POLICY: Json = {
    **{"temperature": 1.0, "entity_temperature": 1.0, "ridge_share": 0.3, "knows_gibberish": False},
    **{"threshold": 0.0, "ambiguity_threshold": 0.0, "ambiguity_at_zero": False, "never_falls_back": False},
    **{"combinations": [], "retrieval_intents": [], "responses": {}},
    **{"answer_intents": {}, "bare_intents": {}, "bare_name_type": None},
    **{"synonyms": {}, "listed_values": {}, "mends_values": False, "joining_signs": {}},
    **{"extracted_regexes": [], "extracted_lookups": [], "extraction_ignores_case": True},
    **{"builtin": [], "types": {}, "locale": None, "timezone": None},
}
_RIDGE: Json = {
    **{"term_share": 0.5, "score_scale": 1.0, "kernel_sharpness": 3.0},
    **{"network_scale": 1 / 0.7, "logit_scale": 5.5 / 0.3, "in_scope_from": 0.47, "in_scope_power": 1.5},
}


def migrate_model(manifest: Json, files: Files) -> tuple[Json, dict[str, Component]]:
    """The manifest and the components of a model of formats 1 to 5. `files` finds one of its files by name."""
    manifest = _MANIFEST | manifest
    architecture = manifest["architecture"]
    manifest["multi_intent"] = architecture.get("multi_intent", False)
    if manifest["encoder"]:
        manifest["encoder"] = _ENCODER | manifest["encoder"]
    if manifest["format_version"] < 5 and manifest["kind"] == "diet":
        architecture = architecture | {"sparse_relu": False}
    vocabulary = _VOCABULARY | json.loads(_require(files, "vocabulary.json").read_bytes())
    policy = _POLICY
    if manifest["format_version"] > 1:
        policy = _POLICY | json.loads(_require(files, "policy.json").read_bytes())

    components = [
        *_preprocessing(manifest, vocabulary, files),
        Network.with_weights_from(files, manifest["kind"], architecture),
        Calibrator(policy["temperature"], policy["entity_temperature"]),
        *_for_entities(manifest, policy),
        *(_for_intents(manifest, policy, files) if manifest["intents"] else ()),
    ]
    return manifest, in_order(named(component for component in components if component.has_work()))


def _preprocessing(manifest: Json, vocabulary: Json, files: Files) -> Iterator[Component]:
    spelling = vocabulary["spelling"]
    words = spelling
    if spelling is None and manifest["sparse"]:
        words = [name.removeprefix("w:") for name in vocabulary["sparse"] if name.startswith("w:")]
    affixes = vocabulary["affixes"] or {}
    listed = [entry for table in vocabulary["lookups"].values() for entry in table] if affixes else []
    yield Tokenizer(
        language=guess_language(map(letters_of, words or ())).code,
        **_stray_marks(manifest, vocabulary),
        known=None if words is None else np.unique(hashes_of(map(letters_of, words))),
        cuts={cut_key(word): offsets for word, offsets in vocabulary["cuts"].items()},
        listed=np.unique(hashes_of(map(letters_of, listed))),
        **affixes,
    )
    if spelling is not None:
        yield Speller(spelling)

    hints = manifest["hints"] or {"shapes": False, "patterns": []}
    vectors = None
    if manifest["vectors"]:
        table = map_table(_require(files, VECTORS_FILE))
        vectors = WordVectors(manifest["vectors"]["name"], vocabulary["vectors"], table)
    yield Featurizer(
        max_ngram=manifest["sparse"]["max_ngram"] if manifest["sparse"] else None,
        vectors=vectors,
        shows_shapes=hints["shapes"],
        forgives_spelling=spelling is not None,
        sparse=hashes_of(vocabulary["sparse"]),
        regexes=vocabulary["regexes"],
        lookups=vocabulary["lookups"],
        hinted=hints["patterns"],
    )


def _stray_marks(manifest: Json, vocabulary: Json) -> Json:
    """The punctuation that an old model's examples lacked, as far as its sparse features tell.

    If they had no question mark, they are taken to have had no closing marks at all.
    """
    is_precomputed = manifest["encoder"] and manifest["encoder"]["kind"] == "precomputed"
    if not manifest["sparse"] or is_precomputed:
        return {}
    features = set(vocabulary["sparse"])
    unseen = "".join(mark for mark in MARKS if f"w:{normalize(mark)}" not in features)
    return {"stray_marks": unseen, "stray_closings": MARKS if "?" in unseen else unseen}


def _for_entities(manifest: Json, policy: Json) -> Iterator[Component]:
    if manifest["entities"] and (policy["joining_signs"] or policy["mends_values"]):
        yield SpanExpander(policy["joining_signs"])
    ruler = EntityRuler(
        regexes=policy["extracted_regexes"],
        lookups=policy["extracted_lookups"],
        ignores_case=policy["extraction_ignores_case"],
    )
    yield ruler
    if manifest["entities"] or ruler.has_work():
        yield from (AnswerCheck(), ExpectedSlot())
    yield EntitySynonyms(policy["mends_values"], policy["synonyms"], policy["listed_values"])
    yield BuiltinEntities(**{key: policy[key] for key in ("builtin", "types", "locale", "timezone")})


def _for_intents(manifest: Json, policy: Json, files: Files) -> Iterator[Component]:
    if ridge := files("ridge.safetensors"):
        arrays: Json = load_file(ridge)
        yield LinearClassifier(policy["ridge_share"], idf=arrays.pop("rarities"), **_RIDGE, **arrays)
        yield ShortAnswers(policy["answer_intents"], policy["bare_intents"], policy["bare_name_type"])
        yield from (Negation(), Opposites())
    yield IntentRanker(hides_fallback=policy["knows_gibberish"])
    yield ResponseSelector(policy["retrieval_intents"], policy["responses"])
    ignores_ambiguity = not (policy["threshold"] or policy["ambiguity_at_zero"] or policy["never_falls_back"])
    yield Fallback(
        threshold=policy["threshold"],
        ambiguity_threshold=0.0 if ignores_ambiguity else policy["ambiguity_threshold"],
        never_falls_back=policy["never_falls_back"],
    )
    if manifest["multi_intent"]:
        yield IntentSets(policy["combinations"], applies_from=0.3, named_from=0.5)


def _require(files: Files, name: str) -> Path:
    path = files(name)
    if path is None:
        raise ValueError(f"it has no file {name}")
    return path


# Checkpoints


def migrate_checkpoint(checkpoint: dict[str, Any], is_fine_tuning: bool) -> None:
    """Changes a checkpoint of formats 1 to 3 in place. Those had an optimizer for each part, and counted no steps."""
    if "Curves" not in checkpoint.get("callbacks", {}):
        return
    del checkpoint["callbacks"]["Curves"]

    group_names = ["dense", "encoder", "sparse"] if is_fine_tuning else ["dense", "sparse"]
    state: dict[int, Any] = {}
    groups: list[dict[str, Any]] = []
    for optimizer in checkpoint["optimizer_states"]:
        first = sum(len(group["params"]) for group in groups)
        state |= {first + index: value for index, value in optimizer["state"].items()}
        for group in optimizer["param_groups"]:
            params = [first + index for index in group["params"]]
            groups.append(group | {"params": params, "name": group_names[len(groups)]})
    checkpoint["optimizer_states"] = [{"state": state, "param_groups": groups}]

    loop = checkpoint["loops"]["fit_loop"]
    steps = checkpoint["global_step"] = loop["epoch_loop.state_dict"]["_batches_that_stepped"]
    progress = loop["epoch_loop.automatic_optimization.optim_progress"]
    progress["optimizer"]["step"]["total"] = {"ready": steps, "completed": steps}


# Runs. One that an earlier release began resumes with that release's settings.

_CHANGED_DEFAULTS = {  # and the version that last changed each
    "dataset.hold_out": 2,
    "inference.ridge": 6,
    "features.pooling": 4,
    "model.training.min_steps": 2,
    "model.training.restyled": 4,
    "model.training.gibberish": 4,
    "model.training.temperature": 4,
}
_CHANGED_FOR_DIET_PAPER = {  # the same, where `model=diet_paper` came to follow the authors' code and configs
    "dataset.hold_out": 4,
    "dataset.tagging": 4,
    "features.sparse": 4,
    "model.embedding_dropout": 4,
    "model.layers": 4,
    "model.mask_loss": 4,
    "model.max_offset": 5,
    "model.two_sided_loss": 4,
    "model.training.encoder_learning_rate": 4,
    "model.training.epochs": 4,
    "model.training.l2": 5,
    "model.training.last_batch_size": 4,
}
_CHANGED_FOR_DIET = {
    "model.dropout": 6,
    "model.sparse_dropout": 6,
    "model.training.epochs": 6,
    "model.training.learning_rate": 6,
    "model.training.min_steps": 6,
}
_CHANGED_BY_MODEL = {
    "diet": _CHANGED_FOR_DIET,
    "diet_finetune": _CHANGED_FOR_DIET | {"features.frozen_layers": 6, "model.training.encoder_learning_rate": 6},
    "diet_paper": _CHANGED_FOR_DIET_PAPER,
}
_USERS_OWN = ("callbacks.", "logger.")  # a config has nothing below these unless the user has put it there


def as_first_begun(job: Job, earlier: Job, overridden: Collection[str]) -> Job:
    """`job` with the defaults of the release that began `earlier`, and without settings that came later."""
    if earlier.version == JOB_VERSION:
        return job
    changed = _CHANGED_DEFAULTS
    if job.choices.get("model") == earlier.choices.get("model"):
        changed = changed | _CHANGED_BY_MODEL.get(str(job.choices.get("model")), {})
    settings = {}
    for key, value in job.settings.items():
        is_given = key in overridden or key.startswith(_USERS_OWN)
        if key in earlier.settings and changed.get(key, 0) > earlier.version and not is_given:
            settings[key] = earlier.settings[key]
        elif key in earlier.settings or is_given:
            settings[key] = value
    return replace(job, settings=settings, version=earlier.version)


def resources_in_digest(keys: Iterable[str], job_version: int) -> Iterable[str]:
    """Which of a project's resources identify a job. Up to version 5, only those did that changed the weights."""
    if job_version > 5:
        return keys
    lists = ("synonyms", "regexes", "lookups", "responses", "retrieval_intents")
    return (*lists, "threshold", "ambiguity_threshold", "extraction")
