"""What a sample holds: each function writes some features, and says what must be read back.

No answer is copied from Stele. Each is worked out here from what was written, and only names that
Stele draws at random, such as tokens, come from it.
"""

import contextlib
import json
import struct

import cli_wire
from bigtable_clients import Stubs, pb, set_cell
from bigtable_writes import add, aggregate
from cli_programs import TIMEOUT_SECONDS
from sample_site import SET_NAMESPACE_ATTRIBUTES, as_json, post, shortened
from thrift_clients import connect

# The server's clock starts a little after this, which is 2200-01-01.
SECONDS = 7_258_118_400
NOW = SECONDS * 10**9
DAY = 86_400 * 10**9
CODECS = ("none", "lz4", "zstd", "zlib")
INDUCED_EXIT = 70
FILED_CHANGES = [
    "put\tlost\tf\t1\ta cell that is set aside",
    # A loss has the bounds of the tablet's reference to the file, not those of the file's rows.
    "loss\t-\t'm'",
    "loss\t'm'\t-",
    "import\t'i00'\t'i35\\x00'",
    "delete_rows\t'i'\t'j'",
    "schema\t-\t'm'",
    "schema\t'm'\t-",
    "put\ta\tf\t1\tfiled",
    "add\tz\tn\t1\t1",
]
LOGGED_CHANGES = ["add\tz\tn\t2\t10", "add\tz\tn\t3\t100", "delete_row\ta\t\tall"]


class Record:
    """The answers of one database, in groups.

    `data` also holds in a backup, `state` does not, and `clients` needs others' clients.
    """

    def __init__(self):
        self.answers = {"data": [], "state": [], "clients": []}

    def expect(self, group, question, answer):
        question = ["hql", question] if isinstance(question, str) else question
        self.answers[group].append({"question": question, "answer": shortened(answer)})

    def dump(self, group, table, cells):
        self.expect(group, f"DUMP TABLE '{table}'", lines(cells))


def lines(cells):
    return ["\t".join(map(str, cell)) for cell in cells]


def insert(table, cells):
    """A cell is ([timestamp,] row, column, value)."""
    return f"INSERT INTO '{table}' VALUES {', '.join(map(repr, cells))};"


def flush(site, *tables):
    for table in tables:
        site.output("flush", table)


def codecs_and_groups(site, record):
    blooms = ("none", "rows", "rows+cols", "rows --bits-per-item 16")
    groups = ", ".join(
        f"ACCESS GROUP g{codec} ({codec}) COMPRESSOR '{codec}' BLOOMFILTER '{bloom}' BLOCKSIZE 512"
        for codec, bloom in zip(CODECS, blooms, strict=True)
    )
    cells = [
        (5, f"r{row:03}", f"{codec}:q", f"{codec} {row} " * 8)
        for row in range(60)
        for codec in CODECS
    ]
    site.hql(f"CREATE TABLE codecs ({', '.join(CODECS)}, {groups} IN_MEMORY) DELETION_PROTECTION;")
    site.hql(insert("codecs", cells))
    flush(site, "codecs")
    # The halves share the files. The merged tablet has two references to each.
    for row in ("r020", "r030", "r040"):
        site.output("split", "codecs", row)
    site.output("merge", "codecs", "r030")
    site.output("hold", "codecs")
    record.dump("data", "codecs", cells)
    record.expect("data", ["starts", "codecs"], ["", "r020", "r040"])
    # A get of each row goes through the Bloom filters, and so fixes their hash.
    gets = "".join(f"SELECT * FROM codecs WHERE ROW = 'r{row:03}';" for row in range(61))
    record.expect("data", gets, lines(cell[1:] for cell in cells))
    columns = "".join(f"SELECT zstd:q FROM codecs WHERE ROW = 'r{row:03}';" for row in range(9))
    record.expect("data", columns, lines(cell[1:] for cell in cells[2:36:4]))
    record.expect(
        "data",
        "SHOW CREATE TABLE codecs",
        [
            "CREATE TABLE codecs (",
            *(f"  {codec}," for codec in CODECS),
            '  ACCESS GROUP gnone (none) BLOCKSIZE 512 COMPRESSOR "none" BLOOMFILTER "none",',
            '  ACCESS GROUP glz4 (lz4) BLOCKSIZE 512 COMPRESSOR "lz4" BLOOMFILTER "rows",',
            '  ACCESS GROUP gzstd (zstd) BLOCKSIZE 512 COMPRESSOR "zstd" BLOOMFILTER "rows+cols",',
            '  ACCESS GROUP gzlib (zlib) BLOCKSIZE 512 COMPRESSOR "zlib"'
            ' BLOOMFILTER "rows --bits-per-item 16" IN_MEMORY true',
            ") FIXED_TABLETS DELETION_PROTECTION;",
            "",
        ],
    )


def units_and_bytes(site, record):
    site.hql("CREATE NAMESPACE units; CREATE NAMESPACE 'units/deep';")
    site.wire().call(SET_NAMESPACE_ATTRIBUTES, b"/units", 1, b"owner", b"ann")
    record.expect("data", ["namespace_attributes", "/units"], ["owner", "ann"])
    for unit, tick in {"ns": 1, "us": 10**3, "ms": 10**6, "raw": 1}.items():
        table = f"units/deep/{unit}"
        cells = [(times * tick, "r", "f", f"{times} {unit}") for times in (10**12 + 1, 0, -3)]
        site.hql(f"CREATE TABLE '{table}' (f) TIMESTAMP_UNIT {unit}; {insert(table, cells)}")
        record.dump("data", table, cells)
    site.hql(r"CREATE TABLE bytes (f); INSERT INTO bytes VALUES (1, x'00', e'f:\0\t', x'0a00');")
    site.hql("INSERT INTO bytes VALUES (1, 'é', 'f', ''); RENAME TABLE bytes TO 'units/bytes';")
    record.dump("data", "units/bytes", [(1, r"\0", r"f:\0\t", r"\n\0"), (1, "é", "f", "")])


def retention(site, record):
    site.hql("""CREATE TABLE kept (two MAX_VERSIONS 2, aged TTL 30 DAYS, oldest TIME_ORDER DESC,
                                   raised MAX_VERSIONS 1, own, gone, misnamed);""")
    times = [NOW - days * DAY for days in (1, 2, 40)]
    families = ("two", "aged", "oldest", "raised", "gone", "misnamed")
    for time in times:  # In three files, so that no flush has applied a limit.
        site.hql(insert("kept", [(time, "r", family, "v") for family in families]))
        flush(site, "kept")
    client = site.wire()
    for qualifier, days in ((b"expired", 1), (b"lives", 30)):
        put = b"\x01\x23" + cli_wire.encode(b"own", qualifier, b"v")
        put += struct.pack("<qq", times[1], days * DAY // 1000)
        client.write(client.find(b"/kept"), b"r", put)
    site.hql("""ALTER TABLE kept MODIFY (raised MAX_VERSIONS 3) DROP (gone)
                                 RENAME COLUMN FAMILY (misnamed, renamed);""")
    visible = {
        "two": times[:2],
        "aged": times[:2],
        "oldest": times[::-1],
        "raised": times[:1],
        "own:lives": times[1:2],
        "renamed": times,
    }
    cells = [(time, "r", column, "v") for column, kept in visible.items() for time in kept]
    record.dump("data", "kept", cells)


def deletes(site, record, table, group):
    """Fills a table, and returns a script that deletes from it in every way."""
    columns = ("f:x", "f:y", "g:x")
    cells = [(time, row, c, "v") for row in "abcdefghij" for c in columns for time in (3, 2, 1)]
    site.hql(f"CREATE TABLE {table} (f, g, n COUNTER); {insert(table, cells)}")
    site.hql(insert(table, [("k", "n:sum", "+10"), ("k", "n:set", "+10"), ("k", "n:gone", "+1")]))
    flush(site, table)
    deleted = {
        "* FROM {} WHERE ROW = 'a' ALL_VERSIONS": lambda t, r, c: r == "a",
        "* FROM {} WHERE ROW = 'b' TIMESTAMP 2": lambda t, r, c: r == "b" and t <= 2,
        "f FROM {} WHERE ROW = 'c'": lambda t, r, c: r == "c" and c[0] == "f",
        "f FROM {} WHERE ROW = 'd' TIMESTAMP 1": lambda t, r, c: (t, r, c[0]) == (1, "d", "f"),
        "f:x FROM {} WHERE ROW = 'e' ALL_VERSIONS": lambda t, r, c: (r, c) == ("e", "f:x"),
        "f:y FROM {} WHERE ROW = 'f' VERSION 2": lambda t, r, c: (t, r, c) == (2, "f", "f:y"),
        "* FROM {} WHERE 'g' <= ROW < 'i' ALL_VERSIONS": lambda t, r, c: r in "gh",
    }
    later = [(1, "a", "f:x", "after its delete"), (1, "h", "g:x", "after its range's")]
    left = [cell for cell in cells if not any(hides(*cell[:3]) for hides in deleted.values())]
    left = sorted(left + later, key=lambda cell: cell[1])
    record.expect(group, f"DUMP TABLE {table} COLUMNS f, g", lines(left))
    record.expect(group, f"SELECT n FROM {table}", lines([("k", "n:set", 6), ("k", "n:sum", -5)]))

    counts = [("k", "n:sum", "-15"), ("k", "n:set", "=4"), ("k", "n:set", "+2")]
    script = "".join(f"DELETE {what.format(table)};" for what in deleted)
    script += f"DELETE n:gone FROM {table} WHERE ROW = 'k' ALL_VERSIONS;"
    return script + insert(table, later) + insert(table, counts)


def wide_rows(site, record):
    cells = [(1, "a", "f", "narrow")]
    cells += [(1, "wide", f"f:{column:04}", str(column)) for column in range(2000)]
    cells += [(time, "wide", "f:deep", "v") for time in range(300, 0, -1)]
    cells += [(1, "z", "f", "a value of many blocks " * 3000)]
    site.hql(f"CREATE TABLE wide (f) BLOCKSIZE 64; {insert('wide', cells)}")
    flush(site, "wide")
    record.dump("data", "wide", cells)
    record.expect("data", "SELECT f:1234 FROM wide WHERE ROW = 'wide'", ["wide\tf:1234\t1234"])
    record.expect("data", "SELECT f:'' FROM wide REVERSE KEYS_ONLY", ["z", "a"])


def indexes(site, record):
    site.hql("""CREATE TABLE places (land, tags, at, air, INDEX land, QUALIFIER INDEX tags,
                  SPATIAL INDEX at, SPATIAL INDEX air DIMENSIONS 3, late) INDEX_NODE_SIZE 256;""")
    long = "x" * 100  # An index cuts such a key, and adds its checksum.
    cells = []
    for i in range(400):  # Enough leaves for two levels of inner nodes.
        row = f"p{i:03}"
        cells += [(1, row, "land:q", f"{long * (i % 2)}{i % 50}"), (1, row, f"tags:t{i % 70}", "")]
        cells += [(1, row, "at", f"POINT({i % 20} {i // 20})"), (1, row, "air", f"BOX({i} 0 -{i})")]
    shapes = {
        "box": "BOX(30 30, 31 31)",
        "empty": "POINT EMPTY",
        "ewkt": "SRID=4326;LINESTRING(30 30, 32 32)",
        "json": '{"type":"Point","coordinates":[30,30]}',
        "none": "no shape",
        "wkb": struct.pack("<BIdd", 1, 1, 30, 30).hex(),
    }
    cells += [(1, row, "late", shape) for row, shape in shapes.items()]
    site.hql(insert("places", cells))
    flush(site, "places")
    site.hql("ALTER TABLE places ADD (SPATIAL INDEX late);")
    record.dump("data", "places", sorted(cells, key=lambda cell: cell[1]))

    def finds(column, test, rows):
        rows = [f"p{row:03}" if isinstance(row, int) else row for row in rows]
        select = f"SELECT {column} FROM places WHERE {test} KEYS_ONLY"
        record.expect("data", ["search", select], rows)

    finds("at", "land:q = '8'", range(8, 400, 50))
    finds("at", f"land = '{long}7'", range(7, 400, 50))
    finds("at", "EXISTS(tags:t69)", range(69, 400, 70))
    finds("at", "INTERSECTS(at, 'BOX(3 17, 4 18)')", [343, 344, 363, 364])
    finds("at", "NEAREST(at, 'POINT(7.1 2.3)', 2)", [47, 67])
    finds("at", "WITHIN(air, 'BOX(9.5 -1 -inf, 12.5 1 inf)')", [10, 11, 12])
    finds("late", "INTERSECTS(late, 'POINT(30 30)')", ["box", "ewkt", "json", "wkb"])
    finds("late", "NOT_A_SHAPE(late)", ["none"])


def import_of(folder, table):
    """The command of an import that replaces rows, and the cells that it makes."""
    rows = [(f"i{i:02}", f"c{i % 9}") for i in range(36)]
    (folder / "in.csv").write_text(
        "id,city,at\n" + "".join(f"{r},{c},1970-01-02\n" for r, c in rows)
    )
    command = ["import", "in.csv", "--table", table, "--replace", "--timestamp", "at"]
    command += ["--column", "id=", "--column", "at=", "--tablets", "2"]
    return command, [(DAY, row, "city", city) for row, city in rows]


def imported(site, record, folder):
    before = [(2 * DAY, "i00", "old", "replaced"), (1, "z", "old", "stays")]
    site.hql(f"CREATE TABLE imported (city, old, INDEX city); {insert('imported', before)}")
    command, cells = import_of(folder, "imported")
    site.output(*command)
    site.hql("DELETE * FROM imported WHERE ROW = 'i01';")
    record.dump("data", "imported", [cells[0], *cells[2:], before[1]])
    select = "SELECT city FROM imported WHERE city = 'c1' KEYS_ONLY"
    record.expect("data", ["search", select], ["i10", "i19", "i28"])


def snapshots(site, record):
    first, second, third = [(time, "r", "f", str(time)) for time in (1, 2, 3)]
    site.hql(f"""CREATE TABLE orders (f) SPLITS ('m'); {insert("orders", [first])}
                 CREATE SNAPSHOT monday OF TABLE orders; {insert("orders", [second])}
                 CREATE SNAPSHOT tuesday OF TABLE orders TTL 7 DAYS; {insert("orders", [third])}
                 CLONE SNAPSHOT tuesday TO cloned; RESTORE SNAPSHOT monday;
                 CREATE TABLE dropped (f); {insert("dropped", [second])} DROP TABLE dropped;""")
    record.dump("data", "orders", [first])
    record.dump("data", "cloned", [second, first])
    named = [["monday", "/orders"], ["tuesday", "/orders"]]
    record.expect("state", ["fields", "SHOW SNAPSHOTS", 0, 1], named)
    gone = [["dropped", "dropped"], ["orders", "replaced"]]
    record.expect("state", ["fields", "SHOW DROPPED TABLES", 0, 2], gone)
    record.answers["undone"] = {
        "CLONE SNAPSHOT monday TO undone": lines([first]),
        "RESTORE SNAPSHOT tuesday TO undone": lines([second, first]),
        "UNDROP TABLE dropped AS undone": lines([second]),
        "UNDROP TABLE orders AS undone": lines([third, second, first]),
    }


def settings(site, record):
    [token] = site.hql("""
        CREATE USER ann; CREATE USER bo;
        GRANT READ ON TABLE orders TO ann; GRANT ADMIN ON NAMESPACE units TO ann;
        GRANT WRITE ON TABLE cloned TO bo; GRANT MONITOR ON NAMESPACE '/' TO bo;
        CREATE TOKEN FOR ann;
        SET QUOTA request_rate = '5000' ON NAMESPACE units;
        SET QUOTA byte_rate = '16M' ON NAMESPACE units; SET QUOTA storage = '1G' ON NAMESPACE '/';
        SET LIMIT flush_size = '48M'; SET LIMIT merge_after = '3d';""")
    record.answers["token"] = token
    record.expect("data", "SHOW USERS", ["ann", "bo"])
    grants = [
        "GRANT READ ON TABLE '/orders' TO ann;",
        "GRANT ADMIN ON NAMESPACE '/units' TO ann;",
        "GRANT MONITOR ON NAMESPACE '/' TO bo;",
        "GRANT WRITE ON TABLE '/cloned' TO bo;",
    ]
    record.expect("data", "SHOW GRANTS", grants)
    quotas = [["/", "storage", "1G"], ["/units", "request_rate", "5000"]]
    quotas += [["/units", "byte_rate", "16M"]]
    record.expect("data", ["fields", "SHOW QUOTAS", 0, 1, 2], quotas)
    record.expect("data", ["stored_limits"], {"flush-size": "48M", "merge-after": "3d"})


def front_ends(site, record):
    """What only the clients of Bigtable and HBase can make, and keep in attributes."""
    young, few = {"max_age": {"seconds": 30 * 86_400}}, {"max_num_versions": 1}
    families = {kind: aggregate(kind) for kind in ("max", "min", "sum")}
    families["both"] = {"gc_rule": {"intersection": {"rules": [young, few]}}}
    families["either"] = {"gc_rule": {"union": {"rules": [young, few]}}}
    times = [NOW - days * DAY for days in (1, 2, 40)]
    instance = "projects/p/instances/i"
    cluster = f"{instance}/clusters/stele"
    with Stubs(site.bigtable) as stubs:
        table = stubs.create_table(instance, families, "t")
        for time, operand in zip(times, (4, -2, 9), strict=True):
            table.write(b"r", *(add(kind, b"q", 1000, operand) for kind in ("max", "min", "sum")))
            table.write(b"r", *(set_cell(f, b"q", time // 1000, b"v") for f in ("both", "either")))
            flush(site, "/p/i/t")
        backup = {"source_table": table.name, "expire_time": {"seconds": SECONDS + 7 * 86_400}}
        stubs.admin.CreateBackup(parent=cluster, backup_id="b", backup=backup)
    kept = [(times[0], "both:q"), (times[1], "both:q"), (times[0], "either:q")]
    kept = lines((time, "r", column, "v") for time, column in kept)
    record.expect("data", "DUMP TABLE '/p/i/t' COLUMNS both, either", kept)
    for kind, number in {"max": 9, "min": -2, "sum": 11}.items():
        record.expect("data", f"SELECT {kind} FROM '/p/i/t'", [f"r\t{kind}:q\t{number}"])
    declared = as_json(pb.Table(column_families=families))["columnFamilies"]
    for kind in ("max", "min", "sum"):
        folding = declared[kind]["valueType"]["aggregateType"]
        folding["stateType"] = folding["inputType"]
    record.expect("clients", ["bigtable_families", table.name], declared)
    record.expect("clients", ["bigtable_backups", cluster], [[f"{cluster}/backups/b", table.name]])

    connection = connect(site.thrift_port)
    connection.create_table("hbase", {"f": {"max_versions": 4, "time_to_live": 86_400}})
    connection.disable_table("hbase")
    connection.close()
    record.expect("clients", ["hbase_table", "hbase"], [4, 86_400, False])


def stream(site, record, folder):
    """Every kind of change, in files. The replica starts after those that would stop it."""
    site.hql("CREATE TABLE stream (f, n COUNTER, city) CHANGE_STREAM 1 DAYS FIXED_TABLETS;")
    site.hql(insert("stream", [(1, "lost", "f", "a cell that is set aside")]))
    flush(site, "stream")
    # Of the cell file and the change file, this is the first to be written.
    files = [path for path in folder.rglob("*.cell") if b"that is set aside" in path.read_bytes()]
    lost = "/".join(min(files, key=lambda path: int(path.stem.rpartition("-")[2])).parts[-3:])
    site.output("set-aside", lost, "--force")
    record.expect("state", ["files_aside"], [lost])
    command, _ = import_of(folder, "stream")
    site.output(*command[:-2], "--tablets", "1", "--column", "city=city:")
    site.hql("DELETE * FROM stream WHERE ROW =^ 'i' ALL_VERSIONS; ALTER TABLE stream ADD (g);")
    site.hql(insert("stream", [(1, "a", "f", "filed"), (1, "z", "n", "+1")]))
    site.output("split", "stream", "m")
    tail = site.output("tail", "stream", "--since", "oldest", "--until", "now", "--json")
    token = json.loads(tail.splitlines()[-1])["token"]
    site.output("replicate", "stream", "--as", "replica", "--from", site.address, "--once")
    record.answers["streams"] = [
        {"question": ["changes", "stream", "--after", token], "answer": LOGGED_CHANGES},
        {
            "question": ["changes", "stream", "--since", "oldest"],
            "answer": sorted(FILED_CHANGES + LOGGED_CHANGES),
        },
    ]


def stream_in_the_log(site, record):
    """The replica gets only the first of these, so it must go on from its position."""
    site.hql(insert("stream", [(2, "z", "n", "+10")]))
    site.output("replicate", "stream", "--as", "replica", "--from", site.address, "--once")
    site.hql(insert("stream", [(3, "z", "n", "+100")]))
    site.hql("DELETE * FROM stream WHERE ROW = 'a' ALL_VERSIONS;")
    record.expect("state", "SELECT * FROM replica", ["a\tf\tfiled", "z\tn\t11"])
    record.expect("state", "SELECT * FROM stream", ["z\tn\t111"])


def receipt(site, record, serial):
    site.add_once("/counts", f"r{serial}", serial, 5)
    record.expect("state", f"SELECT n FROM counts WHERE ROW = 'r{serial}'", [f"r{serial}\tn\t5"])
    record.answers.setdefault("receipts", []).append(["/counts", f"r{serial}", serial, 5])


def die_in_a_commit(site, record, rows, commits):
    """Commits a transaction over two tablets, on a server that is to exit within that."""
    url = f"{site.http}/v1/hql"
    within = {"transaction": post(url, {"hql": "BEGIN"})["transaction"]}
    cells = [(1, row, "f", "moved") for row in rows]
    commit_id = post(url, {"hql": insert("accounts", cells), **within})["commit_id"]
    with contextlib.suppress(ConnectionError):
        post(url, {"hql": "COMMIT", **within})
    assert site.process.wait(TIMEOUT_SECONDS) == INDUCED_EXIT
    gets = "".join(f"SELECT * FROM accounts WHERE ROW = '{row}';" for row in rows)
    record.expect("state", gets, lines(cell[1:] for cell in cells if commits))
    record.expect("state", ["committed", commit_id], commits)


def write_files(site, record, folder):
    """All that ends up in cell files and the catalog. Returns a script for `write_log`."""
    # So that deletes, operands and old rules of retention stay as they were written.
    site.hql("PAUSE COMPACTION; PAUSE MERGING;")
    record.expect("state", ["fields", "SHOW PAUSES", 0], [["compaction"], ["merging"]])
    for feature in (codecs_and_groups, units_and_bytes, retention, wide_rows, indexes):
        feature(site, record)
    for feature in (snapshots, settings, front_ends):
        feature(site, record)
    imported(site, record, folder)
    stream(site, record, folder)
    site.hql(deletes(site, record, "deletes", "data"))
    site.hql("CREATE TABLE accounts (f) SPLITS ('m'); CREATE TABLE counts (n COUNTER);")
    receipt(site, record, 1)
    return deletes(site, record, "logged", "state")


def write_log(site, record, script):
    """All that is left in the log."""
    site.hql(script)
    stream_in_the_log(site, record)
    receipt(site, record, 2)
    # A cluster rolls the first 128 of these into one object.
    site.hql(insert("counts", [("many", "n", "+1")]) * 150)
    record.expect("state", "SELECT n FROM counts WHERE ROW = 'many'", ["many\tn\t150"])
