"""How a server is set up, and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field

HEAD_BYTES = 65_536  # of a request's first line and headers together
BODY_BYTES = 1_000_000
BODY_SECONDS = 20  # for a client to send it
IDLE_SECONDS = 30  # for a client to begin a request, or to read more of its reply
CONNECTIONS = 4096  # of one worker, where the system allows it enough open files
TEXT_CHARACTERS = 10_000
BATCH_TEXTS = 256
SHORT_CHARACTERS = 1000  # a request with more goes into the lane for long ones
SLICE_CHARACTERS = 10_000  # what is parsed of one request before the next has its turn
QUEUE_TEXTS = 1024  # waiting in one lane of one worker
QUEUE_CHARACTERS = 2_000_000
EXPLAINED_CHARACTERS = 1000
QUEUE_EXPLANATIONS = 8  # waiting in one worker
LLM_REQUESTS = 64  # that wait for a second opinion in one worker
MESSAGE_LOG_MEGABYTES = 200


@dataclass(frozen=True)
class Settings:
    """What the command line says. Workers get it as JSON."""

    model: str
    encoder: str | None = None
    threshold: float | None = None
    disable: Sequence[str] = ()
    trust_code: bool = False
    builtin: str | None = None
    locale: str | None = None
    timezone: str | None = None
    split: bool = False
    allow: Sequence[str] | None = None  # for a request that has none of its own
    llm_url: str | None = None  # its key is never among the settings
    llm_model: str | None = None
    llm_timeout: float | None = None
    host: str = "127.0.0.1"  # as --host has it
    on_loopback: bool = True  # whether that is an address that only this machine can reach
    allowed_hosts: list[str] = field(default_factory=list)  # further names by which the server is known
    token: str | None = None
    model_folder: str | None = None  # whose models may be swapped in
    origins: list[str] = field(default_factory=list)  # for CORS
    message_log: str | None = None
    message_log_megabytes: int = MESSAGE_LOG_MEGABYTES
    mask: bool = True  # whether cards, IBANs, addresses and phone numbers are hidden from the log and the LLM
    show_examples: bool = False  # whether explanations quote training examples
    duckling_url: str | None = None
    duckling_options: dict[str, str] = field(default_factory=dict)

    @property
    def needs_examples(self) -> bool:
        """Whether the run's training examples are read, besides its model."""
        return self.show_examples or bool(self.llm_url)
