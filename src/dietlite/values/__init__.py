"""Built-in values: times, durations, numbers, amounts and addresses, in Duckling's shape.

As in Duckling, a *dimension* is a kind of value, such as `time`, and a *grain* is a time's precision, such as `day`.

`extractor` is the entry point, and only `options` is quick to import. A text goes through these steps:

1. `scanning` finds numbers, written dates, addresses and the words of its language, which are in `languages/`.
2. `chart` combines them into phrases, by the rules in `grammar/`.
3. `parsing` chooses the longest phrases, and withholds the value of one that is only a fragment.
4. `sharing` lets alternatives share their words, and `clauses` reads the tense around a time.
5. `shapes` writes each value as Duckling does.
"""
