"""The six architectures of the French benchmark: tiny random models, with tokenizer files of the published kinds."""

import io
import json
from pathlib import Path

import pytest
import sentencepiece
import torch
import transformers
from helpers import assert_answers_as_recorded, write_files

import dietlite
from dietlite.features.encoders.hub import locate
from dietlite.features.encoders.protocol import Pooling
from dietlite.models.pretrained import Pretrained
from dietlite.storage import migrations
from dietlite.storage.encoders import describe, reopen
from dietlite.text.tokenizer import tokenize

ARCHITECTURES = ["albert", "bert", "camembert", "distilbert", "flaubert", "xlm-roberta"]
TEXTS = ["un train pour l'oslo", "vers new york aujourd'hui", "salut", "salut a tous"]
LETTERS = sorted(set("".join(TEXTS)) - {" "})
SIZES = {"hidden_size": 32, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
OWN_SIZES = {
    "distilbert": {"dim": 32, "hidden_dim": 16, "n_layers": 1, "n_heads": 2},
    "flaubert": {"emb_dim": 32, "n_layers": 1, "n_heads": 2},
}


def write_sentencepiece(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        vocab_size=50,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())


def write_tokenizer(architecture, folder):
    """Each has `salut` as one subword."""
    if architecture == "flaubert":
        marks = ["<s>", "</s>", "<pad>", "<unk>", *(f"<special{number}>" for number in range(10))]
        pieces = [*marks, *LETTERS, *(f"{letter}</w>" for letter in LETTERS), "salut</w>", "l'</w>"]
        vocabulary = json.dumps({piece: index for index, piece in enumerate(pieces)})
        merges = "s a 1\nsa l 1\nsal u 1\nsalu t</w> 1\nl '</w> 1\n"
        write_files(folder, {"vocab.json": vocabulary, "merges.txt": merges})
    elif architecture in ("bert", "distilbert"):
        pieces = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *LETTERS,
            *(f"##{letter}" for letter in LETTERS),
            "salut",
        ]
        write_files(folder, {"vocab.txt": "\n".join(pieces)})
    elif architecture == "albert":
        ids = {"pad_id": 0, "unk_id": 1, "bos_id": -1, "eos_id": -1}
        write_sentencepiece(folder / "spiece.model", control_symbols=["[CLS]", "[SEP]", "[MASK]"], **ids)
    else:
        write_sentencepiece(folder / "sentencepiece.bpe.model")


@pytest.fixture(scope="module", params=ARCHITECTURES)
def folder(request, tmp_path_factory):
    architecture = request.param
    folder = tmp_path_factory.mktemp(architecture)
    write_tokenizer(architecture, folder)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(architecture, vocab_size=80, **OWN_SIZES.get(architecture, SIZES))
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


@pytest.mark.slow
def test_the_encoder_reads_what_its_own_tokenizer_gives(folder):
    encoder = Pretrained(locate(str(folder), None), Pooling())
    windows = encoder.subwords.windows(TEXTS, [tokenize(text) for text in TEXTS])
    for text, window in zip(TEXTS, windows, strict=True):
        assert window.ids == encoder.tokenizer(text)["input_ids"]
        assert encoder.tokenizer.unk_token_id not in window.ids
        assert set().union(*window.tokens) == set(range(len(tokenize(text))))
    assert len(windows[2].ids) == 3  # and not letter by letter, as from a vocabulary that was not loaded


def test_texts_that_share_a_row_get_the_vectors_that_each_has_alone(folder):
    encoder = Pretrained(locate(str(folder), None), Pooling())
    texts = [*TEXTS, *TEXTS[2:] * 3]
    for text, found in zip(texts, encoder.encode(texts, list(map(tokenize, texts))), strict=True):
        alone = encoder.model(input_ids=torch.tensor([encoder.tokenizer(text)["input_ids"]]))[0]
        assert found.sentence == pytest.approx(alone[0].mean(dim=0).detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("folder", ["camembert"], indirect=True)
def test_little_of_a_batch_is_padding(folder):
    encoder = Pretrained(locate(str(folder), None), Pooling())
    texts = ["à " * count for count in range(1, 15)]
    windows = encoder.subwords.windows(texts, list(map(tokenize, texts)))
    [rectangle] = encoder.layout.rectangles(windows)
    assert rectangle.size < 1.15 * sum(len(window.ids) for window in windows)


@pytest.mark.slow
def test_the_classifier_learns_and_is_saved(folder, tmp_path):
    lines = [
        "## intent:go",
        "- a l'[oslo](city) 😀",
        "- vers [new york](city)",
        "## intent:hi",
        "- salut",
        "- salut tous",
    ]
    write_files(tmp_path, {"a.md": "\n".join(lines)})
    settings = {
        "model": "token_classifier",
        "model.width": 32,
        "model.training.learning_rate": 0.01,
        "features.encoder": folder,
        "dataset": "files",
        "dataset.train": "a.md",
        "dataset.test": "a.md",
        "trainer.accelerator": "cpu",
        "trainer.max_epochs": 60,
    }
    metrics = dietlite.fit("run", settings)
    assert (metrics["test"]["intent"]["accuracy"], metrics["concept_errors"]["test"]["cer"]["rate"]) == (1, 0)
    assert json.loads(Path("run/model/manifest.json").read_text())["tagging"] == "bio"
    assert_answers_as_recorded(dietlite.load("run"), Path("run"))


@pytest.mark.parametrize("folder", ["flaubert"], indirect=True)
def test_without_offsets_subwords_are_placed_by_their_letters(folder):
    text = "« L’oslo »… salut\u200b 3e\u0301"
    tokens = tokenize(text)
    encoder = Pretrained(locate(str(folder), None), Pooling())
    [window] = encoder.subwords.windows([text], [tokens])
    placed = {}
    for subword, touched in zip(encoder.tokenizer.tokenize(text), window.tokens[1:-1], strict=True):
        for index in touched:
            placed[tokens[index].text] = placed.get(tokens[index].text, "") + subword.removesuffix("</w>")
    assert (placed["oslo"], placed["salut"], placed["«"], placed["3"]) == ("oslo", "salut", '"', "3")


@pytest.mark.parametrize("folder", ["flaubert"], indirect=True)
def test_a_model_of_an_earlier_format_still_reads_word_by_word(folder):
    record = describe(Pretrained(locate(str(folder), None), Pooling()), bundled=False)
    earlier = record | migrations._ENCODER
    counts = []
    for one in (record, earlier):
        [window] = reopen(one, None, None, in_torch=False).subwords.windows(["l'a"], [tokenize("l'a")])
        counts.append(len(window.ids))
    assert counts == [4, 5]  # l' and a, against l, ' and a
