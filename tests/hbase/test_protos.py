"""Stele's .proto files against the descriptors compiled into HBase's client."""

import subprocess

from hbase_servers import SOURCES, run_java


def departures(root, files, scratch):
    """What ProtoChecks objects to, and how many fields it has compared."""
    descriptors = scratch / "descriptors"
    options = ["--include_imports", "--include_source_info", f"--descriptor_set_out={descriptors}"]
    subprocess.run(["protoc", "-I", root, *options, *files], check=True)
    *complaints, summary = run_java("ProtoChecks", None, descriptors).splitlines()
    return complaints, int(summary.split()[0])


def test_our_messages_are_hbases(tmp_path):
    files = sorted((SOURCES / "src").glob("hbase*/*.proto"))
    complaints, fields = departures(SOURCES / "src", files, tmp_path)
    # Stele only reads these fields, and HBase's client always sends them.
    assert complaints == [
        "ExecProcedureRequest as IsProcedureDoneRequest.procedure: has LABEL_OPTIONAL",
        "Get.row: has LABEL_REQUIRED",
        "BinaryComparator.comparable: has LABEL_REQUIRED",
    ]
    assert fields > 200


def test_each_kind_of_departure_is_noticed(tmp_path):
    (tmp_path / "wrong.proto").write_text("""
        syntax = "proto2";
        message Invented {}
        message TableName { required bytes qualifier = 1; }
        message ServerName {
          optional bytes host_name = 1;
          optional sint32 port = 2;
          optional bool extra = 99;
        }
        message Get { required bytes row = 1; optional uint32 max_versions = 6; }
        message TableState { enum State { ENABLED = 1; } required State state = 1; }
        // Also GetTableStateResponse.
        message GetTableStateRequest { required TableName table_name = 1; }
    """)
    assert departures(tmp_path, [tmp_path / "wrong.proto"], tmp_path)[0] == [
        "Invented: HBase has no such message",
        "TableName.qualifier: is namespace",
        "TableName: lacks qualifier",
        "ServerName.host_name: has LABEL_REQUIRED",
        "ServerName.port: has type UINT32",
        "ServerName.extra: HBase has no field of this number",
        "Get.max_versions: defaults to 1",
        "TableState.state: HBase has no ENABLED = 1",
        "GetTableStateRequest as GetTableStateResponse.table_name: is a TableState",
    ]
