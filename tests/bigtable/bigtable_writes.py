"""Mutations, rules and calls that the tests of writes share. Each call takes a `Table`."""

import struct

from bigtable_clients import library

DELETE_ROW = {"delete_from_row": {}}


def int64(number):
    return struct.pack(">q", number)


def aggregate(kind):
    """A ColumnFamily that holds a "sum", "min" or "max"."""
    field = kind if kind == "sum" else f"{kind}_"
    input_type = {"int64_type": {"encoding": {"big_endian_bytes": {}}}}
    return {"value_type": {"aggregate_type": {"input_type": input_type, field: {}}}}


def fold(kind, family, qualifier, micros, value):
    """`kind` is "add_to_cell" or "merge_to_cell", and `value` a Value or None."""
    place = {
        "family_name": family,
        "column_qualifier": {"raw_value": qualifier},
        "timestamp": {"raw_timestamp_micros": micros},
    }
    return {kind: place | {"input": value}}


def add(family, qualifier, micros, number):
    return fold("add_to_cell", family, qualifier, micros, {"int_value": number})


def delete_column(family, qualifier, start=0, end=0):
    bounds = {"start_timestamp_micros": start, "end_timestamp_micros": end}
    column = {"family_name": family, "column_qualifier": qualifier}
    return {"delete_from_column": column | {"time_range": bounds if start or end else None}}


def delete_family(family):
    return {"delete_from_family": {"family_name": family}}


def increment(family, qualifier, amount):
    return {"family_name": family, "column_qualifier": qualifier, "increment_amount": amount}


def append(family, qualifier, suffix):
    return {"family_name": family, "column_qualifier": qualifier, "append_value": suffix}


def entry(key, *mutations, **idempotency):
    return {"row_key": key, "mutations": mutations, "idempotency": idempotency or None}


def bulk(table, entries, **options):
    """The name of each entry's code. Checks that each is reported once."""
    replies = table.stubs.data.MutateRows(table_name=table.name, entries=entries, **options)
    answers = sorted((each for reply in replies for each in reply.entries), key=lambda e: e.index)
    assert [answer.index for answer in answers] == list(range(len(entries)))
    assert all(answer.HasField("status") for answer in answers)
    names = {code.value[0]: code.name for code in library("grpc").StatusCode}
    return [names[answer.status.code] for answer in answers]


def check(table, key, predicate=None, if_true=(), if_false=()):
    return table.stubs.data.CheckAndMutateRow(
        table_name=table.name,
        row_key=key,
        predicate_filter=predicate,
        true_mutations=if_true,
        false_mutations=if_false,
    ).predicate_matched


def modify(table, key, *rules):
    """The cells of the reply, as Table.read gives them."""
    row = table.stubs.data.ReadModifyWriteRow(table_name=table.name, row_key=key, rules=rules).row
    return [
        (row.key, family.name, column.qualifier, cell.timestamp_micros, cell.value)
        for family in row.families
        for column in family.columns
        for cell in column.cells
    ]
