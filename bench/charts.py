"""Charts in SVG, whose bytes depend on their figures alone."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def chart(path: Path, height_inches: float) -> Iterator[Any]:
    """Gives a matplotlib Figure, and saves it at the end."""
    # The linters' environment does not have it.
    matplotlib: Any = importlib.import_module("matplotlib")
    figures_module: Any = importlib.import_module("matplotlib.figure")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = figures_module.Figure(figsize=(10, height_inches), layout="constrained")
    yield figure
    figure.savefig(path, metadata={"Date": None})
