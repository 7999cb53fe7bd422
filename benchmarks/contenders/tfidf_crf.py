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


def features(words: list[str]) -> list[list[str]]:
    padded = ["^", "^", *(word.lower() for word in words), "$", "$"]
    rows = []
    for at, word in enumerate(words):
        window = padded[at : at + 5]
        row = ["bias", f"title={word.istitle()}", f"upper={word.isupper()}", f"digit={word.isdigit()}"]
        row += [f"word{offset}={near}" for offset, near in enumerate(window, -2)]
        row += [f"pair{offset}={window[offset]} {window[offset + 1]}" for offset in range(4)]
        row += [f"prefix={window[2][:size]}" for size in (2, 3, 4)] + [f"suffix={window[2][-size:]}" for size in (2, 3)]
        rows.append(row)
    return rows


def bio_tag(token: re.Match[str], spans: list[dict[str, Any]]) -> str:
    for span in spans:
        if token.start() < span["end"] and span["start"] < token.end():
            return ("B-" if token.start() <= span["start"] else "I-") + span["entity"]
    return "O"


def train(data: Path, model: Path) -> None:
    examples = read_examples(data)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=TOKEN.pattern)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    classifier = make_pipeline(make_union(words, characters), LinearSVC(random_state=0))
    classifier.fit([one["text"] for one in examples], [one["intent"] for one in examples])
    classifier[-1].coef_ = csc_array(classifier[-1].coef_)  # in any other layout, each prediction copies all weights
    (model / "model").mkdir()
    (model / "model/intents.pickle").write_bytes(pickle.dumps(classifier))
    if not any(one["entities"] for one in examples):
        return
    # Passive-aggressive updates take a fraction of the time of L-BFGS.
    trainer = pycrfsuite.Trainer("pa", {"max_iterations": 20, "feature.possible_transitions": True}, verbose=False)
    for example in examples:
        tokens = list(TOKEN.finditer(example["text"]))
        trainer.append(features([one[0] for one in tokens]), [bio_tag(one, example["entities"]) for one in tokens])
    trainer.train(str(model / "model/tags.crfsuite"))


def load(model: Path) -> Parser:
    classifier, tagger = pickle.loads((model / "model/intents.pickle").read_bytes()), None
    if (model / "model/tags.crfsuite").exists():
        (tagger := pycrfsuite.Tagger()).open(str(model / "model/tags.crfsuite"))

    def parse(text: str) -> tuple[str, Spans]:
        spans, before, tokens = [], "O", list(TOKEN.finditer(text)) if tagger else []
        for token, tag in zip(tokens, tagger.tag(features([one[0] for one in tokens])) if tokens else [], strict=True):
            if tag != "O":
                start = spans.pop()[0] if tag == f"I{before[1:]}" else token.start()
                spans.append((start, token.end(), tag[2:]))
            before = tag
        return str(classifier.predict([text])[0]), spans

    return parse


if __name__ == "__main__":
    take_part(train, load)
