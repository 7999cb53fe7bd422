"""The classical choice: a linear SVM on TF-IDF of words and characters, and a CRFsuite tagger."""

import pickle
import re
from pathlib import Path
from typing import Any

import pycrfsuite
from protocol import Parser, Spans, read_examples, take_part
from scipy.sparse import csc_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

TOKEN = re.compile(r"\w+|\S")


def features(tokens: list[re.Match[str]]) -> list[list[str]]:
    """Returns the CRF's features of each token: its case, its affixes, and the words and pairs within two of it."""
    words = [token[0] for token in tokens]
    padded = ["^", "^", *(word.lower() for word in words), "$", "$"]
    rows = []
    for position, word in enumerate(words):
        window = padded[position : position + 5]
        row = ["bias", f"title={word.istitle()}", f"upper={word.isupper()}", f"digit={word.isdigit()}"]
        row += [f"word{offset}={near}" for offset, near in enumerate(window, -2)]
        row += [f"pair{offset}={window[offset]} {window[offset + 1]}" for offset in range(4)]
        row += [f"prefix={window[2][:size]}" for size in (2, 3, 4)]
        row += [f"suffix={window[2][-size:]}" for size in (2, 3)]
        rows.append(row)
    return rows


def bio_tag(token: re.Match[str], spans: list[dict[str, Any]]) -> str:
    """Returns the token's gold tag."""
    for span in spans:
        if token.start() < span["end"] and span["start"] < token.end():
            prefix = "B-" if token.start() <= span["start"] else "I-"
            return prefix + span["entity"]
    return "O"


def to_spans(tokens: list[re.Match[str]], tags: list[str]) -> Spans:
    """Joins BIO tags into spans. An I that continues no span of its type begins one."""
    spans: Spans = []
    previous = "O"
    for token, tag in zip(tokens, tags, strict=True):
        if tag != "O":
            continues = tag == f"I{previous[1:]}"
            start = spans.pop()[0] if continues else token.start()
            spans.append((start, token.end(), tag[2:]))
        previous = tag
    return spans


def train(data: Path, model: Path) -> None:
    examples = read_examples(data)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=TOKEN.pattern)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    classifier = make_pipeline(make_union(words, characters), LinearSVC(random_state=0))
    classifier.fit([example["text"] for example in examples], [example["intent"] for example in examples])
    classifier[-1].coef_ = csc_array(classifier[-1].coef_)  # in any other layout, each prediction copies all weights
    (model / "model").mkdir()
    (model / "model/intents.pickle").write_bytes(pickle.dumps(classifier))
    if not any(example["entities"] for example in examples):
        return
    # Passive-aggressive updates take a fraction of the time of L-BFGS.
    trainer = pycrfsuite.Trainer("pa", {"max_iterations": 20, "feature.possible_transitions": True}, verbose=False)
    for example in examples:
        tokens = list(TOKEN.finditer(example["text"]))
        trainer.append(features(tokens), [bio_tag(token, example["entities"]) for token in tokens])
    trainer.train(str(model / "model/tags.crfsuite"))


def load(model: Path) -> Parser:
    classifier = pickle.loads((model / "model/intents.pickle").read_bytes())
    tagger = None
    if (model / "model/tags.crfsuite").exists():
        tagger = pycrfsuite.Tagger()
        tagger.open(str(model / "model/tags.crfsuite"))

    def parse(text: str) -> tuple[str, Spans]:
        intent = str(classifier.predict([text])[0])
        if tagger is None:
            return intent, []
        tokens = list(TOKEN.finditer(text))
        if not tokens:
            return intent, []
        return intent, to_spans(tokens, tagger.tag(features(tokens)))

    return parse


if __name__ == "__main__":
    take_part(train, load)
