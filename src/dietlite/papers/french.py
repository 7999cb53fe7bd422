"""The three tables of the French benchmark (Cattan, Ghannay, Servan and Rosset, 2022), and which job they are about."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dietlite.papers.diet import is_on_part_of_data

CORPORA_MODULE = "dietlite.data.french."
MODEL_KIND = "token_classifier"


class Model(NamedTuple):
    """A row of Table 1."""

    name: str
    objectives: str
    data: str
    vocabulary: int
    tokenization: str
    parameters: int  # in millions
    megabytes: int


class Scores(NamedTuple):
    """A model's part of Table 2 for one corpus, in percent."""

    f1: float
    cer: float


class Costs(NamedTuple):
    """A model's part of Table 3 for one corpus. The paper's unit of energy cannot be right, so only ratios are used."""

    epoch_seconds: float
    epoch_energy: float
    inference_seconds: float
    inference_energy: float


_CORPORA = ("media", "atis_fr")  # Tables 2 and 3 have a pair for each model, in this order
_TABLE_1 = {  # by the encoder's name on the hub
    "flaubert/flaubert_base_cased": Model("FlauBERT base", "MLM", "24 French corpora, 71 GB", 68_729, "BPE", 138, 553),
    "camembert/camembert-large": Model("CamemBERT large", "MLM", "CCNet, 135 GB", 32_005, "SentencePiece", 335, 1350),
    "camembert/camembert-base-ccnet": Model(
        "CamemBERT base", "MLM", "CCNet, 135 GB", 32_005, "SentencePiece", 110, 445
    ),
    "almanach/camembert-base": Model("CamemBERT base", "MLM", "OSCAR, 138 GB", 32_005, "SentencePiece", 110, 445),
    "camembert/camembert-base-oscar-4gb": Model(
        "CamemBERT base", "MLM", "OSCAR, 4 GB", 32_005, "SentencePiece", 110, 445
    ),
    "camembert/camembert-base-ccnet-4gb": Model(
        "CamemBERT base", "MLM", "CCNet, 4 GB", 32_005, "SentencePiece", 110, 445
    ),
    "camembert/camembert-base-wikipedia-4gb": Model(
        "CamemBERT base", "MLM", "Wikipedia, 4 GB", 32_005, "SentencePiece", 110, 445
    ),
    "qwant/fralbert-base": Model("FrALBERT base", "MLM, SOP", "Wikipedia, 4 GB", 32_005, "SentencePiece", 12, 50),
    "FacebookAI/xlm-roberta-base": Model("XLM-R base", "MLM", "CC-100, 2.5 TB", 250_002, "BPE", 278, 1120),
    "FacebookAI/xlm-roberta-large": Model("XLM-R large", "MLM", "CC-100, 2.5 TB", 250_002, "BPE", 559, 1240),
    "google-bert/bert-base-multilingual-cased": Model(
        "mBERT base", "MLM, NSP", "Wiki-100", 119_547, "WordPiece", 177, 714
    ),
    "distilbert/distilbert-base-multilingual-cased": Model(
        "distil-mBERT base", "MLM, NSP", "Wiki-100", 119_547, "WordPiece", 134, 542
    ),
    "Geotrend/bert-base-fr-cased": Model("small-mBERT base", "MLM, NSP", "Wiki-100", 24_495, "WordPiece", 104, 420),
}
_TABLE_2 = {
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
_TABLE_3 = {
    "flaubert/flaubert_base_cased": ((121.89, 765.24, 9.44, 26.52), (52.08, 231.13, 1.44, 4.01)),
    "camembert/camembert-large": ((144.31, 659.34, 23.67, 66.58), (56.65, 345.33, 3.44, 9.64)),
    "camembert/camembert-base-ccnet": ((118.58, 671.42, 7.28, 20.44), (51.67, 230.01, 1.19, 3.22)),
    "almanach/camembert-base": ((130.06, 789.69, 9.46, 26.58), (53.39, 234.84, 1.53, 4.23)),
    "camembert/camembert-base-oscar-4gb": ((116.59, 623.44, 7.43, 20.87), (51.66, 229.96, 1.18, 3.27)),
    "camembert/camembert-base-ccnet-4gb": ((115.54, 662.78, 7.31, 20.53), (50.74, 227.35, 1.21, 3.31)),
    "camembert/camembert-base-wikipedia-4gb": ((109.57, 645.96, 7.19, 20.19), (50.4, 226.39, 1.17, 3.24)),
    "qwant/fralbert-base": ((72.65, 474.69, 4.26, 11.95), (28.55, 97.26, 0.65, 1.78)),
    "FacebookAI/xlm-roberta-base": ((125.26, 549.48, 8.04, 22.59), (56.3, 243.02, 1.21, 3.34)),
    "FacebookAI/xlm-roberta-large": ((196.74, 1155.15, 26.03, 73.24), (64.08, 433.7, 3.75, 9.88)),
    "google-bert/bert-base-multilingual-cased": ((119.36, 673.56, 8.39, 23.56), (52.61, 232.65, 1.16, 3.21)),
    "distilbert/distilbert-base-multilingual-cased": ((80.1, 545.46, 7.04, 19.75), (49.48, 240.96, 1.1, 3.02)),
    "Geotrend/bert-base-fr-cased": ((112.08, 589.84, 7.69, 21.59), (50.67, 227.17, 1.15, 3.19)),
}


def model_for(settings: Mapping[str, Any]) -> Model | None:
    """Returns the paper's model that a job of these settings trains, on whichever corpus."""
    if settings.get("model.kind") != MODEL_KIND:
        return None
    return _TABLE_1.get(str(settings.get("features.encoder")))


def scores_for(settings: Mapping[str, Any]) -> Scores | None:
    """Returns the published scores, if the job is one of the paper's own."""
    corpus = _corpus_index(settings)
    return None if corpus is None else Scores(*_TABLE_2[settings["features.encoder"]][corpus])


def costs_for(settings: Mapping[str, Any]) -> Costs | None:
    """Returns the published costs, if the job is one of the paper's own."""
    corpus = _corpus_index(settings)
    return None if corpus is None else Costs(*_TABLE_3[settings["features.encoder"]][corpus])


def _corpus_index(settings: Mapping[str, Any]) -> int | None:
    corpus = str(settings.get("dataset._target_")).removeprefix(CORPORA_MODULE)
    if corpus not in _CORPORA or not model_for(settings) or is_on_part_of_data(settings):
        return None
    if corpus == "media" and settings.get("dataset.labels") != "relax":  # the paper's 76 labels have no specifiers
        return None
    return _CORPORA.index(corpus)
