"""The real happybase, installed on first use, and a client of the calls that it lacks."""

import functools
import hashlib
import importlib
import sys
from pathlib import Path

from store_servers import TIMEOUT_SECONDS, installed

HERE = Path(__file__).resolve().parent
SETTINGS = [(t, p) for t in ("buffered", "framed") for p in ("binary", "compact")]


@functools.cache
def library(name):
    """happybase, or a module that comes with it, such as thriftpy2 or Hbase_thrift."""
    if name != "happybase":
        library("happybase")
        return importlib.import_module(name)
    pins = HERE / "requirements.txt"
    version = hashlib.sha256(pins.read_bytes()).hexdigest()[:8]
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
    folder = installed(
        f"happybase-{version}-{sys.implementation.cache_tag}",
        sys.executable,
        lambda to: [*pip, "--requirement", pins, "--target", to],
    )
    sys.path.append(str(folder))
    return importlib.import_module(name)


@functools.cache
def api():
    """The structs, exceptions and service of Stele's own hbase.thrift."""
    path = HERE.parents[1] / "src/thriftapi/hbase.thrift"
    return library("thriftpy2").load(str(path), "stele_thrift")


def connect(port, **options):
    """A happybase.Connection."""
    timeout_millis = TIMEOUT_SECONDS * 1000
    return library("happybase").Connection("127.0.0.1", port, timeout_millis, **options)


def full_client(connection):
    """Makes any call of `api()` over a buffered, binary `connection`."""
    protocol = library("thriftpy2.protocol").TBinaryProtocol(
        connection.transport, decode_response=False
    )
    return library("thriftpy2.thrift").TClient(api().Hbase, protocol)


def failure(call, *arguments, **options):
    """The name of the exception that a call must raise, then a colon and its text."""
    try:
        call(*arguments, **options)
    except library("thriftpy2.thrift").TException as error:
        text = error.message
        return f"{type(error).__name__}: {text.decode() if isinstance(text, bytes) else text}"
    raise AssertionError("the call succeeded")
