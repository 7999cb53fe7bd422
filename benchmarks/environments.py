"""An environment for each contender of `peers.py`, so that none is a dependency of dietlite."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PINNED = ["--constraint", str(ROOT / "constraints.txt")]
REQUIREMENTS = {
    "dietlite": [*PINNED, str(ROOT)],
    "dietlite-slim": [*PINNED, str(ROOT / "slim")],
    "rasa": ["rasa==3.6.21"],
    "classical": ["scikit-learn>=1.7,<2", "python-crfsuite>=0.9,<1"],
    "sentence-transformers": [*PINNED, "scikit-learn>=1.7,<2", "sentence-transformers>=5"],
    "setfit": [*PINNED, "setfit>=1.2,<2"],
}


@cache
def prepare(name: str, parent: Path) -> Path:
    """Creates the virtual environment of that name below `parent`, installs its packages, and returns its folder."""
    folder = parent / name
    pip = folder / "bin/pip"
    if not pip.exists():
        python = _python_for_rasa(parent) if name == "rasa" else sys.executable
        subprocess.run([python, "-m", "venv", folder], check=True)
    install = [pip, "install", "--quiet"]
    if name == "rasa":  # pip is slow to resolve its requirements
        subprocess.run([*install, "uv"], check=True)
        install = [folder / "bin/uv", "pip", "install", "--quiet", "--native-tls", "--compile-bytecode", "-p", folder]
    subprocess.run([*install, *REQUIREMENTS[name]], check=True)
    return folder


def _python_for_rasa(parent: Path) -> str | Path:
    if not shutil.which("micromamba"):
        installed = shutil.which("python3.10")
        if not installed:
            sys.exit("Rasa 3.6 needs Python 3.10. Put micromamba or that on the PATH.")
        return installed
    prefix = parent / "python3.10"
    python = prefix / "bin/python"
    if not python.exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix", prefix]
        subprocess.run([*create, "python=3.10"], check=True)
    return python
