import asyncio
import threading

import pytest
from helpers import ROOT

import dietlite
from dietlite.errors import DataError
from dietlite.evaluation.review.explanation import Explainer
from dietlite.serving import settings
from dietlite.serving.http_errors import HttpError
from dietlite.serving.lanes import Lanes, Message

LONG_TEXTS = [f"{number:<{settings.TEXT_CHARACTERS}}" for number in range(20)]


class EchoModel:
    """Notes what it is given. It refuses the text "bad", and holds long texts until `may_go_on` is set."""

    def __init__(self):
        self.seen = []
        self.is_held = threading.Event()
        self.may_go_on = threading.Event()

    def parse_locally(self, texts, **_):
        texts = list(texts)
        self.seen += texts
        if "bad" in texts:
            raise DataError("That is bad.")
        if texts[0] in LONG_TEXTS:
            self.is_held.set()
            assert self.may_go_on.wait(30)
        return [dietlite.Doc(text) for text in texts]


def parse(lanes, model, texts):
    return lanes.parse(model, [Message(text) for text in texts])


def texts_of(docs):
    return [doc.text for doc in docs]


async def start_long_batch(lanes, model):
    batch = asyncio.create_task(parse(lanes, model, LONG_TEXTS))
    assert await asyncio.to_thread(model.is_held.wait, 30)
    return batch


def test_a_short_request_passes_a_long_text_and_long_requests_take_turns():
    model = EchoModel()
    medium = "m" * (settings.SHORT_CHARACTERS + 1)

    async def run():
        lanes = Lanes()
        batch = await start_long_batch(lanes, model)
        assert texts_of(await parse(lanes, model, ["hi"])) == ["hi"]
        other = asyncio.create_task(parse(lanes, model, [medium]))
        await asyncio.sleep(0)
        model.may_go_on.set()
        assert texts_of(await other) == [medium]
        assert texts_of(await batch) == LONG_TEXTS

    asyncio.run(run())
    assert model.seen[:3] == [LONG_TEXTS[0], "hi", medium]


def test_the_rest_of_a_cancelled_batch_is_never_parsed():
    model = EchoModel()

    async def run():
        lanes = Lanes()
        batch = await start_long_batch(lanes, model)
        batch.cancel()
        model.may_go_on.set()
        await parse(lanes, model, LONG_TEXTS[-2:])

    asyncio.run(run())
    assert model.seen == [LONG_TEXTS[0], *LONG_TEXTS[-2:]]


def test_requests_that_wait_together_keep_their_own_models():
    old = EchoModel()
    new = EchoModel()

    async def run():
        lanes = Lanes()
        await asyncio.gather(parse(lanes, old, ["a"]), parse(lanes, new, ["b"]), parse(lanes, old, ["c"]))

    asyncio.run(run())
    assert (old.seen, new.seen) == (["a", "c"], ["b"])


def test_a_full_lane_refuses_at_once_and_one_bad_text_fails_alone():
    async def flood():
        lanes = Lanes()
        model = EchoModel()
        requests = [["bad"], *[["hi"]] * (settings.QUEUE_TEXTS + 4)]
        results = await asyncio.gather(*(parse(lanes, model, texts) for texts in requests), return_exceptions=True)
        results.append(await parse(lanes, model, ["hi"]))
        return [result.status_code if isinstance(result, HttpError) else 200 for result in results]

    assert asyncio.run(flood()) == [400, *[200] * (settings.QUEUE_TEXTS - 1), *[503] * 5, 200]


class Panic(BaseException):
    """As a library written in Rust raises it."""


@pytest.mark.parametrize("failure", [Panic, SystemExit, StopIteration, asyncio.CancelledError, ValueError])
def test_whatever_one_text_raises_it_gets_an_error_and_the_others_their_replies(failure, caplog):
    class FailingModel(EchoModel):
        def parse_locally(self, texts, **_):
            if "secret" in texts:
                raise failure(*texts)
            return super().parse_locally(texts)

    async def run():
        lanes = Lanes()
        model = FailingModel()
        texts = ["a", "secret", "b"]
        requests = [parse(lanes, model, [text]) for text in texts]
        requests.append(lanes.explain(Explainer(model), Message(texts[1])))
        together = await asyncio.wait_for(asyncio.gather(*requests, return_exceptions=True), 30)
        return [*together, await parse(lanes, model, ["c"])]

    outcomes = [one.status_code if isinstance(one, HttpError) else texts_of(one) for one in asyncio.run(run())]
    assert outcomes == [["a"], 500, ["b"], 500, ["c"]]
    assert failure.__name__ in caplog.text and "secret" not in caplog.text


def test_each_text_keeps_its_own_options_among_others():
    class NotingModel(EchoModel):
        def parse_locally(self, texts, **options):
            self.options = options
            return super().parse_locally(texts)

    async def run():
        lanes = Lanes()
        messages = [Message("a", {"expect": ("city",), "now": None}), Message("b")]
        await asyncio.gather(*(lanes.parse(model, [message]) for message in messages))

    model = NotingModel()
    asyncio.run(run())
    assert model.options == {"expect": [("city",), None]}


def test_an_explanation_stops_when_its_client_has_left(monkeypatch):
    model = dietlite.load(ROOT / "tests/saved/v2/diet")
    parse_learnt = model.parse_learnt
    batches = []
    has_begun = threading.Event()
    has_left = threading.Event()

    def held_parse_learnt(texts, *options):
        batches.append(texts)
        has_begun.set()
        assert has_left.wait(30)
        return parse_learnt(texts, *options)

    monkeypatch.setattr(model, "parse_learnt", held_parse_learnt)
    explainer = Explainer(model)
    text = "go to Oslo " * 90

    async def run():
        lanes = Lanes()
        running, waiting = (asyncio.create_task(lanes.explain(explainer, Message(text))) for _ in range(2))
        assert await asyncio.to_thread(has_begun.wait, 30)
        running.cancel()
        waiting.cancel()
        await asyncio.wait([running, waiting])
        has_left.set()
        await lanes.explain(explainer, Message(""))
        assert len(batches) == 1
        await lanes.explain(explainer, Message(text))
        assert len(batches) > 2

    asyncio.run(run())
