import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Increment;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.Table;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Scans and counts in table `t` while its caller splits tablets and kills nodes. It answers each
 * line of input with "ok" once every worker has made a whole new round. Any error ends it.
 *
 * <p>The asynchronous client asks for more of an open scan only at the address where it began, so
 * the line "a node is down" does not wait for its scans.
 */
final class Survivors {
  private static final TableName TABLE = TableName.valueOf("t");
  private static final byte[] DATA = Bytes.toBytes("data");
  private static final byte[] COUNT = Bytes.toBytes("n");
  private static final int ROWS = 1000;
  private static final int COLUMNS = 4;
  private static final int COUNTERS = 10;

  private final List<Semaphore> rounds = new ArrayList<>();
  private final List<Semaphore> asyncScans = new ArrayList<>();
  private final List<Thread> threads = new ArrayList<>();
  // Each round of a counting worker adds one to every counter.
  private final AtomicLong added = new AtomicLong();
  private volatile boolean stopping;

  private static byte[] key(int row) {
    return Bytes.toBytes(String.format("r%03d", row));
  }

  private static byte[] value(int row, int column) {
    return Bytes.toBytes((row + "/" + column + " ").repeat(10));
  }

  private static Increment increment(int counter) {
    return new Increment(key(counter * ROWS / COUNTERS)).addColumn(COUNT, COUNT, 1);
  }

  private static void load(Connection connection) throws Exception {
    try (Admin admin = connection.getAdmin()) {
      admin.createTable(TableDescriptorBuilder.newBuilder(TABLE)
                            .setColumnFamily(ColumnFamilyDescriptorBuilder.of(DATA))
                            .setColumnFamily(ColumnFamilyDescriptorBuilder.of(COUNT))
                            .build(),
          new byte[][] {key(333), key(666)});
    }
    try (BufferedMutator mutator = connection.getBufferedMutator(TABLE)) {
      for (int row = 0; row < ROWS; ++row) {
        Put put = new Put(key(row));
        for (int column = 0; column < COLUMNS; ++column) {
          put.addColumn(DATA, Bytes.toBytes(column), value(row, column));
        }
        mutator.mutate(put);
      }
    }
  }

  // Replies are so small that scanners are always open, and often in the middle of a row.
  private static Scan scan(boolean reversed) {
    return new Scan().addFamily(DATA).setReversed(reversed).setMaxResultSize(1500);
  }

  private static void check(Iterable<Result> results, boolean reversed) {
    int count = 0;
    for (Result found : results) {
      int row = reversed ? ROWS - 1 - count : count;
      Support.assertEquals(key(row), found.getRow());
      Support.assertEquals(COLUMNS, found.size());
      for (int column = 0; column < COLUMNS; ++column) {
        Support.assertEquals(value(row, column), found.getValue(DATA, Bytes.toBytes(column)));
      }
      ++count;
    }
    Support.assertEquals(ROWS, count);
  }

  private Semaphore repeat(Support.Action round) {
    Semaphore done = new Semaphore(0);
    rounds.add(done);
    Thread thread = new Thread(() -> {
      try {
        while (!stopping) {
          round.run();
          done.release();
        }
      } catch (Exception | AssertionError failure) {
        failure.printStackTrace();
        System.exit(1);
      }
    });
    threads.add(thread);
    thread.start();
    return done;
  }

  private void run(Connection blocking, AsyncConnection async) throws Exception {
    for (boolean reversed : new boolean[] {false, true}) {
      repeat(() -> {
        try (ResultScanner scanner = blocking.getTable(TABLE).getScanner(scan(reversed))) {
          check(scanner, reversed);
        }
      });
      // Not getScanner, which can wait for ever if a region's first reply arrives while the call to
      // next() that asked for it is still resuming the scan.
      asyncScans.add(
          repeat(() -> check(async.getTable(TABLE).scanAll(scan(reversed)).get(), reversed)));
    }
    for (int copies = 0; copies < 2; ++copies) {
      repeat(() -> {
        Table table = blocking.getTable(TABLE);
        for (int counter = 0; counter < COUNTERS; ++counter) {
          table.increment(increment(counter));
        }
        added.incrementAndGet();
      });
      repeat(() -> {
        for (int counter = 0; counter < COUNTERS; ++counter) {
          async.getTable(TABLE).increment(increment(counter)).get();
        }
        added.incrementAndGet();
      });
      repeat(() -> {
        List<Increment> batch = new ArrayList<>();
        for (int counter = 0; counter < COUNTERS; ++counter) {
          batch.add(increment(counter));
        }
        blocking.getTable(TABLE).batch(batch, new Object[COUNTERS]);
        added.incrementAndGet();
      });
    }

    BufferedReader input =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      rounds.forEach(Semaphore::drainPermits);
      for (Semaphore done : rounds) {
        done.acquire(line.equals("a node is down") && asyncScans.contains(done) ? 0 : 2);
      }
      System.out.println("ok");
    }
    stopping = true;
    for (Thread thread : threads) {
      thread.join();
    }
    for (int counter = 0; counter < COUNTERS; ++counter) {
      Result row = blocking.getTable(TABLE).get(new Get(increment(counter).getRow()));
      Support.assertEquals(added.get(), Bytes.toLong(row.getValue(COUNT, COUNT)));
    }
    System.out.println("exact after " + added.get() * COUNTERS + " increments");
  }

  public static void main(String[] arguments) throws Exception {
    try (Connection blocking = Support.connect(); AsyncConnection async = Support.connectAsync()) {
      load(blocking);
      new Survivors().run(blocking, async);
    } catch (Exception | AssertionError failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }
}
