"""Published figures, in percent, and which of them belongs beside a job.

Those of NLU-Benchmark are from Tables 1 to 4 of the DIET paper; Joint BERT's are from Chen, Zhuo and Wang (2019), and
BANKING77's from Casanueva et al. (2020). Those of MEDIA and ATIS-FR are from Table 2 of the French benchmark.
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
_INTENT_ONLY = Published("DIET, sparse + ConveRT, intents alone", {"intent": _accuracy(90.90)})
_ENTITY_ONLY = Published("DIET, sparse + ConveRT, entities alone", {"entity_overlap": Score(82.57, 83.32, 81.85)})
_TABLE_3 = {  # intent and entity, without the mask loss and with it
    "sparse": ((87.10, Score(83.88)), (88.19, Score(85.12))),
    "GloVe": ((89.20, Score(84.34)), (88.78, Score(85.06))),
    "sparse + GloVe": ((89.38, Score(84.89)), (89.13, Score(86.04))),
    "BERT": ((87.44, Score(84.20)), (86.92, Score(83.96))),
    "sparse + BERT": ((88.46, Score(85.26)), (87.45, Score(84.64))),
    "ConveRT": ((89.76, Score(86.06)), (90.15, Score(85.76))),
    "sparse + ConveRT": ((89.89, Score(87.38, 87.62, 87.15)), (89.47, Score(86.04))),
}
_OTHER_CORPORA = {  # by corpus and shots
    ("atis", None): Published("Joint BERT", {"intent": _accuracy(97.5), "entity_exact": Score(96.1)}),
    ("snips", None): Published("Joint BERT", {"intent": _accuracy(98.6), "entity_exact": Score(97.0)}),
    ("banking77", None): Published("USE + ConveRT", {"intent": _accuracy(93.36)}),
    ("banking77", 10): Published("USE + ConveRT", {"intent": _accuracy(85.19)}),
}
_FRENCH_CORPORA = ("media", "atis_fr")
_FRENCH = {  # F1 and CER on each of those
    "flaubert/flaubert_base_cased": ((89.0, 8.1), (92.5, 5.3)),
    "camembert/camembert-large": ((89.2, 7.8), (94.1, 3.3)),
    "camembert/camembert-base-ccnet": ((89.9, 7.5), (94.0, 3.7)),
    "almanach/camembert-base": ((89.3, 7.9), (93.9, 3.7)),
    "camembert/camembert-base-oscar-4gb": ((89.7, 8.3), (93.6, 3.7)),
    "camembert/camembert-base-ccnet-4gb": ((89.7, 8.3), (93.8, 3.8)),
    "camembert/camembert-base-wikipedia-4gb": ((90.0, 8.4), (92.5, 4.2)),
    "qwant/fralbert-base": ((89.8, 8.6), (92.8, 4.3)),
    "FacebookAI/xlm-roberta-base": ((89.5, 8.5), (92.5, 4.3)),
    "FacebookAI/xlm-roberta-large": ((89.9, 8.0), (92.7, 4.4)),
    "google-bert/bert-base-multilingual-cased": ((88.9, 8.7), (93.6, 5.0)),
    "distilbert/distilbert-base-multilingual-cased": ((87.5, 10.1), (88.1, 6.0)),
    "Geotrend/bert-base-fr-cased": ((88.8, 8.1), (93.3, 5.3)),
}
_ENCODERS = {"google-bert/bert-base-uncased": "BERT", "bert-base-uncased": "BERT", "convert": "ConveRT"}


def published_for(settings: Mapping[str, Any]) -> Published | None:
    """Returns the published result that compares with a job of these settings, if there is one."""
    if _is_on_part_of_data(settings):
        return None
    corpus = str(settings.get("dataset._target_")).removeprefix("dietlite.data.corpora.")
    if corpus == "nlu_benchmark":
        return _in_diet_paper(settings)
    # Not a lookup, because a user's own corpus may have a list as its `shots`.
    for key, published in _OTHER_CORPORA.items():
        if key == (corpus, settings.get("dataset.shots")):
            return published
    return None


def french_figures(settings: Mapping[str, Any]) -> dict[str, str]:
    """Returns the French benchmark's F1 and CER as cells for a table, or nothing if the job is not one of its own."""
    corpus = str(settings.get("dataset._target_")).removeprefix("dietlite.data.french.")
    encoder = str(settings.get("features.encoder"))
    if settings.get("model.kind") != "token_classifier" or corpus not in _FRENCH_CORPORA or encoder not in _FRENCH:
        return {}
    if _is_on_part_of_data(settings):
        return {}
    f1, cer = _FRENCH[encoder][_FRENCH_CORPORA.index(corpus)]
    return {"published F1": str(f1), "published CER": str(cer)}


def _is_on_part_of_data(settings: Mapping[str, Any]) -> bool:
    return settings.get("dataset.fraction") not in (None, 1)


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

    if not has_both_tasks:  # Table 2
        if features != "sparse + ConveRT" or has_mask_loss:
            return None
        return _INTENT_ONLY if has_intents else _ENTITY_ONLY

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
