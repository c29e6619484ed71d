"""Runs the C++ and Python tests against a build folder, and names those that were skipped.

With CI=true in the environment, a skipped test is a failure.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree


def skipped_tests(report: Path) -> list[str]:
    """Lists the tests that a JUnit report shows as not run."""
    return [
        f"{case.get('name')}: {'disabled' if skip is None else skip.get('message')}"
        for case in ElementTree.parse(report).iter("testcase")
        if (skip := case.find("skipped")) is not None or case.get("status") == "disabled"
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build = parser.parse_args().build.resolve()

    ctest = ["ctest", "--test-dir", build, "--output-on-failure", "--no-tests=error", "--progress"]
    runners = {
        "ctest": [*ctest, f"-j{len(os.sched_getaffinity(0))}", "--output-junit"],
        "pytest": [sys.executable, "-m", "pytest", "--quiet", "--junitxml"],
    }
    leaks = Path(__file__).resolve().with_name("known-leaks.txt")
    races = leaks.with_name("known-races.txt")
    environment = {
        # A finding must end its process at once: a test may kill it before it can report failure.
        "TSAN_OPTIONS": f"halt_on_error=1:suppressions='{races}'",
        "UBSAN_OPTIONS": "halt_on_error=1",
        "LSAN_OPTIONS": f"suppressions='{leaks}':print_suppressions=0",
        **os.environ,
        "STELE_BIN": str(build / "stele"),
    }
    failed = []
    skipped = []
    for name, command in runners.items():
        report = build / f"{name}.xml"
        report.unlink(missing_ok=True)
        if subprocess.run([*command, report], env=environment).returncode != 0:
            failed.append(name)
        if report.exists():
            skipped += skipped_tests(report)

    for test in skipped:
        print(f"Skipped {test}")
    if skipped and os.environ.get("CI") == "true":
        failed.append("no test may be skipped in CI")
    print(f"FAILED: {', '.join(failed)}" if failed else f"Passed, with {len(skipped)} skipped.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
