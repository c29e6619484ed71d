import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.BufferedMutatorParams;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.CheckAndMutateResult;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Row;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.regionserver.NoSuchColumnFamilyException;

/** Multi. */
final class ClientChecksBatches extends ClientChecksBase {
  static void addTo(Support.Checks checks) {
    checks.add("mixedBatch", ClientChecksBatches::mixedBatch)
        .add("failuresInABatch", ClientChecksBatches::failuresInABatch)
        .add("rowMutations", ClientChecksBatches::rowMutations)
        .add("conditionsInABatch", ClientChecksBatches::conditionsInABatch)
        .add("bufferedMutator", ClientChecksBatches::bufferedMutator)
        .add("bigReplies", ClientChecksBatches::bigReplies)
        .add("orderPastAFullReply", ClientChecksBatches::orderPastAFullReply);
  }

  private static void mixedBatch() throws Exception {
    for (String p : List.of("-blocking", "-async")) {
      table.put(List.of(put("b1" + p, "a:q@1=1", "z:q@1=2"), put("x1" + p, "a:q@1=3")));
      List<Row> actions = List.of(put("x2" + p, "a:q@1=4"), increment("b2" + p, 6), get("b1" + p),
          new Delete(b("x1" + p)), get("b0"), new Append(b("x2" + p)).addColumn(A, Q, b("5")),
          get("b1" + p).addFamily(Z), increment("b2" + p, 1));
      Object[] results = new Object[actions.size()];
      if (p.equals("-async")) {
        results = async.batchAll(actions).get().toArray();
      } else {
        table.batch(actions, results);
      }
      expect("", show(results[0]));
      expect(6L, count(results[1]));
      expect("a:q@1=1 z:q@1=2", show(results[2]));
      expect("", show(results[4]));
      expect("a:q=45", show(results[5]));
      expect("z:q@1=2", show(results[6]));
      expect(7L, count(results[7]));
      expectCells("", get("x1" + p));
    }
  }

  private static void failuresInABatch() throws Exception {
    table.put(put("fail-text", "a:q@1=text"));
    Object[] results = failingBatch(put("fail-1", "a:q@1=1", "none:q=2", "z:q@1=3"),
        put("fail-2", "a:q@1=4"), increment("fail-text", 1), get("fail-text").addFamily(b("none")),
        get("fail-text"), put("fail-3", "b:q@1=5"));
    expect(NoSuchColumnFamilyException.class, results[0].getClass());
    expect(DoNotRetryIOException.class, results[2].getClass());
    expect(NoSuchColumnFamilyException.class, results[3].getClass());
    expect("a:q@1=text", show(results[4]));
    expectCells("", get("fail-1"));
    expectCells("a:q@1=4", get("fail-2"));
    expectCells("b:q@1=5", get("fail-3"));
  }

  private static void rowMutations() throws Exception {
    byte[] row = b("atomic");
    table.put(put("atomic", "z:q@1=old"));
    Result result = table.mutateRow(RowMutations.of(
        List.of(put("atomic", "b:q@1=new"), new Delete(row).addFamily(Z), increment("atomic", 3),
            new Append(row).addColumn(A, R, b("hidden")).setReturnResults(false),
            new Append(row).addColumn(B, R, b("x")))));
    expect(3L, count(result));
    expect(2, result.size());
    expect("x", Support.text(result.getValue(B, R)));
    expectCells(
        "a:r=hidden b:q@1=new b:r=x", get("atomic").addColumn(A, R).addFamily(B).addFamily(Z));

    RowMutations failing = RowMutations.of(
        List.of(put("atomic", "z:q@2=never"), new Increment(row).addColumn(B, Q, 1)));
    Support.assertThrows(DoNotRetryIOException.class, () -> async.mutateRow(failing).get());
    expectCells("", get("atomic").addFamily(Z));

    RowMutations both = RowMutations.of(List.of(put("atomic", "b:s@3=v"), increment("atomic", 1)));
    CheckAndMutate once = CheckAndMutate.newBuilder(row).ifNotExists(B, b("s")).build(both);
    expect(4L, count(table.checkAndMutate(once).getResult()));
    expect(false, table.checkAndMutate(once).isSuccess());
    expect(false, async.checkAndMutate(once).get().isSuccess());
    expect(4L, count(table.get(get("atomic"))));
  }

  private static CheckAndMutate.Builder ifNew(String row) {
    return CheckAndMutate.newBuilder(b(row)).ifNotExists(B, Q);
  }

  private static void conditionsInABatch() throws Exception {
    table.put(put("cas-1", "b:q@1=taken"));
    List<Row> actions = List.of(ifNew("cas-1").build(put("cas-1", "b:q@2=no")), get("cas-1"),
        ifNew("cas-2").build(put("cas-2", "b:q@2=yes")), ifNew("xcas").build(increment("xcas", 9)),
        RowMutations.of(List.of(put("cas-3", "b:q@1=v"), increment("cas-3", 2))),
        put("cas-4", "b:q@1=plain"));
    Object[] results = new Object[actions.size()];
    table.batch(actions, results);
    expect(false, ((CheckAndMutateResult) results[0]).isSuccess());
    expect("b:q@1=taken", show(results[1]));
    expect(true, ((CheckAndMutateResult) results[2]).isSuccess());
    expect(9L, count(((CheckAndMutateResult) results[3]).getResult()));
    expect(2L, count(results[4]));
    expectCells("b:q@1=taken", get("cas-1"));
    expectCells("b:q@2=yes", get("cas-2"));
    expectCells("b:q@1=plain", get("cas-4"));
  }

  private static void bufferedMutator() throws Exception {
    List<Get> gets = new ArrayList<>();
    try (BufferedMutator mutator = connection.getBufferedMutator(
             new BufferedMutatorParams(NAME).writeBufferSize(100_000))) {
      for (int i = 0; i < 2000; i++) {
        String row = (i % 2 == 0 ? "buffered-" : "xbuffered-") + i;
        mutator.mutate(put(row, "a:q@1=" + i));
        gets.add(i % 100 == 0 ? get(row).addFamily(A) : get(row));
      }
    }
    Result[] results = table.get(gets);
    for (int i = 0; i < results.length; i++) {
      expect("a:q@1=" + i, show(results[i]));
    }
  }

  /** More than one of Stele's replies holds. */
  private static void bigReplies() throws Exception {
    table.put(new Put(b("big")).addColumn(Z, Q, new byte[4 << 20]));
    List<Get> gets = Collections.nCopies(11, get("big"));
    for (Result result : table.get(gets)) {
      expect(4 << 20, result.rawCells()[0].getValueLength());
    }
    for (Result result : async.getAll(gets).get()) {
      expect(4 << 20, result.rawCells()[0].getValueLength());
    }
  }

  /** What has to be sent again is not overtaken by what follows it. */
  private static void orderPastAFullReply() throws Exception {
    table.put(new Put(b("full")).addColumn(Z, Q, new byte[4 << 20]));
    table.put(put("full-taken", "a:q@1=once"));
    List<Row> actions = new ArrayList<>(Collections.nCopies(9, get("full")));
    actions.addAll(List.of(get("full-taken"), new Delete(b("full-taken")),
        increment("full-count", 1), new Delete(b("full-count"))));
    Object[] results = new Object[actions.size()];
    table.batch(actions, results);
    expect("a:q@1=once", show(results[9]));
    expectCells("", get("full-taken"));
    expectCells("", get("full-count"));
  }

  private ClientChecksBatches() {}
}
