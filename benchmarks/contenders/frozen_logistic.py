"""Logistic regression on a frozen encoder's sentence vectors. It finds no entities."""

import pickle
from pathlib import Path

from protocol import Parser, Spans, read_examples, take_part
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression


def train(data: Path, model: Path, encoder: str) -> None:
    examples = read_examples(data)
    texts = [example["text"] for example in examples]
    intents = [example["intent"] for example in examples]
    vectors = SentenceTransformer(encoder, device="cpu").encode(texts)
    # The vectors have length 1, for which the default of C=1 is far too strong a penalty.
    classifier = LogisticRegression(C=100, max_iter=1000).fit(vectors, intents)
    (model / "model").mkdir()
    (model / "model/intents.pickle").write_bytes(pickle.dumps((encoder, classifier)))


def load(model: Path) -> Parser:
    name, classifier = pickle.loads((model / "model/intents.pickle").read_bytes())
    encoder = SentenceTransformer(name, device="cpu")

    def parse(text: str) -> tuple[str, Spans]:
        [intent] = classifier.predict(encoder.encode([text]))
        return str(intent), []

    return parse


if __name__ == "__main__":
    take_part(train, load)
