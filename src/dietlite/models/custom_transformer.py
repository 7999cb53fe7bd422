"""A user's own module in place of the transformer's layers: `model.transformer`."""

import inspect

import torch
from torch import Tensor, nn

from dietlite.errors import ConfigError
from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import Batch
from dietlite.targets import instantiate

LAYER_SETTINGS = ("layers", "heads", "feed_forward", "max_offset")  # which nothing else in DIET reads
_CONTRACT = "forward(states, mask) must take [sentences, length, width] and a mask, and return the shape of states"


class CustomTransformer(nn.Module):
    """Pads dietlite's packed vectors to the usual `[sentences, length, width]` for that module, and packs its result.

    Each sentence's CLS follows its last token. The mask is true at both, and false at padding.
    """

    def __init__(self, architecture: DietArchitecture) -> None:
        super().__init__()
        offered = {name: getattr(architecture, name) for name in ("width", "dropout", *LAYER_SETTINGS)}
        self.custom = instantiate("model.transformer", architecture.transformer or {}, nn.Module, **offered)
        forward = inspect.signature(self.custom.forward)
        try:
            forward.bind("states", "mask")
        except TypeError:
            raise ConfigError(f"model.transformer: {_CONTRACT}, but it is forward{forward}.") from None
        # Torch's own layers would take the mask for one over pairs of tokens, with the opposite meaning.
        if isinstance(self.custom, nn.TransformerEncoder | nn.TransformerEncoderLayer):
            raise ConfigError(
                "model.transformer: torch's transformer reads its mask differently. Wrap it in a module whose "
                "forward(states, mask) calls it with src_key_padding_mask=~mask."
            )

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        """`[tokens + sentences, width]` to the same shape."""
        lengths = torch.tensor(batch.lengths, device=states.device)
        position = torch.arange(max(batch.lengths) + 1, device=states.device)
        is_token = position < lengths[:, None]
        is_cls = position == lengths[:, None]

        padded = states.new_zeros(*is_token.shape, states.shape[1])
        padded[is_token] = states[: -len(lengths)]
        padded[is_cls] = states[-len(lengths) :]
        result = self.custom(padded, is_token | is_cls)
        if not isinstance(result, Tensor) or result.shape != padded.shape:
            found = list(result.shape) if isinstance(result, Tensor) else f"a {type(result).__name__}"
            raise ConfigError(f"model.transformer: {_CONTRACT}. For {list(padded.shape)} it returned {found}.")
        return torch.cat([result[is_token], result[is_cls]])
