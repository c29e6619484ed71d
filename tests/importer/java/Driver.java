import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Fills and reads the source with the stock client, which sees what Thrift cannot. Each line of
 * input is a command, a table and arguments, with bytes in hexadecimal. Each command but "put" is
 * answered, and its answer ends with "ok".
 */
final class Driver {
  private static final HexFormat HEX = HexFormat.of();

  private final Connection connection;
  private final Admin admin;
  private final List<Put> puts = new ArrayList<>();

  private Driver(Connection connection) throws IOException {
    this.connection = connection;
    this.admin = connection.getAdmin();
  }

  public static void main(String[] arguments) throws IOException {
    Configuration configuration = HBaseConfiguration.create();
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("hbase.")) {
        configuration.set(name, System.getProperty(name));
      }
    }
    try (Connection connection = ConnectionFactory.createConnection(configuration)) {
      Driver driver = new Driver(connection);
      BufferedReader in =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
      for (String line = in.readLine(); line != null; line = in.readLine()) {
        String[] words = line.split(" ", -1);
        driver.run(
            words[0], TableName.valueOf(words[1]), Arrays.copyOfRange(words, 2, words.length));
      }
    }
  }

  private void run(String command, TableName name, String[] words) throws IOException {
    if (command.equals("put")) {
      puts.add(new Put(HEX.parseHex(words[0]))
                   .addColumn(Bytes.toBytes(words[1]), HEX.parseHex(words[2]),
                       Long.parseLong(words[3]), HEX.parseHex(words[4])));
      return;
    }
    try (Table table = connection.getTable(name)) {
      switch (command) {
        case "create":
          create(name, words);
          break;
        case "send":
          table.put(puts);
          puts.clear();
          break;
        case "delete":
          table.delete(deleteOf(words));
          break;
        case "dump":
          dump(table);
          break;
        case "disable":
          admin.disableTable(name);
          break;
        default:
          throw new IllegalArgumentException(command);
      }
    }
    System.out.println("ok");
  }

  /** Each word is a split, or a family such as "f,VERSIONS=3". */
  private void create(TableName name, String[] words) throws IOException {
    if (!Arrays.asList(admin.listNamespaces()).contains(name.getNamespaceAsString())) {
      admin.createNamespace(NamespaceDescriptor.create(name.getNamespaceAsString()).build());
    }
    TableDescriptorBuilder table = TableDescriptorBuilder.newBuilder(name);
    List<byte[]> splits = new ArrayList<>();
    for (String word : words) {
      String[] parts = word.split("[,=]");
      if (parts.length == 1) {
        splits.add(HEX.parseHex(word));
        continue;
      }
      ColumnFamilyDescriptorBuilder family =
          ColumnFamilyDescriptorBuilder.newBuilder(Bytes.toBytes(parts[0]));
      for (int i = 1; i < parts.length; i += 2) {
        family.setValue(parts[i], parts[i + 1]);
      }
      table.setColumnFamily(family.build());
    }
    admin.createTable(table.build(), splits.toArray(new byte[0][]));
  }

  /** Of a row, or of one version. */
  private static Delete deleteOf(String[] words) {
    Delete delete = new Delete(HEX.parseHex(words[0]));
    if (words.length > 1) {
      delete.addColumn(Bytes.toBytes(words[1]), HEX.parseHex(words[2]), Long.parseLong(words[3]));
    }
    return delete;
  }

  private static void dump(Table table) throws IOException {
    try (ResultScanner scanner = table.getScanner(new Scan().readAllVersions())) {
      for (Result row : scanner) {
        for (Cell cell : row.rawCells()) {
          System.out.println(String.join(" ", HEX.formatHex(row.getRow()),
              Bytes.toString(CellUtil.cloneFamily(cell)),
              HEX.formatHex(CellUtil.cloneQualifier(cell)), Long.toString(cell.getTimestamp()),
              HEX.formatHex(CellUtil.cloneValue(cell))));
        }
      }
    }
  }
}
