"""Every format. A new one is a module that declares a `Format`, and a line here.

The strictest come first, which is the order of the configs in an output's card.
"""

from sixnd.dedup.corpus.formats import columnar, delimited, json_array, jsonl, text, whole_file

FORMATS = {
    each.name: each
    for each in (
        columnar.PARQUET,
        columnar.ARROW,
        jsonl.FORMAT,
        json_array.FORMAT,
        delimited.CSV,
        delimited.TSV,
        text.FORMAT,
        whole_file.FORMAT,
    )
}
