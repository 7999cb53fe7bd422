"""A user's own further losses: `model.extra_heads`. They shape the training, and are not part of the saved model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from dietlite.errors import ConfigError
from dietlite.labels import Labels
from dietlite.models.network import Encoded
from dietlite.schema import Example
from dietlite.targets import Target, instantiate
from dietlite.training.batches import LabelledBatch


@dataclass(frozen=True)
class HeadInput:
    """What an extra head's `forward` gets.

    Attributes:
        sentences: `[sentences, width]`, from which the intent is read.
        tokens: `[tokens, width]`, from which the tags are read. They come sentence after sentence, with no padding.
        lengths: Each sentence's count of tokens.
        intents: `[sentences]`, the number of each gold intent, or -1 where there is none.
        tags: `[tokens]`, the number of each gold tag, which is 0 outside entities.
        examples: The batch's examples, augmented ones included.
    """

    sentences: Tensor
    tokens: Tensor
    lengths: Sequence[int]
    intents: Tensor
    tags: Tensor
    examples: Sequence[Example]


class ExtraHeads(nn.Module):
    """Makes the heads, and collects their losses."""

    def __init__(self, targets: Mapping[str, Target], width: int, labels: Labels) -> None:
        super().__init__()
        offered = {"width": width, "intents": list(labels.intents), "tags": list(labels.tags.names)}
        self.names = list(targets)
        self.heads = nn.ModuleList(
            instantiate(f"model.extra_heads.{name}", target, nn.Module, **offered) for name, target in targets.items()
        )

    def forward(self, encoded: Encoded, batch: LabelledBatch) -> dict[str, Tensor]:
        """Each head's loss, by its name. A head that returns None has none for this batch."""
        if not self.names:
            return {}
        given = HeadInput(
            sentences=encoded.sentences,
            tokens=encoded.tokens,
            lengths=encoded.batch.lengths,
            intents=batch.targets.intents,
            tags=batch.targets.tags,
            examples=[row.example for row in batch.rows],
        )
        losses = {}
        for name, head in zip(self.names, self.heads, strict=True):
            loss = head(given)
            if loss is None:
                continue
            if not isinstance(loss, Tensor) or loss.ndim:
                found = f"the shape {list(loss.shape)}" if isinstance(loss, Tensor) else f"a {type(loss).__name__}"
                raise ConfigError(f"model.extra_heads.{name}: forward must return a tensor of one number, not {found}.")
            losses[name] = loss
        return losses
