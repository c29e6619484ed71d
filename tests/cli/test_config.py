"""The config file and the log of `stele serve`."""

import json
import re
import subprocess
import urllib.request
from datetime import datetime

import pytest
from cli_programs import STELE, error, output


@pytest.fixture
def config(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "stele.toml").write_text(text, encoding)
        return tmp_path / "stele.toml"

    return write


def test_a_file_alone_is_enough_as_notepad_saves_it(config, data):
    text = f"""# A comment
        data = '{data}'
        port = 0
        thrift-port = "off"  # Another
        memory = 67_108_864
        direct-io = false
        http-allow-host = [
          "a.test",
          "b.test",
        ]
    """
    command = [STELE, "serve", "--config", config(text.replace("\n", "\r\n"), "utf-8-sig")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            banner = server.stdout.buffer.read1().decode()
            assert "happybase" not in banner and data.exists()
            url = re.search(r"http://\S+", banner)[0] + "/healthz"
            request = urllib.request.Request(url, headers={"Host": "b.test"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request
            ) as reply:
                assert reply.status == 200
        finally:
            server.kill()


def test_flags_override_it(serve, config, tmp_path):
    text = f"data = '{tmp_path}/other'\nport = 'off'\nthrift-port = 'off'\nmemory = '32M'\n"
    server = serve("--memory", "64M", "--config", config(text), "--thrift-port", "0")
    assert server.hql("SHOW TABLES") == "" and server.stop() == 0
    assert "happybase" in server.process.stdout.read()
    assert not (tmp_path / "other").exists()


def test_every_flag_is_a_key(config, data):
    flags = set(re.findall(r"(?m)^ +--([a-z-]+)", output("serve", "--help")))
    assert len(flags) > 25
    for key in flags - {"config", "data", "etcd"}:
        assert f"'{key}': it takes" in error(
            "serve", "--data", data, "--config", config(f"{key} = 1.5")
        )


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("nope = 1", "'nope': unknown key"),
        ("config = 'x'", "unknown key"),
        ("http_port = 1", "write http-port"),
        ("[serve]", "no sections"),
        ("port = 65536", "'65536' is neither a port"),  # Though a flag overrides it.
        ("port = [1, 2]", "a string or a whole number"),
        ("threads = 2", "cannot redefine"),
        ("host = localhost", "parsing"),
        ("host = ''", "cannot be empty"),
        ("memory = '1X'", "'memory'"),
        ("memory = -1", "'memory'"),
        ("memory = '15M'", "minimum of 16 MiB"),
        ("direct-io = 'yes'", "true or false"),
        ("log-level = 'loud'", "loud"),
        ("http-allow-host = ['http://a']", "without a scheme"),
        ("lease = '2s'", "requires etcd"),
    ],
)
def test_a_mistake_names_its_line(config, data, line, complaint):
    path = config(f"threads = 1\n\n{line}\n")
    message = error("serve", "--data", data, "--port", "0", "--config", path)
    assert f"{path}:3: " in message and complaint in message
    assert not data.exists()


def test_a_file_that_cannot_be_used_says_why(config, tmp_path):
    assert "No such file" in error("serve", "--config", tmp_path / "nope")
    assert "Is a directory" in error("serve", "--config", tmp_path)
    assert "UTF-16" in error("serve", "--config", config("port = 0", "utf-16"))
    assert "[--data,--etcd] is required" in error("serve", "--config", config(""))
    assert ":2: 'etcd': give only one" in error("serve", "--config", config("data='a'\netcd='b'"))


@pytest.mark.parametrize(("level", "logged"), [("info", ["info"]), ("warning", [])])
def test_the_log_has_a_level(serve, level, logged):
    server = serve("--log-format", "json", "--log-level", level)
    assert server.stop() == 0
    assert [json.loads(line)["level"] for line in server.log().splitlines()] == logged


def test_a_json_log_is_one_line_whatever_the_text(tmp_path):
    (tmp_path / "file").touch()
    name = bytes(tmp_path / "file") + b'/"\\\n\xff\x1b\xe2\x80\xa8'
    [line] = error("serve", "--data", name, "--port", "0", "--log-format", "json").splitlines()
    record = json.loads(line)
    assert record["level"] == "error" and '"\\\n\ufffd\x1b\u2028' in record["message"]
    assert datetime.fromisoformat(record["time"]).tzinfo is not None
