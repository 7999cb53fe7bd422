"""Small pipelines, fitted without a network or a Trainer."""

from dataclasses import dataclass

import numpy as np

from dietlite import Component, Doc, Example, Span, TrainingData
from dietlite.arithmetic import to_logits
from dietlite.corpus import Resources
from dietlite.labels import Labels
from dietlite.pipeline.featurizer import Featurizer
from dietlite.pipeline.pipeline import Pipeline, named
from dietlite.pipeline.tokenizer import Tokenizer
from dietlite.text.tags import TagSet


@dataclass
class Believer(Component):
    """Stands in for the network, and says the same of every text."""

    name = "believer"
    before = "span_expander"

    probabilities: object = ()
    entities: tuple = ()
    multi_intent: bool = False

    def __call__(self, docs):
        for doc in docs:
            doc.logits = to_logits(np.array(self.probabilities), self.multi_intent)
            doc.entities = list(self.entities)


def fitted(*components, examples=(), intents=None, multi_intent=False, resources=None, previous=None, unlabelled=()):
    """A pipeline of these components, after a tokenizer and a featurizer unless they are among them."""
    resources = resources or Resources()
    intents = dict.fromkeys(one.intent for one in examples if one.intent) if intents is None else intents
    types = sorted({span.entity for example in examples for span in example.entities})
    pipeline = Pipeline(Labels(tuple(intents), TagSet(tuple(types), "bio"), multi_intent=multi_intent))
    data = TrainingData(examples, resources, pipeline, examples, examples, resources.lookups, unlabelled=unlabelled)
    pipeline.fit(named([Tokenizer(), Featurizer(), *components]), data, previous)
    return pipeline


def run(pipeline, text, **about):
    doc = Doc(text, **about)
    pipeline([doc])
    return doc


def featurize(featurizer, texts, words=(), resources=None):
    """The features of some texts, by a featurizer that was fitted to `words`."""
    pipeline = fitted(
        Tokenizer(hides_stray_marks=False), featurizer, examples=[Example(word) for word in words], resources=resources
    )
    return features_of(pipeline, texts)


def features_of(pipeline, texts):
    docs = [Doc(text) for text in texts]
    pipeline.featurize(docs, pipeline.featurizer.encoder)
    return [doc.features for doc in docs]


def marked(text, value, entity, intent="ask", synonym=None):
    start = text.index(value)
    return Example(text, intent, (Span(start, start + len(value), entity, synonym or value),))
