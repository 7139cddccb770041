"""Respell a corpus in another script, keeping its duplicates.

    python script_corpus.py russian|chinese CORPUS OUTPUT

Russian swaps each Latin letter for a Cyrillic one. Chinese swaps each word for one or two of 3,000
Han characters, with no spaces. The result has that script's bytes and words, and no meaning.
"""

import re
import string
import sys
import zlib
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

CYRILLIC = "абцдефгхийклмнопщрстувшжыз"
TO_CYRILLIC = str.maketrans(string.ascii_letters, CYRILLIC + CYRILLIC.upper())
HAN_CHARACTERS = 3000


def russian(text: str) -> str:
    return text.translate(TO_CYRILLIC)


@cache
def _han(word: str) -> str:
    codes = divmod(zlib.crc32(word.lower().encode()), HAN_CHARACTERS)
    return "".join(chr(0x4E00 + 6 * (c % HAN_CHARACTERS)) for c in codes[: 1 + (len(word) > 3)])


def chinese(text: str) -> str:
    return re.sub("([A-Za-z]+) ?", lambda match: _han(match[1]), text)


def main(script: str, corpus: Path, output: Path) -> None:
    respell = {"russian": russian, "chinese": chinese}[script]
    output.mkdir(parents=True, exist_ok=True)
    for path in sorted(corpus.glob("*.parquet")):
        table = pq.read_table(path)
        texts = pa.array(map(respell, table["text"].to_pylist()), pa.string())
        table = table.set_column(table.schema.get_field_index("text"), "text", texts)
        pq.write_table(table, output / path.name, compression="zstd", row_group_size=2_000)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
