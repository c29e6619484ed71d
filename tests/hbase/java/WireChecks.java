import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.HRegionLocation;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.TableNotFoundException;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.RegionLocator;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.filter.PrefixFilter;

/** The stock client finds regions through hbase:meta, and hears what a connection is refused. */
final class WireChecks {
  private static final TableName TABLE = TableName.valueOf("wire");
  private static final byte[] FAMILY = Support.bytes("f");
  /** In order, though the names of their regions, as plain bytes, are not. */
  private static final List<String> SPLITS =
      List.of("\\x00", ",", ",,9", "a", "a\\x00", "a b", "a!", "a,", "a,0", "\\xFF\\xFF");

  private static Connection connection;
  private static AsyncConnection async;

  private WireChecks() {}

  public static void main(String[] names) throws Exception {
    connection = Support.connect();
    async = Support.connectAsync();
    try (Admin admin = connection.getAdmin()) {
      for (String name : List.of("wir", "wire", "wire-", "wire0")) {
        admin.createTable(TableDescriptorBuilder.newBuilder(TableName.valueOf(name))
                              .setColumnFamily(ColumnFamilyDescriptorBuilder.of(FAMILY))
                              .build(),
            SPLITS.stream().map(Support::bytes).toArray(byte[][] ::new));
      }
    }
    new Support.Checks()
        .add("lists regions", WireChecks::listsRegions)
        .add("locates rows", WireChecks::locatesRows)
        .add("walks regions backward", WireChecks::walksRegionsBackward)
        .add("filters meta", WireChecks::filtersMeta)
        .add("misses a table", WireChecks::missesATable)
        .add("codec", () -> refuses("hbase.client.rpc.codec", "hbase.codec.CellCodec"))
        .add("compressor", () -> refuses("hbase.client.rpc.compressor", "io.compress.GzipCodec"))
        .runAndExit(names);
  }

  private static List<String> starts() {
    return Stream.concat(Stream.of(""), SPLITS.stream()).toList();
  }

  private static String startOf(HRegionLocation location) {
    return Support.text(location.getRegion().getStartKey());
  }

  private static void listsRegions() throws Exception {
    try (RegionLocator locator = connection.getRegionLocator(TABLE)) {
      for (List<HRegionLocation> all : List.of(locator.getAllRegionLocations(),
               async.getRegionLocator(TABLE).getAllRegionLocations().get())) {
        Support.assertEquals(starts(), all.stream().map(WireChecks::startOf).toList());
      }
    }
    Support.assertTrue(async.getAdmin().isTableAvailable(TABLE).get(), "it is not available");
  }

  private static void locatesRows() throws Exception {
    try (RegionLocator locator = connection.getRegionLocator(TABLE)) {
      for (String start : starts()) {
        for (String tail : List.of("", "\\x00", ",", ",99999999999999", "\\xFF")) {
          byte[] row = Support.bytes(start + tail);
          HRegionLocation found = locator.getRegionLocation(row, true);
          Support.assertTrue(found.getRegion().containsRow(row), found + " lacks " + start + tail);
          Support.assertEquals(found.getRegion(),
              async.getRegionLocator(TABLE).getRegionLocation(row, true).get().getRegion());
        }
      }
    }
  }

  private static void walksRegionsBackward() throws Exception {
    try (Table table = connection.getTable(TABLE)) {
      table.put(SPLITS.stream()
                    .map(row -> new Put(Support.bytes(row)).addColumn(FAMILY, FAMILY, FAMILY))
                    .toList());
    }
    async.clearRegionLocationCache();
    List<String> rows = new ArrayList<>();
    for (Result row : async.getTable(TABLE).scanAll(new Scan().setReversed(true)).get()) {
      rows.add(0, Support.text(row.getRow()));
    }
    Support.assertEquals(SPLITS, rows);
  }

  private static void filtersMeta() throws Exception {
    Scan scan = new Scan().setFilter(new PrefixFilter(Support.bytes("wire,"))).setCaching(3);
    List<String> found = new ArrayList<>();
    for (Result row : async.getTable(TableName.META_TABLE_NAME).scanAll(scan).get()) {
      RegionInfo region =
          RegionInfo.parseFrom(row.getValue(Support.bytes("info"), Support.bytes("regioninfo")));
      Support.assertEquals(region.getRegionName(), row.getRow());
      found.add(Support.text(region.getStartKey()));
    }
    Support.assertEquals(starts(), found);
  }

  private static void missesATable() throws Exception {
    TableName missing = TableName.valueOf("wire.");
    Support.assertThrows(
        TableNotFoundException.class, () -> connection.getTable(missing).get(new Get(FAMILY)));
    Support.assertThrows(
        TableNotFoundException.class, () -> async.getTable(missing).get(new Get(FAMILY)).get());
  }

  /** With this pause, a client that tried again would outlast the test. */
  private static void refuses(String setting, String hadoopClass) throws Exception {
    Configuration configuration = Support.configuration();
    configuration.set(setting, "org.apache.hadoop." + hadoopClass);
    configuration.setLong("hbase.client.pause", 600_000);
    try (Connection refused = ConnectionFactory.createConnection(configuration)) {
      String message = Support
                           .assertThrows(DoNotRetryIOException.class,
                               () -> refused.getTable(TABLE).get(new Get(FAMILY)))
                           .getMessage();
      Support.assertTrue(message.contains(hadoopClass), message);
    }
  }
}
