"""SetFit (Tunstall et al., 2022): fine-tunes a sentence encoder on pairs of examples. It finds no entities.

By default it trains on all pairs, which for 770 examples is over 30,000 steps. Here it stops after `steps`.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from protocol import Parser, Spans, read_examples, take_part
from setfit import SetFitModel, Trainer, TrainingArguments


def train(data: Path, model: Path, encoder: str, steps: str = "200") -> None:
    from datasets import Dataset

    examples = read_examples(data)
    dataset = Dataset.from_list([{"text": example["text"], "label": example["intent"]} for example in examples])
    # The penalty is that of frozen_logistic.py, for the same reason.
    setfit = SetFitModel.from_pretrained(encoder, device="cpu", head_params={"C": 100, "max_iter": 1000})
    with TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            scratch, batch_size=16, max_steps=int(steps), save_strategy="no", report_to="none", show_progress_bar=False
        )
        Trainer(model=setfit, args=arguments, train_dataset=dataset).train()
    setfit.save_pretrained(model / "model")


def load(model: Path) -> Parser:
    setfit = SetFitModel.from_pretrained(str(model / "model"), device="cpu")

    def parse(text: str) -> tuple[str, Spans]:
        [intent] = setfit.predict([text], show_progress_bar=False)
        return str(intent), []

    return parse


if __name__ == "__main__":
    take_part(train, load)
