"""What the real Bigtable may do and its emulator never does, played by a scripted server."""

import itertools
import os
import random
import subprocess
import threading
import time
from base64 import urlsafe_b64decode

import pytest
from bigtable_clients import pb
from hbase_servers import FULL, STELE
from import_harness import Proxy, Target, counts, run
from scripted_bigtable import ADMIN, DATA, NAME, PATH, Scripted, asks_for, chunk, fail, reply, row
from store_servers import TIMEOUT_SECONDS

SUM = {"value_type": {"aggregate_type": {"input_type": {"int64_type": {}}, "sum": {}}}}
TOKEN = "ya29.a-secret"
BREAKS = [
    ("UNAVAILABLE", ""),
    ("ABORTED", ""),
    ("DEADLINE_EXCEEDED", ""),
    ("CANCELLED", ""),
    ("INTERNAL", "Received RST_STREAM with error code 2"),
    ("RESOURCE_EXHAUSTED", "quota"),
]


@pytest.fixture
def server():
    with Scripted() as running:
        yield running


def until_cancelled(context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        ended.wait(TIMEOUT_SECONDS)


def chunks_of(rng, key, cells):
    """One of the many ways to send a row."""
    rank = {family: rng.random() for family in "fg"}
    chunks, last = [], (None, None)
    for family, qualifier, millis, value in sorted(cells, key=lambda c: (rank[c[0]], c[1], -c[2])):
        names_family = family != last[0] or rng.random() < 0.2
        names_qualifier = names_family or qualifier != last[1]
        last = (family, qualifier)
        cuts = sorted(rng.sample(range(1, len(value) + 1), min(len(value), rng.randrange(3))))
        pieces = [value[start:end] for start, end in itertools.pairwise([0, *cuts, len(value)])]
        head = chunk(
            key if not chunks or rng.random() < 0.2 else b"",
            family if names_family else None,
            qualifier if names_qualifier else None,
            millis * 1000,
        )
        for i, piece in enumerate(pieces):
            size = len(value) if i + 1 < len(pieces) else 0
            chunks.append((head if i == 0 else {}) | {"value": piece, "value_size": size})
    chunks[-1]["commit_row"] = True
    return chunks


@pytest.mark.parametrize("seed", range(40 if FULL else 3))
def test_any_legal_stream_with_any_breaks(seed, server, target):
    rng = random.Random(seed)

    def some_cells():
        columns = itertools.product("fg", (b"", b"\0", b"q", b"\xff"), range(3))
        chosen = rng.sample(list(columns), rng.randint(1, 8))
        return [(*column, rng.randbytes(rng.randrange(6))) for column in chosen]

    keys = sorted({bytes(rng.choices(b"\0am\xff", k=rng.randint(1, 4))) for _ in range(300)})
    rows = {key: some_cells() for key in keys}
    server.samples = [(b"a\0", 1), (b"m", 2), (b"", 3)]
    breaks = itertools.cycle(BREAKS)

    def read(request, context):
        pending = []
        for key in filter(lambda key: asks_for(request, key), keys):
            chunks = chunks_of(rng, key, rows[key])
            if rng.random() < 0.2:
                draft = chunks_of(rng, key, some_cells())
                kept = draft[: rng.randint(1, len(draft))]
                kept[-1].pop("commit_row", None)
                chunks = [*kept, {"reset_row": True}, *chunks]
            for one in chunks:
                pending.append(one)
                if rng.random() < 0.3:
                    yield reply(*pending)
                    pending = []
                    if rng.random() < 0.04:
                        fail(context, *next(breaks))
        yield reply(*pending, request_stats={})

    server.ReadRows = read
    copy = target.copy(server.url, "--threads", 1)
    expected = sorted((key, *cell) for key in keys for cell in rows[key])
    assert target.cells(PATH) == expected
    assert copy["cells"] == len(expected) and len(server.reads()) > 3 + len(BREAKS)
    assert counts(target.verify(server.url, "--threads", 1)) == {}


OPEN = chunk(b"r", "f", b"q", 1000, b"v")
SPLIT = OPEN | {"value_size": 2}
COMMIT = {"commit_row": True}


@pytest.mark.parametrize(
    ("chunks", "message"),
    [
        ([row(b"")], "has no key"),
        ([chunk(b"r", None, b"q") | COMMIT], "has no family"),
        ([OPEN, chunk(family="g") | COMMIT], "without a qualifier"),
        ([OPEN, row(b"s")], "another row begins"),
        ([row(b"r"), row(b"r")], "out of order"),
        ([row(b"r"), row(b"q")], "out of order"),
        ([row(b"a"), {"reset_row": True}], "between rows"),
        ([OPEN, {"reset_row": True, "value": b"v"}], "reset carries data"),
        ([OPEN], "ends before"),
        ([SPLIT | COMMIT], "middle of a value"),
        ([SPLIT, chunk(qualifier=b"other", value=b"v") | COMMIT], "another cell begins"),
        ([SPLIT, COMMIT], "stated size"),
        ([SPLIT, {"value": b"vv", "value_size": 2}], "stated size"),
        ([OPEN | {"value_size": -1}], "stated size"),
        ([OPEN, row(b"r")], "comes twice"),
        ([row(b"r", micros=1001)], "granularity is milliseconds"),
        ([row(b"r", family="new")], "has no family 'new'"),
        (b"\x0a\x7f", "malformed"),
    ],
)
def test_a_stream_that_breaks_the_rules(chunks, message, server, target):
    server.ReadRows = lambda *_: [chunks if isinstance(chunks, bytes) else reply(*chunks)]
    assert message in target.error(server.url)
    assert len(server.reads()) == 1


def test_a_row_outside_the_range(server, target):
    server.samples = [(b"m", 1)]
    server.ReadRows = lambda *_: [reply(row(b"r"))]
    assert "not asked for" in target.error(server.url)


def test_the_last_scanned_key_saves_work_but_skips_no_row(server, target):
    long = b"z" * 4096
    script = iter(
        [
            [reply(row(b"a")), reply(last_scanned_row_key=b"k")],
            [reply(OPEN, last_scanned_row_key=b"s")],
            [reply(row(b"r"), last_scanned_row_key=b"b"), reply(row(long))],
        ]
    )

    def read(request, context):
        if replies := next(script, None):
            yield from replies
            fail(context, "UNAVAILABLE")

    server.ReadRows = read
    target.copy(server.url)
    assert [cell[0] for cell in target.cells(PATH)] == [b"a", b"r", long]
    starts = [{"start_key_closed": b"k"}] * 2 + [{"start_key_open": long}]
    expected = [pb.RowSet(), *(pb.RowSet(row_ranges=[start]) for start in starts)]
    assert [call.request.rows for call in server.reads()] == expected


def test_a_big_message(server, target):
    values = [b"%d" % i * ((85 << 20) if FULL else (3 << 20)) for i in range(3)]
    chunks = [chunk(b"r", "f", b"", 1000 * (3 - i), value) for i, value in enumerate(values)]
    server.ReadRows = lambda *_: [reply(*chunks[:2], chunks[2] | COMMIT)]
    target.copy(server.url)
    check = target.verify(server.url)
    assert counts(check) == {} and check["bytes"] == sum(map(len, values))


def test_a_stall_and_a_cut_connection(server, target):
    def read(request, context):
        for key in filter(lambda key: asks_for(request, key), (b"a", b"b", b"c")):
            attempt = len(server.reads())
            if (key, attempt) == (b"b", 1):
                until_cancelled(context)
            yield reply(row(key, b"cut here" if (key, attempt) == (b"c", 2) else b"v"))

    server.ReadRows = read
    with Proxy(server, on_reply=lambda data: None if b"cut here" in data else data) as proxy:
        copy = target.copy(f"bigtable://127.0.0.1:{proxy.port}/{PATH}", "--timeout", "2s")
    assert copy["cells"] == 3 and len(server.reads()) >= 3
    assert [cell[4] for cell in target.cells(PATH)] == [b"v"] * 3


def test_a_source_that_never_gets_further(server, target):
    def read(request, context):
        yield reply(OPEN)
        fail(context, "UNAVAILABLE", "try again")

    server.ReadRows = read
    assert "try again" in target.error(server.url, "--timeout", "1s")
    assert len(server.reads()) > 3 and target.cells(PATH) == []


@pytest.mark.parametrize("code", ["NOT_FOUND", "PERMISSION_DENIED", "INTERNAL", "DATA_LOSS"])
def test_a_lasting_error_is_not_retried(code, server, target):
    server.ReadRows = lambda _, context: fail(context, code, "its own words")
    assert "its own words" in target.error(server.url)
    assert len(server.reads()) == 1


def test_a_killed_import_goes_on_and_counts_nothing_twice(server, stele):
    target = Target("--connect", stele.native_address)
    server.table = {"column_families": {"f": SUM}}
    keys = [b"%d" % i for i in range(10)]
    reached = threading.Event()

    def read(request, context):
        for key in filter(lambda key: asks_for(request, key), keys):
            yield reply(row(key, (7).to_bytes(8, "big")))
            # A checkpoint follows one of any two flushes, and a reply is the importer's cue.
            while not reached.is_set() and len(target.cells(PATH)) <= keys.index(key):
                yield reply()
            if key == keys[2] and not reached.is_set():
                reached.set()
                until_cancelled(context)

    server.ReadRows = read
    command = [STELE, "import", server.url, *target.where]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        stopped = reached.wait(TIMEOUT_SECONDS)
        process.kill()
    assert stopped
    copy = target.copy(server.url)
    assert copy["resumed"] and 7 <= copy["rows"] < 10
    assert target.cells(PATH) == [(key, "f", b"q", 1, b"7") for key in keys]


def test_settings_that_stele_lacks(server, target):
    hll = {"input_type": {"bytes_type": {}}, "hllpp_unique_count": {}}
    server.table = {
        "column_families": {"f": {"value_type": {"aggregate_type": hll}}},
        "granularity": "MICROS",
        "deletion_protection": True,
        "change_stream_config": {"retention_period": {"seconds": 86400}},
        "automated_backup_policy": {"frequency": {"seconds": 86400}},
        "row_key_schema": {"fields": [{"field_name": "k", "type_": {"float64_type": {}}}]},
    }
    server.ReadRows = lambda *_: [reply(row(b"r", b"sketch", micros=1001))]
    warnings = " ".join(target.load(server.url)["warnings"])
    assert all(word in warnings for word in ("HyperLogLog", "change stream", "row key schema"))
    assert target.cells(PATH, nanos_per_tick=1000) == [(b"r", "f", b"q", 1001, b"sketch")]


def test_a_target_with_coarser_timestamps(server, target):
    target.copy(server.url)
    server.table["granularity"] = "MICROS"
    assert "timestamps are coarser" in target.error(server.url)


@pytest.mark.parametrize(("bytes_each", "splits"), [(100, 75), (1 << 30, 150)])
def test_samples_are_thinned_unless_data_lies_between(bytes_each, splits, server, target):
    server.samples = [(b"%03d" % i, i * bytes_each) for i in range(150)]
    assert target.copy(server.url)["regions"] == splits + 1


def test_tables_are_listed_page_by_page(server, target):
    pages = {"": (["ta", "other"], "1"), "1": ([], "2"), "2": (["tb"], "")}

    def list_tables(request, _):
        ids, token = pages[request.page_token]
        tables = [{"name": f"{request.parent}/tables/{name}"} for name in ids]
        return pb.ListTablesResponse(tables=tables, next_page_token=token)

    server.ListTables = list_tables
    report = target.load(server.url + "*")
    assert [table["table"] for table in report["tables"]] == ["/p/i/ta", "/p/i/tb"]
    assert server.calls[0].headers["x-goog-request-params"] == "parent=projects%2Fp%2Finstances%2Fi"
    pages["2"] = ([], "1")
    assert "in a circle" in target.error(server.url + "*")


def test_rows_that_keep_changing_are_not_called_the_same(server, target):
    looks = itertools.count()
    server.ReadRows = lambda *_: [reply(row(b"r", b"%d" % next(looks)))]
    target.copy(server.url)
    result = run("import", server.url, "--verify", *target.where)
    assert result.returncode == 1 and b"1 row changing" in result.stdout
    assert b"no differences" not in result.stdout


def test_a_since_in_the_future_is_warned_of(server, target):
    target.copy(server.url)
    millis = time.time_ns() // 10**6
    assert target.load(server.url, "--since", millis)["warnings"] == []
    for since in (millis + 60_000, millis * 1000, 2**63 - 1):
        assert "in the future" in target.load(server.url, "--since", since)["warnings"][0]
        start = server.reads()[-1].request.filter.timestamp_range_filter.start_timestamp_micros
        assert start == min(since, (2**63 - 1) // 1000) * 1000


def make_identity(folder, address):
    key, certificate = folder / f"{address}.key", folder / f"{address}.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", f"subjectAltName=IP:{address}", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return (key.read_bytes(), certificate.read_bytes()), certificate


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    return tmp_path / "token"


def test_two_endpoints_with_tls_as_at_google(token, target, tmp_path):
    identity, roots = make_identity(tmp_path, "127.0.0.1")
    with Scripted([DATA], identity) as data, Scripted([ADMIN], identity) as admin:
        flags = ("--source-ca", roots, "--source-token-file", token, "--app-profile", "bulk load")
        assert "--admin-endpoint" in target.error(data.url, *flags)
        assert target.copy(data.url, *flags, "--admin-endpoint", f"127.0.0.1:{admin.port}")["cells"]
    name = NAME.replace("/", "%2F")
    assert [call.headers["x-goog-request-params"] for call in admin.calls] == [f"name={name}"]
    assert [call.method for call in data.calls] == ["SampleRowKeys", "ReadRows"]
    for call in data.calls:
        routing = f"table_name={name}&app_profile_id=bulk%20load"
        assert call.headers["x-goog-request-params"] == routing
        assert call.request.app_profile_id == "bulk load"
        features = pb.FeatureFlags.FromString(urlsafe_b64decode(call.headers["bigtable-features"]))
        assert features == pb.FeatureFlags(last_scanned_row_responses=True)
    for call in admin.calls + data.calls:
        assert call.headers["authorization"] == f"Bearer {TOKEN}"
        assert call.headers["google-cloud-resource-prefix"] == NAME


def test_a_server_that_cannot_prove_itself_gets_no_token(server, token, refusal, tmp_path):
    identity, roots = make_identity(tmp_path, "127.0.0.1")
    misnamed, its_roots = make_identity(tmp_path, "127.0.0.2")
    with Scripted(identity=identity) as unknown, Scripted(identity=misnamed) as other:
        for flags in (
            (unknown.url,),
            (unknown.url, "--source-ca", its_roots),
            (other.url, "--source-ca", its_roots),
            (server.url.replace("bigtable:", "bigtables:"), "--source-ca", roots),
        ):
            assert "cannot reach it with TLS" in refusal(*flags, "--source-token-file", token)
        assert "without TLS" in refusal(unknown.url.replace("bigtables:", "bigtable:"))
    assert unknown.calls == other.calls == server.calls == []


def test_files_as_editors_save_them(token, target, tmp_path):
    identity, roots = make_identity(tmp_path, "127.0.0.1")
    pem = roots.read_text()
    with Scripted(identity=identity) as server:
        flags = (server.url, "--source-token-file", token, "--source-ca", roots)
        token.write_text(f" {TOKEN} \n\n", "utf-8-sig", newline="\r\n")
        roots.write_text(pem + " \n", "utf-8-sig", newline="\r\n")
        assert target.copy(*flags)["cells"] == 1
        assert {call.headers["authorization"] for call in server.calls} == {f"Bearer {TOKEN}"}
        for damaged in (pem[:200], pem.replace("\n", "\n  ")):
            roots.write_text(damaged)
            assert "no certificate in well-formed PEM" in target.error(*flags)
        token.write_text(TOKEN, "utf-16")
        assert "in ASCII or UTF-8" in target.error(*flags)


def test_a_token_is_refreshed_in_the_middle(server, token, target):
    def read(request, context):
        if server.calls[-1].headers["authorization"] == "Bearer fresh":
            return [reply(row(b"r"))]
        # As a shell's redirection does, this leaves the file empty for a while.
        token.write_text("")
        threading.Timer(0.1, token.write_text, ["fresh"]).start()
        fail(context, "UNAUTHENTICATED")

    server.ReadRows = read
    assert target.copy(server.url, "--source-token-file", token)["cells"] == 1
    assert len(server.reads()) == 2


def test_a_token_is_never_shown(server, token, refusal, monkeypatch):
    monkeypatch.setenv("GRPC_TRACE", "all")
    monkeypatch.setenv("GRPC_VERBOSITY", "debug")
    server.GetTable = lambda _, context: fail(context, "UNAUTHENTICATED", f"{TOKEN} is stale")
    message = refusal(server.url, "--source-token-file", token)
    assert "refuses the access token" in message and "is stale" in message
    message += refusal(server.url, "--source-token-file", TOKEN)
    message += refusal(server.url.replace("//", f"//{TOKEN}@"))
    token.write_text(f'{{\n"private_key": "{TOKEN}"}}')
    message += refusal(server.url, "--source-token-file", token)
    assert "and nothing else" in message and TOKEN not in message


def test_no_credentials_are_sent_unasked(server, refusal):
    server.GetTable = lambda _, context: fail(context, "UNAUTHENTICATED")
    assert "wants an access token" in refusal(server.url)
    assert ["authorization" in call.headers for call in server.calls] == [False]


def test_bad_flags_reach_no_server(server, token, refusal, tmp_path):
    by_name = server.url.replace("127.0.0.1", "localhost")
    secure = server.url.replace("bigtable:", "bigtables:")
    os.mkfifo(tmp_path / "pipe")
    for message, *arguments in (
        ("without TLS only to", by_name, "--source-token-file", token),
        ("for one endpoint", server.url, by_name, "--source-token-file", token),
        ("regular file", server.url, "--source-token-file", tmp_path / "pipe"),
        ("is for TLS", server.url, "--source-ca", token),
        ("holds no certificate", secure, "--source-ca", token),
        ("are for HBase", server.url, "--framed"),
        ("are for Bigtable", f"hbase://127.0.0.1:{server.port}/t", "--app-profile", "a"),
        ("not both", server.url, f"hbase://127.0.0.1:{server.port}/t"),
        ("PROJECT/INSTANCE/TABLE", server.url, server.url + "/more"),
    ):
        assert message in refusal(*arguments)
    assert server.calls == []
