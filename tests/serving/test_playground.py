import pytest
from browser import HOSTILE, fits_a_phone, needs_chromium, opened
from playwright.sync_api import expect
from running_server import TOKEN, serving

pytestmark = [needs_chromium, pytest.mark.slow]


def test_the_playground_marks_and_explains_and_tells_what_goes_wrong(demo_run, tmp_path):
    text = f"{HOSTILE} book a train to Bern"
    flags = ["--token", TOKEN, "--show-examples", "--message-log", "log.jsonl"]
    with serving(demo_run, *flags) as server, opened(f"http://127.0.0.1:{server.port}/playground") as page:
        page.fill("#text", text)
        expect(page.locator("#problem")).to_have_text("This server needs its token.")
        page.fill("#token", "guess")
        expect(page.locator("#problem")).to_have_text("The token is wrong.")
        page.fill("#token", TOKEN)
        expect(page.locator("#marked")).to_have_text(text)
        expect(page.locator("#marked mark[data-label=city]").last).to_have_text("Bern")
        expect(page.locator("#ranking")).to_contain_text("book_train")
        expect(page.locator("#words dd").first).to_have_text(text)
        expect(page.locator("#unknown")).to_contain_text("onerror")
        expect(page.locator("#examples tr").first).to_contain_text("book_train")
        assert fits_a_phone(page)
        assert {url.split("/", 3)[3] for url in page.asked} == {"playground", "model/parse", "model/explain"}
        assert (tmp_path / "log.jsonl").read_text() == ""

        check_right_to_left(page)
        check_parts(page)

        page.route("**/model/parse", lambda route: None)  # it never answers
        page.fill("#text", "hello")
        expect(page.locator("#answer")).to_have_attribute("aria-busy", "true")
        expect(page.locator("#problem")).to_have_text("The server did not answer within 5 seconds.", timeout=20_000)
        expect(page.locator("#answer")).to_be_hidden()


def check_parts(page):
    expect(page.locator("#split")).to_be_hidden()
    text = "😀 hi and bye"
    parts = [{"start": 0, "end": 4, "intent": {"name": "greet"}}, {"start": 9, "end": 12, "intent": {"name": "leave"}}]
    reply = {"text": text, "intent": {"name": "greet"}, "intent_ranking": [], "entities": [], "parts": parts}
    page.route("**/model/parse", lambda route: route.fulfill(json=reply), times=1)
    page.fill("#text", text)
    expect(page.locator("#parts > *")).to_have_text(["greet", "😀 hi", "leave", "bye"])


def check_right_to_left(page):
    """Each entity is to the right of the next, even if the text has nothing but entities."""
    text = "חיפה 12 אילת"
    spans = [(0, 4, "from"), (5, 7, "day"), (8, 12, "to")]
    entities = [{"start": start, "end": end, "entity": name, "value": text[start:end]} for start, end, name in spans]
    reply = {"text": text, "intent": {"name": "fly"}, "intent_ranking": [], "entities": entities}
    page.route("**/model/parse", lambda route: route.fulfill(json=reply), times=1)
    page.fill("#text", text)
    expect(page.locator("#marked mark")).to_have_text(["חיפה", "12", "אילת"])
    boxes = page.locator("#marked mark").evaluate_all(
        "marks => marks.map((mark) => mark.getBoundingClientRect().toJSON())"
    )
    assert boxes[0]["left"] >= boxes[1]["right"]
    assert boxes[1]["left"] >= boxes[2]["right"]
