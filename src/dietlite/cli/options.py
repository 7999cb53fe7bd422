"""Flags that several commands have."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.files import require_writable
from dietlite.outputs import files_below, require_replaceable
from dietlite.pipeline.second_opinion import DEFAULT_TIMEOUT
from dietlite.storage.saved_model import model_folder
from dietlite.values.options import DEFAULT_LOCALE, DIMENSIONS


def share(text: str) -> float:
    """Parses a flag's value that must lie from 0 to 1."""
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 0 to 1, found {text!r}")


def add_force(parser: argparse.ArgumentParser) -> None:
    """Adds the flag that lets a command replace the user's files."""
    explanation = "also replace files that dietlite did not write, or that were changed since; never an input"
    parser.add_argument("--force", action="store_true", help=explanation)


def out_folder(options: argparse.Namespace, names: Iterable[str], inputs: Iterable[str | Path]) -> Path:
    """Returns the folder `--out`, after checking that files of these names may be written there."""
    out: Path = options.out.expanduser()
    if out.exists() and not out.is_dir():
        raise DataError(f"{out} is a file. Name a folder with --out.")
    require_writable(out)
    require_replaceable([out / name for name in names], [Path(path).expanduser() for path in inputs], options.force)
    return out


def out_folder_for_model(options: argparse.Namespace, *other_inputs: str | Path | None) -> Path:
    """Returns the folder `--out` for a copy of `MODEL`, which may hold an earlier copy and nothing else."""
    model = options.model.expanduser()
    out = options.out.expanduser()
    names = [str(path.relative_to(out)) for path in files_below(out)]
    inputs = [model, *filter(None, (options.encoder, *other_inputs))]
    if names:  # the model's files are dietlite's own, and inputs all the same
        inputs += files_below(model_folder(model))
    return out_folder(options, names, inputs).absolute()


def add_reading(parser: argparse.ArgumentParser) -> None:
    """Adds the flags for reading labelled examples."""
    parser.add_argument("--skip-bad-rows", action="store_true", help="count and list bad rows, and go on without them")
    add_file_layout(parser)


def add_out_of_scope(parser: argparse.ArgumentParser) -> None:
    """Adds the flag for further labels that mean out of scope."""
    explanation = "a label that means out of scope, as nlu_fallback and out_of_scope do; repeat it for several"
    parser.add_argument("--out-of-scope", metavar="NAME", action="append", default=[], help=explanation)


def add_file_layout(parser: argparse.ArgumentParser) -> None:
    """Adds the flags for a file whose encoding or columns are not the usual ones."""
    parser.add_argument("--encoding", metavar="NAME", help="the encoding of files that are not Unicode, such as cp1251")
    explanation = "the columns or keys, as in text=body,intent=topic; or their numbers from 1, if there is no header"
    parser.add_argument("--columns", metavar="ROLE=NAME,...", help=explanation)


def add_encoder(parser: argparse.ArgumentParser) -> None:
    """Adds the flag that says where a model's encoder is."""
    parser.add_argument("--encoder", metavar="PATH", help="where the model's encoder is now, if it has moved")


def add_loading(parser: argparse.ArgumentParser) -> None:
    """Adds the flags for loading a saved model."""
    add_encoder(parser)
    explanation = "answer nlu_fallback below this confidence; 0 never does. The default is the model's own"
    parser.add_argument("--threshold", metavar="X", type=share, help=explanation)
    explanation = "leave out these components of the model's pipeline, such as negation"
    parser.add_argument("--disable", metavar="NAME,...", type=_names, action="extend", default=[], help=explanation)
    add_trust_code(parser)


def add_trust_code(parser: argparse.ArgumentParser) -> None:
    """Adds the flag that lets a model run its own code."""
    explanation = "let a model with a transformer or a component of its own import and run the code that it names"
    parser.add_argument("--trust-code", action="store_true", help=explanation)


def add_parsing(parser: argparse.ArgumentParser) -> None:
    """Adds the flags for built-in values and for splitting."""
    explanation = f"find these values too: any of {', '.join(DIMENSIONS)}; or all, or none. The default is the model's"
    parser.add_argument("--builtin", metavar="A,B", help=explanation)
    explanation = f"the locale of built-in values, such as fr_FR. The default is the model's, or {DEFAULT_LOCALE}"
    parser.add_argument("--locale", metavar="NAME", help=explanation)
    explanation = (
        "the time zone of built-in values, such as Europe/Paris. The default is the model's, or this machine's"
    )
    parser.add_argument("--timezone", metavar="NAME", help=explanation)
    parser.add_argument("--split", action="store_true", help="list a message's requests in the reply's parts")


def add_llm(parser: argparse.ArgumentParser) -> None:
    """Adds the flags for a second opinion."""
    explanation = "send what would fall back to this server, such as http://127.0.0.1:8080/v1, with DIETLITE_LLM_KEY"
    parser.add_argument("--llm-url", metavar="URL", help=explanation)
    parser.add_argument("--llm-model", metavar="NAME", help="the model on that server")
    explanation = f"how long to wait for the LLM; the default is {DEFAULT_TIMEOUT:g}"
    parser.add_argument("--llm-timeout", metavar="SECONDS", type=float, help=explanation)
    explanation = "send and log cards, IBANs, e-mail addresses and phone numbers as they were typed"
    parser.add_argument("--no-mask", dest="mask", action="store_false", help=explanation)


def load_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_loading`, and any of `add_parsing` and `add_llm`, as keyword arguments of `dietlite.load`."""
    names = ("encoder", "threshold", "trust_code", "builtin", "locale", "timezone", "split", "disable")
    of_llm = ("llm_url", "llm_model", "llm_timeout", "mask")
    return {name: getattr(options, name) for name in (*names, *of_llm) if name in options}


def add_expect(parser: argparse.ArgumentParser, explanation: str) -> None:
    """Adds the flag for the entity types that the bot has asked for."""
    parser.add_argument("--expect", metavar="TYPE,...", type=_names, action="extend", default=[], help=explanation)


def add_allow(parser: argparse.ArgumentParser, explanation: str) -> None:
    """Adds the flag for the intents that make sense now."""
    parser.add_argument("--allow", metavar="INTENT,...", type=_names, action="extend", help=explanation)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
