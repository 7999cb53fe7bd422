import numpy as np
import pytest
from pipelines import featurize

from dietlite import DataError, WordVectors
from dietlite.features.sparse import feature_names
from dietlite.pipeline.featurizer import Featurizer
from dietlite.text.hashing import hash_of


def test_a_word_has_itself_and_its_ngrams_once_each():
    assert feature_names("aa", 3) == ["w:aa", "c:a", "c: a", "c:aa", "c:a ", "c: aa", "c:aa "]
    assert max(len(name) - 2 for name in feature_names("weather", 5)[1:]) == 5


def test_ngrams_take_no_longer_for_a_huge_limit():
    assert feature_names("aa", 10**10) == feature_names("aa", 4)


def test_numbers_of_one_length_share_a_feature():
    assert set(feature_names("123", 5)) & set(feature_names("789", 5)) == {"d:000"}


def test_an_unseen_word_keeps_the_ngrams_that_were_seen():
    [sentence] = featurize(featurizer := Featurizer(max_ngram=2), ["AX zz"], words=["ab"])
    assert featurizer.sparse[sentence.sparse[0]].tolist() == [hash_of("c:a"), hash_of("c: a")]
    assert len(sentence.sparse[1]) == 0


def test_the_sentence_vector_is_the_mean_of_the_words_and_an_unknown_word_is_zero():
    vectors = WordVectors("test", ["Oslo", "to", "oslo"], [[3, 0], [0, 6], [9, 9]])
    [sentence] = featurize(Featurizer(vectors=vectors), ["to OSLO now"])
    assert sentence.word_vectors.tolist() == [[0, 6], [3, 0], [0, 0]]
    assert sentence.sentence_vector.tolist() == [1, 2]
    assert sentence.word_vectors.dtype == sentence.sentence_vector.dtype == np.float32


@pytest.mark.parametrize("table", [[[1, float("nan")]], [[1, 1e6]], [[1], [2]], []])
def test_a_malformed_table_is_refused(table):
    with pytest.raises(DataError, match=r"not finite|expected a vector"):
        WordVectors("test", ["a"], table)
