"""The report and the comparison, in a real browser."""

from pathlib import Path

import pytest
from browser import HOSTILE, fits_a_phone, needs_chromium, opened
from helpers import ROOT, write_jsonl
from playwright.sync_api import expect

from dietlite import Entity, Example, Intent, Prediction, Span
from dietlite.corpus import Place, Record
from dietlite.evaluation.evaluate import assess, to_evaluation
from dietlite.evaluation.reports.evaluation import to_html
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


def test_names_and_places_do_not_break_in_the_middle():
    intent = "check_recipients-of_recent_transfers"
    records = [Record(Example("a long text " * 20, intent), Place("bot/data/nlu-banking/transfer_money.yml", 1234))]
    guess = Intent("search_transactions_by_vendor", 0.9)
    labels = Labels((intent, guess.name), TagSet((), "bio"))
    evaluation = to_evaluation(assess(records, [Prediction("x", guess, guess=guess)], labels, 0.4), "bot", "m")
    Path("report.html").write_text(to_html(evaluation), "utf-8")
    with opened(address("report.html")) as page:
        for width in (1280, 900, 700, 400):
            page.set_viewport_size({"width": width, "height": 800})
            heights = [name.bounding_box()["height"] for name in page.locator(".name").all()]
            assert len(heights) >= 5
            assert max(heights) < 25
        assert fits_a_phone(page)


def test_the_comparison_warns_and_lists_the_broken_examples_by_intent(demo_run, cli):
    text = f"{HOSTILE} book a train to Bern"
    rows = [(text, "book_train"), ("cheers", "thank"), ("book a train to Oslo", "book_train")]
    write_jsonl(Path("a.jsonl"), [{"text": text, "intent": intent} for text, intent in rows])
    cli("compare", demo_run, ROOT / "tests/saved/v2/diet", "a.jsonl", "--out", "out", "--threshold", "0")
    with opened(address("out/comparison.html")) as page:
        expect(page.locator("h1")).to_contain_text("has lost the intents add_to_list, book_train")
        expect(page.locator(".warning")).to_contain_text("of these 3 examples, which flatters it")
        texts = page.locator("#broken tbody tr:visible td:first-child")
        expect(texts).to_have_text([text, "book a train to Oslo", "cheers"])
        page.get_by_role("link", name="thank").click()
        expect(texts).to_have_text(["cheers"])
        page.get_by_role("link", name="Show all").click()
        page.fill("#search", "oslo")
        expect(texts).to_have_text(["book a train to Oslo"])
        page.select_option("#kind", "entities")
        expect(texts).to_have_count(0)
        assert fits_a_phone(page)
