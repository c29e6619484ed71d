import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Map;
import java.util.Properties;
import java.util.Scanner;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.htrace.core.HTraceConfiguration;
import org.apache.htrace.core.Tracer;
import site.ycsb.Client;
import site.ycsb.ClientThread;
import site.ycsb.DBFactory;
import site.ycsb.Workload;
import site.ycsb.measurements.Measurements;
import site.ycsb.measurements.exporter.MeasurementsExporter;

/**
 * Stands in for the `main` of site.ycsb.Client, which exits after one phase, so that all phases
 * share a warm JVM. YCSB's own threads, workload and measurements do the work.
 *
 * <p>A line of input is create, flush, drop, load or run, then YCSB's properties as NAME=VALUE. The
 * answer is a line of JSON. Here `maxexecutiontime` may have a fraction.
 */
public final class Driver {
  private static final Tracer TRACER =
      new Tracer.Builder("YCSB").conf(HTraceConfiguration.EMPTY).build();

  /** What YCSB exports, under names such as "READ Return=OK". */
  private static final class Figures implements MeasurementsExporter {
    final Map<String, Number> values = new TreeMap<>();

    @Override
    public void write(String operation, String name, int value) {
      write(operation, name, (long) value);
    }

    @Override
    public void write(String operation, String name, long value) {
      values.put(operation + " " + name, value);
    }

    @Override
    public void write(String operation, String name, double value) {
      values.put(operation + " " + name, value);
    }

    @Override
    public void close() {}
  }

  public static void main(String[] arguments) throws Exception {
    var answers = System.out;
    System.setOut(System.err); // YCSB prints to both.
    Thread.setDefaultUncaughtExceptionHandler((thread, cause) -> {
      cause.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    for (var input = new Scanner(System.in); input.hasNextLine();) {
      String[] words = input.nextLine().split(" ");
      var properties = new Properties();
      for (int i = 1; i < words.length; i++) {
        String[] pair = words[i].split("=", 2);
        properties.setProperty(pair[0], pair[1]);
      }
      answers.println(carryOut(words[0], properties)
                          .entrySet()
                          .stream()
                          .map(figure -> "\"" + figure.getKey() + "\": " + figure.getValue())
                          .collect(joining(", ", "{", "}")));
    }
    System.exit(0);
  }

  private static Map<String, Number> carryOut(String command, Properties properties)
      throws Exception {
    if (command.equals("load") || command.equals("run")) {
      return runPhase(command.equals("run"), properties);
    }
    Binding binding = make(Binding.class, properties.getProperty(Client.DB_PROPERTY));
    binding.setProperties(properties);
    binding.open();
    switch (command) {
      case "create" -> binding.createTable();
      case "flush" -> binding.flushTable();
      case "drop" -> binding.dropTable();
      default -> throw new IllegalArgumentException("there is no command " + command);
    }
    binding.close();
    return Map.of();
  }

  /** It ends after `maxexecutiontime` or `phase.operations`, of which either may be absent. */
  private static Map<String, Number> runPhase(boolean transactions, Properties properties)
      throws Exception {
    Measurements measurements = freshMeasurements(properties);
    Workload workload = make(Workload.class, properties.getProperty(Client.WORKLOAD_PROPERTY));
    workload.init(properties);
    int threads = Integer.parseInt(properties.getProperty(Client.THREAD_COUNT_PROPERTY));
    int operations = Integer.parseInt(properties.getProperty("phase.operations", "0"));
    if (operations > 0) threads = Math.min(threads, operations); // To a thread, 0 is no limit.
    double limit = Double.parseDouble(properties.getProperty(Client.MAX_EXECUTION_TIME, "1e9"));

    var running = new CountDownLatch(threads);
    var clients = new ArrayList<ClientThread>();
    for (int i = 0; i < threads; i++) {
      var db = DBFactory.newDB(properties.getProperty(Client.DB_PROPERTY), properties, TRACER);
      int share = (operations + i) / threads;
      var client = new ClientThread(db, transactions, workload, properties, share, -1, running);
      client.setThreadId(i);
      client.setThreadCount(threads);
      clients.add(client);
    }
    long started = System.nanoTime();
    for (ClientThread client : clients) new Thread(client).start();
        if (!running.await((long) (limit * 1000), TimeUnit.MILLISECONDS)) {
          workload.requestStop();
          running.await();
        }
        double seconds = (System.nanoTime() - started) / 1e9;
        workload.cleanup();

        var figures = new Figures();
        measurements.exportMeasurements(figures);
        figures.values.put("seconds", seconds);
        figures.values.put("ops", clients.stream().mapToLong(ClientThread::getOpsDone).sum());
        return figures.values;
    }

    /** YCSB keeps one set for the life of a JVM, and has no call that resets it. */
    private static Measurements freshMeasurements(Properties properties) throws Exception {
      var singleton = Measurements.class.getDeclaredField("singleton");
      singleton.setAccessible(true);
      singleton.set(null, null);
      Measurements.setProperties(properties);
      return Measurements.getMeasurements();
    }

    private static <T> T make(Class<T> kind, String name) throws Exception {
      return Class.forName(name).asSubclass(kind).getConstructor().newInstance();
    }
  }
