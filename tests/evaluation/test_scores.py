"""The one scorer, against seqeval and scikit-learn."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from sklearn.metrics import precision_recall_fscore_support

from dietlite import Example, Intent, Prediction, Span
from dietlite.evaluation.matching import Outcome
from dietlite.evaluation.scores import count_outcomes, logged_scores, score
from dietlite.evaluation.significance import ratio, terms
from dietlite.labels import Labels
from dietlite.text.tags import TagSet, to_chunks
from dietlite.training.metrics import ScoresMetric

LABELS = Labels(tuple("abde"), TagSet(("a", "b", "never"), "bio"))
tag = st.sampled_from(["O", "B-a", "I-a", "B-b", "I-b"])
tagged_pairs = st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=8), min_size=1, max_size=6)
intent_pairs = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), min_size=1)


def spans(tags):
    return tuple(Span(*chunk) for chunk in to_chunks(tags))


def sides(sentences):
    return [[[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)]


@given(tagged_pairs)
def test_exact_spans_match_seqeval(sentences):
    gold, predicted = sides([[("B-a", "B-a")], *sentences])
    examples = [Example("", None, spans(tags)) for tags in gold]
    found = score(examples, [Prediction("", entities=spans(tags)) for tags in predicted], LABELS)["entity_exact"]
    expected = classification_report(gold, predicted, output_dict=True, zero_division=0)
    ours = {**found["labels"], "micro avg": found["micro"], "macro avg": found["macro"]}
    assert {*ours, "weighted avg"} == {*expected}
    for name, scores in ours.items():
        assert scores == pytest.approx({key: expected[name][key.replace("f1", "f1-score")] for key in scores})


@pytest.mark.slow
@given(intent_pairs)
def test_intent_scores_match_scikit_learn(pairs):
    gold, predicted = zip(*pairs, strict=True)
    predictions = [Prediction("", guess=Intent(name, 1)) for name in predicted]
    found = score([Example("", name) for name in gold], predictions, LABELS)["intent"]
    for mean in ("micro", "macro"):
        expected = precision_recall_fscore_support(gold, predicted, average=mean, zero_division=0)[:3]
        assert [found[mean][key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
    by_label = precision_recall_fscore_support(gold, predicted, zero_division=0)
    assert [list(scores.values()) for scores in found["labels"].values()] == [
        pytest.approx(row) for row in zip(*by_label, strict=True)
    ]
    assert found["accuracy"] == pytest.approx(sum(one == other for one, other in pairs) / len(pairs))


@pytest.mark.slow
@given(tagged_pairs, intent_pairs, st.integers(1, 4))
def test_the_torchmetric_gives_the_scorers_figures_whatever_the_batches(sentences, intents, size):
    rows = list(zip(*sides(sentences), intents, strict=False))
    examples = [Example("", gold, spans(tags)) for tags, _, (gold, _) in rows]
    predictions = [Prediction("", entities=spans(tags), guess=Intent(name, 1)) for _, tags, (_, name) in rows]
    metric = ScoresMetric(LABELS)
    for start in range(0, len(rows) + size, size):  # the last batch is empty
        metric.update(examples[start : start + size], predictions[start : start + size])
    expected = logged_scores("valid", score(examples, predictions, LABELS))
    assert logged_scores("valid", metric.scores()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gold", "predicted", "found_spurious_missed"),
    [
        ([(0, 5, "a")], [(4, 9, "a")], [1, 0, 0]),
        ([(0, 5, "a")], [(5, 9, "a")], [0, 1, 1]),
        ([(0, 5, "a")], [(0, 5, "b")], [0, 1, 1]),
        ([(0, 2, "a"), (3, 5, "a")], [(0, 5, "a")], [2, 0, 0]),
        ([(0, 5, "a")], [(0, 2, "a"), (3, 5, "a")], [1, 0, 0]),
        ([(0, 5, "a")], [], [0, 0, 1]),
    ],
)
def test_overlap_follows_the_papers_rule(gold, predicted, found_spurious_missed):
    gold, predicted = (tuple(Span(*span) for span in side) for side in (gold, predicted))
    counts = count_outcomes([Example("", None, gold)], [Prediction("", entities=predicted)], LABELS)
    found = [sum(counts["entity_overlap", label, outcome] for label in "ab") for outcome in Outcome]
    assert found == found_spurious_missed


def test_a_label_unseen_in_training_is_a_mistake_and_a_missing_intent_is_not_counted():
    examples = [Example("", "a"), Example("", "new", (Span(0, 1, "new"),)), Example("", None)]
    scores = score(examples, [Prediction("", guess=Intent("a", 1))] * 3, LABELS)
    assert scores["intent"]["accuracy"] == 0.5
    assert scores["entity_exact"]["labels"] == {"new": {"precision": 0, "recall": 0, "f1": 0, "support": 1}}


def test_a_frame_is_right_if_its_intent_and_all_its_entities_are():
    city = Span(0, 4, "a", role="to")
    answers = [("a", (city,)), ("b", (city,)), ("a", ()), ("a", (Span(0, 4, "a"),)), ("a", (city, Span(5, 6, "b")))]
    predictions = [Prediction("", entities=entities, guess=Intent(name, 1)) for name, entities in answers]
    frame = score([Example("", "a", (city,))] * 5, predictions, LABELS)["frame"]
    assert frame["accuracy"] == frame["micro"]["f1"] == 0.2
    assert "frame" not in score([Example("", "a")] * 5, predictions, LABELS)
    assert "frame" not in score([Example("", None, (city,))] * 5, predictions, LABELS)


@given(tagged_pairs, intent_pairs)
def test_what_the_tests_of_significance_resample_adds_up_to_the_scores(sentences, intents):
    rows = list(zip(*sides([[("B-a", "B-a")], *sentences]), intents, strict=False))
    examples = [Example("", gold, spans(tags)) for tags, _, (gold, _) in rows]
    predictions = [Prediction("", entities=spans(tags), guess=Intent(name, 1)) for _, tags, (_, name) in rows]
    by_sentence = terms(examples, predictions)
    for task, scores in score(examples, predictions, LABELS).items():
        assert ratio(by_sentence[task].sum(axis=0)) == pytest.approx(scores["micro"]["f1"])
