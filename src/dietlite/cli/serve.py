"""`dietlite serve`: a model behind Rasa's HTTP API."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path

from dietlite.cli.options import add_allow, add_llm, add_loading, add_parsing, load_arguments
from dietlite.console import ArgumentParser
from dietlite.errors import ConfigError
from dietlite.serving.duckling import duckling_options
from dietlite.serving.message_log import MessageLog
from dietlite.serving.server import serve
from dietlite.serving.settings import MESSAGE_LOG_MEGABYTES, Settings
from dietlite.storage.examples import find_examples, why_no_examples
from dietlite.storage.saved_model import model_folder
from dietlite.values.options import DEFAULT_LOCALE, read_settings


def main(arguments: Sequence[str]) -> None:
    """Checks the flags, and serves until it is stopped."""
    parser = _parser()
    options = parser.parse_args(arguments)
    token = options.auth_token
    folder = options.model_dir and options.model_dir.expanduser()
    if token == "":
        parser.error("the token is empty")
    if folder and not (token and folder.is_dir()):
        parser.error("--model-dir needs a folder that exists, and a token in DIETLITE_TOKEN or --auth-token")
    if options.workers < 1:
        parser.error("--workers is 1 or more")
    if options.message_log_megabytes is not None and (options.message_log_megabytes < 1 or not options.message_log):
        parser.error("--message-log-megabytes is 1 or more, and needs --message-log")
    if not options.mask and not (options.message_log or options.llm_url):
        parser.error("--no-mask needs --message-log or --llm-url")
    if options.show_examples:
        _require_examples(Path(options.model).expanduser())
    settings = Settings(
        model=options.model,
        **load_arguments(options),
        allow=options.allow,
        host=options.host,
        allowed_hosts=options.allow_host,
        token=token,
        model_folder=folder and str(folder.resolve()),
        origins=options.cors,
        message_log=options.message_log and str(options.message_log.expanduser().resolve()),
        message_log_megabytes=options.message_log_megabytes or MESSAGE_LOG_MEGABYTES,
        show_examples=options.show_examples,
        duckling_url=options.duckling_url,
        duckling_options=_duckling_options(options),
    )
    if settings.message_log:
        MessageLog(Path(settings.message_log), settings.message_log_megabytes).require_writable()
    serve(settings, options.port, options.workers)


def _duckling_options(options: argparse.Namespace) -> dict[str, str]:
    """Duckling takes the place of the built-in values, so their flags hold for it unless it has its own."""
    shared = read_settings(options.builtin, None, options.locale, options.timezone, prefix="--")
    if not options.duckling_url:
        shared = {}
    return duckling_options(
        options.duckling_url,
        options.duckling_locale or shared.get("locale"),
        options.duckling_timezone or shared.get("timezone"),
        options.duckling_dimensions or ",".join(shared.get("builtin", [])),
    )


def _require_examples(model: Path) -> None:
    model_folder(model)  # a path without a model has a message of its own
    if not find_examples(model):
        raise ConfigError(f"{why_no_examples(model)} Serve a run's folder, or leave out --show-examples.")


def _origin(written: str) -> str:
    """An origin as browsers send it: in lower case, and without a closing slash."""
    origin = written.lower().removesuffix("/")
    if not re.fullmatch(r"\*|null|[a-z][a-z\d+.-]*://[^/*,\s]+", origin):
        raise argparse.ArgumentTypeError(f"expected an origin such as https://example.org, or *; found {written!r}")
    return origin


def _host_name(written: str) -> str:
    if not re.fullmatch(r"\*|[\w.-]+", written, re.ASCII):
        raise argparse.ArgumentTypeError(f"expected a name such as bot.example.org, or *; found {written!r}")
    return written.lower().removesuffix(".")


def _parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(prog="dietlite serve", description="Answers over HTTP, as Rasa's server does.")
    parser.add_argument("model", metavar="MODEL", help="a run's folder, or the model folder inside it")
    explanation = "the port to listen on; the default is %(default)s, and 0 takes a free one"
    parser.add_argument("--port", "-p", metavar="N", type=int, default=5005, help=explanation)
    parser.add_argument("--host", default="127.0.0.1", help="the default is %(default)s; 0.0.0.0 is every interface")
    parser.add_argument("--workers", metavar="N", type=int, default=1, help="processes, each with its own model")
    explanation = "ask clients for it. DIETLITE_TOKEN does the same, and is hidden from other users"
    parser.add_argument(
        "--auth-token", "--token", metavar="TOKEN", default=os.environ.get("DIETLITE_TOKEN"), help=explanation
    )
    parser.add_argument(
        "--model-dir", metavar="DIR", type=Path, help="let PUT /model swap in the models in this folder"
    )
    explanation = "let web pages from there, such as https://example.org, call it; * is any page"
    parser.add_argument("--cors", metavar="ORIGIN", type=_origin, action="append", default=[], help=explanation)
    explanation = "answer to this public name too, such as one that a proxy passes on; * is any name"
    parser.add_argument("--allow-host", metavar="NAME", type=_host_name, action="append", default=[], help=explanation)
    parser.add_argument("--message-log", metavar="FILE", type=Path, help="append each message and its reply, as JSONL")
    explanation = f"the most that FILE and its older half, FILE.1, may take; the default is {MESSAGE_LOG_MEGABYTES}"
    parser.add_argument("--message-log-megabytes", metavar="N", type=int, help=explanation)
    explanation = "let explanations, as in the playground, quote the run's training examples"
    parser.add_argument("--show-examples", action="store_true", help=explanation)
    add_allow(parser, "answer only with these intents. A request's own allow goes first")
    add_loading(parser)
    add_parsing(parser)
    add_llm(parser)
    parser.add_argument(
        "--duckling-url", metavar="URL", help="add that Duckling server's entities, in place of built-in ones"
    )
    parser.add_argument("--duckling-locale", metavar="NAME", help=f"the default is {DEFAULT_LOCALE}")
    parser.add_argument("--duckling-timezone", metavar="NAME", help="such as Europe/Berlin")
    parser.add_argument("--duckling-dimensions", metavar="A,B", help="such as time,number; the default is all")
    return parser
