import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.*;

/** One server, and the table on it that a script is using. Answers are text, a line per result. */
final class Side {
  private final Connection connection;
  private final AsyncConnection asyncConnection;
  private final Admin admin;
  private final String tablePrefix;
  private int tableCount;
  private TableName name;

  // The clock at the start of each write. The server's own timestamps show as the number of the
  // write that they fall in, which is the same on both sides.
  private final NavigableMap<Long, Integer> writeStarts = new TreeMap<>();
  private long lastWriteEndMs;

  Side(String address, String label) throws IOException {
    Configuration configuration = Support.configuration(address);
    configuration.setInt("hbase.client.retries.number", 2);
    configuration.setInt("hbase.client.pause", 10);
    connection = ConnectionFactory.createConnection(configuration);
    asyncConnection = ConnectionFactory.createAsyncConnection(configuration).join();
    admin = connection.getAdmin();
    tablePrefix = "differential_" + label + "_" + System.currentTimeMillis() + "_";
  }

  static boolean writes(Term step) {
    return step.walk().anyMatch(term -> term.is("put", "delete", "increment", "append"));
  }

  List<String> run(Term step) throws IOException, InterruptedException {
    switch (step.name()) {
      case "table" -> create(step);
      case "flush" -> admin.flush(name);
      case "compact" -> compact();
      default -> {
        return call(step);
      }
    }
    return List.of();
  }

  void dropTable() throws IOException {
    if (name != null) {
      admin.disableTable(name);
      admin.deleteTable(name);
      name = null;
    }
  }

  private void create(Term step) throws IOException {
    dropTable();
    name = TableName.valueOf(tablePrefix + tableCount++);
    byte[][] splitKeys = Requests.splitKeys(step);
    if (splitKeys == null) {
      admin.createTable(Requests.table(name, step));
    } else {
      admin.createTable(Requests.table(name, step), splitKeys);
    }
    writeStarts.clear();
  }

  private void compact() throws IOException, InterruptedException {
    admin.flush(name);
    admin.majorCompact(name);
    while (admin.getCompactionState(name) != CompactionState.NONE) {
      Thread.sleep(10);
    }
  }

  private List<String> call(Term step) throws InterruptedException {
    if (writes(step)) {
      // Two writes in one millisecond would make one version on one side and two on the other.
      while (System.currentTimeMillis() <= lastWriteEndMs) {
        Thread.sleep(1);
      }
      writeStarts.put(System.currentTimeMillis(), writeStarts.size() + 1);
    }
    try {
      return step.is("async") ? callAsync(step.at(0)) :
        callBlocking(step);
    }
    catch (Requests.Malformed malformed) {
      throw malformed;
    }
    catch (IOException | RuntimeException failure) {
      return List.of(show(failure));
    }
    finally {
      if (writes(step)) {
        lastWriteEndMs = System.currentTimeMillis();
      }
    }
  }

  private List<String> callBlocking(Term step) throws IOException, InterruptedException {
    try (Table table = connection.getTable(name)) {
      if (step.is("scan")) {
        Scan scan = Requests.scan(step);
        try (ResultScanner scanner = table.getScanner(scan)) {
          return show(scan, scanner);
        }
      } else if (step.is("batch")) {
        List<Row> actions = actions(step);
        Object[] answers = new Object[actions.size()];
        try {
          table.batch(actions, answers);
        } catch (RetriesExhaustedWithDetailsException failures) {
          // They are among the answers.
        }
        return Arrays.stream(answers).map(this::show).toList();
      }
      Row action = Requests.action(step);
      Object answer = null;
      switch (step.name()) {
        case "get" -> answer = table.get((Get) action);
        case "put" -> table.put((Put) action);
        case "delete" -> table.delete((Delete) action);
        case "increment" -> answer = table.increment((Increment) action);
        case "append" -> answer = table.append((Append) action);
        case "atomic" -> answer = table.mutateRow((RowMutations) action);
        default -> answer = table.checkAndMutate((CheckAndMutate) action);
      }
      return List.of(show(answer));
    }
  }

  private List<String> callAsync(Term step) throws IOException {
    AsyncTable<?> table = asyncConnection.getTable(name);
    if (step.is("scan")) {
      Scan scan = Requests.scan(step);
      // Its getScanner has been seen to stall when a tiny result size makes it suspend each call.
      return show(scan, table.scanAll(scan).join());
    } else if (step.is("batch")) {
      return table.batch(actions(step)).stream().map(this::await).toList();
    }
    Row action = Requests.action(step);
    CompletableFuture<?> answer = switch (step.name()) {
      case "get" -> table.get((Get) action);
      case "put" -> table.put((Put) action);
      case "delete" -> table.delete((Delete) action);
      case "increment" -> table.increment((Increment) action);
      case "append" -> table.append((Append) action);
      case "atomic" -> table.mutateRow((RowMutations) action);
      default -> table.checkAndMutate((CheckAndMutate) action);
    };
    return List.of(await(answer));
  }

  private static List<Row> actions(Term batch) throws IOException {
    List<Row> actions = new ArrayList<>();
    for (Term part : batch.parts()) {
            actions.add(Requests.action(part));
          }
          return actions;
      }

      private String await(CompletableFuture<?> answer) {
        return answer.handle((value, failure) -> show(failure == null ? value : failure)).join();
      }

      /** Where a server cuts a row into partial results is its own affair, so they are joined. */
      private List<String> show(Scan scan, Iterable<Result> results) {
        List<String> lines = new ArrayList<>();
        Result previous = null;
        for (Result result : results) {
          if (scan.getAllowPartialResults() && previous != null && previous.mayHaveMoreCellsInRow()
              && Arrays.equals(previous.getRow(), result.getRow())) {
            lines.add(lines.remove(lines.size() - 1) + cells(result));
          } else {
            lines.add(show(result));
          }
          previous = result;
          Support.assertTrue(lines.size() < 100_000, "a scan does not end");
        }
        return lines;
      }

      private String show(Object answer) {
        if (answer instanceof Result result) {
          if (result.getExists() != null) {
            return "exists=" + result.getExists();
          }
          return result.isEmpty() ? "empty" : Term.atom(result.getRow()) + cells(result);
        } else if (answer instanceof CheckAndMutateResult checked) {
          return checked.isSuccess() + " " + show(checked.getResult());
        } else if (answer instanceof CompletionException
            || answer instanceof UncheckedIOException) {
          return show(((Throwable) answer).getCause());
        } else if (answer instanceof RetriesExhaustedWithDetailsException failures) {
          return "failures " + failures.getCauses().stream().map(this::show).toList();
        } else if (answer instanceof Throwable failure) {
          return failure.getClass().getSimpleName();
        }
        return String.valueOf(answer);
      }

      private String cells(Result result) {
        StringBuilder text = new StringBuilder();
        for (Cell cell : result.rawCells()) {
          text.append(" " + Term.atom(CellUtil.cloneFamily(cell)));
          text.append(":" + Term.atom(CellUtil.cloneQualifier(cell)));
          text.append("@" + timestamp(cell.getTimestamp()));
          text.append("=" + Term.atom(CellUtil.cloneValue(cell)));
        }
        return text.toString();
      }

      private String timestamp(long ms) {
        var write = writeStarts.floorEntry(ms);
        boolean isServers = write != null && ms <= System.currentTimeMillis();
        return isServers ? "write" + write.getValue() : Long.toString(ms);
      }
    }
