import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import java.util.concurrent.atomic.AtomicInteger;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;
import site.ycsb.measurements.Measurements;

/**
 * What the bindings share. YCSB makes one for each of its threads. Any exception, and any row that
 * lacks some of its standard record, becomes a status other than OK.
 *
 * <p>With `clientbuffering=true`, inserts go in batches of about 2 MiB, the last at `cleanup`.
 */
public abstract class Binding extends DB {
  static final int FIELDS = 10;
  static final int FIELD_BYTES = 100;

  private static final int MAX_TRACES = 5;
  private static final AtomicInteger traces = new AtomicInteger();
  private static final ThreadLocal<Binding> current = new ThreadLocal<>();

  /** The calling thread's, which YCSB shows to a workload only inside a wrapper. */
  static Binding current() {
    return current.get();
  }

  abstract void open() throws Exception;

  abstract void close() throws Exception;

  abstract void createTable() throws Exception;

  /** Returns once the server has written the table's buffered changes to its data files. */
  abstract void flushTable() throws Exception;

  abstract void dropTable() throws Exception;

  /** Adds nothing to `record` if there is no such row. */
  abstract void get(String key, Map<String, ByteIterator> record) throws Exception;

  /** A record for each key, in their order. */
  List<HashMap<String, ByteIterator>> get(List<String> keys) throws Exception {
    var records = new ArrayList<HashMap<String, ByteIterator>>();
    for (String key : keys) {
      var record = new HashMap<String, ByteIterator>();
      get(key, record);
      records.add(record);
    }
    return records;
  }

  /** Returns the key of the first row, or null if there is none. */
  abstract String getRange(String start, int count, List<HashMap<String, ByteIterator>> records)
      throws Exception;

  abstract void put(String key, Map<String, ByteIterator> values, boolean isNew) throws Exception;

  String tableName() {
    return getProperties().getProperty("table", "usertable");
  }

  boolean isBuffered() {
    return Boolean.parseBoolean(getProperties().getProperty("clientbuffering"));
  }

  @Override
  public final void init() {
    current.set(this);
    try {
      open();
    } catch (Exception cause) {
      // After a DBException, YCSB would carry on without this thread.
      throw new IllegalStateException("cannot connect", cause);
    }
  }

  @Override
  public final void cleanup() {
    try {
      close();
    } catch (Exception cause) {
      // YCSB would print an exception and carry on, though buffered rows may be lost.
      Measurements.getMeasurements().reportStatus("CLEANUP", failure(cause));
    }
  }

  @Override
  public final Status read(
      String table, String key, Set<String> fields, Map<String, ByteIterator> record) {
    if (fields != null && fields.size() != FIELDS)
      return Status.NOT_IMPLEMENTED;
    try {
      get(key, record);
      return check(record);
    } catch (Exception cause) {
      return failure(cause);
    }
  }

  final Status readMany(List<String> keys, List<HashMap<String, ByteIterator>> records) {
    try {
      records.addAll(get(keys));
      return records.size() == keys.size() ? check(records) : Status.UNEXPECTED_STATE;
    } catch (Exception cause) {
      return failure(cause);
    }
  }

  @Override
  public final Status scan(String table, String start, int count, Set<String> fields,
      Vector<HashMap<String, ByteIterator>> records) {
    if (fields != null)
      return Status.NOT_IMPLEMENTED;
    try {
      // YCSB starts a scan only at a row that it has written.
      if (!start.equals(getRange(start, count, records)))
        return Status.NOT_FOUND;
      Measurements.getMeasurements().measure("ROWS-OF-A-SCAN", records.size());
      return check(records);
    } catch (Exception cause) {
      return failure(cause);
    }
  }

  @Override
  public final Status insert(String table, String key, Map<String, ByteIterator> values) {
    return write(key, values, true);
  }

  @Override
  public final Status update(String table, String key, Map<String, ByteIterator> values) {
    return write(key, values, false);
  }

  /** No core workload deletes. */
  @Override
  public final Status delete(String table, String key) {
    return Status.NOT_IMPLEMENTED;
  }

  private Status write(String key, Map<String, ByteIterator> values, boolean isNew) {
    try {
      put(key, values, isNew);
      return Status.OK;
    } catch (Exception cause) {
      return failure(cause);
    }
  }

  private static Status check(List<HashMap<String, ByteIterator>> records) {
    for (var record : records) {
      Status status = check(record);
      if (!status.isOk())
        return status;
    }
    return Status.OK;
  }

  private static Status check(Map<String, ByteIterator> record) {
    if (record.isEmpty())
      return Status.NOT_FOUND;
    long bytes = 0;
    for (ByteIterator value : record.values()) bytes += value.bytesLeft();
    boolean whole = record.size() == FIELDS && bytes == FIELDS * FIELD_BYTES;
    return whole ? Status.OK : Status.UNEXPECTED_STATE;
  }

  private static Status failure(Exception cause) {
    if (traces.incrementAndGet() <= MAX_TRACES)
      cause.printStackTrace();
    return Status.ERROR;
  }
}
