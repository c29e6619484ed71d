"""Fails if two of the given C++ files define a type of one name in one namespace.

Neither compiler nor linker objects to that, and the two types then share their templates' code.
It relies on clang-format's layout.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path


def types_in(source: Path) -> Iterator[str]:
    """The full names of the types that it defines outside unnamed namespaces."""
    namespaces: list[str] = []
    for line in source.read_text().splitlines():
        if opened := re.match(r"namespace ?([\w:]*) \{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif all(namespaces) and (
            defined := re.match(
                r"(?:struct|class|enum class|enum) (?:\[\[\w+\]\] )?([\w:]+) [^;]*\{", line
            )
        ):
            yield "::".join([*namespaces, defined[1]])


def main() -> int:
    sources = defaultdict(list)
    for name in sys.argv[1:]:
        for defined in types_in(Path(name)):
            sources[defined].append(name)
    clashes = {defined: names for defined, names in sources.items() if len(names) > 1}
    for defined, names in clashes.items():
        print(f"{defined} is defined in {' and '.join(names)}")
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
