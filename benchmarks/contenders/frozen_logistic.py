"""Logistic regression on a frozen encoder's sentence vectors. It finds no entities."""

import pickle
from pathlib import Path

from protocol import Parser, read_examples, take_part
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression


def train(data: Path, model: Path, encoder: str) -> None:
    examples = read_examples(data)
    vectors = SentenceTransformer(encoder, device="cpu").encode([one["text"] for one in examples])
    # The vectors have length 1, for which the default of C=1 is far too strong a penalty.
    classifier = LogisticRegression(C=100, max_iter=1000).fit(vectors, [one["intent"] for one in examples])
    (model / "model").mkdir()
    (model / "model/intents.pickle").write_bytes(pickle.dumps((encoder, classifier)))


def load(model: Path) -> Parser:
    name, classifier = pickle.loads((model / "model/intents.pickle").read_bytes())
    encoder = SentenceTransformer(name, device="cpu")
    return lambda text: (str(classifier.predict(encoder.encode([text]))[0]), [])


if __name__ == "__main__":
    take_part(train, load)
