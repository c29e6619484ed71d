"""The Spark job's script and the binary's phases, with a loop in the place of Spark."""

import gzip
import json
import os
import random
from types import SimpleNamespace

import pytest
import stele_import
from bulk_harness import Db, refusal, report
from cluster_harness import MinioStore
from hbase_servers import FULL, STELE, Stele
from job_inputs import aged_cells, awkward_csv, counts


def run_here(stage, meddle=lambda bundles: bundles):
    """The bundles come in any order. The first partition is written twice, and one answer lost."""
    piper = stage.piper
    if stage.partitions == 0:
        return [piper.answer(task) for task in stage.tasks]
    bundles = meddle([bundle for task in stage.tasks for bundle in piper.deal(task)])
    random.Random(0).shuffle(bundles)
    return [
        piper.write(partition, [bundle for bundle in bundles if bundle[0] == partition])[0]
        for partition in [0, *range(stage.partitions)]
    ][1:]


class Job:
    def __init__(self, db, capfd):
        self.db = db
        self.capfd = capfd
        self.stages = {}

    def run(self, *arguments, table="job", runner=run_here, where=None):
        def noted(stage):
            self.stages[stage.name] = stage
            return runner(stage)

        self.stages.clear()
        arguments = [*arguments, "--table", table, "--json", *(where or self.db.where)]
        status = stele_import.main(list(map(str, arguments)), noted)
        out, err = self.capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    def load(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.status == 0, result.err
        return json.loads(result.out)

    def refusal(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert (result.status, result.out) == (2, ""), result.err
        return result.err

    def compare(self, *arguments, task_size):
        """Imports with the job and without, and returns the job's summary."""
        summary = self.load(*arguments, "--task-size", task_size)
        assert counts(summary) == counts(self.db.load(*arguments, table="local"))
        assert aged_cells(self.db, "job") == aged_cells(self.db, "local")
        return summary

    def tasks(self):
        return len(self.stages["sampling"].tasks)


@pytest.fixture
def job(stele, capfd, monkeypatch):
    monkeypatch.setenv("STELE_BIN", str(STELE.resolve()))
    return Job(Db("--connect", stele.native_address), capfd)


def has_no_tables(db):
    return report("check", *db.where)["tables"] == 0


def test_files_in_parts_give_the_table_of_a_local_import_in_even_tablets(job, write):
    inputs = [
        write("0.csv", ""),
        write("1.csv", "\ufeffA title\r\n\r\n" + awkward_csv(6000, 1, separator=";")),
        write("2.csv.gz", gzip.compress(awkward_csv(500, 2).replace("note", "NOTE").encode())),
        write("3.csv", awkward_csv(100, 3, line_end="\n")),
    ]
    summary = job.compare(*inputs, "--key", "id", "--tablets", 3, task_size="100K")
    assert job.tasks() >= 4 and job.stages["writing"].partitions > 3
    sizes = [tablet["bytes"] for tablet in summary["tablets"]]
    assert len(job.db.tablets("job")) == 3 and max(sizes) <= 1.05 * sum(sizes) / 3
    assert report("check", *job.db.where)["sound"]


def lines(form, count=300):
    return "".join(form % {"key": n * n % 101, "n": n} for n in range(count))


@pytest.mark.parametrize(
    ("name", "text", "is_cut"),
    [
        ("a.jsonl", lines('{"id": "k%(key)d", "q": "\\"", "l": [%(n)d, 0]}\r\n'), True),
        (
            "a.dump",
            "#row\tcolumn\tvalue\n" + lines('k%(key)d\tf:q\t"%(n)d, at some length\n'),
            True,
        ),
        ("cr.csv", "id,n\r" + lines('k%(key)d,"%(n)d\r, at some length"\r').rstrip(), True),
        ("long.csv", 'id,n\na,"' + "b,c\n" * 2000 + '"\n' + lines("k%(key)d,%(n)d\n"), True),
        ("a.json", "[" + lines('{"id": "k%(key)d",\n"n": %(n)d},\n') + '{"id": 1}]', False),
        (
            "a.geojsonl",
            lines(
                '{"type": "Feature", "geometry": {"type": "Point", "coordinates": [%(n)d, 0]}}\n'
            ),
            True,
        ),
        ("a.xml", "<a>" + lines('<r id="k%(key)d">\n<n>%(n)d</n></r>\n') + "</a>", False),
        ("a.csv.gz", gzip.compress(awkward_csv(400, 1).encode()), False),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_big_file_is_cut_only_where_that_is_safe(job, write, name, text, is_cut):
    job.compare(write(name, text), task_size="4K")
    assert "scanning" in job.stages and (job.tasks() > 1) == is_cut


def test_tasks_check_shapes_and_build_indexes_in_few_files(job, write, tmp_path):
    path = write("a.txt", lines("k%(key)d,%(key)d,POINT(%(n)d 0)\n", 2000) + "bad,0,POINT(1)\n")
    options = [path, "--names", "id,n,g", "--index", "n", "--spatial-index", "g"]
    assert "a.txt:2001: " in job.refusal(*options, "--task-size", "4K")
    job.compare(*options, "--rejects", tmp_path / "bad", task_size="4K")
    assert job.tasks() > 4 and job.stages["writing"].partitions == 4
    plan = job.db.hql("EXPLAIN SELECT * FROM job WHERE INTERSECTS(g, 'POINT(7 0)')").decode()
    assert "files searched 4" in plan and "returned 1 row" in plan
    assert report("check", *job.db.where)["sound"]


def test_replacing_in_a_live_table_follows_its_schema_and_the_options(job, write):
    for table in ("job", "local"):
        job.db.hql(
            f"CREATE TABLE {table} (main, old, sum COUNTER) SPLITS ('1#');"
            f"INSERT INTO {table} VALUES ('0#k0', 'old:q', 'x'), ('1#k0', 'old:q', 'x');"
        )
    path = write("a.csv", "id,n,at\n" + lines("k%(key)d,%(n)d,2026-03-01\n", 600))
    options = ["--replace", "--salt", 2, "--column", "n=sum", "--timestamp", "at"]
    job.load(path, *options, "--task-size", "4K")
    job.db.load(path, *options, table="local")
    assert job.db.rows("job") == job.db.rows("local")
    assert sum("old:q" in columns for columns in job.db.rows("job").values()) == 1


def test_an_item_that_stands_alone_goes_to_the_list_that_the_table_has(job, write):
    def xml(key, items):
        return write(f"{key}.xml", f'<a><r id="{key}">{"<tag>x</tag>" * items}</r></a>')

    for table in ("job", "local"):
        job.db.load(xml("a", 2), "--record", "r", table=table)
    job.load(xml("b", 1), xml("c", 1), "--record", "r")
    job.db.load(xml("b", 1), xml("c", 1), "--record", "r", table="local")
    rows = job.db.rows("job")
    assert rows == job.db.rows("local") and "tag:[1]" in rows["b"].keys() & rows["c"].keys()


def test_bad_records_are_named_and_set_aside_as_they_are_locally(job, write, tmp_path):
    good = lines('k%(key)d,"%(n)d\nand more"\n', 200)
    path = write("a.csv", f"id,n\n{good}one,too,many\n{good},no key\n")
    message = job.refusal(path, "--key", "id", "--task-size", "2K").splitlines()[-1]
    assert f"{path}:402: " in message and message in job.db.refusal(path)
    assert has_no_tables(job.db)

    summary = job.load(path, "--task-size", "2K", "--rejects", tmp_path / "job")
    local = job.db.load(path, "--rejects", tmp_path / "local")
    assert summary["rejected"] == 2 and sorted(summary["warnings"]) == sorted(local["warnings"])
    for suffix in ("", ".reasons"):
        assert (tmp_path / f"job{suffix}").read_text() == (tmp_path / f"local{suffix}").read_text()


def test_an_input_without_records_makes_an_empty_table_unless_all_are_rejected(
    job, write, tmp_path
):
    rejects = ["--rejects", tmp_path / "rejects"]
    assert "every record was rejected" in job.refusal(write("a.csv", "id,n\n,1\n"), *rejects)
    assert job.load(write("b.csv", "id,n\n"), "--tablets", 3)["created"]
    assert job.db.cells("job") == []


def flipped(bundle):
    partition, payload = bundle
    return partition, payload[:-9] + bytes([payload[-9] ^ 1]) + payload[-8:]


@pytest.mark.parametrize(
    ("meddle", "cause"),
    [
        (lambda bundles: bundles[1:], "did not bring each of the 300 records once"),
        (lambda bundles: bundles + bundles[:1], "did not bring each of the 300 records once"),
        (lambda bundles: [flipped(bundles[0]), *bundles[1:]], "fails its checksum"),
        (lambda bundles: [(0, payload) for _, payload in bundles], "not this partition's"),
    ],
    ids=["lost", "doubled", "damaged", "misled"],
)
def test_a_faulty_shuffle_imports_nothing(job, write, meddle, cause):
    path = write("a.csv", "id,n\n" + lines("k%(key)d,%(n)d\n"))
    assert cause in job.refusal(path, "--task-size", "4K", runner=lambda s: run_here(s, meddle))
    assert has_no_tables(job.db)


@pytest.mark.parametrize("later", ["id,n\na,2\n", "id,n\na,1\nb,2\n"])
def test_a_file_that_changes_between_stages_imports_nothing(job, write, later):
    def change(stage):
        if stage.partitions > 0:
            write("a.csv", later)
        return run_here(stage)

    assert "a.csv has changed" in job.refusal(write("a.csv", "id,n\na,1\n"), runner=change)
    assert has_no_tables(job.db)


def test_mixed_versions_are_refused(job, write, monkeypatch):
    def from_another_lead(stage):
        brief = stage.piper.brief.replace(b"protocol 1", b"protocol 0")
        return run_here(stage._replace(piper=stage.piper._replace(brief=brief)))

    path = write("a.csv", "id,n\na,1\n")
    assert "the same binary" in job.refusal(path, runner=from_another_lead)
    monkeypatch.setattr(stele_import, "PROTOCOL", 0)
    with pytest.raises(SystemExit, match="has protocol 1, and this script 0"):
        job.run(path)


def test_a_driver_that_goes_after_the_uploads_leaves_the_table_as_it_was(job, write):
    def leave(stage):
        results = run_here(stage)
        if stage.name == "writing":
            raise KeyboardInterrupt
        return results

    job.db.load(write("a.csv", "id,n\na,1\n"), table="job")
    path = write("b.csv", "id,n\na,2\n")
    assert "the job's driver has gone" in job.refusal(path, runner=leave)
    assert job.db.versions("job")["a"]["main:n"] == ["1"]
    job.load(path)
    assert job.db.versions("job")["a"]["main:n"] == ["1", "2"]


def test_what_a_job_cannot_do_is_refused_before_any_task(job, write, tmp_path):
    path = write("a.csv", "id,n\na,1\n")
    os.mkfifo(tmp_path / "fifo")
    for arguments, cause in [
        (["-"], "standard input is a stream"),
        ([tmp_path / "fifo"], "fifo is a stream"),
        ([f"mysql://{job.db.where[1]}/db/t"], "reads only files"),
        ([f"hbase://{job.db.where[1]}/t"], "reads only files"),
        ([path, "--dry-run"], "do not run on Spark"),
        ([path, "--verify"], "do not run on Spark"),
        ([path, "--threads", 2], "--threads is not for Spark"),
        ([path, "--key", "$(nothing); `none`"], "has no field"),
    ]:
        assert cause in job.refusal(*arguments) and not job.stages
    assert "needs --connect" in job.refusal(path, where=["--data", tmp_path / "db"])
    assert not (tmp_path / "db").exists()
    assert "--task-size is not for" in refusal("import", path, "--dry-run", "--task-size", "1M")


if FULL:

    def test_an_object_of_a_store_is_read_in_parts(job, tmp_path, monkeypatch):
        with MinioStore(tmp_path / "minio") as store:
            for name, value in {**store.environment(), "AWS_EC2_METADATA_DISABLED": "true"}.items():
                monkeypatch.setenv(name, value)
            store.server.put("a.csv", awkward_csv(150, 1).encode())
            job.compare(store.url("a.csv"), task_size="4K")
        assert job.tasks() > 1

    def test_a_job_cut_short_after_its_commit_finishes_once_in_other_tasks(job, write, tmp_path):
        path = write("a.csv", awkward_csv(200, 1))
        server = Stele(tmp_path / "other", "--induce-failure", "import-committed:exit:1")
        try:
            where = ["--connect", server.native_address, "--timeout", "1s"]
            assert "run it again" in job.refusal(path, "--task-size", "4K", where=where)
        finally:
            server.kill()
        with Stele(tmp_path / "other") as server:
            job.db = Db("--connect", server.native_address)
            assert job.compare(path, task_size="1M")["resumed"]

    @pytest.mark.parametrize("seed", range(10))
    def test_any_soup_of_quotes_and_line_ends_is_read_in_parts_as_it_is_whole(
        job, write, tmp_path, seed
    ):
        chance = random.Random(seed)
        pieces = ["k", "7", ",", '"', '""', ',"', '",', '"\n', "\n", "\r\n", "\r", " ", "\nk1,v\n"]
        soup = "".join(chance.choices(pieces, k=4000))
        # Whether or not a quote is open there, none is at the end.
        path = write("a.csv", "id,n\n" + lines("k%(key)d,%(n)d\n", 200) + soup + 'x"\nk,v\n')
        options = ["--separator", ",", "--header-line", 1, "--rejects"]
        summary = job.load(path, *options, tmp_path / "job", "--task-size", "1K")
        assert counts(summary) == counts(
            job.db.load(path, *options, tmp_path / "local", table="local")
        )
        assert aged_cells(job.db, "job") == aged_cells(job.db, "local") and job.tasks() > 3
        assert (tmp_path / "job.reasons").read_text() == (tmp_path / "local.reasons").read_text()
