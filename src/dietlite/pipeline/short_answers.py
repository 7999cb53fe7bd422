"""Gives a short answer, such as `Oslo` or `250`, the intent of such answers, however new its words are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Self

from dietlite.arithmetic import softmax
from dietlite.data.augmentation.substitution import find_answer_intents
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.expected_slot import GUESS_CONFIDENCE, MOST_ANSWER_WORDS
from dietlite.schema import Entity, Example
from dietlite.text.spelling import fold
from dietlite.text.tokenizer import Token, tokenize

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

Form = Literal["number", "name", "word"]
IsKnown = Callable[[str], bool]

_CERTAIN_LOGIT = 7.0
_IN_SCOPE_FROM = 0.5  # the share of such examples at which the message is surely in scope
_NAME_FROM = 0.2
_MOST_OTHER_WORDS = 1  # beside an expected entity, as in "Oslo please"
_FEWEST_BARE_EXAMPLES = 3
_SHORT_FROM = 0.6  # the share of an intent's examples
_USUAL_TYPE_FROM = 0.6  # the share of the bare names that are marked
_PRIOR_COUNT = 2  # imagined examples of other intents, so that three of three are no certainty


@dataclass(eq=False)
class ShortAnswers(Component):
    """Gives a message that is only a value the intent that such examples have."""

    name = "short_answers"

    answer_intents: dict[str, str] = field(default_factory=dict)  # by entity type: the intent of its value alone
    bare_intents: dict[str, dict[str, float]] = field(default_factory=dict)  # by `Form`: an intent, and its share
    name_type: str | None = None  # the entity type of an unknown name that is a message by itself

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        self.answer_intents = find_answer_intents(data.examples)
        bare_examples = _bare_examples(data.examples)
        types = Counter(span.entity for example in bare_examples.get("name", []) for span in example.entities)
        for entity, count in types.most_common(1):
            if count >= _FEWEST_BARE_EXAMPLES and count >= _USUAL_TYPE_FROM * types.total():
                self.name_type = entity
        for form, bare in bare_examples.items():
            intents = Counter(example.intent for example in bare if example.intent)
            for intent, count in intents.most_common(1):
                own = [example for example in data.examples if example.intent == intent]
                if count >= _FEWEST_BARE_EXAMPLES and _is_for_answers(own):
                    self.bare_intents[form] = {intent: round(count / (intents.total() + _PRIOR_COUNT), 3)}

    def has_work(self) -> bool:
        return bool(self.answer_intents or self.bare_intents)

    def initialize(self, pipeline: "Pipeline") -> None:
        self._columns = {intent: column for column, intent in enumerate(pipeline.labels.intents)}
        self._tokenizer = pipeline.tokenizer

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if intent := self.answer_intents.get(_answered_type(doc) or ""):
                doc.note("the message is only the value that was asked for")
                self._favour(doc, intent, share=1.0)
            elif form := _form_of(doc.text, doc.tokens, self._tokenizer.knows):
                self._read_bare_value(doc, form)

    def _read_bare_value(self, doc: Doc, form: Form) -> None:
        is_bare = _is_bare(doc.tokens, self._tokenizer.knows)
        for intent, share in self.bare_intents.get(form, {}).items():
            if not is_bare and form == "word":
                continue
            if not is_bare:  # "Oleg please" is still an answer. In "pay Oleg", the known word asks for another intent
                share *= 1 - doc.in_scope * (1 - softmax(doc.logits)[self._columns[intent]])
            doc.note(f"the message is little more than a {form}")
            self._favour(doc, intent, share)
            is_the_answer = doc.logits.argmax() == self._columns[intent] and share >= _NAME_FROM
            if form == "name" and is_the_answer and self.name_type and not doc.entities:
                words = _new_words(doc.tokens, self._tokenizer.knows)
                start, end = words[0].start, words[-1].end
                doc.entities = [Entity(start, end, self.name_type, doc.text[start:end], confidence=GUESS_CONFIDENCE)]

    def _favour(self, doc: Doc, intent: str, share: float) -> None:
        """Raises the intent's logit and `doc.in_scope`. `share` is the share of such messages that have this intent."""
        doc.logits[self._columns[intent]] += share * _CERTAIN_LOGIT
        doc.in_scope = max(doc.in_scope, min(share / _IN_SCOPE_FROM, 1))


def _form_of(text: str, tokens: Sequence[Token], is_known: IsKnown) -> Form | None:
    """What is new in a short message: a number, a capitalized name, or other words. None for any other message."""
    if len(text.split()) > MOST_ANSWER_WORDS:
        return None
    new_words = _new_words(tokens, is_known)
    if any(token.text.isdigit() for token in tokens) and len(new_words) <= 1:  # that word may be a unit
        return "number"
    if not new_words:
        return None
    return "name" if all(token.text.istitle() for token in new_words) else "word"


def _is_bare(tokens: Sequence[Token], is_known: IsKnown) -> bool:
    """Whether a message has no known word."""
    return not any(token.text[0].isalpha() and is_known(token.text) for token in tokens)


def _new_words(tokens: Sequence[Token], is_known: IsKnown) -> list[Token]:
    return [token for token in tokens if token.text[0].isalpha() and not is_known(token.text)]


def _answered_type(doc: Doc) -> str | None:
    """The expected type that the message gives, if it gives little else."""
    expected = [entity for entity in doc.entities if entity.entity in doc.expect]
    if not expected:
        return None
    other_words = 0
    for token in doc.tokens:
        is_inside = any(entity.start <= token.start < entity.end for entity in expected)
        other_words += token.text.isalnum() and not is_inside
    return expected[0].entity if other_words <= _MOST_OTHER_WORDS else None


def _bare_examples(examples: Sequence[Example]) -> dict[Form, list[Example]]:
    """The short examples whose words no other example has. As in Good-Turing, they stand in for new messages."""
    tokens = [tokenize(example.text) for example in examples]
    counts: Counter[str] = Counter()
    for row in tokens:
        counts.update({fold(token.text) for token in row})

    def recurs(word: str) -> bool:
        return counts[fold(word)] > 1

    by_form = defaultdict(list)
    for example, row in zip(examples, tokens, strict=True):
        form = _form_of(example.text, row, recurs)
        if form and _is_bare(row, recurs):
            by_form[form].append(example)
    return by_form


def _is_for_answers(examples: Sequence[Example]) -> bool:
    """Whether an intent is like `inform`: its examples are mostly short, and some give values."""
    short = [example for example in examples if len(example.text.split()) <= MOST_ANSWER_WORDS]
    gives_values = any(example.entities or any(map(str.isdigit, example.text)) for example in short)
    return gives_values and len(short) >= _SHORT_FROM * len(examples)
