"""Reading and writing checkpoints."""

import io
import zipfile
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO

from dietlite.errors import TrainingError
from dietlite.files import staged


class StagedCheckpointIO(TorchCheckpointIO):
    """Writes a checkpoint to a temporary file and renames it. Lightning's own move is not always atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)  # into a file, torch would hide that the disk is full
        with staged(Path(path)) as draft:
            draft.write_bytes(content.getbuffer())


def read_checkpoint(path: Path, device: Any = "cpu", cure: str = "Use another one.") -> dict[str, Any]:
    """Reads a checkpoint without running any code, and refuses a damaged one with the advice `cure`."""
    try:
        # A checkpoint is a zip file with a CRC-32 for each tensor. torch writes those, but does not check them.
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} does not match its checksum")
        checkpoint = torch.load(path, map_location=device, weights_only=True)
        if not {"epoch", "state_dict"} <= checkpoint.keys():
            raise KeyError("epoch")
    except (FileNotFoundError, PermissionError):
        raise
    except UnpicklingError as error:
        raise TrainingError(
            f"{path} holds objects that would run code when they are read. A callback's or a scheduler's state_dict "
            f"may hold only tensors and plain values. {cure}"
        ) from error
    except Exception as error:  # damage to a zip file's directory can raise nearly anything
        raise TrainingError(f"{path} is damaged. {cure}") from error
    return checkpoint
