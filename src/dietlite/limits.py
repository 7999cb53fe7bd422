"""How much a user's files may hold. docs/formats.md lists these; the text's length in tokens is the tokenizer's."""

FILE_BYTES = 200_000_000  # for a workbook or a zip file, unpacked
ZIP_FILES = 20_000
ZIP_DEPTH = 20  # folders
NESTING = 100  # of YAML
ALIASED_CHARACTERS = 10_000_000  # what YAML's aliases may add to a file
TEXT_CHARACTERS = 100_000
REGEX_SIZE = 100_000  # characters, with counted repeats written out
REGEX_SECONDS = 1.0  # for one pattern on one text
