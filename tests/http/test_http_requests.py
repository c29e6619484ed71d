"""HTTP itself: the guards against other origins, bad requests, and limits."""

import json
from contextlib import ExitStack, suppress

import pytest
from cli_programs import wait_until
from http_servers import JSON, serving

HELP = json.dumps({"hql": "HELP"})


def post_head(length, more=""):
    lines = f"Content-Type: application/json\r\nContent-Length: {length}\r\n{more}"
    return f"POST /v1/hql HTTP/1.1\r\n{lines}\r\n".encode()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://proxy.test"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "other.test", "Origin": "http://other.test"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Host": "localhost, other.test"}, 403),
        ({"Host": ""}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Content-Encoding": "gzip"}, 415),
        ({"Content-Type": "Application/JSON; charset=utf-8"}, 200),
        ({"Host": "[::1]:9", "Origin": "http://[::1]:9", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "LOCALHOST:9"}, 200),
        ({"Host": "proxy.test", "Origin": "https://proxy.test"}, 200),
        ({"Origin": "https://proxy.test", "Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_only_its_own_origin_can_run_a_statement(http, headers, status):
    http.run("DROP NAMESPACE IF EXISTS made")
    assert http.post('{"hql": "CREATE NAMESPACE made"}', JSON | headers)[0] == status
    assert len(http.run("GET LISTING")[:-1]) == (status == 200)


def test_no_preflight_is_granted_and_no_get_runs_a_statement(http):
    asking = {"Origin": "http://other.test", "Access-Control-Request-Method": "POST"}
    for method in ("OPTIONS", "GET"):
        response = http.request(method, "/v1/hql?hql=HELP", headers=asking)
        assert (response.status, response.headers["Allow"]) == (405, "POST")
        assert not any(name.startswith("Access-Control") for name in response.headers)


def test_pages(http):
    assert http.request("GET", "/healthz?a=%ff&&b").body == b"ok\n"
    assert http.request("GET", "/readyz").body == b"ready\n"
    assert http.request("GET", "/healthz", headers={"Host": "other.test"}).status == 403
    assert http.request("GET", "/nope").status == 404
    assert http.request("POST", "/healthz").status == 405
    assert http.exchange(b"HEAD /healthz HTTP/1.0\r\n\r\n").endswith(b"\r\n\r\n")


BAD_BODIES = [
    (b"", "not JSON, at byte 1"),
    (b'{"hql": "HELP"} x', "not JSON"),
    (b'{"hql": "\xff"}', "ill-formed UTF-8"),
    (b'{"hql": "\\ud800"}', "surrogate"),
    (b'{"parameters": [1e999]}', "number overflow"),
    (b'"HELP"', "must be a JSON object"),
    (b"[" * 1_000_000, "must be a JSON object"),
    (b'{"parameters": ' + b"[" * 1_000_000, "parameters[0] must be"),
    (b'{"sql": "HELP"}', "unknown field 'sql'; the fields are hql, parameters"),
    (b'{"hql": "HELP", "hql": "HELP"}', "given twice"),
    (b'{"hql": 1}', "'hql' must be a string"),
    (b'{"hql": null, "transaction": null}', "no statement"),
    (b'{"parameters": {}}', "'parameters' must be an array"),
    (b'{"parameters": ["a", null]}', "parameters[1] must be"),
    (b'{"parameters": [{}]}', "parameters[0] must be"),
    (b'{"parameters": [{"base64": "", "integer": "1"}]}', "parameters[0] must be"),
    (b'{"parameters": [{"base64": "A!"}]}', "parameters[0] is not base64"),
    (b'{"parameters": [{"base64": "QUJD\\u0000QUJD"}]}', "parameters[0] is not base64"),
    (b'{"parameters": [{"integer": "1 REVERSE"}]}', "not a whole number"),
    (b'{"parameters": [' + b"0," * 100_001, "at most 100000 parameters"),
    (b'{"hql": "' + b" " * (2**24 + 1) + b'"}', "at most 16 MiB"),
]


@pytest.mark.parametrize(("body", "complaint"), BAD_BODIES, ids=range(len(BAD_BODIES)))
def test_a_bad_body_says_why(http, body, complaint):
    status, [error] = http.post(body)
    assert (status, error["code"]) == (400, "invalid_argument")
    assert complaint in error["message"]


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x00\xff\r\n\r\n", 400),
        (post_head(-1), 400),
        (post_head(1, "Content-Length: 2\r\n"), 400),
        (b"POST /v1/hql HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 411),
        (post_head(160 * 2**20 + 1), 413),
        (post_head(2**63), 413),
        (b"GET /" + b"a" * 100_000, 431),
        (b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 20_000, 431),
    ],
    ids=range(8),
)
def test_a_bad_head_is_refused_without_waiting_for_more(http, sent, status):
    assert http.exchange(sent).startswith(b"HTTP/1.1 %d " % status)


def test_requests_can_be_pipelined_but_a_refused_body_is_no_request(http):
    request = post_head(len(HELP)) + HELP.encode()
    last = b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n"
    assert http.exchange(request * 3 + last).count(b"HTTP/1.1 200") == 4
    refused = post_head(len(request), "Origin: null\r\n")
    assert http.exchange(refused + request).count(b"HTTP/1.1 ") == 1


def test_large_bodies_share_a_budget(http):
    with http.dial() as first:
        first.sendall(post_head(100 * 2**20, "Expect: 100-continue\r\n"))
        assert first.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        assert http.post(HELP + " " * 100_000)[1][0]["code"] == "overloaded"
        http.run("HELP")
    wait_until(lambda: http.post(HELP + " " * 100_000)[0] == 200)


def test_connections_are_capped(tmp_path):
    with serving(tmp_path, "--threads", "1", limits=["--nofile=200"]) as http:
        with ExitStack() as stack:
            peers = [stack.enter_context(http.dial()) for _ in range(21)]
            refusal = peers[-1].recv(4096)
            assert refusal.startswith(b"HTTP/1.1 503") and b"20 are open" in refusal

        def is_served():
            with suppress(ConnectionError):
                return http.request("GET", "/healthz").status == 200

        wait_until(is_served)
