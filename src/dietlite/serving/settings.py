"""How a server is set up, and its limits."""

from dataclasses import dataclass, field

BODY_BYTES = 1_000_000
BODY_SECONDS = 20  # for a client to send it
TEXT_CHARACTERS = 10_000
BATCH_TEXTS = 256
QUEUE_TEXTS = 1024  # waiting in one worker
QUEUE_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Settings:
    model: str
    encoder: str | None = None
    threshold: float | None = None
    token: str | None = None
    model_folder: str | None = None  # whose models may be swapped in
    origins: list[str] = field(default_factory=list)  # for CORS
    duckling_url: str | None = None
    duckling_options: dict[str, str] = field(default_factory=dict)
    state: str = ""  # a folder that the workers share
