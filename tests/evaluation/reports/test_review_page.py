"""Labelling in a real browser: no label is lost, and none is made up."""

import json
import re
import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from browser import HOSTILE, fits_a_phone, needs_chromium, opened
from helpers import ROOT, TINY, overrides, small_rows, write_jsonl
from playwright.sync_api import expect

import dietlite
from dietlite import Example, Span

pytestmark = [needs_chromium, pytest.mark.slow]

SAVED = ROOT / "tests/saved/v5/diet"  # it knows greet, go and faq/hours, and the entity types city and day
PARCELS = ["where is my parcel", "track my parcel", "lost my parcel", "my parcel is late"]


class Review:
    """A person at review.html."""

    def __init__(self, page, cli):
        self.page, self.cli = page, cli

    def triage(self, model, texts, *flags):
        """The texts come up in this order, as each is far more frequent than the next."""
        lines = [text for position, text in enumerate(reversed(texts)) for _ in range(20**position)]
        Path("log.txt").write_text("\n".join(lines), "utf-8")
        assert self.cli("triage", model, "log.txt", "--out", "review", *flags)[0] == 0
        self.open()

    def open(self):
        self.page.goto(Path("review/review.html").absolute().as_uri())

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def type(self, key, text):
        self.press(key)
        self.page.keyboard.type(text)

    def go_to(self, text):
        self.page.locator("#list").get_by_text(text, exact=True).click()

    def shows(self, element, text):
        expect(self.page.locator(f"#{element}")).to_have_text(text)

    def download(self):
        with self.page.expect_download() as download:
            self.page.click("#download")
        download.value.save_as("labelled.jsonl")
        return dietlite.read("labelled.jsonl")


@pytest.fixture
def reviewing(cli):
    @contextmanager
    def session():
        with opened("about:blank") as page:
            yield Review(page, cli)
            assert {url.partition(":")[0] for url in page.asked} <= {"file", "blob"}

    return session


def test_messages_are_labelled_by_keyboard_and_survive_a_reload(reviewing):
    first = "😀 fly me from Quorn Vale"
    with reviewing() as review:
        review.triage(SAVED, [first, HOSTILE, "zzz"])
        review.go_to(first)
        review.press("Shift+ArrowRight " * 5 + "x ArrowRight ArrowLeft Shift+ArrowRight")
        review.type("e", "place")
        review.shows("entity-hint", "a new entity type")
        review.press("Enter")
        review.type("i", "book_flight")
        review.shows("intent-hint", "a new intent")
        review.press("Enter Enter")
        review.page.reload()
        review.shows("progress", "1 of 3 labelled")
        review.go_to(HOSTILE)
        review.press("0")
        review.go_to("zzz")
        review.press("s")
        review.page.reload()
        expect(review.page.locator("#list tr", has_text="zzz")).to_contain_text("left out")
        examples = review.download()
        assert fits_a_phone(review.page)
    assert examples[0] == Example(first, "book_flight", (Span(14, 24, "place", "Quorn Vale"),))
    assert [(example.text, example.intent) for example in examples[1:]] == [(HOSTILE, "nlu_fallback")]


def test_only_what_was_confirmed_is_a_label(reviewing):
    with reviewing() as review:
        review.triage(SAVED, ["hello Ann"], "--threshold", 1)
        review.press("Shift+ArrowRight x ArrowRight")
        review.type("e", "day\n")
        review.shows("progress", "0 of 1 labelled")  # neither marking nor unmarking accepts the guess
        review.press("x")
        review.type("i", "GO\n")
        review.type("i", "gre")
        review.press("Escape")
        expect(review.page.locator("#intent")).to_have_value("go")
        assert review.download() == [Example("hello Ann", "go")]

        review.page.fill("#intent", "greet")
        review.page.fill("#entity", "CITY")
        review.shows("entity-hint", "is taken as city")
        review.page.locator("#text").get_by_text("Ann").click()
        review.page.click("#accept")
        assert review.download() == [Example("hello Ann", "greet", (Span(6, 9, "city", "Ann"),))]


def test_a_group_is_reviewed_member_by_member(reviewing, demo_run, cli):
    Path("log.txt").write_text("\n".join([*PARCELS, "book a train soon", "play it", "weather there", "xqzvk"]))
    triage = json.loads(cli("triage", demo_run, "log.txt", "--out", "review", "--json")[1])
    members = [message["text"] for message in triage["groups"][0]["messages"]]
    assert len(members) >= 3
    with reviewing() as review:
        review.open()
        review.page.locator("summary").click()
        review.page.locator("form input").fill("track")
        review.press("Enter")
        for number, text in enumerate(members, 1):
            review.shows("text", text)
            expect(review.page.locator("#facts")).to_contain_text(f"{number} of {len(members)} in this group")
            review.press("s" if number == 1 else "Enter")
        expect(review.page.locator("#facts")).not_to_contain_text(re.compile("group|labelled|left out"))
        assert {one.text: one.intent for one in review.download()} == dict.fromkeys(members[1:], "track")


def test_another_assistants_labels_are_kept_apart_but_within_reach(reviewing):
    for name in ("one", "two"):
        Path(name).mkdir()
    with reviewing() as review:
        review.triage(SAVED, ["first"], "--project", "one")
        review.type("i", "a\n")
        review.triage(SAVED, ["second"], "--project", "two")
        review.type("i", "b\n")
        assert [example.text for example in review.download()] == ["second"]
        review.page.get_by_role("button", name="They belong here").click()
        review.shows("progress", "1 of 1 labelled, and 1 from earlier reviews")
        assert {example.text for example in review.download()} == {"first", "second"}


def test_labels_of_the_first_releases_page_are_read(reviewing):
    shutil.copytree(ROOT / "tests/saved/results", "review")
    with reviewing() as review:
        review.open()
        review.type("i", "travel\n")
        review.triage(SAVED, ["something else"])
        assert [(example.text, example.intent) for example in review.download()] == [("go to Oslo now", "travel")]


def test_two_weeks_with_the_commands_of_the_docs(reviewing, cli):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/improving.md").read_text("utf-8"))
    commands = {" ".join(line.split()[:2]): shlex.split(line) for block in blocks for line in block.splitlines()}
    tiny = overrides(TINY)

    def run(name, *more):
        status, _, err = cli(*commands[f"dietlite {name}"][1:], *more)
        assert status == 0, err

    def begin_week(texts):
        write_jsonl(Path("messages.jsonl"), [{"text": text} for text in texts])
        run("triage")
        review.open()

    def end_week():
        review.download()
        run("data")
        run("train", *tiny)
        run("compare")
        shutil.rmtree("outputs/bot")
        shutil.copytree("outputs/next", "outputs/bot")  # the docs move it; this also has training replace a run

    Path("my-bot").mkdir()
    write_jsonl(Path("my-bot/examples.jsonl"), small_rows())
    Path("test.yml").write_text("nlu:\n- intent: greet\n  examples: |\n    - hello you\n")
    dietlite.fit("outputs/bot", TINY, train="my-bot")
    with reviewing() as review:
        begin_week(["where is my parcel", "cheap watches here", "forgotten one"])
        review.go_to("where is my parcel")
        review.type("i", "track\n")
        review.go_to("cheap watches here")
        review.press("s")
        end_week()
        review.go_to("forgotten one")
        review.type("i", "greet\n")  # after the download, so only the browser has it

        begin_week(["Where is my pracel?", "CHEAP watches here!", "Forgotten one.", "my money back"])
        expect(review.page.locator("#list tbody td:first-child")).to_have_text(["my money back"])
        review.type("i", "refund\n")
        end_week()

    labels = {example.text: example.intent for example in dietlite.read("my-bot/labelled.jsonl")}
    assert labels == {"where is my parcel": "track", "forgotten one": "greet", "my money back": "refund"}
    assert dietlite.load("outputs/bot").intents == ["greet", "refund", "track", "travel"]
