"""Stele's .proto files against the descriptors in Google's Python client.

A top-level message is compared with the one of its name, and any message with each that it stands
for as the type of a field. Bytes may stand for a string or a message, as they do on the wire.
"""

import subprocess

from bigtable_clients import library
from hbase_servers import SOURCES


def official(name, api):
    if wrapper := getattr(library(f"google.cloud.{api}.types"), name, None):
        return wrapper.pb().DESCRIPTOR
    message = getattr(library("google.longrunning.operations_pb2"), name, None)
    return message and message.DESCRIPTOR


def compiled(root, files, scratch):
    output = scratch / "descriptors"
    options = ["--include_imports", f"--descriptor_set_out={output}"]
    subprocess.run(["protoc", "-I", root, *options, *files], check=True)
    parsed = library("google.protobuf.descriptor_pb2").FileDescriptorSet.FromString(
        output.read_bytes()
    )
    # One pool, as in one program, also refuses a name that two files define.
    pool = library("google.protobuf.descriptor_pool").DescriptorPool()
    return [pool.AddSerializedFile(file.SerializeToString()) for file in parsed.file]


def with_nested(messages):
    for message in messages:
        yield message
        yield from with_nested(message.nested_types)


class Comparison:
    def __init__(self, files):
        self.complaints, self.fields, self._seen = [], 0, set()
        for file in files:
            api = "bigtable_admin_v2" if file.name.endswith("admin.proto") else "bigtable_v2"
            for name, message in file.message_types_by_name.items():
                if theirs := official(name, api):
                    self._compare(message, theirs)
        compared = {ours for ours, _ in self._seen}
        for file in files:
            for message in with_nested(file.message_types_by_name.values()):
                if message.full_name not in compared:
                    self.complaints.append(f"{message.name}: Google has no such message")

    def _compare(self, ours, theirs):
        if (ours.full_name, theirs.full_name) in self._seen:
            return
        self._seen.add((ours.full_name, theirs.full_name))
        for field in ours.fields:
            self.fields += 1
            if complaint := self._fault(field, theirs.fields_by_number.get(field.number)):
                self.complaints.append(f"{ours.name}.{field.name}: {complaint}")

    def _fault(self, ours, theirs):
        if theirs is None:
            return "Google has no field of this number"
        # Python's client adds an underscore to a name such as `type`.
        if ours.name != theirs.name.removesuffix("_"):
            return f"is {theirs.name}"
        if ours.is_repeated != theirs.is_repeated:
            return "is repeated" if theirs.is_repeated else "is not repeated"
        if oneof_of(ours) != oneof_of(theirs) and not (is_alone(ours) and is_alone(theirs)):
            return f"is in the oneof {oneof_of(theirs)}"
        if ours.type == ours.TYPE_BYTES and theirs.type in (ours.TYPE_STRING, ours.TYPE_MESSAGE):
            return None
        if ours.type != theirs.type:
            types = library("google.protobuf.descriptor_pb2").FieldDescriptorProto.Type
            return f"has {types.Name(theirs.type)}"
        if ours.message_type:
            self._compare(ours.message_type, theirs.message_type)
        for value in ours.enum_type.values if ours.enum_type else ():
            same = theirs.enum_type.values_by_name.get(value.name)
            if same is None or same.number != value.number:
                return f"Google has no {value.name} = {value.number}"
        return None


def oneof_of(field):
    return field.containing_oneof and field.containing_oneof.name


def is_alone(field):
    """Whether it is a message that excludes no other field, so that a oneof changes nothing."""
    oneof = field.containing_oneof
    return field.message_type and (oneof is None or len(oneof.fields) == 1)


def test_our_messages_are_googles(tmp_path):
    files = sorted((SOURCES / "src").glob("bigtable*/*.proto"))
    comparison = Comparison(compiled(SOURCES / "src", files, tmp_path))
    assert comparison.complaints == []
    assert comparison.fields > 200


def test_each_kind_of_departure_is_noticed(tmp_path):
    (tmp_path / "wrong.proto").write_text("""
        syntax = "proto3";
        message Invented {}
        message RowRange { bytes start_key_closed = 1; }
        message ReadRowsRequest {
          enum View { REQUEST_STATS_FULL = 0; }
          message Rows { bytes row_keys = 1; }
          bytes name = 1;
          Rows rows = 2;
          repeated bytes filter = 3;
          sint64 rows_limit = 4;
          View request_stats_view = 6;
          bool extra = 99;
        }
    """)
    comparison = Comparison(compiled(tmp_path, [tmp_path / "wrong.proto"], tmp_path))
    assert sorted(comparison.complaints) == [
        "Invented: Google has no such message",
        "ReadRowsRequest.extra: Google has no field of this number",
        "ReadRowsRequest.filter: is not repeated",
        "ReadRowsRequest.name: is table_name",
        "ReadRowsRequest.request_stats_view: Google has no REQUEST_STATS_FULL = 0",
        "ReadRowsRequest.rows_limit: has TYPE_INT64",
        "RowRange.start_key_closed: is in the oneof start_key",
        "Rows.row_keys: is repeated",
    ]
