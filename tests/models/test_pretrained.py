import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from pipelines import featurize
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from dietlite import DataError
from dietlite.features.encoders.hub import locate
from dietlite.features.encoders.protocol import Pooling
from dietlite.features.encoders.subwords import Subwords
from dietlite.models.pretrained import Pretrained
from dietlite.pipeline.featurizer import Featurizer
from dietlite.text.tokenizer import tokenize


@pytest.fixture(scope="module")
def bert(tiny_bert):
    return Pretrained(locate(str(tiny_bert), None), Pooling())


@pytest.fixture(scope="module")
def roberta(tmp_path_factory):
    """Its subwords begin with a space, run across our tokens and cut characters into bytes."""
    folder, marks = tmp_path_factory.mktemp("roberta"), ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bytewise = Tokenizer(models.BPE())
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(special_tokens=marks, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
    bytewise.train_from_iterator(["it's the weather?!"], trainer)
    bytewise.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    transformers.PreTrainedTokenizerFast(tokenizer_object=bytewise, pad_token="<pad>").save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
    config = transformers.RobertaConfig(vocab_size=bytewise.get_vocab_size(), max_position_embeddings=26, **sizes)
    transformers.RobertaModel(config).save_pretrained(folder)
    return Pretrained(locate(str(folder), None), Pooling())


def encode(encoder, *texts):
    return encoder.encode(texts, [tokenize(text) for text in texts])


def slow_and_obvious(encoder, text):
    """One text alone and without padding, a token at a time."""
    inputs = encoder.tokenizer(text, return_offsets_mapping=True, return_tensors="pt")
    with torch.no_grad():
        states = encoder.model(inputs["input_ids"]).last_hidden_state[0].numpy()
    offsets = inputs["offset_mapping"][0].tolist()
    inside = [[start < token.end and token.start < end for start, end in offsets] for token in tokenize(text)]
    return np.stack([states[rows].mean(axis=0) for rows in inside]), states


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_sorted_batches_give_what_each_text_gives_alone(kind, request):
    encoder = request.getfixturevalue(kind)
    texts = ["play jazz at 3pm", "a", "it's the weather?!", "  to  Bern ", "é 🙂", "in me"]
    for text, (words, sentence) in zip(texts, encode(encoder, *texts), strict=True):
        expected, states = slow_and_obvious(encoder, text)
        np.testing.assert_allclose(words, expected, atol=1e-5)
        np.testing.assert_allclose(sentence, states.mean(axis=0), atol=1e-5)


def test_cls_pooling_takes_the_first_output(tiny_bert, bert):
    [(_, sentence)] = encode(Pretrained(locate(str(tiny_bert), None), Pooling("cls")), "play jazz")
    np.testing.assert_allclose(sentence, slow_and_obvious(bert, "play jazz")[1][0], atol=1e-5)


def test_all_layers_go_into_the_tokens_and_the_last_alone_into_the_sentence(roberta):
    mixed = Pretrained(roberta.origin, Pooling(layers="all"))
    first = Pretrained(roberta.origin, Pooling())
    del first.model.encoder.layer[1]
    [found], [one], [two] = (encode(encoder, "it's the weather?!") for encoder in (mixed, first, roberta))
    assert not np.allclose(one.words, two.words, atol=1e-4)
    np.testing.assert_allclose(found.words, (one.words + two.words) / 2, atol=1e-5)
    np.testing.assert_allclose(found.sentence, two.sentence, atol=1e-5)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
@pytest.mark.parametrize("length", [21, 22, 100])
def test_a_text_longer_than_the_window_is_read_to_its_end(kind, length, request):
    one, other = encode(request.getfixturevalue(kind), "the " * length + "weather", "the " * length + "x")
    assert np.abs(one.words).sum(axis=1).all()
    assert not np.allclose(one.words[-1], other.words[-1])
    assert not np.allclose(one.sentence, other.sentence)


def test_the_tokenizers_own_marks_are_plain_text_in_a_users_sentence(bert):
    [window] = bert.subwords.windows(["[SEP] [PAD]"], [tokenize("[SEP] [PAD]")])
    assert not set(window.ids[1:-1]) & set(bert.tokenizer.all_special_ids)


def test_a_token_without_any_subword_is_zeros(bert):
    mixed, alone = encode(bert, "a \ufffd to", "\ud800")
    assert np.abs(mixed.words).sum(axis=1).astype(bool).tolist() == [True, False, True]
    assert not alone.words.any()


def test_a_tokenizer_without_offsets_gives_the_same_vectors(bert, monkeypatch):
    [expected] = encode(bert, "play jazz, now?")
    monkeypatch.setattr(type(bert.tokenizer), "is_fast", False)
    np.testing.assert_array_equal(encode(bert, "play jazz, now?")[0].words, expected.words)


@pytest.mark.slow
@given(st.text(st.characters(codec=None), max_size=60))
def test_any_text_gets_a_vector_for_each_token(bert, roberta, text):
    for encoder in (bert, roberta):
        [sentence] = featurize(Featurizer(encoder=encoder), [text])
        assert len(sentence.word_vectors) == len(tokenize(text))


def test_a_folder_that_is_no_whole_encoder_is_refused(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "copy")
    weights = load_file(tiny_bert / "model.safetensors")
    save_file({name: weight for name, weight in weights.items() if "query" not in name}, folder / "model.safetensors")
    with pytest.raises(DataError, match="lacks 2 of its weights"):
        Pretrained(locate(str(folder), None), Pooling())
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(DataError, match=r"Cannot use .* as a text encoder"):
        Pretrained(locate(str(folder), None), Pooling())
    (folder / "tokenizer.json").unlink()
    with pytest.raises(DataError, match="has no tokenizer"):
        locate(str(folder), None)
    with pytest.raises(DataError, match="is not a folder"):
        locate("./nowhere", None)


def test_a_mark_that_is_also_a_piece_stays_text():
    pieces = Tokenizer(models.Unigram([(piece, -1.0) for piece in ("<unk>", "<pad>", *"<(pad>")], 0))
    subwords = Subwords(transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, pad_token="<pad>"), 20, Pooling())
    [window] = subwords.windows(["a<pad>"], [tokenize("a<pad>")])
    assert len(window.ids) == 6
