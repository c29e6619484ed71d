"""Daily counts by country and device, and retention, by Spark SQL over a table of events.

    spark-submit report.py events --connect 127.0.0.1

Each tablet is read by a task of its own. docs/bulk.md shows how the table is made.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Iterator
from functools import partial

from pyspark.sql import SparkSession

FIELDS = ["user", "time", "country", "device"]
QUERIES = {
    "daily": """
        SELECT to_date(time) AS day, country, device, count(*) AS events
        FROM events GROUP BY ALL ORDER BY day, country, device
    """,
    # A cohort is the users who were first seen on one day. How many were back so many days later?
    "retention": """
        WITH visits AS (SELECT DISTINCT `user`, to_date(time) AS day FROM events),
             dated AS (SELECT day, min(day) OVER (PARTITION BY `user`) AS cohort FROM visits),
             counted AS (SELECT cohort, datediff(day, cohort) AS days, count(*) AS users
                         FROM dated GROUP BY ALL)
        SELECT *, users / first(users) OVER (PARTITION BY cohort ORDER BY days) AS share
        FROM counted ORDER BY cohort, days
    """,
}


def read_tablet(export: list[str], tablet: dict[str, str]) -> Iterator[str]:
    bounds = [f"--{bound}={tablet[bound]}" for bound in ("start", "end") if tablet[bound]]
    with subprocess.Popen(export + bounds, stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdout
        yield from process.stdout
    # Spark then drops what it got, and tries again.
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)


def main() -> None:
    parser = argparse.ArgumentParser(description="Reports on a table of events.")
    parser.add_argument("table")
    parser.add_argument("--connect", required=True, metavar="HOST[:PORT],...")
    parser.add_argument("--json", action="store_true", help="print all of both answers")
    given = parser.parse_args()
    stele = os.environ.get("STELE_BIN", "stele")
    stele = os.path.abspath(stele) if os.sep in stele else stele
    table = [given.table, "--connect", given.connect]

    listing = subprocess.run([stele, "tablets", *table, "--json"], stdout=subprocess.PIPE)
    if listing.returncode != 0:
        raise SystemExit(listing.returncode)
    tablets = json.loads(listing.stdout)
    columns = ",".join(f"main:{field}" for field in FIELDS)
    export = [stele, "export", *table, "--format", "jsonl", "--columns", columns, "--threads", "1"]

    spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    tasks = spark.sparkContext.parallelize(tablets, len(tablets))
    schema = ", ".join(f"`{field}` STRING" for field in FIELDS)
    events = spark.read.json(tasks.flatMap(partial(read_tablet, export)), schema, mode="FAILFAST")
    events.cache().createOrReplaceTempView("events")

    answers = {name: spark.sql(query) for name, query in QUERIES.items()}
    if given.json:
        rows = {name: [row.asDict() for row in found.collect()] for name, found in answers.items()}
        print(json.dumps(rows, indent=2, default=str))
    else:
        for answer in answers.values():
            answer.show(15)


if __name__ == "__main__":
    main()
