import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.util.Bytes;

/** Seeded choices from small sets of keys, values and times, so that steps collide. */
final class Dice {
  /** `retention` holds the family's settings. */
  record Family(String name, String retention) {
    static final String ROOMY = "(VERSIONS 100000)";

    /** Whether no version is ever pushed out by newer ones. */
    boolean isRoomy() {
      return retention.startsWith(ROOMY);
    }

    boolean hasMinVersions() {
      return retention.contains("MIN_VERSIONS");
    }

    @Override
    public String toString() {
      return name;
    }
  }

  // The eras of timestamps. No answer depends on the moment at which a script runs, until 2049.
  static final long ANCIENT = 0; // Older than a family's TTL.
  static final long PAST = 1_000_000_000_000L;
  static final long NOW = 2_000_000_000_000L; // Stands for the server's clock.
  static final long FUTURE = 4_000_000_000_000L;
  static final long LIFETIME_MS = 1_500_000_000_000L;

  private static final String TTL = "(TTL " + LIFETIME_MS / 1000 + ")";
  static final List<Family> FAMILIES = List.of(new Family("a", "(VERSIONS 1)"),
      new Family("ab", "(VERSIONS 3)"), new Family("b", Family.ROOMY),
      new Family("c", "(VERSIONS 3) (MIN_VERSIONS 2) " + TTL), new Family("d", Family.ROOMY + TTL));

  private static final List<String> ROWS =
      words("\\x00 a a\\x00 a, aa ab ab\\xFF b b,1 ba \\x80a \\xFF \\xFF\\xFF");
  // Keys that lie on, between and outside the rows.
  private static final List<String> NOT_ROWS = words("'' \\x00\\x00 a! aaa b\\x00 c \\xFF\\x00");
  // This column's values are always 8 bytes long, which the numeric comparators need.
  static final String NUMBERS = "n";
  private static final List<String> QUALIFIERS = words("'' n p p\\x00 pq q \\xFF");
  private static final List<String> VALUES =
      words("'' a a ab ab AB b ba a\\x0Ab \\x00 \\xFF \\xC3\\xA9 \\xC3\\x89a 12345678");

  private final SplittableRandom random;
  private final boolean hasShortRows;
  private final List<String> rows;
  // How many timestamps of the past are behind us. They drift, as a user's do.
  private int drift;

  Dice(long seed) {
    random = new SplittableRandom(seed);
    hasShortRows = seed % 4 == 0 || seed % 4 == 3;
    rows = ROWS.stream().filter(row -> hasShortRows || Support.bytes(row).length > 1).toList();
  }

  /** Whether some row keys have just one byte. */
  boolean hasShortRows() {
    return hasShortRows;
  }

  static List<String> words(String text) {
    return List.of(text.split(" "));
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  boolean percent(int chance) {
    return below(100) < chance;
  }

  boolean coin() {
    return random.nextBoolean();
  }

  <T> T pick(List<T> choices) {
    return choices.get(below(choices.size()));
  }

  String word(String choices) {
    return pick(words(choices));
  }

  /** Null, which Term.of leaves out, in the other cases. */
  Term maybe(int chance, String name, Object... arguments) {
    return percent(chance) ? Term.of(name, arguments) : null;
  }

  <T> List<T> several(int least, int most, Supplier<T> make) {
    return Stream.generate(make).limit(least + below(most - least + 1)).toList();
  }

  String row() {
    return pick(rows);
  }

  String key() {
    return pick(percent(70) ? ROWS : NOT_ROWS);
  }

  Family family() {
    return pick(FAMILIES);
  }

  String qualifier() {
    return pick(QUALIFIERS);
  }

  String value() {
    return pick(VALUES);
  }

  String valueFor(String qualifier) {
    return qualifier.equals(NUMBERS) ? Term.atom(Bytes.toBytes(number())) : value();
  }

  /** As a BigDecimal, the bytes of the last kind have one decimal place. */
  long number() {
    return percent(80) ? below(7) - 3 : pick(List.of(Long.MAX_VALUE, -256L, (1L << 32) + 20));
  }

  void advance() {
    drift += percent(2) ? 1 : 0;
  }

  long timestamp() {
    long era = pick(List.of(ANCIENT, ANCIENT, PAST, PAST, PAST, PAST, PAST, PAST, PAST, FUTURE));
    return era + (era == PAST ? drift + below(5) : below(4));
  }
}
