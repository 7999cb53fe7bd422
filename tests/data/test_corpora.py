import gzip
import hashlib
import json
import zipfile

import pytest
from helpers import GLOVE

from dietlite import DataError, Example, Span
from dietlite.data import corpora
from dietlite.data.download import Published, fetch
from dietlite.data.splits import hold_out
from dietlite.features import glove


def publish(server, name, content):
    (server.folder / name).parent.mkdir(parents=True, exist_ok=True)
    (server.folder / name).write_bytes(content)
    return Published(name, f"{server.url}/{name}", hashlib.sha256(content).hexdigest())


def files_below(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_file_is_downloaded_once_into_the_cache(server, data_folder, tmp_path):
    file, before = publish(server, "a/b.txt", b"hello"), files_below(data_folder)
    assert fetch(file) == fetch(file) == tmp_path / "cache/a/b.txt"
    assert fetch(file).read_bytes() == b"hello"
    assert server.asked == ["/a/b.txt"]
    assert files_below(data_folder) == before


def test_a_supplied_file_is_used_as_it_is(server, data_folder):
    (data_folder / "b.txt").write_text("mine")
    assert fetch(publish(server, "b.txt", b"theirs")).read_text() == "mine"
    assert server.asked == []


def test_a_damaged_cache_is_downloaded_again(server):
    file = publish(server, "b.txt", b"hello")
    fetch(file).write_text("hel")
    assert fetch(file).read_text() == "hello"


def test_a_download_with_the_wrong_checksum_is_not_kept(server, tmp_path):
    file = publish(server, "b.txt", b"hello")
    (server.folder / "b.txt").write_text("changed")
    with pytest.raises(DataError, match=f"checksum is .*, not {file.sha256}"):
        fetch(file)
    assert files_below(tmp_path / "cache") == []


def test_a_missing_page_is_an_error(server):
    with pytest.raises(DataError, match=r"Cannot download b\.txt: .*not found"):
        fetch(Published("b.txt", f"{server.url}/b.txt", "0"))


def test_without_a_network_the_message_says_which_file_to_put_where(data_folder):
    with pytest.raises(DataError) as caught:
        corpora.nlu_benchmark(3)
    assert "/data/NLU-Evaluation-Data/KFold_3/train.md" in str(caught.value)
    assert f"save it as {data_folder / 'nlu-benchmark/KFold_3/train.md'}" in str(caught.value)


def test_a_data_folder_that_is_not_there_is_an_error(monkeypatch):
    monkeypatch.setenv("DIETLITE_DATA", "nowhere")
    with pytest.raises(DataError, match=r"DIETLITE_DATA names .*nowhere, which is not a folder"):
        corpora.atis()


def test_every_file_of_every_corpus_has_a_checksum():
    parts, kinds = ("train", "valid", "test"), ("seq.in", "seq.out", "label")
    names = [f"{corpus}/{part}/{kind}" for corpus in ("atis", "snips") for part in parts for kind in kinds]
    names += [f"nlu-benchmark/KFold_{fold}/{part}.md" for fold in range(1, 11) for part in ("train", "test")]
    names += ["banking77/train.csv", "banking77/test.csv", "clinc150/data_full.json"]
    names += [f"banking77-few-shot/train_10/{kind}" for kind in ("seq.in", "label")]
    names += [f"hint3/{part}/{bot}_{part}.csv" for part in ("train", "test") for bot in ("curekart", "sofmattress")]
    names += [f"restaurants8k/{name}.json" for name in ("train_0", "train_4", "train_7", "test")]
    checksums = {corpora._published(name).sha256 for name in names}
    assert len(checksums) == len(names)
    assert {len(checksum) for checksum in checksums} == {64}


def test_the_ten_shots_have_the_checksum_of_the_publishers_lower_cased_file():
    published = corpora._published("banking77-few-shot/train_10/seq.in")
    assert published.sha256 == "3b9f7eebee78ed65ccb37fbc94f1be381f59860c83a2f855c59836d2fdcc73b4"


@pytest.mark.parametrize("corpus", ["atis", "snips"])
def test_a_corpus_is_partly_supplied_and_partly_downloaded(corpus, server, data_folder, monkeypatch):
    contents = {"seq.in": b"to st. louis\n", "seq.out": b"O B-city I-city\n", "label": b"fly\n"}
    monkeypatch.setattr(corpora, "_published", lambda name: publish(server, name, contents[name.split("/")[-1]]))
    (data_folder / corpus / "test").mkdir(parents=True)
    (data_folder / corpus / "test/label").write_text("mine\n")
    splits = getattr(corpora, corpus)()
    assert splits.train == splits.valid == [Example("to st. louis", "fly", (Span(3, 12, "city", "st. louis"),))]
    assert splits.test[0].intent == "mine"


def test_banking77_keeps_line_breaks_and_finds_its_ten_shots(server, data_folder, monkeypatch):
    table = b'text,category\r\n"\nmy card, ""new""",arrival\r\nfee?,fees\r\n'
    contents = {"train.csv": table, "test.csv": table, "seq.in": b"where is it\n", "label": b"arrival\n"}
    monkeypatch.setattr(corpora, "_published", lambda name: publish(server, name, contents[name.split("/")[-1]]))
    expected = [Example('\nmy card, "new"', "arrival"), Example("fee?", "fees")]
    assert corpora.banking77().train == corpora.banking77(shots=10).test == expected
    assert corpora.banking77(shots=10).train == [Example("where is it", "arrival")]
    (data_folder / "banking77").mkdir()
    (data_folder / "banking77/train_10.csv").write_text("text,category\nmine,fees\n")
    assert corpora.banking77(shots=10).train == [Example("mine", "fees")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text;category\na;b\n", "line 1: expected the header"),
        ("text,category\na,b\nc\n", "line 3: expected a text and a category"),
        ('text,category\na,b\n"cut', "line 3: this is not whole CSV"),
    ],
)
def test_a_faulty_copy_of_banking77_is_an_error(content, message, data_folder):
    (data_folder / "banking77").mkdir()
    (data_folder / "banking77/train.csv").write_text(content)
    with pytest.raises(DataError, match=message):
        corpora.banking77()


def test_clinc150_includes_the_rows_that_are_out_of_scope(data_folder):
    parts = {f"{kind}{part}": [[part, kind[:3] or "in"]] for part in ("train", "val", "test") for kind in ("", "oos_")}
    (data_folder / "clinc150").mkdir()
    (data_folder / "clinc150/data_full.json").write_text(json.dumps(parts))
    assert list(vars(corpora.clinc150()).values()) == [
        [Example(part, "in"), Example(part, "oos")] for part in ("train", "val", "test")
    ]
    (data_folder / "clinc150/data_full.json").write_text(json.dumps(parts)[:-5])
    with pytest.raises(DataError, match=r"data_full\.json: expected"):
        corpora.clinc150()


def test_glove_is_read_from_its_downloaded_archive(server, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "g.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", "other 1\n")
        archive.writestr("glove.6B.100d.txt", GLOVE)
    monkeypatch.setattr(glove, "_ARCHIVE", publish(server, "glove/glove.6B.zip", (tmp_path / "g.zip").read_bytes()))
    monkeypatch.setattr(glove, "_ALL_WORDS", 5)
    vectors = glove.glove()
    assert (vectors.name, vectors.words[2]) == ("GloVe 6B 3d", "play")


def test_an_excerpt_of_glove_is_named_as_one(data_folder):
    (data_folder / "glove/glove.6B.100d.txt").unlink()
    (data_folder / "glove/glove.6B.100d.subset.txt.gz").write_bytes(gzip.compress(GLOVE.encode()))
    assert glove.glove().name == "GloVe 6B 3d, an excerpt of 5 words"


def test_a_cut_off_copy_of_glove_is_an_error(data_folder):
    (data_folder / "glove/glove.6B.100d.txt").unlink()
    (data_folder / "glove/glove.6B.100d.txt.gz").write_bytes(gzip.compress(GLOVE.encode())[:-12])
    with pytest.raises(DataError, match=r"Cannot read .*glove\.6B\.100d\.txt\.gz"):
        glove.glove()


def test_holding_out_loses_no_example_and_no_label():
    examples = [Example(f"text {number}", "common") for number in range(20)]
    examples += [Example("only", "rare"), Example("Bern", "common", (Span(0, 4, "city"),))]
    train, valid = hold_out(examples, 5)
    assert len(valid) == 5
    assert sorted(train + valid, key=examples.index) == examples
    assert hold_out(examples, 100)[0] == examples[-2:]


def test_the_demo_does_not_test_on_its_training_sentences():
    splits = corpora.demo()
    assert not {example.text for example in splits.train} & {example.text for example in splits.test}


def test_hint3_calls_what_is_out_of_scope_a_fallback(data_folder):
    files = {"train": "Where is it,TRACK\n", "test": '"Hy, there",NO_NODES_DETECTED\n'}
    for part, rows in files.items():
        (data_folder / f"hint3/{part}").mkdir(parents=True)
        (data_folder / f"hint3/{part}/curekart_{part}.csv").write_text(f"sentence,label\n{rows}")
    corpus = corpora.hint3("curekart")
    assert (corpus.train, corpus.test) == ([Example("Where is it", "TRACK")], [Example("Hy, there", "nlu_fallback")])


def test_restaurants8k_has_what_the_bot_asked_for(data_folder):
    labels = [{"slot": "time", "valueSpan": {"endIndex": 4}}, {"slot": "people", "valueSpan": {"endIndex": 1}}]
    turns = [{"userInput": {"text": "6 pm"}, "context": {"requestedSlots": ["time"]}, "labels": labels}]
    (data_folder / "restaurants8k").mkdir()
    for name in ("train_7", "test"):
        (data_folder / f"restaurants8k/{name}.json").write_text(json.dumps(turns))
    assert corpora.restaurants8k(64).train == [Example("6 pm", None, (Span(0, 4, "time", "6 pm"),), ("time",))]
