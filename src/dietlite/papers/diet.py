"""The DIET paper's figures in percent, those of the systems that it compares with, and which belong beside a job.

NLU-Benchmark's are from its Tables 1 to 4, Joint BERT's from Chen, Zhuo and Wang (2019), and BANKING77's from
Casanueva et al. (2020).
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Score(NamedTuple):
    """A published score on one task, in percent."""

    f1: float
    precision: float | None = None
    recall: float | None = None


class Published(NamedTuple):
    """A published system and its scores."""

    name: str
    scores: dict[str, Score]  # by task


def _accuracy(value: float) -> Score:
    """With one intent for each sentence, micro F1, precision and recall all equal the accuracy."""
    return Score(value, value, value)


HERMIT = Published("HERMIT", {"intent": Score(87.55, 87.41, 87.70), "entity_overlap": Score(84.74, 87.65, 82.04)})
_FINE_TUNED = Published(
    "DIET, fine-tuned BERT", {"intent": _accuracy(89.67), "entity_overlap": Score(85.73, 86.78, 84.71)}
)
INTENTS_ALONE = Published("DIET, ConveRT, no transformer layers, intents alone", {"intent": _accuracy(90.90)})
ENTITIES_ALONE = Published(
    "DIET, sparse + ConveRT, mask loss, entities alone", {"entity_overlap": Score(82.57, 83.32, 81.85)}
)
_TABLE_3 = {  # intent and entity, without the mask loss and with it
    "sparse": ((87.10, Score(83.88)), (88.19, Score(85.12))),
    "GloVe": ((89.20, Score(84.34)), (88.78, Score(85.06))),
    "sparse + GloVe": ((89.38, Score(84.89)), (89.13, Score(86.04))),
    "BERT": ((87.44, Score(84.20)), (86.92, Score(83.96))),
    "sparse + BERT": ((88.46, Score(85.26)), (87.45, Score(84.64))),
    "ConveRT": ((89.76, Score(86.06)), (90.15, Score(85.76))),
    "sparse + ConveRT": ((89.89, Score(87.38, 87.62, 87.15)), (89.47, Score(86.04))),
}
_OTHER_CORPORA = {
    "atis": Published("Joint BERT", {"intent": _accuracy(97.5), "entity_exact": Score(96.1)}),
    "snips": Published("Joint BERT", {"intent": _accuracy(98.6), "entity_exact": Score(97.0)}),
    "banking77": Published("USE + ConveRT", {"intent": _accuracy(93.36)}),
}
_BANKING77_TEN_SHOTS = Published("USE + ConveRT", {"intent": _accuracy(85.19)})
_ENCODERS = {"google-bert/bert-base-uncased": "BERT", "bert-base-uncased": "BERT", "convert": "ConveRT"}


def published_for(settings: Mapping[str, Any]) -> Published | None:
    """Returns the published result that compares with a job of these settings, if there is one."""
    corpus = str(settings.get("dataset._target_")).removeprefix("dietlite.data.corpora.")
    if corpus == "banking77" and settings.get("dataset.shots") == 10 and settings.get("dataset.fraction") in (None, 1):
        return _BANKING77_TEN_SHOTS
    if is_on_part_of_data(settings):
        return None
    if corpus == "nlu_benchmark":
        return _in_diet_paper(settings)
    return _OTHER_CORPORA.get(corpus)


def is_on_part_of_data(settings: Mapping[str, Any]) -> bool:
    """Whether a job trains on less than its corpus's training split."""
    return settings.get("dataset.fraction") not in (None, 1) or settings.get("dataset.shots") is not None


def _in_diet_paper(settings: Mapping[str, Any]) -> Published | None:
    if "model.kind" in settings:  # DIET's settings have no kind
        return None
    features = _feature_names(settings)
    has_mask_loss = bool(settings.get("model.mask_loss"))
    has_intents = settings.get("model.intent_loss")
    has_both_tasks = has_intents and settings.get("model.entity_loss")

    if settings.get("model.training.encoder_learning_rate"):  # Table 4
        if has_both_tasks and features in ("BERT", "sparse + BERT"):
            return _FINE_TUNED
        return None

    if not has_both_tasks:  # Table 2, in which each task has the setting that was best for it
        if has_intents:
            is_papers_setting = features == "ConveRT" and settings.get("model.layers") == 0 and not has_mask_loss
            return INTENTS_ALONE if is_papers_setting else None
        return ENTITIES_ALONE if features == "sparse + ConveRT" and has_mask_loss else None

    if features not in _TABLE_3:
        return None
    intent, entity = _TABLE_3[features][has_mask_loss]
    name = f"DIET, {features}"
    if has_mask_loss:
        name += ", mask loss"
    return Published(name, {"intent": _accuracy(intent), "entity_overlap": entity})


def _feature_names(settings: Mapping[str, Any]) -> str:
    """Names the features as the DIET paper does. What it did not try is `other`."""
    names = []
    if settings.get("features.sparse"):
        names.append("sparse")
    vectors = settings.get("features.vectors") or settings.get("features.vectors._target_")
    if vectors:
        names.append("GloVe" if vectors == "dietlite.features.glove.glove" else "other")
    encoder = settings.get("features.encoder") or settings.get("features.encoder._target_")
    if encoder:
        names.append(_ENCODERS.get(str(encoder), "other"))
    return " + ".join(names)
