"""The pipeline that Rasa ships as its default. Options cut its epochs short and fix their batch size, to time them."""

import asyncio
import json
import time
from importlib.resources import files
from pathlib import Path

import yaml
from protocol import Parser, Spans, take_part


def train(data: Path, model: Path, epochs: str | None = None, batch_size: str | None = None) -> None:
    from rasa.model_training import train_nlu
    from rasa.utils.tensorflow.callback import RasaTrainingLogger

    config = yaml.safe_load((files("rasa") / "engine/recipes/config_files/default_config.yml").read_text())
    del config["policies"]
    diet = next(component for component in config["pipeline"] if component["name"] == "DIETClassifier")
    usual = diet["epochs"]
    if epochs:
        diet["epochs"] = int(epochs)
    if batch_size:
        diet["batch_size"] = int(batch_size)
    Path("config.yml").write_text(yaml.safe_dump(config))

    starts = []
    ends = []
    RasaTrainingLogger.on_epoch_begin = lambda *_: starts.append(time.perf_counter())
    RasaTrainingLogger.on_epoch_end = lambda *_: ends.append(time.perf_counter())
    train_nlu("config.yml", str(data / "train.yml"), str(model / "model"), fixed_model_name="nlu")
    seconds = [end - start for start, end in zip(starts, ends, strict=True)]
    (model / "epochs.json").write_text(json.dumps({"usual": usual, "seconds": seconds}))


def load(model: Path) -> Parser:
    from rasa.core.agent import Agent

    agent = Agent.load(model / "model/nlu.tar.gz")
    loop = asyncio.new_event_loop()

    def parse(text: str) -> tuple[str, Spans]:
        reply = loop.run_until_complete(agent.parse_message(text))
        guess = next(intent["name"] for intent in reply["intent_ranking"] if intent["name"] != "nlu_fallback")
        return guess, [(span["start"], span["end"], span["entity"]) for span in reply["entities"]]

    return parse


if __name__ == "__main__":
    take_part(train, load)
