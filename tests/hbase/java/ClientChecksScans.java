import java.io.IOException;
import java.util.List;
import java.util.StringJoiner;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.filter.BinaryComparator;
import org.apache.hadoop.hbase.filter.Filter;
import org.apache.hadoop.hbase.filter.InclusiveStopFilter;
import org.apache.hadoop.hbase.filter.PageFilter;
import org.apache.hadoop.hbase.filter.PrefixFilter;
import org.apache.hadoop.hbase.filter.RowFilter;
import org.apache.hadoop.hbase.filter.SingleColumnValueFilter;
import org.apache.hadoop.hbase.filter.WhileMatchFilter;
import org.apache.hadoop.hbase.util.Bytes;

/** Scan, over the rows l7 to m2, which lie on both sides of the split, and over wide rows. */
final class ClientChecksScans extends ClientChecksBase {
  private static final int WIDE_CELLS = 3000;

  static void addTo(Support.Checks checks) throws IOException {
    for (String row : "l7 l8 l9 m m1 m2".split(" ")) {
      table.put(put(row, "a:q@1=" + row, "a:r@1=", "z:q@1="));
    }
    for (String row : List.of("wide-1", "wide-2")) {
      Put put = new Put(b(row));
      for (int i = 0; i < WIDE_CELLS; i++) {
        put.addColumn(i % 2 == 0 ? A : Z, Bytes.toBytes(i), new byte[200]);
      }
      table.put(put);
    }
    checks.add("bounds", ClientChecksScans::bounds)
        .add("limits", ClientChecksScans::limits)
        .add("haltingFilters", ClientChecksScans::haltingFilters)
        .add("partsOfRows", ClientChecksScans::partsOfRows)
        .add("wideRows", ClientChecksScans::wideRows)
        .add("oneInstant", ClientChecksScans::oneInstant)
        .add("metrics", ClientChecksScans::metrics);
  }

  private static Scan scan(String start, boolean withStart, String stop, boolean withStop) {
    return new Scan()
        .withStartRow(b(start), withStart)
        .withStopRow(b(stop), withStop)
        .setReversed(start.compareTo(stop) > 0);
  }

  private static Scan all() {
    return scan("l", true, "n", false);
  }

  private static String keys(List<Result> results) {
    return String.join(" ", results.stream().map(result -> Support.text(result.getRow())).toList());
  }

  /** With both clients. */
  private static void expectRows(String rows, Scan scan) throws Exception {
    expect(rows, keys(results(table, new Scan(scan))));
    expect(rows, keys(async.scanAll(new Scan(scan)).get()));
  }

  private static void bounds() throws Exception {
    for (int caching : new int[] {1, 2, 100}) {
      expectRows("l7 l8 l9 m m1 m2", all().setCaching(caching));
      expectRows("m2 m1 m l9 l8 l7", scan("n", true, "l", false).setCaching(caching));
    }
    expectRows("l8 l9 m", scan("l8", true, "m1", false));
    expectRows("l9 m m1", scan("l8", false, "m1", true));
    expectRows("l9 m", scan("l9", true, "m", true));
    expectRows("m1 m l9", scan("m1", true, "l8", false));
    expectRows("m l9 l8", scan("m1", false, "l8", true));
    expectRows("l9", scan("m", false, "l9", true));
    expectRows("m", scan("m", true, "m", true));
    expectRows("", scan("l8", false, "l9", false));
  }

  private static void limits() throws Exception {
    for (int caching : new int[] {1, 100}) {
      expectRows("l7 l8 l9", all().setLimit(3).setCaching(caching));
      expectRows("l7 l8 l9 m", all().setLimit(4).setCaching(caching).setMaxResultSize(1));
      expectRows("m2 m1", scan("n", true, "l", false).setLimit(2).setCaching(caching));
      expectRows("l7 l7 l8 l8",
          all().setLimit(2).setAllowPartialResults(true).setBatch(2).setCaching(caching));
    }
  }

  private static Filter until(String row) {
    return new WhileMatchFilter(
        new RowFilter(CompareOperator.NOT_EQUAL, new BinaryComparator(b(row))));
  }

  private static void haltingFilters() throws Exception {
    expectRows("l7 l8 m m1", all().setFilter(new PageFilter(2)));
    expectRows("l7 l8 m m1", all().setFilter(new PageFilter(2)).setCaching(2));
    expectRows("l8", all().setFilter(new PrefixFilter(b("l8"))));
    expectRows("l7 l8 l9 m", all().setFilter(new InclusiveStopFilter(b("m"))));
    // A halt ends the whole scan only if it comes in a reply with no rows.
    expectRows("", all().setFilter(until("l7")));
    expectRows("l7 l8", all().setFilter(until("l9")).setCaching(2));
    expectRows("l7 l8 m m1 m2", all().setFilter(until("l9")).setCaching(3));
  }

  /** Each result's count of cells, with a plus if its row goes on. */
  private static String shape(Scan scan) throws IOException {
    StringJoiner text = new StringJoiner(" ");
    for (Result result : results(table, scan)) {
      text.add(result.size() + (result.mayHaveMoreCellsInRow() ? "+" : ""));
    }
    return text.toString();
  }

  private static Scan twoRows() {
    return scan("l9", true, "m", true);
  }

  private static void partsOfRows() throws Exception {
    expect("3 3", shape(twoRows().setMaxResultSize(1)));
    expect("2+ 1 2+ 1", shape(twoRows().setBatch(2)));
    expect("2+ 1 2+ 1", shape(twoRows().setBatch(2).setMaxResultSize(1)));
    expect("3 3", shape(twoRows().setBatch(3).setCaching(1)));
    expect("1+ 1+ 1 1+ 1+ 1", shape(twoRows().setAllowPartialResults(true).setMaxResultSize(1)));
    Filter wholeRows = new SingleColumnValueFilter(A, Q, CompareOperator.NOT_EQUAL, b("x"));
    expect("3 3",
        shape(twoRows().setAllowPartialResults(true).setMaxResultSize(1).setFilter(wholeRows)));
  }

  private static Scan wide() {
    return new Scan().setStartStopRowForPrefixScan(b("wide-"));
  }

  private static void wideRows() throws Exception {
    expect("3000 3000", shape(wide()));
    expect("3000", shape(wide().setMaxResultSize(50_000).setLimit(1)));
    expect("1400+ 1400+ 200 1400+ 1400+ 200", shape(wide().setBatch(1400)));
    List<Result> parts =
        results(table, wide().setAllowPartialResults(true).setMaxResultSize(50_000));
    Support.assertTrue(parts.size() > 20, "only " + parts.size() + " parts");
    List<Cell> joined = parts.stream().flatMap(part -> part.listCells().stream()).toList();
    List<Result> whole = async.scanAll(wide()).get();
    expect(whole.stream().flatMap(row -> row.listCells().stream()).toList(), joined);
    expect(table.get(get("wide-1")).listCells(), whole.get(0).listCells());
  }

  private static void oneInstant() throws Exception {
    Put put = new Put(b("instant"));
    for (int i = 0; i < WIDE_CELLS; i++) {
      put.addColumn(A, Bytes.toBytes(i), 1, new byte[400]);
    }
    table.put(put);
    Scan scan = scan("instant", true, "instant", true).setBatch(100).setCaching(1);
    try (ResultScanner scanner = table.getScanner(scan)) {
      int cells = scanner.next().size();
      table.delete(new Delete(b("instant")));
      expect(true, scanner.renewLease());
      for (Result part = scanner.next(); part != null; part = scanner.next()) {
        cells += part.size();
      }
      expect(WIDE_CELLS, cells);
    }
  }

  private static void metrics() throws Exception {
    try (ResultScanner scanner = table.getScanner(all().setScanMetricsEnabled(true))) {
      expect(6, scanner.next(100).length);
      expect(6L, scanner.getScanMetrics().countOfRowsScanned.get());
    }
  }

  private ClientChecksScans() {}
}
