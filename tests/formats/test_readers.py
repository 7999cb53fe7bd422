import json

import pytest
from helpers import write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

from dietlite import DataError, Example, Span
from dietlite.formats import read_examples
from dietlite.formats.inline import parse_inline
from dietlite.text.tags import Chunk, to_tags

MARKDOWN = """\
<!-- two
lines -->
## intent:book
- à [Nîmes](city) at [seven](time:07:00) <!-- checked -->

## regex:room
- [A-C][0-9]{2}

## intent: greet
* hello [sic] you
"""
EXAMPLES = [
    Example("à Nîmes at seven", "book", (Span(2, 7, "city", "Nîmes"), Span(11, 16, "time", "07:00"))),
    Example("hello [sic] you", "greet"),
]
JSONL = "".join(json.dumps(example.to_dict(), ensure_ascii=False) + "\n" for example in EXAMPLES)

words = st.text("abé成😀'.,-#:\u2028", min_size=1, max_size=4).map(lambda word: f"x{word}y")
phrases = st.lists(st.tuples(st.lists(words, min_size=1, max_size=3), st.sampled_from([None, "a", "b.c"])), min_size=1)


def write_seq(folder, texts, tags=None, intents=None):
    folder.mkdir(exist_ok=True)
    for name, content in (("seq.in", texts), ("seq.out", tags), ("label", intents)):
        if content is not None:
            (folder / name).write_bytes(content.encode())
    return folder


@pytest.mark.parametrize(("name", "content"), [("nlu.md", MARKDOWN), ("NLU.JSONL", JSONL)])
@pytest.mark.parametrize(
    ("encoding", "line_end"),
    [("utf-8", "\r"), ("utf-8-sig", " \n\n"), ("utf-16", "\r\n"), ("utf-16-be", "\n"), ("cp1252", "\r\n")],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, content, encoding, line_end):
    (tmp_path / name).write_bytes(content.replace("\n", line_end).encode(encoding))
    assert read_examples(tmp_path / name) == EXAMPLES


@pytest.mark.slow
@given(phrases)
def test_all_formats_agree(tmp_path_factory, phrases):
    folder = tmp_path_factory.mktemp("formats")
    text, marked, spans, chunks, count = "", "", [], [], 0
    for phrase, entity in phrases:
        surface = " ".join(phrase)
        if entity:
            spans.append(Span(len(text), len(text) + len(surface), entity, surface))
            chunks.append(Chunk(count, count + len(phrase), entity))
        text, count = f"{text}{surface} ", count + len(phrase)
        marked += f"[{surface}]({entity}) " if entity else f"{surface} "
    example = Example(text.strip(), "ask", tuple(spans))
    (folder / "a.md").write_bytes(f"## intent:ask\n- {marked}".encode())
    write_jsonl(folder / "a.jsonl", [example.to_dict()])
    write_seq(folder / "seq", text, " ".join(to_tags(chunks, count, "bio")), "ask")
    assert [read_examples(folder / name) for name in ("a.md", "a.jsonl", "seq")] == [[example]] * 3


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 5) | st.text("ab ", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "intent", "entities", "start", "end", "entity"]), inner)
    ),
)

OPENINGS = ["nlu:\n- intent: a\n  examples:", "responses:\n ", "text,intent\n", "text\tslots\n", '{"rasa_nlu_data":']
SCRAPS = [*'[](){}",:;|&*#@$=-\t\n ', "a", "O", "B-a", "\n  - ", "text", "regex", '"common_examples"', "<<", "\\u0000"]


@pytest.mark.slow
@settings(max_examples=600)
@given(
    st.binary(max_size=30)
    | json_values.map(lambda value: json.dumps(value).encode())
    | st.text('[](){}":a,\n-').map(lambda text: f"## intent:x\n- {text}".encode())
    | st.tuples(st.sampled_from(OPENINGS), st.lists(st.sampled_from(SCRAPS)).map("".join)).map("".join).map(str.encode),
    st.sampled_from(["a.md", "a.jsonl", "a.json", "a.yml", "a.csv", "a.tsv", "a.conll", "a.txt", "a.xlsx", "a.lu"]),
)
def test_any_bytes_give_sound_examples_or_an_error_that_names_the_file(tmp_path_factory, content, name):
    path = tmp_path_factory.mktemp("noise") / name
    path.write_bytes(content)
    try:
        examples = read_examples(path)
    except DataError as error:
        assert name in str(error)
    else:
        assert all(0 <= span.start < span.end <= len(one.text) for one in examples for span in one.entities)


def test_inline_json_keeps_roles_groups_and_several_labels():
    example = parse_inline(
        '[CPH]{"entity": "city", "role": "from", "group": 1} [MC][{"entity": "a"}, {"entity": "b"}]', None
    )
    spans = (Span(0, 3, "city", "CPH", "from", "1"), Span(4, 6, "a", "MC"), Span(4, 6, "b", "MC"))
    assert example == Example("CPH MC", None, spans)


def test_a_tokenized_corpus_keeps_its_own_spans(tmp_path):
    folder = write_seq(tmp_path / "seq", "to st.  louis's r&b \n", "O B-city I-city B-genre \n", "fly\n")
    spans = (Span(3, 15, "city", "st.  louis's"), Span(16, 19, "genre", "r&b"))
    assert read_examples(folder) == [Example("to st.  louis's r&b", "fly", spans)]


def test_a_seq_folder_may_lack_tags_or_intents(tmp_path):
    assert read_examples(write_seq(tmp_path / "a", "hi", intents="greet")) == [Example("hi", "greet")]
    assert read_examples(write_seq(tmp_path / "b", "Bern", "U-city"))[0].entities == (Span(0, 4, "city", "Bern"),)


@pytest.mark.parametrize(
    ("texts", "tags", "message"),
    [
        ("a\nb c", "O\nO", "line 2: 2 words, but 1 tags"),
        ("a\nb", "O", "seq.out: it has 1 lines, but its seq.in has 2"),
        ("a", "city", "line 1: expected a tag such as"),
    ],
)
def test_parallel_files_must_agree(tmp_path, texts, tags, message):
    with pytest.raises(DataError, match=message):
        read_examples(write_seq(tmp_path / "seq", texts, tags))


def test_all_problems_are_reported_with_their_lines(tmp_path):
    overlapping = [{"start": 0, "end": 3, "entity": "a"}, {"start": 2, "end": 5, "entity": "b"}]
    rows = [
        {"text": "fine"},
        {"text": " "},
        {"text": "abc", "entities": [{"start": 1, "end": 9, "entity": "a"}]},
        {"text": "abcde", "entities": overlapping},
        {"txt": "abc"},
        {"text": "a " * 3000},
    ]
    with pytest.raises(DataError) as caught:
        read_examples(write_jsonl(tmp_path / "a.jsonl", rows))
    assert [line.split(":")[0].split(", ")[1] for line in str(caught.value).splitlines()[1:]] == [
        f"line {number}" for number in range(2, 7)
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"- hello", "line 1: expected '- an example' under"),
        (b"<!--\n-->\n## intnet:a\n", "line 3: expected '## intent:NAME'"),
        (b"## intent:a\nno bullet", "line 2: 'no bullet' is skipped"),
        (b'## intent:a\n- [Bern]{"entity" "city"}', r"line 2: expected JSON after \[Bern\]"),
        (b"", "holds no examples"),
    ],
)
def test_no_line_of_markdown_is_dropped_silently(tmp_path, content, message):
    (tmp_path / "a.md").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_examples(tmp_path / "a.md")
