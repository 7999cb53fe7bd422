"""The playground in a browser. Replies that the demo model would not give are put in by the browser's own routing."""

from itertools import pairwise

import pytest
from browser import HOSTILE, fits_a_phone, needs_chromium, opened
from playwright.sync_api import expect
from running_server import TOKEN, serving

pytestmark = [needs_chromium, pytest.mark.slow]


@pytest.fixture(scope="module")
def playground(demo_run, tmp_path_factory):
    log = tmp_path_factory.mktemp("playground") / "log.jsonl"
    flags = ["--token", TOKEN, "--show-examples", "--message-log", log, "--split", "--builtin", "all"]
    with (
        serving(demo_run, *flags, "--timezone", "Asia/Tokyo") as server,
        opened(f"http://127.0.0.1:{server.port}/playground") as page,
    ):
        yield page
    assert log.read_text() == ""


@pytest.fixture
def page(playground):
    playground.unroute_all(behavior="ignoreErrors")
    playground.reload()
    playground.set_viewport_size({"width": 1000, "height": 800})
    playground.locator("#token").evaluate("(input, token) => input.value = token", TOKEN)
    return playground


def answer_with(page, text, spans=(), **keys):
    entities = [{"start": start, "end": end, "entity": name, "value": text[start:end]} for start, end, name in spans]
    reply = {"text": text, "intent": {"name": "fly"}, "intent_ranking": [], "entities": entities, **keys}
    page.route("**/model/parse", lambda route: route.fulfill(json=reply), times=1)
    page.fill("#text", text)


def test_it_asks_for_the_token_and_then_marks_and_explains(page):
    text = f"{HOSTILE} book a train to Bern"
    page.locator("#token").evaluate("(input) => input.value = ''")
    page.fill("#text", text)
    expect(page.locator("#problem")).to_have_text("This server needs its token.")
    page.fill("#token", "guess")
    expect(page.locator("#problem")).to_have_text("The token is wrong.")
    page.fill("#token", TOKEN)
    expect(page.locator("#marked p").first).to_have_text(text)
    expect(page.locator("#marked mark[data-label=city]").last).to_have_text("Bern")
    expect(page.locator("#ranking")).to_contain_text("book_train")
    expect(page.locator("#words dd").first).to_have_text(text, timeout=30_000)
    expect(page.locator("#unknown")).to_contain_text("onerror")
    expect(page.locator("#examples tbody tr").first).to_contain_text("book_train")
    expect(page.locator("#ranking th, #examples th")).to_have_text(
        ["Intent", "", "Confidence", "Example", "Similarity"]
    )
    expect(page.locator("#model")).to_contain_text("demo")
    expect(page.locator("#explaining")).to_be_hidden()
    assert fits_a_phone(page)
    assert {url.split("/", 3)[3] for url in page.asked} == {"playground", "model/parse", "model/explain"}


def test_values_are_shown_as_people_write_them(page):
    for text, written in {
        "8 January 2027": "Fri, Jan 8, 2027",
        "8 January 2027 at 3:30pm": "Fri, Jan 8, 2027, 3:30 PM",
        "from 12 May 2027 to 15 May 2027": "Wed, May 12 – Sat, May 15, 2027",
        "before 8 January 2027": "before Fri, Jan 8, 2027",
        "1200.5 euros": "€1,200.50",
        "under £5": "up to £5",
        "between 10 and 20 dollars": "$10 – $20",
        "for 3 hours": "3 hours",
    }.items():
        page.fill("#text", text)
        expect(page.locator("#entities tr", has_text="built in").locator("td").nth(2)).to_have_text(written)


def test_entities_that_overlap_each_have_a_mark_on_their_own_words(page):
    answer_with(page, "😀 wake me at 7 on Friday", [(10, 24, "time"), (13, 14, "hour"), (18, 24, "day")])
    expect(page.locator("#marked mark")).to_have_text(["at 7 on Friday", "7", "Friday"])
    labels = page.locator("#marked mark").evaluate_all("marks => marks.map((mark) => mark.dataset.label)")
    assert labels == ["time", "hour", "day"]


@pytest.mark.parametrize(
    ("text", "from_left_to_right"),
    [
        ("חיפה 12 אילת", ["אילת", "12", "חיפה"]),
        ("مرحبا Bern Friday 12", ["Bern", "Friday", "12", "مرحبا"]),
        ("hello חיפה אילת now", ["hello", "אילת", "חיפה", "now"]),
    ],
)
def test_marks_keep_the_order_of_words_in_either_direction(page, text, from_left_to_right):
    answer_with(page, text, [(text.index(word), text.index(word) + len(word), "thing") for word in text.split()])
    marks = page.locator("#marked mark")
    expect(marks).to_have_text(text.split())
    boxes = marks.evaluate_all("marks => marks.map((mark) => [mark.getBoundingClientRect().toJSON(), mark.innerText])")
    boxes.sort(key=lambda pair: pair[0]["left"])
    assert [word for _, word in boxes] == from_left_to_right
    assert all(box["right"] <= after["left"] for (box, _), (after, _) in pairwise(boxes))


def test_a_split_message_leads_with_its_parts(page):
    page.fill("#text", "😀 book a train to Bern and then play some jazz")
    parts = page.locator("#parts section")
    expect(parts.locator("h3")).to_contain_text(["book_trainconfidence ", "play_musicconfidence "])
    expect(parts.nth(0).locator("mark")).to_have_text(["Bern"])
    expect(parts.nth(1).locator("mark")).to_have_text(["jazz"])
    assert parts.last.bounding_box()["y"] < page.locator("#ranking").bounding_box()["y"]
    page.fill("#text", "hello")
    expect(page.locator("#split")).to_be_hidden()


def test_a_fallback_and_the_trace_are_told_in_words(page):
    def add_trace(route):
        trace = [{"component": "negation", "change": f"Fell back from {HOSTILE}."}]
        route.fulfill(json=route.fetch().json() | {"trace": trace})

    page.route("**/model/explain", add_trace)
    answer_with(page, "don't play jazz", intent={"name": "nlu_fallback"}, fallback_reason="negated")
    expect(page.locator("#fallen-back")).to_contain_text("no intent to act on. The message says not to")
    expect(page.locator("#trace td")).to_have_text(["negation", f"Fell back from {HOSTILE}."], timeout=30_000)


def test_the_trace_is_the_models_own_and_only_enter_asks_an_llm(page):
    with page.expect_request("**/model/parse") as typed:
        page.fill("#text", "book a trian to Bern")
    expect(page.locator("#trace tbody tr").first).to_contain_text('spellerRead "trian" as "train"', timeout=30_000)
    with page.expect_request("**/model/parse") as entered:
        page.press("#text", "Enter")
    assert [one.value.post_data_json["llm"] for one in (typed, entered)] == [False, True]


def test_it_says_that_an_explanation_is_on_its_way_unless_the_text_is_a_shortcut(page):
    page.route("**/model/explain", lambda route: None)  # it never answers
    page.fill("#text", "/home/jo/bot is full")
    expect(page.locator("#explaining")).to_be_visible()
    page.fill("#text", "/restart")
    expect(page.locator("#ranking")).to_contain_text("restart")
    expect(page.locator("#explaining")).to_be_hidden()


def test_a_server_that_hangs_is_reported_while_the_user_types_on(page):
    page.evaluate("() => { const timeout = AbortSignal.timeout; AbortSignal.timeout = (ms) => timeout(ms / 10); }")
    page.route("**/model/parse", lambda route: None)
    for _ in range(100):
        page.locator("#text").press("a", delay=50)
        if page.locator("#problem").is_visible():
            break
    assert page.locator("#problem").inner_text() == "The server did not answer within 5 seconds."
