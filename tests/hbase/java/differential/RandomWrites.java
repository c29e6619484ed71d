import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Random mutations, steered around the histories that differences.txt pins. */
final class RandomWrites {
  private final Dice dice;
  private final boolean newVersionBehavior;
  private final boolean hasEmptyQualifier;
  private boolean hasFiles;

  // In HBase's default mode a delete also hides later puts, so those are kept out of its way. The
  // keys are a row, its family and its column, each with a space between the parts.
  private final Map<String, Long> deletedThrough = new HashMap<>();

  RandomWrites(Dice dice, boolean newVersionBehavior, boolean hasEmptyQualifier) {
    this.hasEmptyQualifier = hasEmptyQualifier;
    this.dice = dice;
    this.newVersionBehavior = newVersionBehavior;
  }

  void noteFlush() {
    hasFiles = true;
  }

  /** Whether HBase may bring back a version that newer ones pushed out, once they are deleted. */
  private boolean deleteResurrects(Dice.Family family) {
    return family.hasMinVersions() || !(family.isRoomy() || newVersionBehavior);
  }

  /** Likewise if they are after the end of a read's time range. */
  boolean rangeResurrects(Dice.Family family) {
    return deleteResurrects(family) || !family.isRoomy() && hasFiles;
  }

  Term mutation(String row) {
    return mutation(row, Dice.FAMILIES, "put put put put put put delete delete increment append");
  }

  /** `isConditional` says that HBase will read its clock once for puts and again for the rest. */
  Term atomic(String row, boolean isConditional) {
    String kinds = !isConditional ? "put put delete increment append"
        : dice.coin()             ? "put put delete"
                                  : "increment append delete";
    // Each mutation has a family to itself, and they come in order.
    List<Dice.Family> chosen = dice.several(1, 4, dice::family);
    var families = Dice.FAMILIES.stream().filter(chosen::contains);
    return Term.of("atomic", row, families.map(f -> mutation(row, List.of(f), kinds)).toList());
  }

  /** Null if there is to be none. */
  Term timeRange(int chance, boolean mayEnd) {
    long from = dice.percent(30) ? 0 : dice.timestamp();
    long to = dice.percent(20) ? from + dice.below(2) : dice.timestamp();
    return mayEnd && dice.percent(80)
        ? dice.maybe(chance, "time", Math.min(from, to), Math.max(from, to))
        : dice.maybe(chance, "time", from, "max");
  }

  private Term mutation(String row, List<Dice.Family> families, String kinds) {
    String kind = dice.word(kinds);
    List<?> contents = switch (kind) {
      case "put" -> put(row, families);
      case "delete" -> delete(row, families);
      default -> readModifyWrite(kind, families);
    };
    String durability = dice.word("SKIP_WAL ASYNC_WAL SYNC_WAL FSYNC_WAL");
    return Term.of(kind, row, contents, dice.maybe(10, "durability", durability));
  }

  private List<Term> put(String row, List<Dice.Family> families) {
    Dice.Family first = dice.pick(families);
    if (first.isRoomy() && dice.percent(10)) {
      // It has expired, and has a timestamp to itself.
      return List.of(Term.of("cell", first, qualifier(), Dice.PAST - 1, "expired"),
          Term.of("ttl", 1000));
    }
    boolean hasTtl = dice.percent(10);
    List<Term> parts = new ArrayList<>(dice.several(1, 6, () -> {
      Dice.Family family = dice.pick(families);
      String qualifier = qualifier();
      long timestamp = dice.percent(30) ? Dice.NOW :
        dice.timestamp();
        if (timestamp <= deletedThrough(row, family, qualifier) || hasTtl && timestamp < Dice.PAST
            || timestamp >= Dice.FUTURE && !newVersionBehavior) {
          timestamp = Dice.NOW;
        }
        return Term.of("cell", family, qualifier, show(timestamp), dice.valueFor(qualifier));
    }));
    Set<String> columns = new HashSet<>();
    parts.removeIf(cell -> newVersionBehavior && !columns.add(cell.text(0) + " " + cell.text(1)));
    parts.add(hasTtl ? Term.of("ttl", Dice.LIFETIME_MS) : null);
    return parts;
  }

  private List<Term> delete(String row, List<Dice.Family> families) {
    if (families.size() > 1 && dice.percent(8)) {
      return List.of(Term.of("row", deleteTime(row)));
    }
    List<Term> parts = new ArrayList<>(dice.several(1, 3, () -> {
      Dice.Family family = dice.pick(families);
      String inFamily = row + " " + family;
      String qualifier = qualifier();
      String kind = dice.word(deleteResurrects(family)
              ? "family column column column"
              : "family family-version column column version version version");
      return kind.startsWith("family")
          ? Term.of(kind, family, deleteTime(inFamily))
          : Term.of(kind, family, qualifier, deleteTime(inFamily + " " + qualifier));
    }));
    if (dice.percent(10)) {
      parts.add(parts.get(0));
    }
    return parts;
  }

  private String deleteTime(String scope) {
    long timestamp = dice.percent(30) ? Dice.NOW : dice.timestamp();
    if (!newVersionBehavior) {
      timestamp = Math.min(timestamp, Dice.NOW);
      deletedThrough.merge(scope, timestamp, Math::max);
    }
    return show(timestamp);
  }

  private long deletedThrough(String row, Dice.Family family, String qualifier) {
    List<String> scopes = List.of(row, row + " " + family, row + " " + family + " " + qualifier);
    return scopes.stream().mapToLong(s -> deletedThrough.getOrDefault(s, -1L)).max().getAsLong();
  }

  private List<Term> readModifyWrite(String kind, List<Dice.Family> families) {
    List<Term> parts = new ArrayList<>();
    Set<String> columns = new HashSet<>();
    boolean rangeMayEnd = true;
    for (Dice.Family family : dice.several(1, 3, () -> dice.pick(families))) {
      String qualifier = kind.equals("increment") && dice.percent(85) ? Dice.NUMBERS : qualifier();
      if (kind.equals("append") && qualifier.equals(Dice.NUMBERS)) {
        qualifier = "p";
      }
      if (columns.add(family + " " + qualifier)) {
        Object operand = kind.equals("append") ? dice.value() : dice.number();
        parts.add(Term.of("cell", family, qualifier, operand));
        rangeMayEnd &= !rangeResurrects(family);
      }
    }
    parts.add(timeRange(15, rangeMayEnd));
    parts.add(dice.maybe(10, "ttl", Dice.LIFETIME_MS));
    parts.add(dice.maybe(10, "quiet"));
    return parts;
  }

  private String qualifier() {
    String qualifier = dice.qualifier();
    return !hasEmptyQualifier && qualifier.equals("''") ? "q" : qualifier;
  }

  private static String show(long timestamp) {
    return timestamp == Dice.NOW ? "now" : Long.toString(timestamp);
  }
}
