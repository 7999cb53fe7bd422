"""A service's entity types: their lists and regexes, and the templates that are filled from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from dietlite.errors import DataError, some_of
from dietlite.formats.collector import Collector
from dietlite.formats.columns import plain_name
from dietlite.formats.examples import make_example, shown
from dietlite.formats.json_nodes import line_of
from dietlite.schema import FALLBACK, Example, Span
from dietlite.text.tokenizer import has_tokens

FILLINGS = 3  # of one template. More would make its intent outweigh the others

# A service's built-in types come without a list. These stand in for one, by the plain name of the type.
_STAND_INS = {
    "phonenumber": ["555 0134", "020 7946 0958", "(415) 555-0172"],
    "fourdigitnumber": ["1024", "7351", "2890"],
    "number|integer|cardinal": ["2", "four", "15"],
    "alphanumeric": ["AB1234", "7XK92", "Q300"],
    "ordinal|ordinalv2": ["first", "3rd", "second"],
    "date|datetime|datetimev2": ["tomorrow", "March 5", "next Friday"],
    "time": ["7 pm", "10:30", "noon"],
    "duration": ["two hours", "10 minutes", "3 days"],
    "city|geographyv2": ["Chicago", "London", "San Diego"],
    "dayofweek": ["Monday", "Friday", "Sunday"],
    "month": ["March", "July", "December"],
    "color": ["red", "blue", "dark green"],
    "language": ["English", "Spanish", "Japanese"],
    "state": ["Texas", "Oregon", "New York"],
    "country": ["France", "Canada", "New Zealand"],
    "firstname|givenname|personname|person": ["Maria", "John", "Aisha"],
    "lastname": ["Smith", "Garcia", "Chen"],
    "email|emailaddress": ["kim@example.com", "j.lee@example.org", "info@example.net"],
    "money|currency": ["$20", "50 dollars", "300 euros"],
    "percentage": ["10%", "fifty percent", "25 percent"],
}
_BRACED = re.compile(r"\{\s*([^{}\s][^{}]*)\}")


class Slot(NamedTuple):
    """A place in a sentence. Its name becomes the entity's type, since that is what a bot's code asks for."""

    name: str
    type: str
    text: str | None = None  # None in a template
    role: str | None = None


Piece = str | Slot


def split_at(pattern: re.Pattern[str], text: str, to_piece: Callable[[re.Match[str]], Piece]) -> list[Piece]:
    """Returns a piece for each match of a service's markup, and the text between them."""
    pieces: list[Piece] = []
    position = 0
    for match in pattern.finditer(text):
        pieces += [text[position : match.start()], to_piece(match)]
        position = match.end()
    return [*pieces, text[position:]]


def split_braces(template: Any, types: dict[str, str]) -> list[Piece]:
    """Splits `fly to {city}`, or Alexa's `fly to {Bern|city}`. `types` has the type of each slot's name."""

    def to_slot(match: re.Match[str]) -> Slot:
        words, _, name = match[1].strip().rpartition("|")
        return Slot(name, types.get(name, name), words or None)

    if not isinstance(template, str):
        raise DataError(f"expected a sample utterance, found {shown(template)}")
    return split_at(_BRACED, template, to_slot)


def out_of_scope(name: str, collector: Collector) -> str:
    """Returns dietlite's intent for the examples that a service keeps under `name`, as those that match nothing."""
    collector.tell(f"the examples under {name!r} are out of scope, and get the intent {FALLBACK}")
    return FALLBACK


class Vocabulary:
    """A service's entity types. Add the lists first, then the sentences, and then call `finish`."""

    def __init__(self, collector: Collector, language: str = "en") -> None:
        self._collector = collector
        self._is_english = language.lower().startswith("en")
        self._first_record = len(collector.corpus.records)
        self._phrases: dict[str, dict[str, None]] = defaultdict(dict)  # by type, in order
        self._synonyms: dict[str, dict[str, None]] = defaultdict(dict)  # by value
        self._regexes: dict[str, list[str]] = defaultdict(list)  # by type
        self._marked: dict[str, dict[str, None]] = defaultdict(dict)  # by type: the words that examples mark
        self._slots: dict[str, dict[str, None]] = defaultdict(dict)  # by type: the names that it goes by
        self._fillers: dict[str, list[str]] = {}
        self._turns: Counter[str] = Counter()
        self._intents: dict[str, None] = {}

    def add_value(self, entity_type: str, value: str, synonyms: Iterable[str] = ()) -> None:
        """Adds a value to a type's list, with the other ways to say it."""
        value = value.strip()
        for phrase in filter(None, map(str.strip, (value, *synonyms))):
            self._phrases[entity_type][phrase] = None
            if value and phrase != value:
                self._synonyms[value][phrase] = None

    def add_regex(self, entity_type: str, pattern: str) -> None:
        """Adds a regex. One in a dialect that cannot be compiled here gets a warning."""
        try:
            self._collector.check_regex(pattern)
        except DataError as error:
            self._collector.warn(f"a regex of {entity_type} is left out: {error}")
        else:
            if pattern:
                self._regexes[entity_type].append(pattern)

    def note_slot(self, slot: Slot) -> None:
        """Notes a slot's name, and its words, which can fill templates if its type has no list."""
        self._slots[slot.type][slot.name] = None
        if slot.text and slot.text.strip():
            self._marked[slot.type][slot.text.strip()] = None

    def add_intent(
        self,
        name: str,
        phrases: list[Any],
        to_pieces: Callable[[Any], Sequence[Piece]],
        description: str = "",
        is_fallback: bool = False,
    ) -> None:
        """Adds an intent's phrases. Without any, it is matched by an event or not at all, so it is not described."""
        if phrases:
            name = out_of_scope(name, self._collector) if is_fallback else name
            self._collector.describe(name, description)
        if not is_fallback:
            self._intents[name.strip()] = None
        for phrase in phrases:
            with self._collector.row(line_of(phrase, phrases)):
                self.add_sentence(to_pieces(phrase), name)

    def add_sentence(self, pieces: Sequence[Piece], intent: str) -> None:
        """Adds an example. A template gives several, which take its lists' values in turn."""
        if all(isinstance(piece, str) and not has_tokens(piece) for piece in pieces):
            self._collector.tell("an empty example is left out")
            return
        for piece in pieces:
            if isinstance(piece, Slot):
                self.note_slot(piece)
        open_slots = [piece for piece in pieces if isinstance(piece, Slot) and piece.text is None]
        counts = [len(self._fillers_of(slot)) for slot in open_slots]
        if 0 in counts:
            slot = open_slots[counts.index(0)]
            self._collector.tell(
                f"a template is left out, since {slot.type} has no values to fill {{{slot.name}}} with"
            )
            return
        for _ in range(min(max(counts, default=1), FILLINGS)):
            self._collector.add(_join(self._filled(pieces), intent))

    def finish(self) -> None:
        """Adds each type's list and regexes under the names of its slots, and the synonyms."""
        collector = self._collector
        examples = [record.example for record in collector.corpus.records[self._first_record :]]
        used = {span.entity for example in examples for span in example.entities}
        taught = {example.intent for example in examples} | set(collector.corpus.resources.descriptions)
        for kind, lists in (("lookup", self._phrases), ("regex", self._regexes)):
            for entity_type, entries in lists.items():
                for name in self._slots.get(entity_type) or [entity_type]:
                    for entry in entries:
                        collector.add_to_list(kind, name, entry)
        for value, phrases in self._synonyms.items():
            for phrase in phrases:
                collector.add_to_list("synonym", value, phrase)

        if lost := [name for name in self._intents if name not in taught]:
            collector.tell("these intents have no examples, and are left out", some_of(lost, 20))
        listed = dict.fromkeys([*self._phrases, *self._regexes])
        unmarked = [name for name in listed if used.isdisjoint(self._slots.get(name) or [name])]
        if unmarked:
            problem = "no example marks these entity types, so a model cannot learn to find them. Mark a few of each"
            collector.tell(problem, shown(unmarked))

    def _fillers_of(self, slot: Slot) -> list[str]:
        if not self._fillers.get(slot.type):
            from_earlier_files = self._collector.corpus.resources.lookups.get(slot.type, [])
            own = self._phrases.get(slot.type) or self._marked.get(slot.type) or from_earlier_files
            self._fillers[slot.type] = list(own) or self._stand_ins(slot.type)
        return self._fillers[slot.type]

    def _stand_ins(self, entity_type: str) -> list[str]:
        built_in = re.sub(r"^(AMAZON\.([A-Z]{2}_|EUROPE_)?|sys[.-](geo-|unit-)?|snips/(amountOf)?)", "", entity_type)
        for names, values in _STAND_INS.items():
            if not self._is_english:  # figures are the same in any language
                values = [value for value in values if not re.search("[a-z]", value.lower())]
            if values and re.fullmatch(names, plain_name(built_in)):
                self._collector.tell(f"{entity_type} has no list, so templates are filled with {', '.join(values)}")
                return values
        return []

    def _filled(self, pieces: Sequence[Piece]) -> list[Piece]:
        """Fills a template's slots from their lists. Each filling begins one value further down a list.

        Two slots of one type get neighbouring values.
        """
        filled = list(pieces)
        taken: Counter[str] = Counter()
        for index, piece in enumerate(pieces):
            if isinstance(piece, Slot) and piece.text is None:
                fillers = self._fillers[piece.type]
                turn = self._turns[piece.type] + taken[piece.type]
                filled[index] = piece._replace(text=fillers[turn % len(fillers)])
                taken[piece.type] += 1
        self._turns.update(taken.keys())
        return filled


def _join(pieces: Sequence[Piece], intent: str) -> Example:
    texts = [piece if isinstance(piece, str) else piece.text or "" for piece in pieces]
    spans = []
    position = 0
    for piece, text in zip(pieces, texts, strict=True):
        if isinstance(piece, Slot) and text.strip():
            spans.append(Span(position, position + len(text), piece.name.strip(), role=piece.role))
        position += len(text)
    return make_example("".join(texts), intent, spans)
