"""A user's own package, as far as dietlite can tell."""

import torch
from pytorch_lightning import Callback
from torch import nn

seen = []  # what `Watch` has noted; a test clears it


class Watch(Callback):
    """Notes the state of the training at each of the optimizer's steps."""

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        gradients = [weight.grad.to_dense() for weight in module.parameters() if weight.grad is not None]
        seen.append(
            {
                "step": trainer.global_step,
                "texts": [row.example.text for row in batch.rows],
                "norm": nn.utils.get_total_norm(gradients).item(),
                "largest": max(gradient.abs().max().item() for gradient in gradients),
                **self.before,
            }
        )

    def on_before_backward(self, trainer, module, loss):
        self.before["rates"] = {group["name"]: group["lr"] for group in trainer.optimizers[0].param_groups}

    def on_train_start(self, trainer, module):
        self.before = {}
        module.network.tag_head.register_forward_hook(lambda _, __, output: self.before.update(dtype=output.dtype))

    def on_train_epoch_end(self, trainer, module):
        module.log("mine", 10.0 * (trainer.current_epoch + 1))


class StopAt(Callback):
    """Raises `KeyboardInterrupt` at the epoch in `StopAt.epoch`, so that two runs can have the same settings."""

    epoch = None

    def on_train_epoch_start(self, trainer, module):
        if trainer.current_epoch == self.epoch:
            raise KeyboardInterrupt


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(width, heads, 16, batch_first=True)

    def forward(self, states, mask):
        return self.layer(states, src_key_padding_mask=~mask)


class Pooled(nn.Module):
    def forward(self, states, mask):
        return states.mean(dim=1)


class Length(nn.Module):
    def __init__(self, width, intents, weight):
        super().__init__()
        assert "greet" in intents
        self.linear = nn.Linear(width, 1)
        self.weight = weight

    def forward(self, batch):
        assert len(batch.tokens) == len(batch.tags) == sum(batch.lengths)
        assert len(batch.sentences) == len(batch.intents) == len(batch.examples)
        return self.weight * (self.linear(batch.sentences)[:, 0] - torch.tensor(batch.lengths)).square().mean()
