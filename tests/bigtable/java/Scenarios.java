import static com.google.cloud.bigtable.admin.v2.models.GCRules.GCRULES;
import static com.google.cloud.bigtable.data.v2.models.Filters.FILTERS;
import static com.google.protobuf.ByteString.copyFromUtf8;

import com.google.api.core.ApiFuture;
import com.google.api.gax.rpc.ApiException;
import com.google.api.gax.rpc.StatusCode.Code;
import com.google.cloud.bigtable.admin.v2.BigtableTableAdminClient;
import com.google.cloud.bigtable.admin.v2.models.*;
import com.google.cloud.bigtable.data.v2.BigtableDataClient;
import com.google.cloud.bigtable.data.v2.models.*;
import com.google.common.base.CaseFormat;
import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import java.util.*;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Runs the scenario `name`, which may create a table of that name. */
final class Scenarios {
  private final BigtableDataClient data;
  private final BigtableTableAdminClient admin;
  private final String name;
  private final TableId table;

  Scenarios(BigtableDataClient data, BigtableTableAdminClient admin, String name) {
    this.data = data;
    this.admin = admin;
    this.name = name;
    this.table = TableId.of(name);
  }

  void run() throws Exception {
    getClass()
        .getDeclaredMethod(CaseFormat.LOWER_UNDERSCORE.to(CaseFormat.LOWER_CAMEL, name))
        .invoke(this);
  }

  private void schema() {
    var oldAndHidden =
        GCRULES.intersection().rule(GCRULES.maxAge(1, TimeUnit.HOURS)).rule(GCRULES.maxVersions(2));
    var nested = GCRULES.union().rule(GCRULES.maxVersions(5)).rule(oldAndHidden);
    admin.createTable(CreateTableRequest.of(name).addFamily("f", nested).addFamily("g"));
    equal(rules(admin.getTable(name)), Map.of("f", nested, "g", GCRULES.defaultRule()));
    equal(admin.listTables().contains(name), true);

    var changes = ModifyColumnFamiliesRequest.of(name).addFamily("h").dropFamily("f");
    Table changed = admin.modifyFamilies(changes.updateFamily("g", GCRULES.maxVersions(1)));
    equal(rules(changed), Map.of("g", GCRULES.maxVersions(1), "h", GCRULES.defaultRule()));
    write("r", set("g", "q", 1000, "old"));
    write("r", set("g", "q", 2000, "new"));
    admin.awaitConsistency(ConsistencyRequest.forReplication(name));
    equal(cells(data.readRow(table, "r")), "g:q@2=new");

    equal(admin.updateTable(UpdateTableRequest.of(name).setDeletionProtection(true))
              .isDeletionProtected(),
        true);
    refused(Code.FAILED_PRECONDITION, () -> admin.deleteTable(name));
    admin.updateTable(UpdateTableRequest.of(name).setDeletionProtection(false));
    admin.deleteTable(name);
    equal(admin.exists(name), false);
  }

  private void writes() {
    create();
    Mutation mutation = set("g", "", 0, "");
    for (int millis = 0; millis < 4; millis++) {
      mutation.setCell("f", "q", millis * 1000, "" + millis);
    }
    write("r", mutation);
    equal(cells(data.readRow(table, "r")), "f:q@3=3 f:q@2=2 f:q@1=1 f:q@0=0 g:@0=");
    var middle = Range.TimestampRange.create(1000, 3000);
    write("r", Mutation.create().deleteCells("f", copyFromUtf8("q"), middle).deleteFamily("g"));
    equal(cells(data.readRow(table, "r")), "f:q@3=3 f:q@0=0");
    write("r", Mutation.create().deleteRow().setCell("f", "q", 1000, "after"));
    equal(cells(data.readRow(table, "r")), "f:q@1=after");

    write(
        "now", Mutation.createUnsafe().setCell("f", "client", "v").setCell("f", "server", -1, "v"));
    for (String column : List.of("client", "server")) {
      long micros = data.readRow(table, "now").getCells("f", column).get(0).getTimestamp();
      equal(micros % 1000, 0L);
      equal(Math.abs(micros / 1000 - System.currentTimeMillis()) < 60_000, true);
    }
    equal(data.exists(table, "now"), true);
    equal(data.exists(table, "absent"), false);
  }

  @SuppressWarnings("try") // A batcher may be interrupted as it closes.
  private void bulk() throws Exception {
    create("01000", "03000");
    var written = new TreeSet<String>();
    try (var batcher = data.newBulkMutationBatcher(table)) {
      for (int i = 0; i < 5000; i++) {
        String key = "%05d".formatted(i * 7 % 5000);
        batcher.add(RowMutationEntry.create(key).setCell("f", "q", 1000, key));
        written.add(key);
      }
    }
    equal(keys(Query.create(table)), String.join(" ", written));

    var reads = new ArrayList<ApiFuture<Row>>();
    try (var batcher = data.newBulkReadRowsBatcher(table)) {
      List.of("04000", "absent", "00007").forEach(key -> reads.add(batcher.add(copyFromUtf8(key))));
    }
    equal(cells(reads.get(0).get()), "f:q@1=04000");
    equal(reads.get(1).get(), null);
    equal(cells(reads.get(2).get()), "f:q@1=00007");

    try {
      data.bulkMutateRows(BulkMutation.create(table)
                              .add("x", set("nope", "q", 0, ""))
                              .add("y", set("f", "q", 0, "")));
      throw new AssertionError("an unknown family was accepted");
    } catch (MutateRowsException error) {
      var failures = error.getFailedMutations().stream().map(
          f -> List.of(f.getIndex(), f.getError().getStatusCode().getCode()));
      equal(failures.toList(), List.of(List.of(0, Code.NOT_FOUND)));
    }
    equal(keys(Query.create(table).range("x", null)), "y");
  }

  private void ranges() {
    create("b2");
    fill("a", "b1", "b2", "b3", "c", "d");
    equal(keys(Query.create(table).range("b1", "c")), "b1 b2 b3");
    equal(keys(Query.create(table).range(
              Range.ByteStringRange.unbounded().startOpen("b1").endClosed("c"))),
        "b2 b3 c");
    equal(keys(Query.create(table).prefix("b")), "b1 b2 b3");
    equal(keys(Query.create(table).rowKey("d").rowKey("absent").rowKey("b1").prefix("b")),
        "b1 b2 b3 d");
    equal(keys(Query.create(table).limit(2)), "a b1");
    equal(keys(Query.create(table).range(null, "c").reversed(true).limit(3)), "b3 b2 b1");
  }

  private void filters() {
    create();
    write("r",
        set("f", "a", 1000, "x")
            .setCell("f", "a", 2000, "y")
            .setCell("f", "b", 1000, "z")
            .setCell("g", "c", 3000, "x"));
    var newest = FILTERS.limit().cellsPerColumn(1);
    var onlyG = FILTERS.family().exactMatch("g");
    var valueX = FILTERS.value().exactMatch("x");
    var valueZ = FILTERS.value().regex("z");
    expect(onlyG, "g:c@3=x");
    expect(chain(FILTERS.key().regex("r.*"), FILTERS.qualifier().regex("a|c"), newest),
        "f:a@2=y g:c@3=x");
    expect(chain(newest, valueX), "g:c@3=x");
    expect(FILTERS.qualifier().rangeWithinFamily("f").startOpen("a"), "f:b@1=z");
    expect(FILTERS.value().range().startClosed("y").endOpen("z"), "f:a@2=y");
    expect(FILTERS.timestamp().exact(2000L), "f:a@2=y");
    expect(chain(FILTERS.offset().cellsPerRow(1), FILTERS.limit().cellsPerRow(2),
               FILTERS.value().strip()),
        "f:a@1= f:b@1=");
    expect(FILTERS.interleave().filter(valueX).filter(onlyG), "f:a@1=x g:c@3=x g:c@3=x");
    expect(FILTERS.interleave()
               .filter(chain(onlyG, FILTERS.label("one")))
               .filter(chain(valueZ, FILTERS.label("two"))),
        "f:b@1=z#two g:c@3=x#one");
    expect(chain(FILTERS.interleave().filter(FILTERS.pass()).filter(chain(valueZ, FILTERS.sink())),
               onlyG),
        "f:b@1=z g:c@3=x");
    expect(FILTERS.condition(valueZ).then(onlyG).otherwise(FILTERS.pass()), "g:c@3=x");
    equal(data.readRow(table, "r", FILTERS.condition(FILTERS.block()).then(FILTERS.pass())), null);
  }

  private void bigValues() {
    create();
    byte[] bytes = new byte[20 << 20];
    new Random(1).nextBytes(bytes);
    ByteString value = ByteString.copyFrom(bytes);
    write("big", Mutation.create().setCell("f", copyFromUtf8("q"), value));
    equal(data.readRow(table, "big").getCells().get(0).getValue().equals(value), true);
  }

  private void transactions() {
    create();
    var mutation = ConditionalRowMutation.create(table, "r")
                       .condition(FILTERS.value().exactMatch("first"))
                       .then(set("g", "q", 0, "second"))
                       .otherwise(set("f", "q", 0, "first"));
    equal(data.checkAndMutateRow(mutation), false);
    equal(data.checkAndMutateRow(mutation), true);
    equal(cells(data.readRow(table, "r")), "f:q@0=first g:q@0=second");

    var rules = ReadModifyWriteRow.create(table, "r").increment("f", "n", -7).append("g", "q", "!");
    data.readModifyWriteRow(rules);
    Row row = data.readModifyWriteRow(rules);
    equal(number(row, "f"), -14L);
    equal(row.getCells("g").get(0).getValue(), copyFromUtf8("second!!"));
  }

  private void aggregates() {
    Map<String, Type> types =
        Map.of("sum", Type.int64Sum(), "min", Type.int64Min(), "max", Type.int64Max());
    var request = CreateTableRequest.of(name);
    types.forEach((family, type) -> request.addFamily(family, type));
    admin.createTable(request);
    for (ColumnFamily family : admin.getTable(name).getColumnFamilies()) {
      String id = family.getId();
      equal(family.getValueType(), types.get(id));
      var state = ByteString.copyFrom(Longs.toByteArray(4));
      write("r",
          Mutation.create()
              .addToCell(id, "q", 1000, 5)
              .addToCell(id, "q", 1000, -3)
              .mergeToCell(id, "q", 1000, state));
    }
    Row row = data.readRow(table, "r");
    equal(
        List.of(number(row, "sum"), number(row, "min"), number(row, "max")), List.of(6L, -3L, 5L));
    refused(Code.INVALID_ARGUMENT, () -> write("r", set("sum", "q", 0, "v")));
  }

  private void sampling() {
    create("g", "p");
    fill("a", "h", "p", "z");
    List<KeyOffset> samples = data.sampleRowKeys(table);
    equal(samples.stream().map(sample -> sample.getKey().toStringUtf8()).toList(),
        List.of("g", "p", ""));
    List<Query> shards = Query.create(table).shard(samples);
    equal(shards.stream().map(this::keys).toList(), List.of("a", "h", "p z"));
  }

  private void dropRange() {
    create("b2");
    fill("a", "b1", "b2", "c");
    admin.dropRowRange(name, "b");
    equal(keys(Query.create(table)), "a c");
    admin.dropAllRows(name);
    fill("b1");
    equal(keys(Query.create(table)), "b1");
  }

  // A code that the client retried would end as DEADLINE_EXCEEDED.
  private void errors() {
    create();
    fill("r");
    refused(Code.ALREADY_EXISTS, this::create);
    refused(Code.NOT_FOUND, () -> data.readRow(TableId.of("absent"), "r"));
    refused(Code.NOT_FOUND, () -> write("r", set("nope", "q", 0, "v")));
    refused(Code.INVALID_ARGUMENT, () -> data.readRow(table, "r", FILTERS.value().regex("(")));
    refused(Code.INVALID_ARGUMENT, () -> write("", set("f", "q", 0, "v")));
    refused(Code.INVALID_ARGUMENT, () -> write("r", set("f", "q", 1001, "v")));
    refused(Code.FAILED_PRECONDITION,
        ()
            -> data.readModifyWriteRow(
                ReadModifyWriteRow.create(table, "r").increment("f", "q", 1)));
    refused(Code.UNIMPLEMENTED, () -> data.prepareStatement("SELECT 1", Map.of()));
  }

  private void cancel() {
    for (int i = 0; i < 100; i++) {
      String first = "%04d".formatted(i);
      var rows = data.readRows(Query.create(TableId.of("long")).range(first, null));
      equal(rows.iterator().next().getKey().toStringUtf8(), first);
      rows.cancel();
    }
  }

  private void resume() {
    int count = 0;
    for (Row row : data.readRows(Query.create(TableId.of("long")))) {
      equal(row.getKey().toStringUtf8(), "%04d".formatted(count));
      if (++count == 10) {
        Driver.restartServer();
      }
    }
    equal(count, 3001);
  }

  private void create(String... splits) {
    var request = CreateTableRequest.of(name).addFamily("f").addFamily("g");
    List.of(splits).forEach(split -> request.addSplit(copyFromUtf8(split)));
    admin.createTable(request);
  }

  private void write(String key, Mutation mutation) {
    data.mutateRow(RowMutation.create(table, key, mutation));
  }

  private void fill(String... keys) {
    var bulk = BulkMutation.create(table);
    List.of(keys).forEach(key -> bulk.add(key, set("f", "q", 1000, key)));
    data.bulkMutateRows(bulk);
  }

  private String keys(Query query) {
    return data.readRows(query)
        .stream()
        .map(row -> row.getKey().toStringUtf8())
        .collect(Collectors.joining(" "));
  }

  private void expect(Filters.Filter filter, String cells) {
    equal(cells(data.readRow(table, "r", filter)), cells);
  }

  private static Mutation set(String family, String qualifier, long micros, String value) {
    return Mutation.create().setCell(family, qualifier, micros, value);
  }

  private static Filters.Filter chain(Filters.Filter... filters) {
    var chain = FILTERS.chain();
    List.of(filters).forEach(chain::filter);
    return chain;
  }

  private static Map<String, GCRules.GCRule> rules(Table described) {
    return described.getColumnFamilies().stream().collect(
        Collectors.toMap(ColumnFamily::getId, ColumnFamily::getGCRule));
  }

  /** Shows a row as "family:qualifier@millis=value#label ...". */
  private static String cells(Row row) {
    var shown = new StringJoiner(" ");
    for (RowCell cell : row.getCells()) {
      String labels = cell.getLabels().stream().map(l -> "#" + l).collect(Collectors.joining());
      shown.add("%s:%s@%d=%s%s".formatted(cell.getFamily(), cell.getQualifier().toStringUtf8(),
          cell.getTimestamp() / 1000, cell.getValue().toStringUtf8(), labels));
    }
    return shown.toString();
  }

  private static long number(Row row, String family) {
    return Longs.fromByteArray(row.getCells(family).get(0).getValue().toByteArray());
  }

  private static void equal(Object got, Object want) {
    if (!Objects.equals(got, want)) {
      throw new AssertionError("got %.2000s, want %.2000s".formatted(got, want));
    }
  }

  private static void refused(Code code, Runnable call) {
    try {
      call.run();
    } catch (ApiException error) {
      if (error.getStatusCode().getCode() == code) {
        return;
      }
      throw error;
    }
    throw new AssertionError("want " + code + ", but the call succeeded");
  }
}
