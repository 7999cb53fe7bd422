import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics import classification_report
from sklearn.metrics import precision_recall_fscore_support

from dietlite import Example, Intent, Prediction, Span
from dietlite.labels import Labels
from dietlite.text.tags import TagSet, to_chunks
from dietlite.training.metrics import EntityScores, IntentScores, Scorecard

tag = st.sampled_from(["O", "B-a", "I-a", "B-b", "I-b"])
tagged_pairs = st.lists(st.lists(st.tuples(tag, tag), min_size=1, max_size=8), min_size=1, max_size=6)


def spans(tags):
    return tuple(Span(*chunk) for chunk in to_chunks(tags))


@given(tagged_pairs)
def test_exact_spans_match_seqeval_whatever_the_batches(sentences):
    sentences = [[("B-a", "B-a")], *sentences]
    gold, predicted = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    metric = EntityScores(["a", "b", "never"], "exact")
    for gold_tags, predicted_tags in zip(gold, predicted, strict=True):
        metric.update([Example("", None, spans(gold_tags))], [Prediction("", entities=spans(predicted_tags))])
    report, expected = metric.report(), classification_report(gold, predicted, output_dict=True, zero_division=0)
    ours = {**report["labels"], "micro avg": report["micro"], "macro avg": report["macro"]}
    assert {*ours, "weighted avg"} == {*expected}
    for name, scores in ours.items():
        assert scores == pytest.approx({key: expected[name][key.replace("f1", "f1-score")] for key in scores})


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abd")), min_size=1))
def test_intent_scores_match_scikit_learn(pairs):
    metric = IntentScores("abcde")
    metric.update([Example("", gold) for gold, _ in pairs], [Prediction("", Intent(name, 1)) for _, name in pairs])
    for mean in ("micro", "macro"):
        expected = precision_recall_fscore_support(*zip(*pairs, strict=True), average=mean, zero_division=0)[:3]
        assert [metric.report()[mean][key] for key in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert metric.report()["accuracy"] == pytest.approx(sum(gold == name for gold, name in pairs) / len(pairs))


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
    metric = EntityScores("ab", "overlap")
    gold, predicted = (tuple(Span(*span) for span in side) for side in (gold, predicted))
    metric.update([Example("", None, gold)], [Prediction("", entities=predicted)])
    assert metric.compute().sum(0).tolist() == found_spurious_missed


def test_a_label_unseen_in_training_is_a_mistake_and_a_missing_intent_is_not_counted():
    examples = [Example("", "known"), Example("", "new", (Span(0, 1, "new"),)), Example("", None)]
    card = Scorecard(Labels(("known",), TagSet(("city",), "bio")), examples)
    card.update(examples, [Prediction("", Intent("known", 1))] * 3)
    assert card.report()["intent"]["accuracy"] == 0.5
    assert card.report()["entity_exact"]["labels"] == {"new": {"precision": 0, "recall": 0, "f1": 0, "support": 1}}
