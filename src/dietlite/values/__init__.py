"""Built-in values: times, durations, numbers, amounts and addresses, in Duckling's shape.

`scanning` finds the words of a language in `languages/`, `chart` combines them by the rules in `grammar/`, and
`extractor` chooses among the results. Only `options` is quick to import.
"""
