import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Scanner;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.CompactionState;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;

/**
 * HBase's side of hypertable.py. Its arguments are the client's settings, as NAME=VALUE.
 *
 * <p>A line of input is create, compact, drop or a workload of `stele bench`, then more such pairs.
 * The answer is a line of JSON.
 */
public final class Driver {
  private static final int POLL_MILLIS = 250;

  public static void main(String[] arguments) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, cause) -> {
      cause.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    var settings = HBaseConfiguration.create();
    pairs(arguments, 0).forEach(settings::set);
    try (Connection connection = ConnectionFactory.createConnection(settings)) {
      for (var input = new Scanner(System.in); input.hasNextLine();) {
        String[] words = input.nextLine().split(" ");
        System.out.println(carryOut(connection, words[0], pairs(words, 1)));
      }
    }
    System.exit(0);
  }

  private static Map<String, String> pairs(String[] words, int first) {
    var pairs = new HashMap<String, String>();
    for (int i = first; i < words.length; i++) {
      String[] pair = words[i].split("=", 2);
      pairs.put(pair[0], pair[1]);
    }
    return pairs;
  }

  private static String carryOut(Connection connection, String command, Map<String, String> given)
      throws IOException, InterruptedException {
    var name = TableName.valueOf(given.get("table"));
    long rows = Long.parseLong(given.get("rows"));
    try (Admin admin = connection.getAdmin()) {
      if (command.equals("create")) {
        create(admin, name, rows, given);
        // So that the first calls need not ask where the regions are.
        connection.getRegionLocator(name).getAllRegionLocations();
      } else if (command.equals("compact")) {
        compact(admin, name);
      } else if (command.equals("drop")) {
        admin.disableTable(name);
        admin.deleteTable(name);
      } else {
        var data = new DataSet(rows, Integer.parseInt(given.get("value_bytes")));
        var pace = new Round.Pace(Integer.parseInt(given.get("threads")),
            Double.parseDouble(given.get("seconds")), Integer.parseInt(given.get("batch")));
        long seed = Long.parseLong(given.get("seed"));
        return new Round(command, data, pace, seed).run(connection, name);
      }
    }
    return "{}";
  }

  private static void create(Admin admin, TableName name, long rows, Map<String, String> given)
      throws IOException {
    var family = ColumnFamilyDescriptorBuilder.newBuilder(Round.FAMILY)
                     .setBlocksize(Integer.parseInt(given.get("block_bytes")))
                     .setDataBlockEncoding(DataBlockEncoding.valueOf(given.get("encoding")));
    var table = TableDescriptorBuilder.newBuilder(name)
                    .setColumnFamily(family.build())
                    .setSplitEnabled(false);
    int regions = Integer.parseInt(given.get("regions"));
    byte[][] splits = new byte[regions - 1][];
    for (int i = 1; i < regions; i++) splits[i - 1] = DataSet.key(rows * i / regions);
    admin.createTable(table.build(), splits);
  }

  /**
   * Returns when each region is one file, and nothing is being flushed or compacted.
   *
   * <p>It flushes region by region. If a region is being flushed already, the procedure of
   * Admin.flush can wait for ever, and this call does nothing. So it asks again after a calm look.
   */
  private static void compact(Admin admin, TableName name)
      throws IOException, InterruptedException {
    for (int calmLooks = 0; calmLooks < 2; Thread.sleep(POLL_MILLIS)) {
      for (var region : admin.getRegions(name)) admin.flushRegion(region.getRegionName());
      boolean isIdle = admin.getCompactionState(name) == CompactionState.NONE;
      boolean isCalm = isIdle;
      for (ServerName server : admin.getRegionServers()) {
        for (var region : admin.getRegionMetrics(server, name)) {
          boolean isOneFile = region.getStoreFileCount() <= 1;
          if (isIdle && !isOneFile)
            admin.majorCompactRegion(region.getRegionName());
          isCalm &= isOneFile && region.getMemStoreSize().get() == 0;
        }
      }
      calmLooks = isCalm ? calmLooks + 1 : 0;
    }
  }
}
