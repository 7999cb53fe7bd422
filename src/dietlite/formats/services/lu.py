"""LUIS's `.lu` files, as the Bot Framework and its Composer keep them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import check_length, shown
from dietlite.formats.rows.mentions import NESTED
from dietlite.formats.services.luis import intent_of, variants
from dietlite.formats.services.vocabulary import Piece, Slot, Vocabulary

_ANSWER = re.compile(r"```.*?```", re.DOTALL)  # of QnA Maker
_CULTURE = re.compile(r"@app\.culture *= *(\S+)")
_IMPORT = re.compile(r"\[[^\]]*\]\([^)]*\)")
_REFERENCE = re.compile(r"[-*+]\s*\[[^\]]*\]\([^)#]*\.(lu|qna)\b")  # to another file's utterances
_NAME = r""""[^"]+"|'[^']+'|[^\s=,(]+"""
_KINDS = "ml|simple|list|regex|prebuilt|composite|patternany|phraselist|intent"
_DEFINITION = re.compile(rf"(?i)@\s*(?:(?P<kind>{_KINDS})\s+)?(?P<name>{_NAME})(?P<options>[^=]*)=?(?P<value>.*)")
_OLD_DEFINITION = re.compile(r"(?i)\$(?P<name>[^:]+):(?P<value>.*?)(?:\broles\s*=(?P<options>.*))?")
_PATTERN_SYNTAX = re.compile(r"(?<!\\)\[[^\[\]]*\]|(?<!\\)\([^()|]*\|[^()]*\)")
_MARKUP = re.compile(r"\\(?P<escaped>[\\{}\[\]()])|\{\s*+@?(?P<name>[^{}=]++)(?P<closing>=\s*|\})|(?P<end>\})|.")


@dataclass
class _Section:
    """A heading or a definition, and the list items below it with their lines."""

    path: Path
    line: int
    head: str
    items: list[tuple[int, str]] = field(default_factory=list)


def read_lu(paths: Sequence[Path], collector: Collector) -> None:
    """Reads files together, since the entities of one fill the patterns of another."""
    sections: list[_Section] = []
    cultures = []
    for path in paths:
        with collector.file(path):
            text = collector.text(path)
            cultures += _CULTURE.findall(text) or re.findall(r"\.([a-z]{2}-\w\w)\.lu$", path.name)
            sections += _sections(path, text, len(paths) == 1, collector)

    reader = _Reader(Vocabulary(collector, *cultures[:1]), collector)
    for section in sorted(sections, key=lambda section: section.head.startswith("#")):  # the definitions first
        with collector.file(section.path), collector.line(section.line):
            reader.read(section)
    for section, line, template in reader.templates:  # last, since labelled words fill them too
        with collector.file(section.path), collector.row(line):
            reader.vocabulary.add_sentence(template, intent_of(section.head.strip("# \t"), collector))
    reader.vocabulary.finish()


def _sections(path: Path, text: str, is_alone: bool, collector: Collector) -> list[_Section]:
    sections: list[_Section] = []
    text = _ANSWER.sub(lambda answer: "\n" * answer[0].count("\n"), text)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith((">", "**")):
            continue
        with collector.row(number):
            if line.startswith(("#", "@", "$")):
                sections.append(_Section(path, number, line))
            elif _IMPORT.match(line) or _REFERENCE.match(line):
                if is_alone or not line.startswith("["):
                    collector.tell("a reference to another file is not followed. Name the folder of both", shown(line))
            elif line.startswith(("-", "*", "+")) and sections:
                sections[-1].items += [(number, line[1:].strip())] if line[1:].strip() else []
            else:
                raise DataError(
                    f"expected '# INTENT', '- an utterance' below it, or '@ an entity', found {shown(line)}"
                )
    return sections


class _Reader:
    def __init__(self, vocabulary: Vocabulary, collector: Collector) -> None:
        self.vocabulary = vocabulary
        self.templates: list[tuple[_Section, int, list[Piece]]] = []
        self._collector = collector
        self._kinds: dict[str, str] = {}  # a later definition of an entity need not repeat its kind
        self._entity_of_role: dict[str, str] = {}  # a label may name the role alone

    def read(self, section: _Section) -> None:
        """Reads an intent or a definition."""
        if re.match(r"#+\s*\?", section.head):
            self._collector.tell("QnA Maker's questions and answers have no counterpart")
        elif section.head.startswith("#"):
            self._read_intent(section)
        elif match := _DEFINITION.fullmatch(section.head):
            name = match["name"].strip("\"'")
            kind = self._kinds[name] = (match["kind"] or self._kinds.get(name, "")).lower()
            items = [match["value"].strip(), *(item for _, item in section.items)]
            self._define(kind, name, match["options"], list(filter(None, items)))
        elif match := _OLD_DEFINITION.fullmatch(section.head):
            self._define_as_before(match, [item for _, item in section.items])
        else:
            raise DataError(f"expected a definition such as '@ list size =', found {shown(section.head)}")

    def _define(self, kind: str, name: str, options: str, items: list[str]) -> None:
        if kind == "phraselist":
            phrases = [] if re.search(r"\bdisabled\b", options) else _split(items)
            for phrase in phrases:
                self._collector.add_to_list("lookup", name, phrase)
            return
        for role in re.findall(_NAME, re.split("(?i)(?:uses|has)Feature", options)[0]):
            self._entity_of_role[role.strip("\"'")] = name
        if kind == "regex":
            for pattern in items:
                self.vocabulary.add_regex(name, pattern.removeprefix("/").removesuffix("/"))
        elif kind == "list":
            value = None  # an item such as `large :` has its synonyms below it
            for item in items:
                value = item[:-1] if item.endswith(":") else value
                for phrase in [item[:-1]] if item.endswith(":") else _split([item]):
                    self.vocabulary.add_value(name, value or phrase, [phrase])

    def _define_as_before(self, match: re.Match[str], items: list[str]) -> None:
        """Reads `$size:large=` above its synonyms, `$code:/regex/` and `$verbs:phraseList`."""
        name, value, roles = match["name"].strip(), match["value"].strip(), match["options"] or ""
        if value.endswith("="):
            self._define("list", name, roles, [f"{value[:-1]}:", *items])
        elif value.startswith("/"):
            self._define("regex", name, roles, [value])
        elif value.lower().startswith("phraselist"):
            self._define("phraselist", name, roles, items)
        else:
            self._define("ml", value if name.lower() == "prebuilt" else name, roles, [])

    def _read_intent(self, section: _Section) -> None:
        for line, item in section.items:
            with self._collector.row(line):
                check_length(item)
                is_pattern = _PATTERN_SYNTAX.search(item) or re.search(r"(?<!\\)\{[^{}=]+\}", item)
                if is_pattern and not re.search(r"\{[^{}=]+=", item):
                    self.templates += [(section, line, self._pieces(template)) for template in variants(item)]
                else:
                    intent = intent_of(section.head.strip("# \t"), self._collector)
                    self.vocabulary.add_sentence(self._pieces(item), intent)

    def _pieces(self, utterance: str) -> list[Piece]:
        """Reads `{@city=Bern}`, `{@city:to=Bern}` and a pattern's `{@city}`. Labels may be nested."""
        pieces: list[Piece] = []
        opened: list[tuple[str, int]] = []  # each open label, and the piece at which it began
        for match in _MARKUP.finditer(utterance):
            if match["closing"] == "}":
                pieces.append(self._slot(match["name"], None))
            elif match["name"]:
                opened.append((match["name"], len(pieces)))
            elif match["end"] and opened:
                name, first = opened.pop()
                if any(isinstance(piece, Slot) for piece in pieces[first:]):
                    self._collector.tell(NESTED, name)
                else:
                    pieces[first:] = [self._slot(name, "".join(map(str, pieces[first:])))]
            else:
                pieces.append(match["escaped"] or match[0])
        if opened:
            raise DataError(f"the label {opened[-1][0]} lacks its closing brace in {shown(utterance)}")
        return pieces

    def _slot(self, label: str, words: str | None) -> Slot:
        name, _, role = (part.strip() for part in label.partition(":"))
        if not role and name in self._entity_of_role and name not in self._kinds:
            name, role = self._entity_of_role[name], name
        return Slot(name, name, words, role.lstrip(":") or None)


def _split(items: list[str]) -> list[str]:
    return [phrase.strip() for item in items for phrase in re.split("[,;]", item) if phrase.strip()]
