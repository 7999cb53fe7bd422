"""The bodies of requests and responses. FastAPI checks requests against these models, and describes all in OpenAPI."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    SkipValidation,
    StrictBool,
    create_model,
)

from dietlite.errors import DataError
from dietlite.schema import FallbackReason
from dietlite.serving.http_errors import HttpError
from dietlite.serving.lanes import Message
from dietlite.serving.settings import BATCH_TEXTS, EXPLAINED_CHARACTERS, TEXT_CHARACTERS
from dietlite.values.options import read_now


def _at_most(limit: int, what: str) -> AfterValidator:
    """A length validator. Unlike pydantic's `max_length`, it answers with 413, and accepts a lone surrogate."""

    def check(value: Sequence[Any]) -> Sequence[Any]:
        if len(value) > limit:
            raise HttpError(413, f"There are {len(value):,} {what}, and the limit is {limit:,}.")
        return value

    return AfterValidator(check)


def _first_of_list(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value  # as Rasa does


def _read_names(value: Any) -> tuple[str, ...]:
    names = value if isinstance(value, list) else [value]
    if not all(isinstance(name, str) for name in names):
        raise ValueError('Input should be a name or a list of names, such as ["a", "b"]')
    return tuple(dict.fromkeys(names))


def _read_time(value: Any) -> datetime:
    try:
        return read_now(value, "Input")
    except DataError as error:
        raise ValueError(str(error)) from None


_Text = Annotated[
    str, _at_most(TEXT_CHARACTERS, "characters in a text"), Field(json_schema_extra={"maxLength": TEXT_CHARACTERS})
]
_Names = Annotated[tuple[str, ...], PlainValidator(_read_names, json_schema_input_type=str | list[str])]
_Setting = Annotated[str, Field(max_length=100)]
_Time = Annotated[datetime, PlainValidator(_read_time, json_schema_input_type=str | float)]


class MessageOptions(BaseModel):
    """What a client can say about a text. Each field is passed to `parse_batch` by its name, with a value a text.

    A field's value is never a `list`, since in a batch that means one value for each text.
    """

    allow: _Names | None = Field(None, description="The intents that make sense now")
    expect: _Names | None = Field(None, description="The entity types that the bot has just asked for")
    now: _Time | None = Field(None, alias="reference_time", description="ISO 8601, or milliseconds since 1970")
    locale: _Setting | None = Field(None, description="How the text writes dates and amounts, such as de_DE")
    timezone: _Setting | None = Field(None, description="Where its writer is, such as Europe/Berlin")


class _Request(BaseModel):
    token: SkipValidation[str | None] = Field(None, description="The server's token, where Rasa sends it")


class _TextRequest(_Request):
    llm: StrictBool = Field(True, description="false keeps the texts from the server's LLM, if it has one")


class _RecordedRequest(_TextRequest):
    record: StrictBool = Field(True, description="false keeps the texts out of the metrics and the message log")


class _OneText(MessageOptions):
    text: str

    def message(self) -> Message:
        """The text with its options."""
        return Message(self.text, {name: getattr(self, name) for name in MessageOptions.model_fields})


class ParseRequest(_OneText, _RecordedRequest):
    """A text to parse."""

    text: Annotated[_Text, BeforeValidator(_first_of_list)]


def _for_all_or_each() -> Any:
    """`MessageOptions` for a batch: each takes one value for all texts, or a list with a value for each."""
    fields: dict[str, Any] = {}
    for name, field in MessageOptions.model_fields.items():
        one = field.rebuild_annotation()
        each = Annotated[list[one], Field(fail_fast=True)]  # type: ignore[valid-type]
        fields[name] = (
            one | each,
            Field(None, alias=field.alias, description=field.description, union_mode="left_to_right"),
        )
    return create_model("BatchOptions", **fields)


class BatchRequest(_for_all_or_each(), _RecordedRequest):  # type: ignore[misc]
    """Texts to parse. Each option has one value for all of them, or a list with a value for each."""

    texts: Annotated[
        list[_Text],
        Field(fail_fast=True),
        _at_most(BATCH_TEXTS, "texts"),
        Field(json_schema_extra={"maxItems": BATCH_TEXTS}),
    ]

    def messages(self) -> list[Message]:
        """Each text with its options."""
        columns = {name: self._for_each_text(name) for name in MessageOptions.model_fields}
        return [
            Message(text, {name: values[index] for name, values in columns.items()})
            for index, text in enumerate(self.texts)
        ]

    def _for_each_text(self, name: str) -> list[Any]:
        value = getattr(self, name)
        if not isinstance(value, list):
            return [value] * len(self.texts)
        if len(value) != len(self.texts):
            key = MessageOptions.model_fields[name].alias or name
            raise HttpError(400, f'There are {len(self.texts)} texts, but "{key}" has {len(value)} values.')
        return value


class ExplainRequest(_OneText, _TextRequest):
    """A text whose reply is to be explained."""

    text: Annotated[
        str,
        _at_most(EXPLAINED_CHARACTERS, "characters in the text to explain"),
        BeforeValidator(_first_of_list),
        Field(json_schema_extra={"maxLength": EXPLAINED_CHARACTERS}),
    ]


class SwapRequest(_Request):
    """The model to answer with from now on."""

    model_file: str = Field(description="Its path in the folder that --model-dir names")


def describe_mistake(errors: Sequence[Any]) -> str:
    """A sentence on what is wrong with a body, from pydantic's errors."""
    error = max(errors, key=lambda error: len(error["loc"]))  # the most exact one, where a field has two forms
    _, *place = error["loc"]
    if not place:
        return 'Expected a JSON object in the body, such as {"text": "hello"}.'
    key, *inner = place
    indices = "".join(f"[{step}]" for step in inner if isinstance(step, int))
    problem = error["msg"].removeprefix("Value error, ").removesuffix(".")
    return f'"{key}"{indices}: {problem}.'


# Responses are written from plain dictionaries. These models only describe them.


class Intent(BaseModel):
    """`name` is null if the text is blank, or the model knows no intents."""

    name: str | None
    confidence: float
    full_retrieval_intent_name: str | None = None


class Entity(BaseModel):
    """A span of the text. Offsets count code points, and keys that do not apply are left out."""

    entity: str
    start: int
    end: int
    value: Any
    confidence_entity: float | None = None
    role: str | None = None
    confidence_role: float | None = None
    group: str | None = None
    confidence_group: float | None = None
    extractor: str | None = None
    processors: list[str] | None = None
    text: str | None = None
    confidence: float | None = None
    resolved: Any = None
    additional_info: dict[str, Any] | None = None


class Part(BaseModel):
    """One of the requests in a message that was split."""

    start: int
    end: int
    intent: Intent
    entities: list[Entity]


class Reply(BaseModel):
    """The model's answer to a text, in Rasa's shape."""

    text: str
    intent: Intent
    intent_ranking: list[Intent]
    entities: list[Entity]
    intents: list[Intent] | None = None
    parts: list[Part] | None = None
    response_selector: dict[str, Any] | None = None
    fallback_reason: FallbackReason | None = None
    decided_by: Literal["llm"] | None = None


class Explanation(BaseModel):
    """A reply, with the reasons for it."""

    text: str
    reply: Reply
    top_intents: list[dict[str, Any]]
    unknown_words: list[dict[str, Any]]
    fallback: dict[str, Any]
    nearest_examples: list[dict[str, Any]] | None
    trace: list[dict[str, Any]]


class Failure(BaseModel):
    """Rasa's body for an error. `code` is the HTTP status."""

    status: str
    message: str
    reason: str
    code: int
