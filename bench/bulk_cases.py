"""`stele import` beside Expat, MariaDB and the client.

An article (bulk_articles.cc) has nine simple fields, and lists of authors, keywords and references.
In XML the lists are nested, and it is 3.5 KB and 34 cells on average. In CSV each list is a field,
and it is 2.8 KB and 12 cells. The text has commas, quotes, ampersands and accents. It is of Zipfian
words, which LZ4 shrinks to 67% in blocks of 8 KiB, about as it does English. Seven keys in ten
share a prefix of 49 bytes, and the rest are spread evenly from `a` to `z`. Every subject reads a
file that was just written, of which the page cache may keep only a part.

MariaDB (its settings are in bulk_loaders.py) is timed from the statement to its commit, which is
synced to its log; it may write its pages later. Its table has the same primary key, no other index,
and binary columns, so it checks no text. The server reads the file itself. Of its two ways of
loading, the faster counts.

The step "Compressed" has LZ4 for the table, and for the spilled runs where it pays: if it saves two
thirds, if the disk is slower than the codec, or once the runs take a quarter of the free space. LZ4
takes about as long over prose as Expat does, so on a fast disk with room these records are spilled
as they are. An import shares its work among threads by its own sample, wherever tablets are cut,
so the last two steps gain no time.
"""

import argparse
import math
import shutil
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import bulk_loaders as loaders
from bulk_loaders import Articles
from harness import Plan, Sample, progress

TABLETS = 24
CLIENT_THREADS = 4
SIZING_RECORDS = 2000
# The runs and the table are on disk together.
DISK_BYTES_PER_STREAMED_RECORD = 5300

Results = Iterator[tuple[str, Sample]]


@dataclass(frozen=True)
class Settings:
    cases: list[str]
    input_bytes: float
    step_bytes: float
    streamed_records: int
    memory: list[str]  # The import's option, if any.


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for the part import").add_argument
    add("--case", nargs="+", choices=list(CASES), help="by default, all but stream")
    add("--import-mb", type=float, default=5000, help="of each input, times --scale")
    add("--step-mb", type=float, default=500, help="of the input for steps, times --scale")
    add("--stream-records", type=int, default=12_200_000, help="for stream, times --scale")
    add("--import-memory", metavar="SIZE", help="the import's --memory, if not its default")


def settings_of(parser: argparse.ArgumentParser, args: argparse.Namespace) -> Settings:
    if min(args.import_mb, args.step_mb, args.stream_records) <= 0:
        parser.error("--import-mb, --step-mb and --stream-records must be positive")
    scale = args.scale / 10 if args.smoke else args.scale
    left_out = "csv-shuffled" if args.smoke else "stream"
    return Settings(
        args.case or [case for case in CASES if case != left_out],
        args.import_mb * 1e6 * scale,
        args.step_mb * 1e6 * scale,
        math.ceil(args.stream_records * scale),
        [f"--memory={args.import_memory}"] if args.import_memory else [],
    )


def articles_of(plan: Plan, form: str, size: float, order: str = "shuffled") -> Articles:
    """As many as take about `size` bytes."""
    text = loaders.output_of(*Articles(plan, form, SIZING_RECORDS).command("write"))
    count = math.ceil(size / len(text.encode()) * SIZING_RECORDS)
    return Articles(plan, form, max(count, TABLETS), order)


def xml(plan: Plan, settings: Settings) -> Results:
    options = [f"--tablets={TABLETS}", *settings.memory]
    few = articles_of(plan, "xml", settings.input_bytes / 10)
    with few.file() as path:
        yield "Stele, a tenth", loaders.embedded(few, path, *options)
    articles = articles_of(plan, "xml", settings.input_bytes)
    with articles.file() as path:
        yield "Expat", loaders.expat(articles, path)
        yield "Stele", loaders.embedded(articles, path, *options)


def csv(order: str, plan: Plan, settings: Settings) -> Results:
    articles = articles_of(plan, "csv", settings.input_bytes, order)
    with articles.file() as path:
        yield "Stele", loaders.embedded(articles, path, f"--tablets={TABLETS}", *settings.memory)
        yield "MariaDB, sorting", loaders.mariadb(articles, path, sorts=True)
        # Shuffled rows that outgrow its buffer pool would take it far longer this way.
        if order == "sorted":
            yield "MariaDB, row by row", loaders.mariadb(articles, path, sorts=False)


def evenly_spaced_keys() -> str:
    letters = string.ascii_lowercase
    places = (part * len(letters) ** 2 // TABLETS for part in range(1, TABLETS))
    return "".join(f"{letters[at // len(letters)]}{letters[at % len(letters)]}\n" for at in places)


def steps(plan: Plan, settings: Settings) -> Results:
    articles = articles_of(plan, "xml", settings.step_bytes)

    def put(threads: int, address: str) -> Sample:
        progress(f"writing {articles.count:,} records through the client, threads: {threads}")
        sample: Sample = loaders.json_of(*articles.command("put"), address, threads)
        return sample

    for name, threads in {"Plain client": 0, "Buffered": 1, "Threaded": CLIENT_THREADS}.items():
        yield name, loaders.served(articles, partial(put, threads))

    with articles.file() as path, loaders.scratch(plan, "sorting") as folder:

        def load(options: list[str], address: str) -> Sample:
            where = [f"--connect={address}", f"--temp-dir={folder}"]
            return loaders.run_import(articles, path, *where, *settings.memory, *options)

        folder.mkdir()
        (folder / "splits").write_text(evenly_spaced_keys())
        for name, options in {
            "Bulk": ["--tablets=1", "--codec=none"],
            "Compressed": ["--tablets=1"],
            "Pre-split": [f"--splits={folder / 'splits'}"],
            "Sampled": [f"--tablets={TABLETS}"],
        }.items():
            yield name, loaders.served(articles, partial(load, options))


def stream(plan: Plan, settings: Settings) -> Results:
    needed = settings.streamed_records * DISK_BYTES_PER_STREAMED_RECORD
    if shutil.disk_usage(plan.data).free < needed:
        progress(f"Not streaming: that needs {needed / 1e9:.0f} GB free in {plan.data}.")
        return
    articles = Articles(plan, "xml", settings.streamed_records)
    yield "Stele", loaders.streamed(articles, f"--tablets={TABLETS}", *settings.memory)


CASES: dict[str, Callable[[Plan, Settings], Results]] = {
    "xml": xml,
    "csv-shuffled": partial(csv, "shuffled"),
    "csv-sorted": partial(csv, "sorted"),
    "steps": steps,
    "stream": stream,
}


def measure(plan: Plan, settings: Settings) -> dict[str, dict[str, Sample]]:
    results: dict[str, dict[str, Sample]] = {}
    for case in settings.cases:
        for name, sample in CASES[case](plan, settings):
            results.setdefault(case, {})[name] = sample
            progress(f"{case}, {name}: {sample}")
    return results
