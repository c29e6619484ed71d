import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.StringJoiner;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Delete;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;

/**
 * Lends HBase's client to a test in another language. It answers each line of its input with one
 * line. Bytes are in hexadecimal, words are separated by commas, and times are in milliseconds:
 *
 * <pre>
 * create,TABLE,FAMILY
 * put,TABLE,FAMILY,ROW,QUALIFIER,VALUE,[TIME]
 * increment,TABLE,FAMILY,ROW,QUALIFIER,AMOUNT    gives the result
 * delete,TABLE,FAMILY,ROW,QUALIFIER
 * get,TABLE,FAMILY,ROW,QUALIFIER                 gives TIME,VALUE of each version, with spaces
 * between
 * </pre>
 */
final class CellDesk {
  private static final HexFormat HEX = HexFormat.of();

  private CellDesk() {}

  public static void main(String[] arguments) throws IOException {
    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.US_ASCII));
    try (Connection connection = Support.connect()) {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        System.out.println(answer(connection, line.split(",", -1)));
      }
    }
  }

  private static String answer(Connection connection, String[] words) throws IOException {
    TableName name = TableName.valueOf(words[1]);
    byte[] family = Support.bytes(words[2]);
    if (words[0].equals("create")) {
      try (Admin admin = connection.getAdmin()) {
        var versions = ColumnFamilyDescriptorBuilder.newBuilder(family).setMaxVersions(10).build();
        admin.createTable(
            TableDescriptorBuilder.newBuilder(name).setColumnFamily(versions).build());
      }
      return "";
    }
    byte[] row = HEX.parseHex(words[3]);
    byte[] qualifier = HEX.parseHex(words[4]);
    StringJoiner answer = new StringJoiner(" ");
    try (Table table = connection.getTable(name)) {
      switch (words[0]) {
        case "put" -> { long time = words[6].isEmpty() ? HConstants.LATEST_TIMESTAMP:
          Long.parseLong(words[6]);
          table.put(new Put(row).addColumn(family, qualifier, time, HEX.parseHex(words[5])));
      }
        case "increment" -> {
          long amount = Long.parseLong(words[5]);
          answer.add(Long.toString(table.incrementColumnValue(row, family, qualifier, amount)));
        }
        case "delete" -> table.delete(new Delete(row).addColumns(family, qualifier));
        case "get" -> {
          Get get = new Get(row).addColumn(family, qualifier).readAllVersions();
          for (Cell cell : table.get(get).getColumnCells(family, qualifier)) {
            answer.add(cell.getTimestamp() + "," + HEX.formatHex(CellUtil.cloneValue(cell)));
          }
    }
    default -> throw new IllegalArgumentException(words[0]);
  }
}
return answer.toString();
}
}
