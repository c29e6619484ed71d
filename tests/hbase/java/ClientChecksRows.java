import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.filter.BinaryComparator;
import org.apache.hadoop.hbase.filter.Filter;
import org.apache.hadoop.hbase.filter.SingleColumnValueFilter;
import org.apache.hadoop.hbase.filter.ValueFilter;
import org.apache.hadoop.hbase.io.TimeRange;
import org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException;
import org.apache.hadoop.hbase.util.Bytes;

/** Get and Mutate. */
final class ClientChecksRows extends ClientChecksBase {
  static void addTo(Support.Checks checks) {
    checks.add("gets", ClientChecksRows::gets)
        .add("deletes", ClientChecksRows::deletes)
        .add("increments", ClientChecksRows::increments)
        .add("appends", ClientChecksRows::appends)
        .add("expiry", ClientChecksRows::expiry)
        .add("comparisons", ClientChecksRows::comparisons)
        .add("conditions", ClientChecksRows::conditions)
        .add("unknownFamilies", ClientChecksRows::unknownFamilies)
        .add("extremes", ClientChecksRows::extremes)
        .add("withoutCodec", ClientChecksRows::withoutCodec);
  }

  private static void gets() throws Exception {
    table.put(put("get", "z:q@1=z", "a:q@1=1", "a:q@2=2", "a:q@3=3", "a:r@2=r", "b:@4="));
    expectCells("a:q@3=3 a:r@2=r b:@4= z:q@1=z", new Get(b("get")));
    expectCells("a:q@3=3 a:q@2=2", get("get").readVersions(2).addColumn(A, Q));
    expectCells("a:r@2=r z:q@1=z", get("get").addFamily(Z).addColumn(A, R));
    expectCells("a:q@2=2 a:r@2=r", get("get").setTimeRange(2, 3));
    expectCells("", get("get").setTimeRange(2, 2));
    expectCells("a:q@1=1 b:@4=", get("get").setTimeRange(4, 5).setColumnFamilyTimeRange(A, 0, 2));
    expectCells(
        "a:q@2=2", get("get").setRowOffsetPerColumnFamily(1).setMaxResultsPerColumnFamily(1));
    expectCells("a:r@2=r",
        get("get").setFilter(new ValueFilter(CompareOperator.EQUAL, new BinaryComparator(R))));
    expectCells("", get("get-nothing"));
    expect(true, table.exists(get("get")));
    expect(false, table.exists(get("get").addColumn(B, Q)));
    expect(new boolean[] {true, false}, table.exists(List.of(get("get"), get("get-nothing"))));
    expect("z:q@1=z", show(async.get(get("get").addFamily(Z)).get()));

    long before = System.currentTimeMillis();
    table.put(put("get-now", "a:q=1"));
    long time = table.get(get("get-now")).rawCells()[0].getTimestamp();
    Support.assertTrue(before <= time && time <= System.currentTimeMillis(), "at " + time);
  }

  private static void deletes() throws Exception {
    byte[] row = b("delete");
    table.put(put("delete", "a:q@1=", "a:q@2=", "a:q@3=", "a:q@4=", "a:q@5=", "a:r@2=", "a:r@6=",
        "b:q@1=", "b:q@2=", "b:r@2=", "b:r@7=", "z:q@8=", "z:r@" + FUTURE + "="));
    table.delete(new Delete(row).addColumn(A, Q, 3));
    expectCells("a:q@5= a:q@4= a:q@2= a:q@1=", get("delete").addColumn(A, Q));
    table.delete(new Delete(row).addColumn(A, Q).addColumn(A, Q).addColumn(A, b("absent")));
    expectCells("a:q@2= a:q@1=", get("delete").addColumn(A, Q));
    table.delete(new Delete(row).addColumns(A, R, 5));
    expectCells("a:q@2= a:q@1= a:r@6=", get("delete").addFamily(A));
    table.delete(new Delete(row).addFamilyVersion(B, 2));
    expectCells("b:q@1= b:r@7=", get("delete").addFamily(B));
    table.delete(new ArrayList<>(List.of(new Delete(row).addFamily(A, 2))));
    expectCells("a:r@6=", get("delete").addFamily(A));
    async.delete(new Delete(row, 7)).get();
    expectCells("z:q@8= z:r@" + FUTURE + "=", get("delete"));
    table.delete(new Delete(row));
    expectCells("z:r@" + FUTURE + "=", get("delete"));
  }

  private static void increments() throws Exception {
    Increment dated = new Increment(b("dated")).setTimestamp(5).addColumn(A, Q, 1);
    expect(5L, table.increment(dated).rawCells()[0].getTimestamp());
    expect(true, table.increment(dated).rawCells()[0].getTimestamp() > 6);
    expect(5L, count(table.increment(increment("count", 5))));
    expect(5L, count(async.increment(increment("count", 0)).get()));
    expect(Long.MIN_VALUE + 4, table.incrementColumnValue(b("count"), A, Q, Long.MAX_VALUE));
    expect(3, table.get(get("count")).size());
    expect(true, table.increment(increment("count", 1).setReturnResults(false)).isEmpty());
    expect(Long.MIN_VALUE + 5, count(table.get(get("count"))));
    expect(1L, count(table.increment(increment("count", 1).setTimeRange(0, 5))));

    Result both =
        table.increment(new Increment(b("count-2")).addColumn(Z, Q, 1).addColumn(A, Q, 2));
    expect(show(table.get(get("count-2"))), show(both));
    table.put(new Put(b("count-3")).addColumn(A, Q, FUTURE, Bytes.toBytes(7L)));
    expect(FUTURE + 1, table.increment(increment("count-3", 1)).rawCells()[0].getTimestamp());

    table.put(put("count-4", "a:q@1=text"));
    Support.assertThrows(DoNotRetryIOException.class,
        () -> table.increment(increment("count-4", 1).addColumn(B, Q, 1)));
    expectCells("a:q@1=text", get("count-4"));
  }

  private static void appends() throws Exception {
    Append append = new Append(b("append")).addColumn(A, Q, b("x"));
    expect("a:q=x", show(table.append(append)));
    expect("a:q=xx", show(async.append(append).get()));
    expect(null, table.append(append.setReturnResults(false)).getValue(A, Q));
    expectCells("a:q=xxx a:q=xx a:q=x", get("append"));
  }

  private static void expiry() throws Exception {
    long hour = 3_600_000;
    long then = System.currentTimeMillis() - hour;
    table.put(put("ttl", "a:q@" + then + "=gone").setTTL(hour / 2));
    table.put(List.of(put("ttl", "a:r@" + then + "=kept").setTTL(2 * hour)));
    table.put(put("ttl", "b:q@1=forever").setTTL(Long.MAX_VALUE));
    expectCells("a:r=kept b:q@1=forever", get("ttl"));

    table.increment(increment("ttl-2", 1).setTTL(1));
    long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
    while (table.exists(get("ttl-2"))) {
      Support.assertTrue(System.nanoTime() < deadline, "the counter does not expire");
    }
  }

  /** The operators for which a condition on a:q of `row` holds. */
  private static String holding(String row, byte[] given) throws IOException {
    StringJoiner held = new StringJoiner(" ");
    for (CompareOperator op : EnumSet.range(CompareOperator.LESS, CompareOperator.GREATER)) {
      CheckAndMutate.Builder test = CheckAndMutate.newBuilder(b(row)).ifMatches(A, Q, op, given);
      if (table.checkAndMutate(test.build(put(row, "b:q=1"))).isSuccess()) {
        held.add(op.name());
      }
    }
    return held.toString();
  }

  private static void comparisons() throws Exception {
    String allButOne = "LESS LESS_OR_EQUAL EQUAL GREATER_OR_EQUAL GREATER";
    expect(allButOne, holding("compare", null));
    expect("", holding("compare", b("5")));
    table.put(put("compare", "a:q@1=4", "a:q@2=5"));
    expect("LESS LESS_OR_EQUAL NOT_EQUAL", holding("compare", b("4")));
    expect("LESS_OR_EQUAL EQUAL GREATER_OR_EQUAL", holding("compare", b("5")));
    expect("NOT_EQUAL GREATER_OR_EQUAL GREATER", holding("compare", b("5\\x00")));
    expect("NOT_EQUAL GREATER_OR_EQUAL GREATER", holding("compare", b("\\xFF")));
    expect("NOT_EQUAL", holding("compare", null));
    table.put(put("compare", "a:q@3="));
    expect(allButOne, holding("compare", b("")));
    expect("NOT_EQUAL GREATER_OR_EQUAL GREATER", holding("compare", b("5")));
  }

  private static CheckAndMutate.Builder when(String value) {
    return CheckAndMutate.newBuilder(b("if")).ifEquals(B, Q, b(value));
  }

  private static void conditions() throws Exception {
    table.put(put("if", "b:q@1=old", "b:q@" + FUTURE + "=new"));
    expect(false, table.checkAndMutate(when("old").build(put("if", "z:q=no"))).isSuccess());
    CheckAndMutate.Builder early = when("old").timeRange(TimeRange.at(1));
    expect(true, async.checkAndMutate(early.build(put("if", "z:r@5=yes"))).get().isSuccess());
    // The put is not eclipsed by the cell that was checked.
    expect(true, table.checkAndMutate(when("new").build(put("if", "b:q=newer"))).isSuccess());
    expectCells("b:q@" + FUTURE + "=newer z:r@5=yes", new Get(b("if")));

    expect(2L, count(table.checkAndMutate(when("newer").build(increment("if", 2))).getResult()));
    expect(null, table.checkAndMutate(when("other").build(increment("if", 2))).getResult());
    for (String value : List.of("no", "yes")) {
      Filter filter = new SingleColumnValueFilter(Z, R, CompareOperator.EQUAL, b(value));
      CheckAndMutate delete = CheckAndMutate.newBuilder(b("if")).ifMatches(filter).build(
          new Delete(b("if")).addFamily(Z));
      expect(value.equals("yes"), table.checkAndMutate(delete).isSuccess());
    }
    expectCells("", get("if").addFamily(Z));
  }

  private static void unknownFamilies() throws Exception {
    byte[] row = b("unknown");
    byte[] none = b("none");
    for (Support.Action action :
        List.<Support.Action>of(()
                                    -> table.get(get("unknown").addFamily(none)),
            ()
                -> results(table, new Scan().addFamily(none)),
            ()
                -> table.put(put("unknown", "a:q=1", "none:q=1")),
            ()
                -> table.delete(new Delete(row).addFamily(none)),
            ()
                -> table.incrementColumnValue(row, none, Q, 1),
            ()
                -> table.checkAndMutate(CheckAndMutate.newBuilder(row).ifNotExists(none, Q).build(
                    put("unknown", "a:q=1"))))) {
      Support.assertThrows(NoSuchColumnFamilyException.class, action);
    }
    expectCells("", get("unknown"));
  }

  private static void extremes() throws Exception {
    byte[] row = new byte[30_000];
    byte[] qualifier = new byte[60_000];
    byte[] value = new byte[3 << 20];
    Random random = new Random(1);
    List.of(row, qualifier, value).forEach(random::nextBytes);
    row[0] = ',';
    for (Durability durability : Durability.values()) {
      value[0] = (byte) durability.ordinal();
      table.put(new Put(row).addColumn(Z, qualifier, value).setDurability(durability));
      Support.assertTrue(Arrays.equals(value, table.get(new Get(row)).getValue(Z, qualifier)),
          "with " + durability);
    }
  }

  private static void withoutCodec() throws Exception {
    try (Connection plain = connectWith("hbase.client.default.rpc.codec", "");
         Table inline = plain.getTable(NAME)) {
      inline.put(List.of(put("inline-1", "a:q@1=1", "a:r@1=2"), put("inline-2", "z:q@2=3")));
      expect("a:q@1=1 a:r@1=2", show(inline.get(get("inline-1"))));
      expect("z:q@2=3", show(inline.get(List.of(get("inline-1"), get("inline-2")))[1]));
      expect(4L, count(inline.increment(increment("inline", 4))));
      Scan scan = new Scan().setStartStopRowForPrefixScan(b("inline-")).setMaxResultSize(1);
      expect(List.of("a:q@1=1 a:r@1=2", "z:q@2=3"),
          results(inline, scan).stream().map(ClientChecksBase::show).toList());
    }
  }

  private ClientChecksRows() {}
}
