from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dietlite.schema import Span
from dietlite.text.tags import Chunk, TagSet, align, to_chunks, to_span, to_tags
from dietlite.text.tokenizer import tokenize

TYPES = ("city", "day-name", "O")
schemes = st.sampled_from(["bio", "bilou"])
pieces = st.lists(st.tuples(st.integers(1, 3), st.sampled_from([None, *TYPES])), max_size=6)


def lay_out(pieces):
    chunks, length = [], 0
    for size, entity in pieces:
        if entity:
            chunks.append(Chunk(length, length + size, entity))
        length += size
    return chunks, length


def test_each_scheme_spells_its_tags():
    chunks = [Chunk(0, 3, "city"), Chunk(3, 4, "city")]
    assert to_tags(chunks, 5, "bio") == ["B-city", "I-city", "I-city", "B-city", "O"]
    assert to_tags(chunks, 5, "bilou") == ["B-city", "I-city", "L-city", "U-city", "O"]
    assert to_tags(chunks, 5, "bare") == ["I-city", "I-city", "I-city", "I-city", "O"]


def test_bare_tags_join_neighbours_of_one_type_only():
    tags = TagSet(("a", "b"), "bare")
    chunks = [Chunk(0, 1, "a"), Chunk(1, 3, "a"), Chunk(3, 4, "b")]
    assert tags.decode(tags.encode(chunks, 5)) == [Chunk(0, 3, "a"), Chunk(3, 4, "b")]


@given(pieces, schemes)
def test_spans_survive_the_trip_through_tags(pieces, scheme):
    chunks, length = lay_out(pieces)
    text = "l'île 3pm 成都, " * 3
    tokens, tags = tokenize(text), TagSet(TYPES, scheme)
    spans = [to_span(chunk, tokens, text) for chunk in chunks]
    assert tags.decode(tags.encode(align(spans, tokens), length)) == chunks


@pytest.mark.parametrize("scheme", ["bare", "bio", "bilou"])
def test_the_allowed_sequences_are_exactly_those_that_spell_spans(scheme):
    tags = TagSet(("a", "b"), scheme)
    for sequence in map(list, product(tags.names, repeat=3)):
        allowed = all(tags.allows(*pair) for pair in pairwise(["O", *sequence, "O"]))
        assert allowed == (to_tags(to_chunks(sequence), 3, scheme) == sequence)


def test_a_stray_inside_tag_begins_an_entity():
    assert to_chunks(["I-a", "I-a", "I-b", "O", "L-a"]) == [Chunk(0, 2, "a"), Chunk(2, 3, "b"), Chunk(4, 5, "a")]


def test_a_span_inside_a_token_is_widened_and_the_first_keeps_a_shared_token():
    spans = [Span(0, 3, "a"), Span(3, 11, "b")]
    assert align(spans, tokenize("sundays off")) == [Chunk(0, 1, "a"), Chunk(1, 2, "b")]
