"""The settings under `dataset`, `features` and `inference`."""

from collections.abc import Callable
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator
from pydantic.dataclasses import dataclass

from dietlite.data.splits import Splits
from dietlite.errors import ConfigError
from dietlite.features.encoders.protocol import Encoder
from dietlite.features.vectors import WordVectors
from dietlite.models.architecture import CLOSED, Count
from dietlite.text.tags import Scheme
from dietlite.training.config.fields import NamedTargets, Positive, bind_function, name_or_function
from dietlite.values.options import read_settings

CONVERT = "convert"  # as `features.encoder`, it defers to `features.convert`
_DATASET_OPTIONS = ("shots", "names", "descriptions", "unlabelled", "private")
_BANKING77 = "dietlite.data.corpora.banking77"
_PUBLISHED_SHOTS = 10

EncoderSource = Annotated[str | Callable[[], Encoder], PlainValidator(name_or_function)]


def _count_or(word: str, things: str) -> PlainValidator:
    def validate(value: Any) -> Any:
        if value != word and not (type(value) is int and value >= 0):
            raise ValueError(f"expected a count of {things} or {word}, found {value!r}")
        return value

    return PlainValidator(validate)


@dataclass(frozen=True, config=CLOSED)
class DatasetConfig:
    """The settings under `dataset`. `corpus` is the `_target_`, with all other keys as its arguments.

    Attributes:
        name: What results call the data set.
        tagging: `bilou`, `bio` or `bare`. A bare tag is only the type, so neighbours of one type become one entity.
            `auto`, the default of `model=linear`, is `bilou` for up to 12 types, and `bio` for more.
        hold_out: Without a validation split, this many training examples serve as one. They are the same for every
            seed, and no label loses its last example. `auto` takes what can be spared.
        fraction: Train on this share of each intent's examples.
        shots: Train on this many examples of each intent, drawn by `seed`.
        names: Learn from the intents' names.
        descriptions: Learn from the intents' descriptions.
        unlabelled: A file of messages without labels, to learn from.
        private: Keep rare names, long numbers and the order of words out of the saved model. It is false for most
            benchmark corpora.
    """

    name: str
    tagging: Literal[Scheme, "auto"]
    hold_out: Annotated[Count | Literal["auto"], _count_or("auto", "examples")]
    fraction: Annotated[float, Field(strict=True, gt=0, le=1)] | None
    corpus: Annotated[Callable[..., Splits], PlainValidator(bind_function)]
    shots: Count | None = None
    names: bool = False
    descriptions: bool = False
    unlabelled: Path | None = None
    private: bool = False

    @model_validator(mode="before")
    @classmethod
    def _gather_corpus(cls, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        defaults = {"name": node.get("_target_", ""), "tagging": "bilou", "hold_out": 0, "fraction": None}
        own = defaults | {key: value for key, value in node.items() if key in {*defaults, *_DATASET_OPTIONS}}
        corpus = {key: value for key, value in node.items() if key not in own}
        if corpus.get("_target_") == _BANKING77 and own.get("shots") == _PUBLISHED_SHOTS:
            corpus["shots"] = own.pop("shots")  # its ten shots are those that the papers use
        return own | {"corpus": corpus}


@dataclass(frozen=True, config=CLOSED)
class FeaturesConfig:
    """The settings under `features`.

    Attributes:
        sparse: Use each word, its character n-grams, and the pattern of a number.
        max_ngram: The longest of those n-grams.
        vectors: A file of word vectors, or a `_target_` that makes them.
        encoder: A pretrained encoder: its name on huggingface.co, its folder, or a `_target_` that makes one.
        revision: The encoder's commit, tag or branch. `null` takes the copy on this machine, or else downloads `main`.
        pooling: The sentence vector is the `mean` of the encoder's outputs, or the first, `cls`. `null` follows a
            sentence-transformers model's own config, and is otherwise the mean.
        layers: Token vectors come from the `last` layer, or from the mean of `all`.
        prompt: Text that the encoder reads before each message. `null` takes the encoder's own, and `''` none.
        modules: Apply a sentence-transformers model's lower-casing, Dense and Normalize.
        frozen_layers: In fine-tuning, the embeddings and this many of the lowest layers stay frozen. It may be `half`.
        bundle: Whether the saved model holds the encoder. With `null`, it does if the encoder came from a folder.
        cache_gigabytes: The size limit of the cache of a frozen encoder's vectors. 0 switches it off.
        convert: A file of ConveRT's vectors, or a `_target_` that makes that encoder.
        stand_in: The encoder to use in place of ConveRT if `convert` is not given.
        shapes: The network sees capitals, digits, signs, and whether a space comes before a token.
        patterns: The network sees where regexes and lookup tables match.
        cut_words: A word that an example marks in part, as in `[Berlin](city)er`, is read as two tokens. Otherwise the
            entity takes the whole word.
        spelling: Correct typos, show the network which words are new, and cut unknown compounds.
        expect: The network sees the entity types that the bot has asked for.
    """

    sparse: bool
    max_ngram: Count
    vectors: Annotated[str | Callable[[], WordVectors], PlainValidator(name_or_function)] | None
    encoder: EncoderSource | None
    revision: Annotated[str, Field(coerce_numbers_to_str=True)] | None
    pooling: Literal["mean", "cls"] | None
    bundle: bool | None
    cache_gigabytes: Annotated[float, Field(strict=True, ge=0)]
    convert: EncoderSource | None
    stand_in: str | None
    shapes: bool = False
    patterns: bool = False
    cut_words: bool = False
    layers: Literal["last", "all"] = "last"
    frozen_layers: Annotated[Count | Literal["half"], _count_or("half", "layers")] | None = None
    prompt: str | None = ""  # a stored run without these two had neither
    modules: bool = False
    spelling: bool = False
    expect: bool = False

    @property
    def encoder_in_use(self) -> str | Callable[[], Encoder] | None:
        """`encoder`, or for ConveRT the vectors or the stand-in that were given."""
        if self.encoder == CONVERT:
            return self.convert or self.stand_in
        return self.encoder

    @model_validator(mode="after")
    def _has_some(self) -> Self:
        if self.encoder == CONVERT and not self.encoder_in_use:
            raise ValueError(
                "ConveRT's publisher withdrew it in 2020, so it cannot be downloaded. If you have it, give its vectors "
                "with features.convert=FILE.npz, as docs/features.md describes. Otherwise use features=sparse+minilm, "
                "another small sentence encoder"
            )
        is_pretrained = isinstance(self.encoder_in_use, str) and self.encoder_in_use != self.convert
        if self.prompt and not is_pretrained:
            raise ValueError("prompt is for an encoder of the transformers library. Add one with features.encoder=NAME")
        if not (self.sparse or self.vectors or self.encoder):
            raise ValueError(
                "no kind of feature is switched on. Add one, such as features=minilm or features.encoder=NAME"
            )
        return self


@dataclass(frozen=True, config=CLOSED)
class InferenceConfig:
    """The settings under `inference`: how the saved model replies.

    Attributes:
        threshold: Below this confidence the answer is `nlu_fallback`, and with 0 it never is. `null` takes that of a
            Rasa project, or else 0.4.
        extract: `true` makes an entity of every match of a regex or lookup table, and `false` of none. `null` follows a
            Rasa project's config, and `lists`.
        calibrate: Fit the confidences to the validation examples, if there are enough.
        ridge: Add a ridge regression's vote on the intent. It also detects what is out of scope, refusals and short
            answers.
        lists: Find the values of lookup tables and synonym lists, and resolve near misses.
        whole_words: Grow an entity to the whole value, such as an e-mail address or a name.
        entity_temperature: Above 1, it moves entities' confidences towards one half.
        builtin: The built-in values to find, such as `[time,number]`, or `all`.
        types: The dimension of each learnt entity type whose value is to be worked out, such as `{guests:number}`.
        locale: The locale of built-in values. `null` is `en_US`.
        timezone: The time zone of built-in values. `null` is that of the machine that predicts.
        components: Components of your own, each as `+inference.components.NAME._target_=CLASS`.
    """

    threshold: Annotated[float, Field(strict=True, ge=0, le=1)] | None
    extract: bool | None
    calibrate: bool
    ridge: bool | Literal["auto"] = False
    lists: bool = False
    whole_words: bool = False
    entity_temperature: Positive = 1.0
    builtin: list[str] | str | None = None
    types: dict[str, str] | None = None
    locale: str | None = None
    timezone: str | None = None
    components: NamedTargets = field(default_factory=dict)

    @model_validator(mode="after")
    def _check_builtin_values(self) -> Self:
        try:
            read_settings(self.builtin, self.types, self.locale, self.timezone, prefix="inference.")
        except ConfigError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return self
