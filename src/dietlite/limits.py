"""How much a user's files may hold. docs/formats.md lists these; the text's length in tokens is the tokenizer's."""

FILE_BYTES = 200_000_000  # for a workbook or a zip file, unpacked
PACKING = 100  # how many times its own size a zip file, workbook or Parquet file may hold. Real ones stay below 50
SMALL_BYTES = 1_000_000  # what any such file may hold, however well it is packed
FILE_ERRORS = 10_000  # after so many, the rest of a file is not read
SHEET_ROWS = 1_048_576  # as in Excel
ZIP_FILES = 20_000
ZIP_DEPTH = 20  # folders
NESTING = 100  # of YAML
ALIASED_CHARACTERS = 10_000_000  # what YAML's aliases may add to a file
TEXT_CHARACTERS = 100_000
REGEX_SIZE = 100_000  # characters, with counted repeats written out
ALL_REGEXES_SIZE = 1_000_000  # the same, for all of a source's regexes together
REGEX_SECONDS = 1.0  # for one pattern on one text
