"""Each mistake is named, and changes nothing."""

from types import SimpleNamespace

import pytest
from hbase_servers import CHEAP_JVM, HBaseDaemon, client_settings, is_listening
from import_harness import Proxy, url
from store_servers import free_port


@pytest.mark.parametrize("address", ["hbase://127.0.0.1", "hbase:///t", "hbase://127.0.0.1:x/t"])
def test_malformed_source(address, refusal):
    assert "hbase://HOST[:PORT]/[NS:]TABLE" in refusal(address)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--since", "yesterday"], "neither a time"),
        (["--since", "2026-02-30"], "neither a time"),
        (["--repair"], "requires --verify"),
        (["--threads", "0"], "--threads"),
        (["--min-versions", "f=x"], "[FAMILY=]N"),
        (["--min-versions", "nothing=1"], "which no table has"),
        (["--compact"], "give neither --framed nor --compact"),
        (["--framed"], "give neither --framed nor --compact"),
        (["--verify"], "data"),
    ],
)
def test_bad_flags(flags, message, plain, real_gateway, refusal):
    assert message in refusal(url(real_gateway, plain.name), *flags)


def test_unreachable_gateway(refusal):
    message = refusal(url(SimpleNamespace(port=free_port()), "t"))
    assert "cannot reach" in message and "refused" in message


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400 Bad Request\r\n\r\n", None])
def test_a_port_that_is_not_thrift(answer, refusal):
    with Proxy(None, on_request=lambda _: answer) as other:
        assert "is not a Thrift gateway" in refusal(url(other, "t"))


def test_thrift_2(real_hbase, refusal, tmp_path):
    gateway = SimpleNamespace(port=free_port())
    settings = client_settings(real_hbase.address) | {
        "hbase.regionserver.thrift.ipaddress": "127.0.0.1",
        "hbase.regionserver.thrift.port": gateway.port,
        "hbase.thrift.info.port": -1,
    }
    with HBaseDaemon(tmp_path / "gateway", settings, CHEAP_JVM, "thrift2.ThriftServer") as daemon:
        daemon.wait_until(lambda: is_listening(gateway.port))
        assert "Thrift 2" in refusal(url(gateway, "t"))


def test_missing_and_disabled_tables(plain, tangle, source, real_gateway, refusal):
    good = url(real_gateway, plain.name)
    assert "has no table" in refusal(good, url(real_gateway, "import_absent"))
    assert "--table is for one" in refusal(good, url(real_gateway, tangle.name), "--table", "t")
    name = source.create("f,VERSIONS=1")
    source.call("disable", name)
    assert f"{name}: it is disabled" in refusal(good, url(real_gateway, name))


@pytest.mark.parametrize(
    ("families", "message"),
    [
        ("a, z", "is missing"),
        ("a MAX_VERSIONS 2, 'a-b', z", "keeps fewer versions"),
        ("a, 'a-b', z TTL 1 DAYS", "for less time"),
        ("a COUNTER, 'a-b', z", "another kind of value"),
    ],
)
def test_incompatible_target(families, message, plain, tangle, real_gateway, target):
    target.hql(f"CREATE NAMESPACE import_space; CREATE TABLE '{tangle.path}' ({families})")
    assert message in target.error(url(real_gateway, plain.name), url(real_gateway, tangle.name))
    assert target.cells(tangle.path) == []
    assert plain.name.encode() not in target.hql("SHOW TABLES")


def test_a_gateway_that_goes_for_good(plain, real_gateway, target):
    with Proxy(real_gateway, on_request=lambda d: None if b"scanner" in d else d) as proxy:
        message = target.error(url(proxy, plain.name), "--timeout", "1s")
    assert f"copying {plain.name}: the gateway at" in message
