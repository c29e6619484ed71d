"""Freezes what this build of Stele stores, as a sample that every later version must open.

    python3 tests/compatibility/make_sample.py [NAME]

It adds samples/NAME.tar.xz and samples/NAME.json, by default under Stele's version. It needs what
`make test` installs, and Debian's libfaketime: the servers run in the year 2200, so that no TTL,
dropped table, change or retry receipt expires before then. The archive holds:

    directory/   a database whose server died within a commit, with its log unreplayed
    importing/   one whose server died between committing an import and attaching it
    backups/     a backup of the first
    store/       the same contents as the first, in a cluster whose node died in the same way
    etcd.json    that cluster's keys, values and revisions
"""

import argparse
import base64
import json
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path += [
    str(HERE.parent / name) for name in ("bigtable", "cli", "etcd", "sharedstore", "thrift")
]

import sample_contents as contents  # noqa: E402
from cli_programs import SOURCES, TIMEOUT_SECONDS, output, wait_until  # noqa: E402
from etcd_servers import Etcd  # noqa: E402
from sample_site import Site, cluster_flags, post  # noqa: E402

FROZEN = ("directory", "importing", "backups", "store", "etcd.json")
# Below the ports that the system gives out, since the test must be able to hold it.
NODE_PORT = "17399"


def clock_at(hour):
    """For a server and its commands, whose clock runs on from that hour of 2200-01-01."""
    [library] = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME": f"+{contents.SECONDS + 3600 * hour - int(time.time())}",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }


def fill(folder, flags, after_files=lambda site: None, after_log=lambda site: None):
    record = contents.Record()
    dying = [*flags, "--induce-failure"]
    with Site(folder, *dying, "txn-prewritten:exit", variables=clock_at(1)) as site:
        script = contents.write_files(site, record, folder)
        after_files(site)
        contents.die_in_a_commit(site, record, ["a", "y"], commits=False)
    # This one flushes that transaction's intents. By its earlier clock, their lease never ends.
    with Site(folder, *dying, "txn-decided:exit", variables=clock_at(0)) as site:
        contents.write_log(site, record, script)
        after_log(site)
        contents.die_in_a_commit(site, record, ["b", "z"], commits=True)
    return record.answers


def make_directory(folder):
    answers = fill(
        folder, ["--data", "directory"], lambda site: site.output("backup", "--to", "backups")
    )
    assert list(folder.glob("directory/log/*.log"))
    return answers


def make_importing(folder):
    flags = ["--data", "importing", "--induce-failure", "import-committed:exit"]
    with Site(folder, *flags, variables=clock_at(1)) as site:
        site.hql("CREATE TABLE t (city, INDEX city) SPLITS ('i2');")
        command, cells = contents.import_of(folder, "t")
        site.run(*command, "--timeout", "1s")
        assert site.process.wait(TIMEOUT_SECONDS) == contents.INDUCED_EXIT
    return contents.lines(cells)


def make_cluster(folder):
    addresses = []

    def await_checkpoint(site):
        """One that was begun after the node had opened its tablets and rolled its log."""
        addresses.append(site.address)
        wait_until(lambda: list(folder.glob("store/logs/*/*-*")))
        for _ in range(2):
            seen = set(folder.glob("store/checkpoints/*"))
            wait_until(lambda seen=seen: set(folder.glob("store/checkpoints/*")) - seen)

    with Etcd(folder / "etcd") as etcd:
        flags = [*cluster_flags(folder, etcd), "--checkpoint-period", "1s", "--port", NODE_PORT]
        answers = fill(folder, flags, after_log=await_checkpoint)
        every_key = dict.fromkeys(["key", "range_end"], base64.b64encode(b"\0").decode())
        entries = post(f"http://{etcd.url}/v3/kv/range", every_key)["kvs"]
    dump = [[int(entry["mod_revision"]), entry["key"], entry["value"]] for entry in entries]
    (folder / "etcd.json").write_text(json.dumps(dump))
    assert any(path.read_bytes().startswith(b"stelesel") for path in folder.glob("store/logs/*/*"))
    return answers | {"node": addresses[0]}


def freeze(scratch, archive):
    """Leaves out what tells of this machine: locks, owners and times."""
    traces = [
        str(trace).encode() for trace in (scratch, SOURCES, Path.home(), socket.gethostname())
    ]
    places = [path for name in FROZEN for path in scratch.glob(f"*/{name}")]
    with tarfile.open(archive, "x:xz") as tar:
        for place in places:
            for path in sorted([place, *place.rglob("*")]):
                if path.is_dir() or path.name == "LOCK":
                    continue
                data = path.read_bytes()
                assert not [trace for trace in traces if len(trace) > 4 and trace in data], path
                entry = tarfile.TarInfo(str(path.relative_to(place.parent)))
                entry.size = len(data)
                with path.open("rb") as file:
                    tar.addfile(entry, file)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("name", nargs="?")
    name = parser.parse_args().name or output("--version").split()[-1]
    archive, recorded = (HERE / "samples" / f"{name}{end}" for end in (".tar.xz", ".json"))
    if archive.exists() or recorded.exists():
        sys.exit(f"The sample {name} exists, and a sample never changes. Give another name.")

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        answers = {}
        for make in (make_directory, make_importing, make_cluster):
            folder = scratch / make.__name__
            folder.mkdir()
            answers[make.__name__.removeprefix("make_")] = make(folder)
        archive.parent.mkdir(exist_ok=True)
        freeze(scratch, archive)
    recorded.write_text(json.dumps(answers, indent=1, ensure_ascii=False) + "\n")
    print(f"Made {archive.name}, of {archive.stat().st_size} bytes. Commit it if this passes:")
    return subprocess.run([sys.executable, "-m", "pytest", "-q", HERE, "-k", name]).returncode


if __name__ == "__main__":
    sys.exit(main())
