"""Which one call best tells a table's encoding, on generated tables with little text in them.

Run it as `python -m benchmarks.text_encodings`.
"""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import product

import chardet

from finmine.io._cells.files import File

WORDS = {
    "cp1252": ["Müller", "Größe", "Eröffnung", "España", "São Paulo", "Crédit", "Macy’s", "£12"],
    "gb18030": ["是", "男", "北京", "收盘", "本科", "学历", "已婚", "平安银行股份有限公司"],
}
PLACES = ("every row", "the header", "one row in 40", "the last row")
PEERS_CHOICE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]


def table(word: str, rows: int, place: str) -> str:
    chance = random.Random(rows)
    marked = {"every row": range(rows), "one row in 40": range(3, rows, 40)}
    marked |= {"the last row": range(rows - 1, rows), "the header": range(0)}
    lines = [f"id,amount,{word if place == 'the header' else 'note'},bad"]
    for row in range(rows):
        note = word if row in marked[place] else "own"
        lines.append(f"{row},{chance.uniform(1, 9999):.2f},{note},{row % 2}")
    return "\n".join(lines) + "\n"


def files() -> Iterator[tuple[str, str, bytes]]:
    for legacy, words in WORDS.items():
        for word, rows, place in product(words, (5, 50, 2000), PLACES):
            text = table(word, rows, place)
            yield from ((encoding, text, text.encode(encoding)) for encoding in (legacy, "utf-8"))


def by_finmine(data: bytes) -> str:
    return File("table", data, open).text(None).encoding


def by_chardet(data: bytes) -> str:
    return chardet.detect(data, max_bytes=len(data), include_encodings=PEERS_CHOICE)["encoding"]


if __name__ == "__main__":
    cases = list(files())
    for detect in (by_finmine, by_chardet):
        misread = Counter(
            true for true, text, data in cases if data.decode(detect(data), "replace") != text
        )
        print(f"{detect.__name__}: {misread.total()} of {len(cases)} misread, {dict(misread)}")
