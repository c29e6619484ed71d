import java.io.IOException;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Append;
import org.apache.hadoop.hbase.client.CheckAndMutate;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Durability;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Mutation;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Row;
import org.apache.hadoop.hbase.client.RowMutations;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptor;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.TimeRange;

/** Turns terms into the stock client's requests. With Filters, this defines the script language. */
final class Requests {
  /** A term that is not in the language. */
  static final class Malformed extends RuntimeException {
    private static final long serialVersionUID = 1;

    Malformed(Term term) {
      super("not understood: " + term);
    }
  }

  private Requests() {}

  static TableDescriptor table(TableName name, Term term) {
    var table = TableDescriptorBuilder.newBuilder(name);
    table.setValue("hbase.hstore.compaction.min", "10"); // HBase is to compact only when told.
    for (Term part : term.parts()) {
      if (part.is("family")) {
        var family = ColumnFamilyDescriptorBuilder.newBuilder(part.bytes(0));
        part.parts().forEach(setting -> family.setValue(setting.name(), setting.text(0)));
        table.setColumnFamily(family.build());
      }
    }
    return table.build();
  }

  /** Null if there are none. */
  static byte[][] splitKeys(Term table) {
    var splits = table.parts().stream().filter(part -> part.is("split"));
    byte[][] keys = splits.map(split -> split.bytes(0)).toArray(byte[][] ::new);
    return keys.length == 0 ? null : keys;
  }

  static Row action(Term term) throws IOException {
    return switch (term.name()) {
      case "get" -> get(term);
      case "put" -> put(term);
      case "delete" -> delete(term);
      case "increment" -> increment(term);
      case "append" -> append(term);
      case "atomic" -> atomic(term);
      case "if" -> conditional(term);
      default -> throw new Malformed(term);
    };
  }

  static Scan scan(Term term) throws IOException {
    Scan scan = new Scan();
    for (Term t : term.parts()) {
          switch (t.name()) {
        case "start" -> scan.withStartRow(t.bytes(0), t.flag(1));
        case "stop" -> scan.withStopRow(t.bytes(0), t.flag(1));
        case "prefix" -> scan.setStartStopRowForPrefixScan(t.bytes(0));
        case "reversed" -> scan.setReversed(true);
        case "family" -> scan.addFamily(t.bytes(0));
        case "column" -> scan.addColumn(t.bytes(0), t.bytes(1));
        case "time" -> scan.setTimeRange(t.number(0), t.number(1));
        case "family-time" -> scan.setColumnFamilyTimeRange(t.bytes(0), t.number(1), t.number(2));
        case "versions" -> scan.readVersions(t.integer(0));
        case "store-limit" -> scan.setMaxResultsPerColumnFamily(t.integer(0));
        case "store-offset" -> scan.setRowOffsetPerColumnFamily(t.integer(0));
        case "filter" -> scan.setFilter(Filters.filter(t.at(0)));
        case "eager" -> scan.setLoadColumnFamiliesOnDemand(false);
        case "limit" -> scan.setLimit(t.integer(0));
        case "batch" -> scan.setBatch(t.integer(0));
        case "partial" -> scan.setAllowPartialResults(true);
        case "bytes" -> scan.setMaxResultSize(t.number(0));
        case "caching" -> scan.setCaching(t.integer(0));
        default -> throw new Malformed(t);
      }
    }
    return scan;
  }

  private static Get get(Term term) throws IOException {
    Get get = new Get(term.bytes(0));
    for (Term t : term.parts()) {
            switch (t.name()) {
        case "family" -> get.addFamily(t.bytes(0));
        case "column" -> get.addColumn(t.bytes(0), t.bytes(1));
        case "time" -> get.setTimeRange(t.number(0), t.number(1));
        case "family-time" -> get.setColumnFamilyTimeRange(t.bytes(0), t.number(1), t.number(2));
        case "versions" -> get.readVersions(t.integer(0));
        case "store-limit" -> get.setMaxResultsPerColumnFamily(t.integer(0));
        case "store-offset" -> get.setRowOffsetPerColumnFamily(t.integer(0));
        case "filter" -> get.setFilter(Filters.filter(t.at(0)));
        case "eager" -> get.setLoadColumnFamiliesOnDemand(false);
        case "exists" -> get.setCheckExistenceOnly(true);
        default -> throw new Malformed(t);
      }
    }
    return get;
  }

  private static Put put(Term term) {
    Put put = new Put(term.bytes(0));
    for (Term t : term.parts()) {
            switch (t.name()) {
        case "cell" -> put.addColumn(t.bytes(0), t.bytes(1), t.number(2), t.bytes(3));
        default -> setOption(put, t);
      }
    }
    return put;
  }

  private static Delete delete(Term term) {
    Delete delete = new Delete(term.bytes(0));
    for (Term t : term.parts()) {
            switch (t.name()) {
        case "row" -> delete.setTimestamp(t.number(0));
        case "family" -> delete.addFamily(t.bytes(0), t.number(1));
        case "family-version" -> delete.addFamilyVersion(t.bytes(0), t.number(1));
        case "column" -> delete.addColumns(t.bytes(0), t.bytes(1), t.number(2));
        case "version" -> delete.addColumn(t.bytes(0), t.bytes(1), t.number(2));
        default -> setOption(delete, t);
      }
    }
    return delete;
  }

  private static Increment increment(Term term) throws IOException {
    Increment increment = new Increment(term.bytes(0));
    for (Term t : term.parts()) {
            switch (t.name()) {
        case "cell" -> increment.addColumn(t.bytes(0), t.bytes(1), t.number(2));
        case "time" -> increment.setTimeRange(t.number(0), t.number(1));
        case "quiet" -> increment.setReturnResults(false);
        default -> setOption(increment, t);
      }
    }
    return increment;
  }

  private static Append append(Term term) {
    Append append = new Append(term.bytes(0));
    for (Term t : term.parts()) {
            switch (t.name()) {
        case "cell" -> append.addColumn(t.bytes(0), t.bytes(1), t.bytes(2));
        case "time" -> append.setTimeRange(t.number(0), t.number(1));
        case "quiet" -> append.setReturnResults(false);
        default -> setOption(append, t);
      }
    }
    return append;
  }

  private static void setOption(Mutation mutation, Term option) {
    switch (option.name()) {
      case "ttl" -> mutation.setTTL(option.number(0));
      case "durability" -> mutation.setDurability(Durability.valueOf(option.text(0)));
      default -> throw new Malformed(option);
    }
  }

  private static RowMutations atomic(Term term) throws IOException {
    RowMutations mutations = new RowMutations(term.bytes(0));
    for (Term part : term.parts()) {
            mutations.add((Mutation) action(part));
          }
          return mutations;
            }

            private static CheckAndMutate conditional(Term term) throws IOException {
              var builder = CheckAndMutate.newBuilder(term.bytes(0));
              Row action = null;
              for (Term t : term.parts()) {
                switch (t.name()) {
        case "value" -> builder.ifMatches(
            t.bytes(0), t.bytes(1), CompareOperator.valueOf(t.text(2)), t.bytes(3));
        case "filter" -> builder.ifMatches(Filters.filter(t.at(0)));
        case "time" -> builder.timeRange(TimeRange.between(t.number(0), t.number(1)));
        default -> action = action(t);
      }
    }
    if (action instanceof Put put) {
      return builder.build(put);
    } else if (action instanceof Delete delete) {
      return builder.build(delete);
    } else if (action instanceof Increment increment) {
      return builder.build(increment);
    } else if (action instanceof Append append) {
      return builder.build(append);
    }
    return builder.build((RowMutations) action);
  }
}
