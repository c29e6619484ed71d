import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Sends the same steps to a real HBase and to Stele, and compares every answer.
 *
 * <pre>
 * Differential HBASE STELE random FIRST_SEED SEEDS STEPS   prints scripts on which they differ
 * Differential HBASE STELE replay FILE                     prints the script with its differences
 * </pre>
 *
 * A script has a step on each line (see Requests). Under a step whose answers differ stand the
 * results that only one side gave. Replaying ignores these indented lines and writes them afresh.
 */
final class Differential {
  private static final int MAX_REPORTS_PER_SEED = 5;

  private record Answers(List<String> hbase, List<String> stele) {
    boolean differ() {
      return !hbase.equals(stele);
    }

    /** HBase gives up with a bare IOException when its own code has thrown a runtime exception. */
    boolean hbaseCrashed(int index) {
      String crash = "(failures \\[)?(IO|RetriesExhausted)Exception.*";
      return index < hbase.size() && hbase.get(index).matches(crash);
    }

    /** Whether they differ where HBase had an answer. */
    boolean conflict(Term step) {
      if (step.walk().anyMatch(term -> term.is("scan"))) {
        return differ() && !hbaseCrashed(0);
      }
      return hbase.size() != stele.size()
          || IntStream.range(0, hbase.size())
                 .anyMatch(i -> !hbaseCrashed(i) && !hbase.get(i).equals(stele.get(i)));
    }

    Stream<String> only(List<String> mine, List<String> theirs) {
      boolean sameResults = mine.containsAll(theirs) && theirs.containsAll(mine);
      return mine.stream().filter(result -> sameResults || !theirs.contains(result));
    }

    /** The first words of the results that differ, among which are their rows. */
    Stream<String> subjects() {
      return Stream.concat(only(hbase, stele), only(stele, hbase)).map(r -> r.split(" ")[0]);
    }

    void print() {
      if (differ()) {
        only(hbase, stele).forEach(result -> System.out.println("  hbase: " + result));
        only(stele, hbase).forEach(result -> System.out.println("  stele: " + result));
      }
    }
  }

  private final Side hbase;
  private final Side stele;
  private long stepsCompared;

  private Differential(String hbaseAddress, String steleAddress) throws IOException {
    hbase = new Side(hbaseAddress, "hbase");
    stele = new Side(steleAddress, "stele");
  }

  public static void main(String[] arguments) throws Exception {
    Differential test = new Differential(arguments[0], arguments[1]);
    int failures = 0;
    if (arguments[2].equals("replay")) {
      test.replay(Files.readAllLines(Path.of(arguments[3])));
    } else {
      int first = Integer.parseInt(arguments[3]);
      int seeds = Integer.parseInt(arguments[4]);
      for (int seed = first; seed < first + seeds; seed++) {
        failures += test.agreeOn(seed, Integer.parseInt(arguments[5])) ? 0 : 1;
      }
      System.out.printf(
          "# %d steps compared, %d of %d seeds differ%n", test.stepsCompared, failures, seeds);
    }
    test.hbase.dropTable();
    test.stele.dropTable();
    System.exit(failures == 0 ? 0 : 1);
  }

  private Answers run(Term step) throws IOException, InterruptedException {
    return new Answers(hbase.run(step), stele.run(step));
  }

  private void replay(List<String> lines) throws IOException, InterruptedException {
    for (String line : lines) {
      if (!line.startsWith(" ")) {
        System.out.println(line);
        if (!line.isEmpty() && !line.startsWith("#")) {
          run(Term.parse(line)).print();
        }
      }
    }
  }

  private boolean agreeOn(int seed, int steps) throws IOException, InterruptedException {
    List<Term> history = new ArrayList<>();
    int reports = 0;
    boolean hbaseLeftScannerOpen = false;
    for (Term step : new RandomScript(seed).steps(steps)) {
      if (hbaseLeftScannerOpen && step.is("flush", "compact")) {
        continue; // It could lose a put, as differences.txt shows.
      }
      Answers answers = run(step);
      hbaseLeftScannerOpen |= answers.hbaseCrashed(0);
      stepsCompared += answers.hbaseCrashed(0) ? 0 : 1;
      if (answers.conflict(step)) {
        report(seed, history, step, answers);
        if (Side.writes(step) || ++reports == MAX_REPORTS_PER_SEED) {
          return false;
        }
      }
      if (Side.writes(step) || step.is("table", "flush", "compact")) {
        history.add(step);
        // Once the tables have parted, every later difference would be an echo.
        Term readBack = readBack(step);
        Answers contents = run(readBack);
        if (contents.differ()) {
          report(seed, history, readBack, contents);
          return false;
        }
      }
    }
    return reports == 0;
  }

  private static Term readBack(Term step) {
    Term all = Term.of("versions", Integer.MAX_VALUE);
    List<Term> gets = rows(step).stream().map(row -> Term.of("get", row, all)).toList();
    return gets.isEmpty() ? Term.of("scan", all) : Term.of("batch", gets);
  }

  private static Set<String> rows(Term step) {
    var actions = step.walk().filter(t -> t.is("get", "put", "delete", "increment", "append"));
    return new TreeSet<>(actions.map(action -> action.text(0)).toList());
  }

  /** Prints a script that ends in the difference. */
  private void report(int seed, List<Term> history, Term step, Answers answers)
      throws IOException, InterruptedException {
    Term last = Side.writes(step) ? step : simplest(step);
    Answers shown = last == step ? answers : run(last);
    Set<String> rows = rows(last);
    shown.subjects().forEach(rows::add);
    // What a scan says of one row can depend on the others.
    boolean needsAll = last.walk().anyMatch(term -> term.is("scan"));
    System.out.printf("%n# Seed %d, simplified from: %s%n", seed, step.line());
    for (Term earlier : history) {
      if (needsAll || !Side.writes(earlier) || rows(earlier).stream().anyMatch(rows::contains)) {
        System.out.println(earlier.line());
      }
    }
    for (String held : hbase.run(readBack(Term.of("flush")))) {
      if (rows.contains(held.split(" ")[0])) {
        System.out.println("# HBase holds " + held);
      }
    }
    System.out.println(last.line());
    (shown.differ() ? shown : answers).print();
  }

  /** Drops parts of a read for as long as the answers still differ. */
  private Term simplest(Term read) throws IOException, InterruptedException {
    for (Term simpler : read.simplifications()) {
      try {
        if (RandomScript.staysComparable(read, simpler) && run(simpler).conflict(simpler)) {
          return simplest(simpler);
        }
      } catch (Requests.Malformed malformed) {
        // Not every part can stand in for the term that holds it.
      }
    }
    return read;
  }
}
