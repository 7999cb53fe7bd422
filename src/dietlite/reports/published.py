"""Published figures, in percent, and which of them belongs beside a job.

Those of NLU-Benchmark are from Tables 1 to 4 of the DIET paper; Joint BERT's are from Chen, Zhuo and Wang (2019), and
BANKING77's from Casanueva et al. (2020). Those of MEDIA and ATIS-FR are from Table 2 of the French benchmark.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Figure(NamedTuple):
    f1: float
    precision: float | None = None
    recall: float | None = None


class Published(NamedTuple):
    name: str
    scores: dict[str, Figure]  # by task


def _accuracy(value: float) -> Figure:
    """With one intent for each sentence, the three micro averages are the same."""
    return Figure(value, value, value)


HERMIT = Published("HERMIT", {"intent": Figure(87.55, 87.41, 87.70), "entity_overlap": Figure(84.74, 87.65, 82.04)})
_FINE_TUNED = Published(
    "DIET, fine-tuned BERT", {"intent": _accuracy(89.67), "entity_overlap": Figure(85.73, 86.78, 84.71)}
)
_INTENT_ONLY = Published("DIET, sparse + ConveRT, intents alone", {"intent": _accuracy(90.90)})
_ENTITY_ONLY = Published("DIET, sparse + ConveRT, entities alone", {"entity_overlap": Figure(82.57, 83.32, 81.85)})
_TABLE_3 = {  # intent and entity, without the mask loss and with it
    "sparse": ((87.10, Figure(83.88)), (88.19, Figure(85.12))),
    "GloVe": ((89.20, Figure(84.34)), (88.78, Figure(85.06))),
    "sparse + GloVe": ((89.38, Figure(84.89)), (89.13, Figure(86.04))),
    "BERT": ((87.44, Figure(84.20)), (86.92, Figure(83.96))),
    "sparse + BERT": ((88.46, Figure(85.26)), (87.45, Figure(84.64))),
    "ConveRT": ((89.76, Figure(86.06)), (90.15, Figure(85.76))),
    "sparse + ConveRT": ((89.89, Figure(87.38, 87.62, 87.15)), (89.47, Figure(86.04))),
}
_OTHER_CORPORA = {  # by corpus and shots
    ("atis", None): Published("Joint BERT", {"intent": _accuracy(97.5), "entity_exact": Figure(96.1)}),
    ("snips", None): Published("Joint BERT", {"intent": _accuracy(98.6), "entity_exact": Figure(97.0)}),
    ("banking77", None): Published("USE + ConveRT", {"intent": _accuracy(93.36)}),
    ("banking77", 10): Published("USE + ConveRT", {"intent": _accuracy(85.19)}),
}
_FRENCH = {  # F1 and CER on MEDIA, and on ATIS-FR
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
    corpus = str(settings.get("dataset._target_")).removeprefix("dietlite.data.corpora.")
    if corpus != "nlu_benchmark":
        return next(
            (one for key, one in _OTHER_CORPORA.items() if key == (corpus, settings.get("dataset.shots"))), None
        )
    if "model.kind" in settings:
        return None
    features, masked = _features(settings), bool(settings.get("model.mask_loss"))
    intents, entities = settings.get("model.intent_loss"), settings.get("model.entity_loss")
    if settings.get("model.training.encoder_learning_rate"):
        return _FINE_TUNED if features in ("BERT", "sparse + BERT") and intents and entities else None
    if not (intents and entities):
        return (_INTENT_ONLY if intents else _ENTITY_ONLY) if features == "sparse + ConveRT" and not masked else None
    if features not in _TABLE_3:
        return None
    intent, entity = _TABLE_3[features][masked]
    name = f"DIET, {features}{', mask loss' if masked else ''}"
    return Published(name, {"intent": _accuracy(intent), "entity_overlap": entity})


def french_figures(settings: Mapping[str, Any]) -> dict[str, str]:
    """Cells for a table, if the job is one of the paper's."""
    corpora = dict(zip(("media", "atis_fr"), _FRENCH.get(str(settings.get("features.encoder")), ()), strict=False))
    figures = corpora.get(str(settings.get("dataset._target_")).removeprefix("dietlite.data.french."))
    is_papers = figures and settings.get("model.kind") == "token_classifier"
    return dict(zip(("published F1", "published CER"), map(str, figures or ()), strict=True)) if is_papers else {}


def _features(settings: Mapping[str, Any]) -> str:
    """In the paper's words. What the paper did not try is `other`."""
    names = ["sparse"] if settings.get("features.sparse") else []
    if vectors := settings.get("features.vectors") or settings.get("features.vectors._target_"):
        names.append("GloVe" if vectors == "dietlite.features.glove.glove" else "other")
    if encoder := settings.get("features.encoder") or settings.get("features.encoder._target_"):
        names.append(_ENCODERS.get(str(encoder), "other"))
    return " + ".join(names)
