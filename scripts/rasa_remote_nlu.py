"""Shows that a real Rasa assistant works with dietlite as its remote NLU. It takes a few minutes, and is not in CI.

Usage: python scripts/rasa_remote_nlu.py PATH/TO/bin/rasa

Rasa 3.6 needs Python 3.10 or older, in an environment of its own: `pip install rasa==3.6.21`.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, chdir, suppress
from pathlib import Path

import yaml

DIETLITE = [sys.executable, "-c", "from dietlite.cli import main; main()"]
TOKEN = "a-shared-secret"
CITIES = ("Oslo", "Bern", "Riga", "Porto")
OPENINGS = ("a train", "go", "I travel") * 4
STARTS = CITIES * 3
GOALS = (*CITIES[1:], CITIES[0]) * 3
TRIPS = [
    f'{opening} from [{start}]{{"entity": "city", "role": "from"}} to [{goal}]{{"entity": "city", "role": "to"}}'
    for opening, start, goal in zip(OPENINGS, STARTS, GOALS, strict=True)
]
EXAMPLES = {
    "greet": ["hello", "hi there", "good morning"],
    "travel": TRIPS,
    "faq/hours": ["when do you open", "what are your opening hours"],
    "faq/price": ["how much is a ticket", "what does it cost"],
}
ANSWERS = {
    "greet": "utter_greet",
    "travel": "utter_travel",
    "faq": "utter_faq",
    "agree": "utter_agree",
    "nlu_fallback": "utter_sorry",
}
RESPONSES = {
    "utter_greet": "Hello!",
    "utter_travel": "Booked to {goal}.",
    "utter_faq/hours": "At nine.",
    "utter_faq/price": "Ten euros.",
    "utter_agree": "Fine.",
    "utter_sorry": "Sorry?",
}
CONVERSATION = {
    "hello": "Hello!",
    "a train from Riga to Oslo, please": "Booked to Oslo.",
    "when do you open?": "At nine.",
    "what does it cost": "Ten euros.",
    "/agree": "Fine.",  # an intent without examples
    "xqzvk jjkx": "Sorry?",
}


def write_project(folder: Path, nlu_port: int) -> None:
    """Writes a small Rasa project whose NLU is the server on that port."""
    goal = {
        "type": "text",
        "influence_conversation": False,
        "mappings": [{"type": "from_entity", "entity": "city", "role": "to"}],
    }
    nlu = []
    for intent, texts in EXAMPLES.items():
        nlu.append({"intent": intent, "examples": [{"text": text} for text in texts]})
    rules = [{"rule": name, "steps": [{"intent": name}, {"action": action}]} for name, action in ANSWERS.items()]
    files = {
        "data/nlu.yml": {"nlu": nlu},
        "rules.yml": {"rules": rules},
        "domain.yml": {
            "intents": [{name: {"is_retrieval_intent": name == "faq"}} for name in ANSWERS],
            "actions": ["utter_faq"],
            "entities": [{"city": {"roles": ["from", "to"]}}],
            "slots": {"goal": goal},
            "responses": {name: [{"text": text}] for name, text in RESPONSES.items()},
        },
        "config.yml": {"recipe": "default.v1", "language": "en", "policies": [{"name": "RulePolicy"}]},
        "endpoints.yml": {"nlu": {"url": f"http://127.0.0.1:{nlu_port}", "token": TOKEN}},
        "credentials.yml": {"rest": None},
    }
    (folder / "data").mkdir()
    for name, content in files.items():
        (folder / name).write_text(yaml.safe_dump(content, sort_keys=False))


def free_port() -> int:
    """Returns a local port that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def ask(port: int, path: str, body: dict | None = None) -> bytes:
    """Sends a GET, or a POST of `body`, to a local server, past any proxy."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode())
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
        return reply.read()


def start(stack: ExitStack, command: list[str], port: int) -> None:
    """Starts a server, and waits until it answers. It ends with the stack."""
    server = stack.enter_context(subprocess.Popen(command))
    stack.callback(server.terminate)
    while server.poll() is None:
        with suppress(OSError):
            ask(port, "/")
            return
        time.sleep(0.5)
    sys.exit(f"{command[0]} did not start.")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rasa = str(Path(sys.argv[1]).absolute())
    nlu_port = free_port()
    rasa_port = free_port()
    os.environ |= {"RASA_TELEMETRY_ENABLED": "false", "DIETLITE_TOKEN": TOKEN, "SQLALCHEMY_SILENCE_UBER_WARNING": "1"}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
        write_project(Path(), nlu_port)
        subprocess.run([*DIETLITE, "train", "dataset=files", "dataset.train=.", "hydra.run.dir=nlu"], check=True)
        subprocess.run([rasa, "train", "core", "--stories", "rules.yml", "--quiet"], check=True)
        start(stack, [*DIETLITE, "serve", "nlu", "--port", f"{nlu_port}"], nlu_port)
        start(stack, [rasa, "run", "--interface", "127.0.0.1", "--port", f"{rasa_port}", "--quiet"], rasa_port)
        wrong = 0
        for text, expected in CONVERSATION.items():
            replies = json.loads(ask(rasa_port, "/webhooks/rest/webhook", {"sender": "one", "message": text}))
            said = [reply["text"] for reply in replies]
            wrong += said != [expected]
            print(f"{'ok   ' if said == [expected] else 'WRONG'} {text} -> {said}")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
