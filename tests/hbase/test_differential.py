"""The same steps go through the stock client to a real HBase and to Stele. See java/differential.

To replay a script that a failure printed, put it in a file and name that in STELE_TEST_SCRIPT.
"""

import os
import re
from pathlib import Path

from hbase_servers import FULL, HERE, run_java


def test_random_scripts_get_the_same_answers(real_hbase, stele):
    seeds, steps = (200, 1500) if FULL else (4, 1000)
    arguments = real_hbase.address, stele.address, "random", 0, seeds, steps
    output = run_java("Differential", None, *arguments, timeout=150 * seeds)
    summary = re.fullmatch(rf"# (\d+) steps compared, 0 of {seeds} seeds differ\n", output)
    # The rest are those on which HBase's own code has crashed.
    assert int(summary[1]) > 0.95 * seeds * steps


def test_a_script_has_exactly_the_differences_written_in_it(real_hbase, stele):
    script = Path(os.environ.get("STELE_TEST_SCRIPT", HERE / "differences.txt"))
    output = run_java("Differential", None, real_hbase.address, stele.address, "replay", script)
    assert output.splitlines() == script.read_text().splitlines()
