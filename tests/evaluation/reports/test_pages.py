"""The report, the comparison and the review, in a real browser."""

from pathlib import Path

import pytest
from browser import HOSTILE, fits_a_phone, needs_chromium, opened
from helpers import ROOT, write_jsonl
from playwright.sync_api import expect

import dietlite
from dietlite import Entity, Example, Intent, Prediction, Span
from dietlite.evaluation.evaluate import assess, to_evaluation
from dietlite.evaluation.reports.evaluation import to_html
from dietlite.formats.corpus import Place, Record
from dietlite.labels import Labels
from dietlite.text.tags import TagSet

pytestmark = [needs_chromium, pytest.mark.slow]


def address(path):
    return Path(path).absolute().as_uri()


def write_report():
    """Its labels are parts of each other's names, and of the texts."""
    city = (Entity(0, 3, "city", confidence=0.5),)
    rows = [
        ("one", "pay", "pay_bill", "pay_bill", ()),
        ("two pay", "pay_bill", "repay", "repay", ()),
        ("three", "repay", "pay_bill", "pay_bill", ()),
        ("four", "repay", "repay", "repay", city),
        (HOSTILE, "repay", "pay", "pay", ()),
        ("declined", "nlu_fallback", "pay", "nlu_fallback", ()),
        ("answered", "nlu_fallback", "pay", "pay", ()),
    ]
    records = [Record(Example("has", "pay", (Span(0, 3, "city"),)), Place("bot/a/nlu.yml", 9))]
    predictions = [Prediction("has", Intent("pay", 0.5), entities=city, guess=Intent("pay", 0.5))]
    for line, (text, gold, guess, served, entities) in enumerate(rows, 1):
        records.append(Record(Example(text, gold), Place(f"bot/{'ab'[line % 2]}/nlu.yml", line)))
        predictions.append(Prediction(text, Intent(served, 0.5), entities=entities, guess=Intent(guess, 0.5)))
    labels = Labels(("pay", "pay_bill", "repay"), TagSet(("city",), "bio"))
    assessment = to_evaluation(assess(records, predictions, labels, 0.4), "bot", "m")
    Path("report.html").write_text(to_html(assessment), "utf-8")


def test_the_report_shows_exactly_the_mistakes_of_a_label_or_a_cell():
    write_report()
    with opened(address("report.html")) as page:
        places = page.locator("#mistakes tbody tr:visible td:last-child")
        page.get_by_role("link", name="pay", exact=True).click()
        expect(places).to_have_text(["b/nlu.yml:1", "b/nlu.yml:5", "b/nlu.yml:7"])
        page.locator("[data-filter='pay → pay_bill']").focus()
        page.keyboard.press("Enter")
        expect(places).to_have_text(["b/nlu.yml:1"])
        page.go_back()
        expect(places).to_have_count(3)
        page.go_back()
        expect(places).to_have_count(6)

        cell = page.locator("[data-filter='nlu_fallback → pay']")
        cell.click()
        expect(cell.locator("text")).to_have_text("1")
        expect(places).to_have_count(1)
        page.get_by_role("link", name="city").click()
        expect(places).to_have_text(["a/nlu.yml:4"])
        page.get_by_role("link", name="Show all").click()
        page.fill("#search", "<IMG")
        expect(page.locator("#shown")).to_have_text("1 of 6 shown.")
        assert fits_a_phone(page)
        assert page.locator("#mistakes tbody tr:visible td").first.bounding_box()["width"] > 300


def test_the_comparison_keeps_text_as_text_and_fits_a_phone(demo_run, cli):
    text = f"{HOSTILE} book a train to Bern"
    write_jsonl(Path("a.jsonl"), [{"text": text, "intent": "book_train"}])
    cli("compare", demo_run, ROOT / "tests/saved/v2/diet", "a.jsonl", "--out", "out", "--threshold", "0")
    with opened(address("out/comparison.html")) as page:
        expect(page.locator("#broken tbody td").first).to_have_text(text)
        assert fits_a_phone(page)


def test_messages_are_labelled_by_keyboard_and_survive_a_reload(demo_run, cli):
    first = "😀 fly me from Quorn Vale"
    parcels = ["where is my parcel", "track my parcel", "lost my parcel"]
    Path("log.txt").write_text("\n".join([first] * 900 + [HOSTILE] * 90 + parcels), "utf-8")
    assert cli("triage", demo_run, "log.txt", "--out", "out", "--count", "2")[0] == 0
    with opened(address("out/review.html")) as page:

        def press(keys):
            for key in keys.split():
                page.keyboard.press(key)

        expect(page.locator("#text")).to_have_text(first)
        press("Shift+ArrowRight " * 5 + "x ArrowRight ArrowLeft Shift+ArrowRight e")
        page.keyboard.type("place\n")
        press("i")
        page.keyboard.type("book_flight\n")
        expect(page.locator("#is-new")).to_be_visible()
        press("Enter")
        expect(page.locator("#text")).to_have_text(HOSTILE)

        page.reload()
        expect(page.locator("#progress")).to_have_text("1 of 2 labelled")
        press("0")
        page.locator("summary").click()
        page.locator("form input").fill("track")
        press("Enter Enter Enter s")
        page.reload()
        expect(page.locator("#progress")).to_have_text("4 of 5 labelled")
        with page.expect_download() as download:
            press("d")
        examples = dietlite.read(download.value.save_as("labelled.jsonl") or "labelled.jsonl")
        assert fits_a_phone(page)
        assert {url.partition(":")[0] for url in page.asked} <= {"file", "blob"}

    assert examples[0] == Example(first, "book_flight", (Span(14, 24, "place", "Quorn Vale"),))
    assert (examples[1].text, examples[1].intent) == (HOSTILE, "nlu_fallback")
    assert [example.intent for example in examples[2:]] == ["track", "track"]
