import java.io.IOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.client.AsyncConnection;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.RpcConnectionRegistry;
import org.apache.hadoop.hbase.util.Bytes;

/** What the test programs share: connecting, asserting, and running named checks. */
final class Support {
  interface Action {
    void run() throws Exception;
  }

  /** Named checks, run in the order in which they were added. */
  static final class Checks {
    private final Map<String, Action> checks = new LinkedHashMap<>();

    Checks add(String name, Action check) {
      assertTrue(checks.put(name, check) == null, "two checks are named " + name);
      return this;
    }

    /**
     * Runs the named checks, or all if none is named, and prints "ok NAME" or "FAILED NAME" for
     * each. Ends the program, with status 1 if any failed.
     */
    void runAndExit(String... names) {
      int status = 0;
      for (String name : names.length == 0 ? checks.keySet() : List.of(names)) {
        try {
          Objects.requireNonNull(checks.get(name), "no such check").run();
          System.out.println("ok " + name);
        } catch (Exception | AssertionError failure) {
          System.out.println("FAILED " + name);
          failure.printStackTrace(System.out);
          status = 1;
        }
      }
      System.exit(status);
    }
  }

  private Support() {}

  /** The client's defaults, with the system properties whose names start with "hbase.". */
  static Configuration configuration() {
    Configuration configuration = HBaseConfiguration.create();
    // Even with no address given: the default is to look for a ZooKeeper that is not the test's.
    configuration.set("hbase.client.registry.impl", RpcConnectionRegistry.class.getName());
    for (String name : System.getProperties().stringPropertyNames()) {
      if (name.startsWith("hbase.")) {
        configuration.set(name, System.getProperty(name));
      }
    }
    return configuration;
  }

  /** The same for another server, at HOST:PORT. */
  static Configuration configuration(String address) {
    Configuration configuration = configuration();
    configuration.set("hbase.client.bootstrap.servers", address);
    return configuration;
  }

  static Connection connect() throws IOException {
    return ConnectionFactory.createConnection(configuration());
  }

  static AsyncConnection connectAsync() {
    return ConnectionFactory.createAsyncConnection(configuration()).join();
  }

  /** The bytes of ASCII text in which \xNN stands for any byte. */
  static byte[] bytes(String text) {
    return Bytes.toBytesBinary(text);
  }

  static String text(byte[] bytes) {
    return Bytes.toStringBinary(bytes);
  }

  static void assertTrue(boolean condition, String message) {
    if (!condition) {
      throw new AssertionError(message);
    }
  }

  /** Compares arrays by their contents. */
  static void assertEquals(Object expected, Object actual) {
    if (!Objects.deepEquals(expected, actual)) {
      throw new AssertionError("expected " + show(expected) + " but got " + show(actual));
    }
  }

  /** Returns the exception of class `type` that `action` throws, itself or as a cause. */
  static <T extends Throwable> T assertThrows(Class<T> type, Action action) {
    try {
      action.run();
    } catch (Exception thrown) {
      for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
        if (type.isInstance(cause)) {
          return type.cast(cause);
        }
      }
      throw new AssertionError("expected " + type.getName() + " but got " + thrown, thrown);
    }
    throw new AssertionError("expected " + type.getName() + " but nothing was thrown");
  }

  private static String show(Object value) {
    if (value instanceof byte[] bytes) {
      return text(bytes);
    }
    return value instanceof Object[] array ? Arrays.deepToString(array) : String.valueOf(value);
  }
}
