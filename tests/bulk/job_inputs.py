"""What the tests of the job share, with Spark and without."""

import csv
import io
import random


def awkward_csv(count, seed, separator=",", line_end="\r\n"):
    """Most keys have one prefix and come several times, and many lines start inside quotes."""
    chance = random.Random(seed)
    pieces = ["plain", '5" disk', '"', '""', "\n", '\n"\n', f"\nk1{separator}x{separator}y\n", "é"]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerow(["id", "n", "note"])
    for n in range(count):
        prefix = "a/long/shared/prefix/" if chance.random() < 0.7 else ""
        note = "".join(chance.choices(pieces, k=chance.randrange(6))) + chance.randbytes(8).hex()
        writer.writerow([f"{prefix}{chance.randrange(count // 2)}", f"{seed}.{n}", note])
    return text.getvalue()


def aged_cells(db, table):
    """With each timestamp counted from the newest, since imports are dated as they run."""
    cells = db.cells(table)
    newest = max(nanos for _, _, nanos, _ in cells)
    return [(row, column, newest - nanos, value) for row, column, nanos, value in cells]


def counts(summary):
    return {name: summary[name] for name in ("records", "rejected", "rows", "cells", "bytes")}
