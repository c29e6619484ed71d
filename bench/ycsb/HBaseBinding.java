import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.filter.PageFilter;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.util.Bytes;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;

/**
 * YCSB on HBase's stock client, making the calls that YCSB's own binding makes, which Maven does
 * not have. Properties that start with "hbase." configure the client.
 */
public final class HBaseBinding extends Binding {
  private static final byte[] FAMILY = Bytes.toBytes("f");
  private static final int REGIONS = 10;
  private static final int BLOCK_BYTES = 8192;

  // Of all threads, and of all phases.
  private static Connection connection;

  private Table table;
  private BufferedMutator buffer;

  private static synchronized Connection connect(Properties properties) throws IOException {
    if (connection == null) {
      var settings = HBaseConfiguration.create();
      for (String name : properties.stringPropertyNames()) {
        if (name.startsWith("hbase."))
          settings.set(name, properties.getProperty(name));
      }
      connection = ConnectionFactory.createConnection(settings);
    }
    return connection;
  }

  @Override
  void open() throws IOException {
    table = connect(getProperties()).getTable(TableName.valueOf(tableName()));
    if (isBuffered())
      buffer = connection.getBufferedMutator(table.getName());
  }

  @Override
  void close() throws IOException {
    if (buffer != null)
      buffer.close();
    table.close();
  }

  @Override
  void createTable() throws IOException {
    var family = ColumnFamilyDescriptorBuilder.newBuilder(FAMILY)
                     .setBlocksize(BLOCK_BYTES)
                     .setDataBlockEncoding(DataBlockEncoding.ROW_INDEX_V1);
    var descriptor = TableDescriptorBuilder.newBuilder(table.getName())
                         .setColumnFamily(family.build())
                         .setSplitEnabled(false);
    // A key is "user" and a 63-bit hash in decimal, so nearly all lie from 1000... to 9223...
    byte[][] splits = new byte[REGIONS - 1][];
    for (int i = 1; i < REGIONS; i++) {
      splits[i - 1] = Bytes.toBytes("user" + (1000 + i * (9223 - 1000) / REGIONS));
    }
    try (Admin admin = connection.getAdmin()) {
      admin.createTable(descriptor.build(), splits);
    }
  }

  @Override
  void flushTable() throws IOException {
    try (Admin admin = connection.getAdmin()) {
      admin.flush(table.getName());
    }
  }

  @Override
  void dropTable() throws IOException {
    try (Admin admin = connection.getAdmin()) {
      admin.disableTable(table.getName());
      admin.deleteTable(table.getName());
    }
  }

  @Override
  void get(String key, Map<String, ByteIterator> record) throws IOException {
    unpack(table.get(wholeRow(key)), record);
  }

  @Override
  List<HashMap<String, ByteIterator>> get(List<String> keys) throws IOException {
    var gets = new ArrayList<Get>(keys.size());
    for (String key : keys) gets.add(wholeRow(key));
    var records = new ArrayList<HashMap<String, ByteIterator>>(keys.size());
    for (Result row : table.get(gets)) records.add(unpack(row, new HashMap<>()));
    return records;
  }

  @Override
  String getRange(String start, int count, List<HashMap<String, ByteIterator>> records)
      throws IOException {
    var scan = new Scan().withStartRow(Bytes.toBytes(start)).addFamily(FAMILY);
    scan.setCaching(count).setFilter(new PageFilter(count));
    String first = null;
    try (ResultScanner scanner = table.getScanner(scan)) {
      for (Result row; records.size() < count && (row = scanner.next()) != null;) {
        if (first == null)
          first = Bytes.toString(row.getRow());
        records.add(unpack(row, new HashMap<>()));
      }
    }
    return first;
  }

  @Override
  void put(String key, Map<String, ByteIterator> values, boolean isNew) throws IOException {
    var put = new Put(Bytes.toBytes(key));
    values.forEach((field, value) -> put.addColumn(FAMILY, Bytes.toBytes(field), value.toArray()));
    if (isNew && buffer != null) {
      buffer.mutate(put);
    } else {
      table.put(put);
    }
  }

  private static Get wholeRow(String key) {
    return new Get(Bytes.toBytes(key)).addFamily(FAMILY);
  }

  private static <M extends Map<String, ByteIterator>> M unpack(Result row, M record) {
    if (row.isEmpty())
      return record;
    for (Cell cell : row.rawCells()) {
      record.put(Bytes.toString(cell.getQualifierArray(), cell.getQualifierOffset(),
                     cell.getQualifierLength()),
          new ByteArrayByteIterator(CellUtil.cloneValue(cell)));
    }
    return record;
  }
}
