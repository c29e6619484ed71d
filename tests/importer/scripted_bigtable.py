"""A Bigtable on loopback whose answers a test writes, with Google's own messages."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from bigtable_clients import library, pb

NAME = "projects/p/instances/i/tables/t"
PATH = "p/i/t"
DATA, ADMIN = "google.bigtable.v2.Bigtable", "google.bigtable.admin.v2.BigtableTableAdmin"


def chunk(key=b"", family=None, qualifier=None, micros=0, value=b"", **fields):
    fields |= {"row_key": key, "timestamp_micros": micros, "value": value}
    if family is not None:
        fields["family_name"] = {"value": family}
    if qualifier is not None:
        fields["qualifier"] = {"value": qualifier}
    return fields


def row(key, value=b"v", micros=1000, family="f"):
    return chunk(key, family, b"q", micros, value, commit_row=True)


def reply(*chunks, **fields):
    return pb.ReadRowsResponse(chunks=chunks, **fields)


def fail(context, code, text="scripted"):
    context.abort(getattr(library("grpc").StatusCode, code), text)


def asks_for(request, key):
    def holds(rows):
        return (
            key >= rows.start_key_closed
            and key > rows.start_key_open
            and (not rows.end_key_open or key < rows.end_key_open)
            and (not rows.end_key_closed or key <= rows.end_key_closed)
        )

    return not request.rows.row_ranges or any(map(holds, request.rows.row_ranges))


class Scripted:
    """Replace a method, or set `table` and `samples`. `calls` has every call so far.

    `identity` is a key and a certificate for TLS.
    """

    def __init__(self, services=(DATA, ADMIN), identity=None):
        grpc = library("grpc")
        self.table = {"column_families": {"f": {}, "g": {}}}
        self.samples, self.calls = [], []
        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.unary_stream_rpc_method_handler
        methods = {
            DATA: {"ReadRows": stream, "SampleRowKeys": stream},
            ADMIN: {"GetTable": unary, "ListTables": unary},
        }
        self.server = grpc.server(ThreadPoolExecutor(16))
        for service in services:
            handlers = {name: kind(self._serve(name)) for name, kind in methods[service].items()}
            generic = grpc.method_handlers_generic_handler(service, handlers)
            self.server.add_generic_rpc_handlers([generic])
        if identity:
            credentials = grpc.ssl_server_credentials([identity])
            self.port = self.server.add_secure_port("127.0.0.1:0", credentials)
        else:
            self.port = self.server.add_insecure_port("127.0.0.1:0")
        self.url = f"bigtable{'s' if identity else ''}://127.0.0.1:{self.port}/{PATH}"
        self.server.start()

    def _serve(self, method):
        def encode(message):
            return message if isinstance(message, bytes) else message.SerializeToString()

        def serve(encoded, context):
            request = getattr(pb, f"{method}Request").FromString(encoded)
            headers = dict(context.invocation_metadata())
            self.calls.append(SimpleNamespace(method=method, request=request, headers=headers))
            answer = getattr(self, method)(request, context)
            return encode(answer) if "Table" in method else map(encode, answer)

        return serve

    def reads(self):
        return [call for call in self.calls if call.method == "ReadRows"]

    def GetTable(self, request, context):
        if not request.name.startswith(NAME):
            fail(context, "NOT_FOUND")
        return pb.Table(name=request.name, **self.table)

    def SampleRowKeys(self, request, context):
        return [pb.SampleRowKeysResponse(row_key=k, offset_bytes=n) for k, n in self.samples]

    def ReadRows(self, request, context):
        return [reply(row(b"r"))] if asks_for(request, b"r") else []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.stop(0).wait()
