"""Prints Unicode's Unihan database as input for LOAD DATA INFILE NO_ESCAPE, a cell on each line.

The row is the character, the family is the source file, and the qualifier is the field.
"""

import bz2
import sys

FAMILIES = {
    "readings": "Readings",
    "variants": "Variants",
    "numeric": "NumericValues",
    "strokes": "RadicalStrokeCounts",
    "sources": "IRGSources",
    "dictionary": "DictionaryLikeData",
    "indices": "DictionaryIndices",
    "mappings": "OtherMappings",
}


def main() -> None:
    write = sys.stdout.buffer.write
    write(b"#row\tcolumn\tvalue\n")
    for family, name in FAMILIES.items():
        with bz2.open(f"/usr/share/unicode/Unihan_{name}.txt.bz2", "rt", encoding="utf-8") as lines:
            for line in lines:
                if line.startswith("U+"):
                    code, _, field_and_value = line.partition("\t")
                    write(f"{chr(int(code[2:], 16))}\t{family}:{field_and_value}".encode())


if __name__ == "__main__":
    main()
