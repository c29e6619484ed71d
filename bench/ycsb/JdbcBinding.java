import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import site.ycsb.ByteArrayByteIterator;
import site.ycsb.ByteIterator;

/** YCSB on MariaDB at `db.url`: a connection for each thread, and prepared statements. */
public final class JdbcBinding extends Binding {
  private static final List<String> COLUMNS =
      IntStream.range(0, FIELDS).mapToObj(i -> "field" + i).toList();
  private static final int BATCH_ROWS = 2000;

  private Connection connection;
  private PreparedStatement select;
  private PreparedStatement range;
  private PreparedStatement insert;
  // By the columns that they set.
  private final Map<List<String>, PreparedStatement> updates = new HashMap<>();
  private boolean buffered;
  private int unsentRows;

  @Override
  void open() throws SQLException {
    connection = DriverManager.getConnection(getProperties().getProperty("db.url"));
    buffered = isBuffered();
  }

  @Override
  void close() throws SQLException {
    if (unsentRows > 0)
      insert.executeBatch();
    connection.close();
  }

  @Override
  void createTable() throws SQLException {
    String columns = COLUMNS.stream()
                         .map(name -> name + " VARBINARY(" + FIELD_BYTES + ")")
                         .collect(joining(","));
    execute("CREATE TABLE %s (id VARBINARY(32) PRIMARY KEY, " + columns + ") ENGINE=InnoDB");
  }

  @Override
  void flushTable() throws SQLException {
    execute("FLUSH TABLES %s FOR EXPORT");
    execute("UNLOCK TABLES");
  }

  @Override
  void dropTable() throws SQLException {
    execute("DROP TABLE %s");
  }

  @Override
  void get(String key, Map<String, ByteIterator> record) throws SQLException {
    if (select == null)
      select = prepare("SELECT * FROM %s WHERE id = ?");
    select.setString(1, key);
    try (ResultSet rows = select.executeQuery()) {
      if (rows.next())
        unpack(rows, record);
    }
  }

  @Override
  String getRange(String start, int count, List<HashMap<String, ByteIterator>> records)
      throws SQLException {
    if (range == null)
      range = prepare("SELECT * FROM %s WHERE id >= ? ORDER BY id LIMIT ?");
    range.setString(1, start);
    range.setInt(2, count);
    String first = null;
    try (ResultSet rows = range.executeQuery()) {
      while (rows.next()) {
        if (first == null)
          first = rows.getString(1);
        records.add(unpack(rows, new HashMap<>()));
      }
    }
    return first;
  }

  @Override
  void put(String key, Map<String, ByteIterator> values, boolean isNew) throws SQLException {
    if (isNew) {
      insertRow(key, values);
    } else {
      updateRow(key, values);
    }
  }

  private void insertRow(String key, Map<String, ByteIterator> values) throws SQLException {
    if (insert == null)
      insert = prepare("INSERT INTO %s VALUES (?"
          + ", ?".repeat(FIELDS) + ")");
    insert.setString(1, key);
    for (int i = 0; i < FIELDS; i++) insert.setBytes(i + 2, values.get(COLUMNS.get(i)).toArray());
    if (!buffered) {
      insert.executeUpdate();
      return;
    }
    insert.addBatch();
    if (++unsentRows == BATCH_ROWS) {
      unsentRows = 0;
      insert.executeBatch();
    }
  }

  private void updateRow(String key, Map<String, ByteIterator> values) throws SQLException {
    List<String> columns = List.copyOf(values.keySet());
    PreparedStatement update = updates.get(columns);
    if (update == null) {
      update = prepare("UPDATE %s SET " + String.join(" = ?, ", columns) + " = ? WHERE id = ?");
      updates.put(columns, update);
    }
    int place = 1;
    for (String column : columns) update.setBytes(place++, values.get(column).toArray());
    update.setString(place, key);
    if (update.executeUpdate() != 1)
      throw new SQLException("there is no row " + key);
  }

  private PreparedStatement prepare(String template) throws SQLException {
    return connection.prepareStatement(template.formatted(tableName()));
  }

  private void execute(String template) throws SQLException {
    try (var statement = connection.createStatement()) {
      statement.execute(template.formatted(tableName()));
    }
  }

  private static <M extends Map<String, ByteIterator>> M unpack(ResultSet row, M record)
      throws SQLException {
    for (int i = 0; i < FIELDS; i++) {
      record.put(COLUMNS.get(i), new ByteArrayByteIterator(row.getBytes(i + 2)));
    }
    return record;
  }
}
