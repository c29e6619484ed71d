import java.util.ArrayList;
import java.util.HashMap;
import java.util.Properties;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.Status;
import site.ycsb.WorkloadException;
import site.ycsb.measurements.Measurements;
import site.ycsb.workloads.CoreWorkload;

/** Each operation reads `multiget.rows` rows in one call, which YCSB has no word for. */
public final class MultiGetWorkload extends CoreWorkload {
  private final Measurements measurements = Measurements.getMeasurements();
  private int rows;
  private boolean verifies;

  @Override
  public void init(Properties properties) throws WorkloadException {
    super.init(properties);
    rows = Integer.parseInt(properties.getProperty("multiget.rows"));
    verifies = Boolean.parseBoolean(properties.getProperty(DATA_INTEGRITY_PROPERTY));
  }

  @Override
  public boolean doTransaction(DB db, Object threadState) {
    var keys = new ArrayList<String>(rows);
    while (keys.size() < rows) keys.add(buildKeyName(keychooser.nextValue().longValue()));
    var records = new ArrayList<HashMap<String, ByteIterator>>(rows);
    long started = System.nanoTime();
    Status status = Binding.current().readMany(keys, records);
    measurements.measure("MULTI-GET", (int) ((System.nanoTime() - started) / 1000));
    measurements.reportStatus("MULTI-GET", status);
    if (verifies && status.isOk()) {
      for (int i = 0; i < rows; i++) verifyRow(keys.get(i), records.get(i));
    }
    return true;
  }
}
