"""The exports of cloud services, as folders and as zip files."""

import copy
import io
import json
import zipfile
from pathlib import Path

import pytest
from helpers import write_files
from hypothesis import given, settings
from hypothesis import strategies as st

from dietlite.formats import archive, inspect
from dietlite.formats.inline import to_inline
from dietlite.schema import FALLBACK


def phrase(*chunks, **more):
    return {"data": [{"text": chunk} if isinstance(chunk, str) else chunk for chunk in chunks], **more}


LEFT_OUT = "these intents have no examples, and are left out"
DIALOGFLOW = {
    "agent.json": {"language": "en"},
    "entities/city.json": {"name": "city"},
    "entities/city_entries_en.json": [{"value": "Oslo", "synonyms": ["Oslo", "Christiania"]}],
    "entities/code.json": {"name": "code", "isRegexp": True},
    "entities/code_entries_en.json": [{"value": r"\d{4}", "synonyms": [r"\d{4}"]}],
    "intents/a_b.json": {"name": "a/b", "priority": 500000, "contexts": ["x"]},
    "intents/a_b_usersays_en.json": [
        phrase("to ", {"text": "Bern ", "meta": "@city", "alias": "goal"}, "now"),
        phrase("from @city:origin on @sys.date:day", isTemplate=True),
    ],
    "intents/old.json": {"name": "old", "priority": -1},
    "intents/old_usersays_en.json": [phrase("disabled")],
}
LUIS = {
    "luis_schema_version": "7.0.0",
    "closedLists": [{"name": "city", "subLists": [{"canonicalForm": "Oslo", "list": ["Christiania"]}]}],
    "regex_entities": [{"name": "code", "regexPattern": r"\d{4}"}, {"name": "bad", "regexPattern": "a("}],
    "phraselists": [{"name": "verbs", "words": "fly, go", "activated": True}],
    "prebuiltEntities": [{"name": "number"}],
    "patterns": [{"pattern": "(fly|go) to {city:goal}[ please]", "intent": "book"}],
    "utterances": [
        {
            "text": "🙂 two teas",
            "intent": "buy",
            "entities": [
                {
                    "entity": "order",
                    "startPos": 3,
                    "endPos": 10,
                    "children": [{"entity": "n", "startPos": 3, "endPos": 5}],
                }
            ],
        }
    ],
}
CLU = {
    "assets": {
        "entities": [
            {
                "category": "city",
                "list": {"sublists": [{"listKey": "Oslo", "synonyms": [{"values": ["Christiania"]}]}]},
                "regex": {"expressions": [{"regexPattern": r"\d{4}"}]},
            }
        ],
        "utterances": [
            {
                "text": "to Bern",
                "intent": "go",
                "dataset": "Train",
                "entities": [{"category": "city", "offset": 3, "length": 4}],
            },
            {"text": "away", "intent": "go", "dataset": "Test"},
        ],
    }
}
WATSON = {
    "workspace": {
        "intents": [
            {
                "intent": "action_1_intent_2",
                "examples": [
                    {"text": "to Bern", "mentions": [{"entity": "city", "location": [3, 7]}]},
                    {"text": "to @city, @bob"},
                ],
            }
        ],
        "actions": [{"title": "Book", "condition": {"intent": "action_1_intent_2"}}],
        "entities": [
            {"entity": "city", "values": [{"value": "Oslo", "synonyms": ["Christiania"]}]},
            {"entity": "code", "values": [{"type": "patterns", "value": "short", "patterns": [r"\d{4}"]}]},
        ],
        "counterexamples": [{"text": "nice weather"}],
    }
}
LEX = {
    "resource": {
        "locale": "de-DE",
        "intents": [
            {
                "name": "go",
                "sampleUtterances": ["von {origin} nach {goal}", "am {day}"],
                "slots": [
                    {"name": "origin", "slotType": "City"},
                    {"name": "goal", "slotType": "City"},
                    {"name": "day", "slotType": "AMAZON.DATE"},
                ],
            }
        ],
        "slotTypes": [{"name": "City", "enumerationValues": [{"value": "Oslo", "synonyms": ["Christiania"]}]}],
    }
}
LEX_2 = {
    "bot/BotLocales/en_US/Intents/go/Intent.json": {"name": "go", "sampleUtterances": [{"utterance": "to {goal}"}]},
    "bot/BotLocales/en_US/Intents/go/Slots/goal/Slot.json": {"name": "goal", "slotTypeName": "City"},
    "bot/BotLocales/en_US/SlotTypes/City/SlotType.json": {
        "name": "City",
        "slotTypeValues": [{"sampleValue": {"value": "Oslo"}, "synonyms": [{"value": "Christiania"}]}],
        "valueSelectionSetting": {"regexFilter": {"pattern": r"\d{4}"}},
    },
}
WIT = {
    "app/app.json": {"name": "app"},
    "app/entities/city.json": {"name": "city", "keywords": [{"keyword": "Oslo", "synonyms": ["Christiania"]}]},
    "app/utterances/utterances-1.json": {
        "utterances": [
            {
                "text": "🙂 to Bern",
                "intent": "go",
                "entities": [{"entity": "city:goal", "start": 6, "end": 10, "body": "Bern"}],
                "traits": [{"trait": "mood", "value": "glad"}],
            }
        ]
    },
    "app/expressions.json": {
        "data": [
            {
                "text": "to Wien",
                "entities": [
                    {"entity": "intent", "value": '"go"'},
                    {"entity": "city", "value": '"Vienna"', "start": 3, "end": 7},
                ],
            }
        ]
    },
}
SNIPS = {
    "entities": {"city": {"data": [{"value": "Oslo", "synonyms": ["Christiania"]}]}, "snips/datetime": {}},
    "intents": {"go": {"utterances": [phrase("to ", {"text": "Bern", "entity": "city", "slot_name": "goal"})]}},
}
SNIPS_YAML = {
    "a/go.yaml": "type: intent\nname: go\nutterances:\n- to [goal]\n- near [goal:city](Bern)\n",
    "b/city.yaml": "type: entity\nname: city\nvalues:\n- [Oslo, Christiania]\n",
}
DIALOGFLOW_CX = {
    "agent.json": {"displayName": "bot"},
    "entityTypes/city/city.json": {"displayName": "city", "kind": "KIND_MAP"},
    "entityTypes/city/entities/en.json": {"entities": [{"value": "Oslo", "synonyms": ["Oslo", "Christiania"]}]},
    "entityTypes/code/code.json": {"displayName": "code", "kind": "KIND_REGEXP"},
    "entityTypes/code/entities/en.json": {"entities": [{"value": r"\d{4}"}]},
    "intents/No/No.json": {"displayName": "No", "isFallback": True},
    "intents/No/trainingPhrases/en.json": {"trainingPhrases": [{"parts": [{"text": "nice weather"}]}]},
    "intents/a%2fb/a%2fb.json": {"displayName": "a/b", "parameters": [{"id": "goal", "entityType": "@city"}]},
    "intents/a%2fb/trainingPhrases/en.json": {
        "trainingPhrases": [{"parts": [{"text": "to"}, {"text": " Bern", "parameterId": "goal"}]}]
    },
    "intents/old/old.json": {"displayName": "old", "priority": -1},
    "intents/old/trainingPhrases/en.json": {"trainingPhrases": [{"parts": [{"text": "disabled"}]}]},
    "intents/timer/timer.json": {"displayName": "timer"},
    "testCases/one.json": {"text": "to Bern", "intent": "a/b"},
}
ALEXA = {
    "interactionModel": {
        "languageModel": {
            "intents": [
                {"name": "AMAZON.StopIntent", "samples": []},
                {"name": "AMAZON.FallbackIntent", "samples": ["schönes Wetter"]},
                {
                    "name": "go",
                    "slots": [{"name": "goal", "type": "City"}, {"name": "n", "type": "AMAZON.NUMBER"}],
                    "samples": ["{n} nach {goal}", "nach {Bern|goal}"],
                },
            ],
            "types": [{"name": "City", "values": [{"name": {"value": "Oslo", "synonyms": ["Christiania"]}}]}],
        }
    }
}
LEX_PARTS = {
    "a/go.json": {"name": "go", "sampleUtterances": ["to {goal}"], "slots": [{"name": "goal", "slotType": "City"}]},
    "b/City.json": {"resource": LEX["resource"]["slotTypes"][0]},
}
LU = {
    "a.lu": r"""> !# @app.culture = en-us
[lists](./b.lu)
## go
- [please] (fly|go) to {@goal}^
* to {@trip = {@city:goal = Bern} now} \{sic\} (or so)
+ near {city=Bern}
# None
- nice weather
# ? a question
```markdown
# an answer
```
""",
    "b.lu": """@ phraselist verbs(interchangeable) =
    - fly, go
@ phraselist off disabled =
    - x
@ list city hasRoles goal, 'from here'
@ city =
    - Oslo :
        - Christiania
$code:/\\d{4}/
@ ml trip usesFeature verbs
    - @ city where
""",
}
WATSON_CSV = {
    "1_entities.csv": "city,Oslo,Christiania\ncode,short,/\\d{4}/\n",
    "1_intents.csv": "to Bern,go\nto Rome,go\n",
}
EXPORTS = {
    "dialogflow cx": DIALOGFLOW_CX,
    "alexa": {"models/de-DE.json": ALEXA},
    "lex parts": LEX_PARTS,
    "lu": LU,
    "watson csv": WATSON_CSV,
    "dialogflow": DIALOGFLOW,
    "luis": {"a.json": LUIS},
    "clu": {"a.json": CLU},
    "watson": {"a.json": WATSON},
    "lex": {"a.json": LEX},
    "lex 2": LEX_2,
    "wit": WIT,
    "snips": {"a.json": SNIPS},
    "snips yaml": SNIPS_YAML,
}
# For each export: its examples, the names of its lookups and of its regexes, and what the user must be told.
EXPECTED = {
    "dialogflow cx": (
        ["nlu_fallback: nice weather", "a/b: to [Bern](goal)"],
        ["goal"],
        ["code"],
        ["'No' are out of scope", "left out: timer", "no example marks", "priority is Ignore"],
    ),
    "alexa": (
        [
            "nlu_fallback: schönes Wetter",
            "go: [2](n) nach [Oslo](goal)",
            "go: [15](n) nach [Christiania](goal)",
            "go: nach [Bern](goal)",
        ],
        ["goal"],
        [],
        ["out of scope", "filled with 2, 15", "left out: AMAZON.StopIntent"],
    ),
    "lex parts": (["go: to [Oslo](goal)", "go: to [Christiania](goal)"], ["goal"], [], []),
    "lu": (
        [
            'go: to [Bern]{"entity": "city", "role": "goal"} now {sic} (or so)',
            "go: near [Bern](city)",
            "nlu_fallback: nice weather",
            'go: please fly to [Oslo]{"entity": "city", "role": "goal"}',
            'go: please fly to [Christiania]{"entity": "city", "role": "goal"}',
            'go: go to [Oslo]{"entity": "city", "role": "goal"}',
            'go: go to [Christiania]{"entity": "city", "role": "goal"}',
        ],
        ["verbs", "city"],
        ["code"],
        ["a.lu, line 5: an entity has others nested", "out of scope", "QnA Maker", "no example marks"],
    ),
    "watson csv": (
        ["go: to Bern", "go: to Rome"],
        ["city"],
        ["code"],
        ["Watson's ent", "no example marks", "no header"],
    ),
    "dialogflow": (
        [
            "a/b: to [Bern](goal) now",
            "a/b: from [Oslo](origin) on [tomorrow](day)",
            "a/b: from [Christiania](origin) on [March 5](day)",
            "a/b: from [Oslo](origin) on [next Friday](day)",
        ],
        ["goal", "origin"],
        ["code"],
        ["contexts", "sys.date has no list", "no example marks", "priority is Ignore"],
    ),
    "luis": (
        [
            "buy: 🙂 [two](n) teas",
            'book: fly to [Oslo]{"entity": "city", "role": "goal"} please',
            'book: fly to [Christiania]{"entity": "city", "role": "goal"} please',
            'book: go to [Oslo]{"entity": "city", "role": "goal"}',
            'book: go to [Christiania]{"entity": "city", "role": "goal"}',
        ],
        ["verbs", "city"],
        ["code"],
        ["prebuilt", "nested", "no example marks", "a regex of bad"],
    ),
    "clu": (["go: to [Bern](city)", "go: away"], ["city"], ["city"], []),
    "watson": (
        [
            "Book: to [Bern](city)",
            "Book: to [Oslo](city), @bob",
            "Book: to [Christiania](city), @bob",
            "nlu_fallback: nice weather",
        ],
        ["city"],
        ["code"],
        ["counterexamples", "no counterpart", "no example marks"],
    ),
    "lex": (
        ["go: von [Oslo](origin) nach [Christiania](goal)", "go: von [Christiania](origin) nach [Oslo](goal)"],
        ["origin", "goal"],
        [],
        ["AMAZON.DATE has no values to fill {day}"],
    ),
    "lex 2": (["go: to [Oslo](goal)", "go: to [Christiania](goal)"], ["goal"], ["goal"], []),
    "wit": (
        ['go: to [Wien]{"entity": "city", "value": "Vienna"}', 'go: 🙂 to [Bern]{"entity": "city", "role": "goal"}'],
        ["city"],
        [],
        ["traits"],
    ),
    "snips": (["go: to [Bern](goal)"], ["goal"], [], []),
    "snips yaml": (["go: to [Oslo](goal)", "go: to [Christiania](goal)", "go: near [Bern](goal)"], ["goal"], [], []),
}


def as_text(files):
    return {name: content if isinstance(content, str) else json.dumps(content) for name, content in files.items()}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as file:
        for name, text in files.items():
            file.writestr(name, text)
    return content.getvalue()


def read_zip(tmp_path, files):
    return inspect(write_files(tmp_path, {"bot.zip": zipped(files)}) / "bot.zip")


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_examples_and_lists_and_names_the_rest(name, tmp_path):
    examples, lookups, regexes, told = EXPECTED[name]
    files = as_text(EXPORTS[name])
    for corpus in (inspect(write_files(tmp_path / "bot", files)), read_zip(tmp_path, files)):
        assert corpus.errors == []
        assert [f"{example.intent}: {to_inline(example)}" for example in corpus.examples] == examples
        assert list(corpus.resources.lookups) == lookups
        assert corpus.resources.lookups[lookups[-1]] == ["Oslo", "Christiania"]
        assert corpus.resources.synonyms == {"Oslo": ["Christiania"]}
        assert corpus.resources.regexes == dict.fromkeys(regexes, [r"\d{4}"])  # noqa: RUF024
        assert len(corpus.warnings) == len(told)
        assert [words for words, warning in zip(told, corpus.warnings, strict=True) if words not in warning] == []


def test_clu_keeps_its_test_set_apart(tmp_path):
    corpus = inspect(write_files(tmp_path, as_text(EXPORTS["clu"])))
    assert [record.part for record in corpus.records] == ["train", "test"]


@pytest.mark.parametrize(
    "document",
    [
        LUIS | {"patterns": [], "utterances": [{"text": "nice weather", "intent": "None"}]},
        {"assets": {"utterances": [{"text": "nice weather", "intent": "None"}]}},
        [{"text": "nice weather", "intent": "None", "entities": []}],
        [{"text": "nice weather", "intentName": "None", "entityLabels": []}],
    ],
)
def test_the_intent_none_of_luis_and_clu_is_out_of_scope(document, tmp_path):
    assert [one.intent for one in inspect(write_files(tmp_path, as_text({"a.json": document}))).examples] == [FALLBACK]


def test_examples_beside_an_export_are_read_too(tmp_path):
    own = {"mine.csv": "text,intent\nhi,greet", "more.json": [{"text": "bye", "intent": "leave"}]}
    corpus = inspect(write_files(tmp_path, as_text(DIALOGFLOW | own)))
    assert [example.intent for example in corpus.examples] == ["a/b"] * 4 + ["greet", "leave"]


def test_files_that_are_read_together_keep_their_splits(tmp_path):
    files = {"test.lu": "# go\n- to {city}", "train.lu": "# go\n- to {@city=Bern}\n- [x](./other.lu#go)"}
    corpus = inspect(write_files(tmp_path, files))
    assert [(Path(record.place.file).stem, record.part) for record in corpus.records] == [("train",) * 2, ("test",) * 2]
    assert "line 3: a reference to another file is not followed" in corpus.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [("- hi", "line 1: expected '# INTENT'"), ("# a\nhi", "line 2: expected"), ("# a\n- to {@b=c", "closing brace")],
)
def test_a_fault_in_an_lu_file_is_named(content, message, tmp_path):
    assert message in inspect(write_files(tmp_path, {"a.lu": content})).errors[0]


def test_one_intent_of_dialogflow_can_be_read_by_itself(tmp_path):
    write_files(tmp_path, as_text(DIALOGFLOW | {"one.json": {"name": "greet", "userSays": [phrase("hello")]}}))
    assert inspect(tmp_path / "intents/a_b_usersays_en.json").examples[0].intent == "a/b"
    assert [(one.text, one.intent) for one in inspect(tmp_path / "one.json").examples] == [("hello", "greet")]


def test_the_replies_of_the_services_apis_are_read_too(tmp_path):
    parts = [{"text": "to "}, {"text": "Bern", "entityType": "@city", "alias": "goal"}]
    files = {
        "dialogflow.json": {
            "intents": [{"name": "intents/1", "displayName": "a", "trainingPhrases": [{"parts": parts}]}]
        },
        "lex.json": {"name": "b", "sampleUtterances": ["hello"]},
        "watson.json": {"intents": [{"intent": "c", "examples": [{"text": "bye"}]}, {"intent": "d"}], "entities": []},
    }
    write_files(tmp_path, as_text(files))
    corpus = inspect(tmp_path)
    found = [(to_inline(example), example.intent) for example in corpus.examples]
    assert found == [("to [Bern](goal)", "a"), ("hello", "b"), ("bye", "c")]
    assert [warning.rpartition("json: ")[2] for warning in corpus.warnings] == [f"{LEFT_OUT}: d"]


def containers(node):
    if isinstance(node, dict | list) and node:
        yield node
        for child in node.values() if isinstance(node, dict) else node:
            yield from containers(child)


@pytest.mark.slow
@settings(max_examples=200)
@given(st.sampled_from(sorted(set(EXPORTS) - {"snips yaml", "lu", "watson csv"})), st.data())
def test_a_damaged_export_gives_examples_or_errors_and_never_a_traceback(tmp_path_factory, name, data):
    files = copy.deepcopy(EXPORTS[name])
    parent = data.draw(st.sampled_from(list(containers(files))))
    key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
    parent[key] = data.draw(st.sampled_from([None, 3, "", "x", True, [], {}, [1], [[]], {"a": 1}, [{"a": None}]]))
    corpus = inspect(write_files(tmp_path_factory.mktemp("bot"), as_text(files)))
    assert corpus.examples or corpus.errors


def test_a_fault_in_a_zip_file_is_named_by_its_place_in_there(tmp_path):
    (error,) = read_zip(tmp_path, {"bot\\data\\a.csv": "text,intent\n,greet\n"}).errors
    assert error.startswith(f"{tmp_path / 'bot.zip/bot/data/a.csv'}, line 2")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"../a.csv": "x"}, "outside its folder"),
        ({"/a.csv": "x"}, "outside its folder"),
        ({"a/b.csv": "x", "a\\b.csv": "y"}, "twice"),
        ({f"{number}.csv": "x" for number in range(4)}, "limit of 3 files"),
        ({"a.csv": " " * 2000}, "unpacked, it is larger"),
        ({"a/" * 30 + "b.csv": "x"}, "nested deeper"),
    ],
)
def test_a_zip_file_is_held_to_its_folder_and_to_limits(files, message, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "ZIP_FILES", 3)
    monkeypatch.setattr(archive, "FILE_BYTES", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert message in read_zip(tmp_path, files).errors[0]
    assert [path.name for path in tmp_path.iterdir()] == ["bot.zip"]


def test_a_cut_zip_file_is_refused_and_one_in_a_folder_is_named(tmp_path):
    write_files(tmp_path, {"bot.zip": zipped({"a.csv": "x"})[:30], "a.csv": "text,intent\nhi,greet\n"})
    assert "not a whole zip file" in inspect(tmp_path / "bot.zip").errors[0]
    assert "bot.zip: this file is left out" in inspect(tmp_path).warnings[0]
