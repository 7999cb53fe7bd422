nlu:
- intent: faq/hours
  examples: |
    - open on [Sunday](day)s
- intent: greet
  examples: |
    - hello
- intent: go
  examples: |
    - go to [Oslo]{"entity": "city", "role": "to"} 12345
    - from [NYC]{"entity": "city", "role": "from", "group": "1"}
- synonym: New York
  examples: |
    - NYC
- lookup: city
  examples: |
    - Oslo
- regex: zip
  examples: |
    - \d{5}
responses:
  utter_faq/hours:
  - text: At nine.
