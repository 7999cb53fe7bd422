import pytest
from helpers import write_files

from dietlite.formats import read_corpus

NLU = "nlu:\n- intent: greet\n  examples: |\n    - hello\n"


@pytest.mark.parametrize(
    ("files", "intents"),
    [
        ({"config.yml": "pipeline: null\n"}, []),
        ({"domain.yml": "intents: [greet, no]\n"}, ["greet", "no"]),
        ({"domain.yml": "intents:  # all\r\n# first\r\n- greet:\r\n    use_entities: []\r\n- 7\r\n"}, ["greet", "7"]),
        (
            {"domain/a.yml": "intents:\n  - pay\nresponses: {}\n", "domain/b.yml": "intents:\n  - stop\n"},
            ["pay", "stop"],
        ),
        ({"config.yml": "pipeline: null\n", "data/other.yml": "intents:\n- tag: greet\n  patterns: [hi]\n"}, []),
    ],
)
def test_a_domains_intents_are_read(files, intents, tmp_path):
    write_files(tmp_path / "bot", {"data/nlu.yml": NLU, **files})
    assert read_corpus(tmp_path / "bot").resources.domain_intents == intents
