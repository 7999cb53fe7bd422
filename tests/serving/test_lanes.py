import asyncio
import threading

from dietlite.errors import DataError
from dietlite.schema import Prediction
from dietlite.serving import settings
from dietlite.serving.lanes import Lanes
from dietlite.serving.refusals import Refusal

LONG_TEXTS = [f"{number:<{settings.TEXT_CHARACTERS}}" for number in range(20)]


class EchoModel:
    """Notes what it is given. It refuses the text "bad", and holds long texts until `may_go_on` is set."""

    def __init__(self):
        self.seen = []
        self.is_held = threading.Event()
        self.may_go_on = threading.Event()

    def parse_batch(self, texts, **_):
        texts = list(texts)
        self.seen += texts
        if "bad" in texts:
            raise DataError("That is bad.")
        if texts[0] in LONG_TEXTS:
            self.is_held.set()
            assert self.may_go_on.wait(30)
        return [Prediction(text) for text in texts]


def texts_of(replies):
    return [reply["text"] for reply in replies]


async def start_long_batch(lanes, model):
    batch = asyncio.create_task(lanes.parse(model, LONG_TEXTS))
    assert await asyncio.to_thread(model.is_held.wait, 30)
    return batch


def test_a_short_request_passes_a_long_text_and_long_requests_take_turns():
    model = EchoModel()
    medium = "m" * (settings.SHORT_CHARACTERS + 1)

    async def run():
        lanes = Lanes()
        batch = await start_long_batch(lanes, model)
        assert texts_of(await lanes.parse(model, ["hi"])) == ["hi"]
        other = asyncio.create_task(lanes.parse(model, [medium]))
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
        await lanes.parse(model, LONG_TEXTS[-2:])

    asyncio.run(run())
    assert model.seen == [LONG_TEXTS[0], *LONG_TEXTS[-2:]]


def test_requests_that_wait_together_keep_their_own_models():
    old = EchoModel()
    new = EchoModel()

    async def run():
        lanes = Lanes()
        await asyncio.gather(lanes.parse(old, ["a"]), lanes.parse(new, ["b"]), lanes.parse(old, ["c"]))

    asyncio.run(run())
    assert (old.seen, new.seen) == (["a", "c"], ["b"])


def test_a_full_lane_refuses_at_once_and_one_bad_text_fails_alone():
    async def flood():
        lanes = Lanes()
        model = EchoModel()
        requests = [["bad"], *[["hi"]] * (settings.QUEUE_TEXTS + 4)]
        results = await asyncio.gather(*(lanes.parse(model, texts) for texts in requests), return_exceptions=True)
        results.append(await lanes.parse(model, ["hi"]))
        return [result.status if isinstance(result, Refusal) else 200 for result in results]

    assert asyncio.run(flood()) == [400, *[200] * (settings.QUEUE_TEXTS - 1), *[503] * 5, 200]
