"""The French benchmark: its corpora, its model, its costs and its tables."""

import io
import json
import re
import shutil
import socket
import tarfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import transformers
from helpers import only_check_jobs, write_files

import dietlite
from dietlite import DataError, Example, Span
from dietlite.data import french
from dietlite.files import sha256_of
from dietlite.formats import inspect
from dietlite.formats.inline import to_inline
from dietlite.papers.energy import Meter, mean_cost
from dietlite.papers.french import scores_for
from dietlite.storage.groups import find_runs

CLASSIFIER = {"model": "token_classifier", "model.width": 32, "trainer.accelerator": "cpu", "trainer.max_epochs": 1}
XML = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE dialogs SYSTEM "media.dtd">
<dialogs><dialogue id="1">
<turn id="1" speaker="compere">
<semAnnotation withContext="false"><sem concept="a"><transcription>non</transcription></sem></semAnnotation></turn>
<turn id="2" speaker="spk">
  <semAnnotation withContext="true"><sem concept="b"><transcription>non</transcription></sem></semAnnotation>
  <semAnnotation withContext="false">
    <sem concept="null"><transcription> euh <Sync time="1"/> à </transcription></sem>
    <sem concept="localisation-ville" specif="-hotel" value="nimes"><transcription>Nîmes</transcription></sem>
    <sem concept="nombre"><transcription>
      deux</transcription></sem>
  </semAnnotation>
</turn>
<turn id="3" speaker="spk"/>
</dialogue></dialogs>
""".encode("latin-1")
COLUMNS = "à null\nNîmes localisation-ville-B\n\nnon reponse-B\n"
TSV = "u_id\tutterance\tslot-labels\tintent\n1\tvers Nice\tO B-city\tflight#fare\n2\thé\tO O\tgreet\n3\thé\tO\tgreet\n"


@pytest.fixture
def licensed(data_folder):
    for part in ("train", "dev", "test"):
        write_files(data_folder, {f"media/{part}.txt": COLUMNS, f"atis_fr/{part}_FR.tsv": TSV})


@pytest.mark.parametrize(("labels", "city"), [("full", "localisation-ville-hotel"), ("relax", "localisation-ville")])
def test_media_from_its_xml(labels, city, data_folder, caplog):
    write_files(data_folder, {name: XML for part in french._MEDIA_XML for name in part})
    splits = french.media(labels)
    example = Example("euh à Nîmes deux", None, (Span(6, 11, city, "nimes"), Span(12, 16, "nombre", "deux")))
    assert (splits.train, splits.valid, splits.test) == ([example] * 4, [example], [example])
    assert "turn 3: it has no words" in caplog.text
    for content, message in (
        (XML[:-30], "line 15: this is not XML"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
    ):
        write_files(data_folder, {"media/media_testHC.xml": content})
        with pytest.raises(DataError, match=message):
            french.media(labels)


def test_media_has_null_specifiers_wordless_concepts_and_nested_elements(tmp_path):
    turn = """<turn id="7" speaker="spk"><semAnnotation withContext="false">
      <sem concept="reponse" specif="null"><transcription>oui</transcription></sem>
      <sem concept="objet" specif="null"><transcription> <Sync time="1"/> </transcription></sem>
      <group><sem concept="nombre" specif="-chambre"><transcription>deux <b>ou</b> trois</transcription></sem></group>
      <sem concept="null"><transcription>à <sem concept="ville">Nice</sem> merci</transcription></sem>
      <sem concept="lien"><transcription>et</transcription>
        <sem concept="date"><transcription>lundi</transcription></sem></sem>
    </semAnnotation></turn>"""
    corpus = inspect(write_files(tmp_path, {"a.xml": f"<dialogue>{turn}</dialogue>"}) / "a.xml")
    marked = "[oui](reponse) [deux ou trois](nombre-chambre) à [Nice](ville) merci [et](lien) [lundi](date)"
    assert [to_inline(example) for example in corpus.examples] == [marked]
    (warning,) = corpus.warnings
    assert warning.endswith("turn 7: a concept has no words of its own, and is left out: objet")


def test_media_from_columns_and_atis_with_its_faulty_rows(licensed, caplog):
    assert french.media().test[0] == Example("à Nîmes", None, (Span(2, 7, "localisation-ville", "Nîmes"),))
    assert [example.intent for example in french.atis_fr().valid] == ["flight#fare", "greet"]
    assert "dev_FR.tsv, line 3: 1 words, but 2 tags" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "words"), [("media", ["ELRA", "media/dev.txt", "media_lot1.xml"]), ("atis_fr", ["LDC", "dev_FR.tsv"])]
)
def test_a_licensed_corpus_says_how_to_get_it(dataset, words, data_folder, cli):
    status, _, err = cli("train", f"dataset={dataset}")
    assert status == 1
    assert all(word in err for word in [*words, str(data_folder)])


def test_massive_comes_from_its_archive(server, monkeypatch):
    rows = [
        {"partition": part, "intent": "a", "utt": part, "annot_utt": f"[b : {part}]"}
        for part in ("test", "dev", "train")
    ]
    content, member = "\n".join(map(json.dumps, rows)).encode(), tarfile.TarInfo("1.1/data/de-DE.jsonl")
    with tarfile.open(path := server.folder / "a.tar.gz", "w:gz") as archive:
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    monkeypatch.setattr(
        french, "_MASSIVE", replace(french._MASSIVE, url=f"{server.url}/a.tar.gz", sha256=sha256_of(path))
    )
    splits = french.massive("de-DE")
    assert [part[0].entities[0].value for part in (splits.train, splits.valid, splits.test)] == ["train", "dev", "test"]
    with pytest.raises(DataError, match=r"no locale xx-XX\. Choose from: de-DE"):
        french.massive("xx-XX")
    assert len(server.asked) == 1


@pytest.mark.slow
def test_the_intent_head_can_be_switched_off_and_an_encoder_is_needed(tiny_bert, cli):
    metrics = dietlite.fit("run", {**CLASSIFIER, "features.encoder": tiny_bert, "model.intent_loss": False})
    assert list(metrics["test"]) == ["entity_overlap", "entity_exact"]
    assert dietlite.load("run").parse("hello").intent.name is None
    assert "Add model=token_classifier" in cli("train", "init_from=run")[2]
    assert "features.encoder=NAME" in cli("train", "model=token_classifier")[2]
    assert "model.width: should be" in cli("train", "model=token_classifier", "features=bert", "model.width=0")[2]


@pytest.mark.slow
@pytest.mark.parametrize("table", [2, 3])
def test_each_table_plans_the_papers_thirteen_encoders_on_both_corpora(table, cli, monkeypatch):
    only_check_jobs(monkeypatch)
    assert cli("train", f"experiment=french_table{table}", "dataset=media" if table == 3 else "seed=0")[0] == 0
    jobs = [run.job.settings for run in find_runs(Path("outputs"))]
    assert len({(job["dataset.name"], job["features.encoder"]) for job in jobs if scores_for(job)}) == 13 * (4 - table)
    assert {(job["search.population"], job["costs.energy"]) for job in jobs} == {
        (8, False) if table == 2 else (None, True)
    }


@pytest.mark.slow
def test_table_2_searches_and_prints_intervals_concepts_and_lineage(licensed, tiny_bert, cli):
    small = ["features=mbert", f"features.encoder={tiny_bert}", "search.population=2", "trainer.max_epochs=2"]
    status, out, _ = cli("train", "experiment=french_table2", *small)
    assert status == 0
    assert re.search(r"\| media +\| [\d.]+ \([\d.]+ to [\d.]+\)", out)
    assert all(words in out for words in ("| localisation-ville ", "Lineage of", "parameters"))
    assert "reponse" in Path("outputs/french_table2/concepts.csv").read_text()


@pytest.mark.slow
def test_table_3_meters_offline_whatever_codecarbons_own_config_says(licensed, tiny_bert, cli, server, monkeypatch):
    monkeypatch.setenv("CODECARBON_EMISSIONS_ENDPOINT", server.url)
    monkeypatch.setenv("CODECARBON_CO2_SIGNAL_API_TOKEN", "token")
    calls = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: calls.append(address))
    small = ["features=mbert", f"features.encoder={tiny_bert}", "dataset=media", "costs.runs=2"]
    status, out, _ = cli("train", "experiment=french_table3", *small)
    assert (status, calls) == (0, [])
    (run,) = find_runs(Path("outputs"))
    costs = run.metrics["costs"]
    assert (costs["epoch"]["runs"], costs["inference"]["runs"]) == (2, 2)
    assert costs["training"]["seconds"] > 2 * costs["epoch"]["seconds"] > 0
    assert costs["parameters"] > sum(
        one.numel() for one in transformers.AutoModel.from_pretrained(tiny_bert).parameters()
    )
    assert "estimated (ram)" in out
    assert "CPU (training), CPU (inference)" in out
    assert not re.search(r" 0 (Wh|g)", out)
    assert Path("outputs/french_table3/energy.png").stat().st_size
    assert not list(Path().rglob("emissions*"))


def test_the_papers_models_and_its_ratios_of_costs_stand_beside_ours(cli):
    for encoder, seconds in {"qwant/fralbert-base": 2, "FacebookAI/xlm-roberta-large": 9}.items():
        settings = {"dataset._target_": "dietlite.data.french.media", "dataset.labels": "relax"}
        settings |= {"model.kind": "token_classifier", "features.encoder": encoder}
        cost = {"seconds": seconds, "watt_hours": None, "grams": None}
        costs = {"parameters": 13e6, "megabytes": 52, "sources": {}, "epoch": cost, "inference": cost, "training": cost}
        metrics = {"features": [encoder], "seconds": 1, "valid": {}, "test": {}, "device": "cuda", "costs": costs}
        job = {"settings": settings, "choices": {}, "data": ""}
        write_files(Path("runs", encoder), {"job.json": json.dumps(job), "metrics.json": json.dumps(metrics)})
    out = cli("report", "runs", "--latex")[1]
    assert "FrALBERT base & MLM, SOP & Wikipedia, 4 GB & 32,005 & SentencePiece & 13 (12) & 52 (50)" in out
    assert f"xlm-roberta-large & 4.50 ({196.74 / 72.65:.2f}) & n/a ({1155.15 / 474.69:.2f}) & 4.50 (" in out
    assert "GPU (training), CPU (inference)" in out
    assert scores_for(settings) == (89.9, 8.0)
    assert scores_for(settings | {"dataset.labels": "full"}) is None


def test_massive_is_tested_in_another_locale(data_folder, cli):
    for locale in ("fr-FR", "de-DE"):
        rows = [{"partition": part, "intent": "a", "utt": f"{locale} {part}"} for part in ("train", "dev", "test")]
        lines = [json.dumps(row | {"annot_utt": row["utt"]}) for row in rows]
        write_files(data_folder, {f"massive/{locale}.jsonl": "\n".join(lines)})
    splits = french.massive("fr-FR", test_locale="de-DE")
    texts = [one.text for one in (*splits.train, *splits.valid, *splits.test)]
    assert texts == ["fr-FR train", "fr-FR dev", "de-DE test"]
    config = cli("train", "dataset=massive", "dataset.test_locale=de-DE", "--cfg", "job", "--resolve")[1]
    assert "name: massive fr-FR to de-DE\n" in config


def test_a_meter_that_gives_nothing_is_not_a_zero(monkeypatch):
    meter = Meter("FRA")
    with monkeypatch.context() as patch:
        patch.setattr(meter._tracker, "start_task", lambda: None)
        patch.setattr(meter._tracker, "stop_task", lambda: SimpleNamespace(cpu_energy=0, gpu_energy=0))
        meter.start()
        cost = meter.stop()
    assert mean_cost([cost, cost | {"watt_hours": 2.0}])["watt_hours"] is None
    with pytest.raises(dietlite.ConfigError, match="three-letter code"):
        Meter("France")


def test_a_worse_model_gets_a_star_and_the_best_none(demo_run, tiny_bert, cli, tmp_path):
    shutil.copytree(demo_run, "runs/good")
    dietlite.fit("runs/bad", {**CLASSIFIER, "features.encoder": tiny_bert})
    rows = [line for line in cli("report", "runs")[1].splitlines() if re.search(r"\(\d+\.\d to", line)]
    assert [("token" in row, row.count("★")) for row in rows] == [(False, 0), (True, 3)]
