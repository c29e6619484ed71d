import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * The script of a seed. With an even seed the table has NEW_VERSION_BEHAVIOR. With an odd one it is
 * in HBase's default mode, and the history is one whose answers do not depend on compactions.
 * Wherever a choice here is narrower than the API, differences.txt has the case that it avoids.
 */
final class RandomScript {
  private static final int MAINTENANCE_STEPS = 3;

  private final Dice dice;
  private final boolean newVersionBehavior;
  private final boolean hasEmptyQualifier;
  private final RandomWrites writes;
  private final RandomFilters filters;

  RandomScript(int seed) {
    dice = new Dice(seed);
    newVersionBehavior = seed % 2 == 0;
    hasEmptyQualifier = seed % 8 == 3;
    writes = new RandomWrites(dice, newVersionBehavior, hasEmptyQualifier);
    filters = new RandomFilters(dice);
  }

  /** Whether a simplification of a read has kept what steers it around a known difference. */
  static boolean staysComparable(Term read, Term simpler) {
    return keeps(read, simpler, "family-time", "time") && keeps(read, simpler, "eager", "filter");
  }

  private static boolean keeps(Term read, Term simpler, String guard, String risk) {
    return count(simpler, risk) == 0 || count(simpler, guard) == count(read, guard);
  }

  private static long count(Term term, String name) {
    return term.walk().filter(part -> part.is(name)).count();
  }

  List<Term> steps(int count) {
    List<Term> steps = new ArrayList<>(List.of(table()));
    while (steps.size() < count) {
      dice.advance();
      if (dice.below(count) < MAINTENANCE_STEPS) {
        steps.add(Term.of(dice.word("flush flush compact")));
        writes.noteFlush();
      } else {
        Term call = call();
        steps.add(dice.percent(30) ? Term.of("async", call) : call);
      }
    }
    return steps;
  }

  private Term table() {
    var families = Dice.FAMILIES.stream().map(f -> Term.parse("family " + f + " " + settings(f)));
    var splits = dice.several(0, 3, dice::key).stream().distinct().filter(k -> !k.equals("''"));
    return Term.of("table", families.toList(), splits.map(key -> Term.of("split", key)).toList());
  }

  private String settings(Dice.Family family) {
    String retention = family.retention();
    return newVersionBehavior
        ? retention.replace("MIN_VERSIONS 2", "MIN_VERSIONS 1") + " (NEW_VERSION_BEHAVIOR true)"
        : retention;
  }

  private Term call() {
    int choice = dice.below(100);
    return choice < 45 ? scan() : choice < 50 ? batch() : action(dice.row());
  }

  /** A batch promises no order, so each of its actions has a row to itself. */
  private Term batch() {
    var rows = dice.several(1, 6, dice::row).stream().distinct();
    return Term.of("batch", rows.map(this::action).toList());
  }

  private Term action(String row) {
    int choice = dice.below(100);
    if (choice < 40) {
      return Term.of("get", row, query(false, false), dice.maybe(8, "exists"));
    } else if (choice < 42) {
      return refused(row);
    }
    return choice < 75 ? writes.mutation(row)
        : choice < 82  ? writes.atomic(row, false)
                       : conditional(row);
  }

  private Term refused(String row) {
    String put = "(put ROW (cell a q now refused) (cell missing q now v))";
    List<String> calls = List.of("get ROW (family missing)", "delete ROW (family missing now)",
        put.substring(1, put.length() - 1), "atomic ROW (delete ROW (family a now)) " + put,
        "increment ROW (cell missing n 1)", "append ROW (cell missing q v)",
        "if ROW (value missing q EQUAL '') (delete ROW)", "if ROW (value a none EQUAL '') " + put);
    return Term.parse(dice.pick(calls).replace("ROW", row));
  }

  private Term conditional(String row) {
    Term action = dice.percent(25) ? writes.atomic(row, true) : writes.mutation(row);
    if (dice.percent(30)) {
      return Term.of("if", row,
          Term.of("filter", filters.treeWithout(f -> misleadsHBase(f, false) || mayCrashHBase(f))),
          writes.timeRange(20, false), action);
    }
    Dice.Family family = dice.family();
    String qualifier = dice.qualifier();
    String value = dice.percent(25) ? "''" : dice.valueFor(qualifier);
    Term check = Term.of("value", family, qualifier, filters.operator(), value);
    return Term.of("if", row, check, writes.timeRange(20, !writes.rangeResurrects(family)), action);
  }

  private Term scan() {
    boolean reversed = dice.percent(30);
    Term query = Term.of("query", query(true, reversed));
    boolean needsWholeRows =
        query.part("filter").filter(f -> Filters.filter(f.at(0)).hasFilterRow()).isPresent();
    Term batch = dice.maybe(needsWholeRows ? 0 : 15, "batch", 1 + dice.below(5));
    Term bytes = dice.maybe(15, "bytes", dice.word("1 300 1000 3000"));
    Term limit = dice.maybe(batch == null && bytes == null ? 20 : 0, "limit", 1 + dice.below(6));
    return Term.of("scan", bounds(reversed), reversed ? Term.of("reversed") : null,
        query.arguments(), batch, bytes, limit, dice.maybe(15, "partial"),
        dice.maybe(25, "caching", 1 + dice.below(4)));
  }

  private List<Term> bounds(boolean reversed) {
    if (!reversed && dice.percent(8)) {
      return List.of(Term.of("prefix", dice.key()));
    }
    Term keys = Term.of("keys", dice.key(), dice.key());
    boolean ascend = Bytes.compareTo(keys.bytes(0), keys.bytes(1)) <= 0;
    int first = ascend != reversed || dice.percent(5) ? 0 : 1;
    List<Term> bounds = new ArrayList<>();
    bounds.add(dice.maybe(45, "start", keys.text(first), dice.percent(70)));
    bounds.add(dice.maybe(45, "stop", keys.text(1 - first), dice.percent(30)));
    return bounds;
  }

  private List<Term> query(boolean isScan, boolean reversed) {
    List<Term> parts = new ArrayList<>();
    if (dice.percent(35)) {
      parts.addAll(dice.several(1, 5, this::columns));
    }
    Term time = writes.timeRange(20, true);
    parts.add(time);
    for (Dice.Family family : Dice.FAMILIES) {
      boolean resurrects = writes.rangeResurrects(family);
      boolean needsOwn = resurrects && time != null && !time.at(1).is("max");
      Term own = writes.timeRange(needsOwn ? 100 : 4, !resurrects);
      parts.add(own == null ? null : Term.of("family-time", family, own.arguments()));
    }
    boolean filtered = dice.percent(65);
    boolean namesColumns = parts.stream().anyMatch(part -> part != null && part.is("column"));
    boolean losesSkips = newVersionBehavior && namesColumns && filtered;
    parts.add(dice.maybe(losesSkips ? 0 : 55, "versions", dice.word("2 3 1000 1000")));
    parts.add(dice.maybe(10, "store-limit", dice.below(4)));
    Term offset = dice.maybe(10, "store-offset", dice.below(4));
    parts.add(offset);
    boolean readsOnDemand = !reversed;
    if (filtered) {
      boolean narrows = parts.stream().anyMatch(part -> part != null && !part.is("versions"));
      Term filter = filters.treeWithout(f
          -> misleadsHBase(f, reversed) || narrows && stopsAtRow(f)
              || isScan && misleadsHBaseScan(f, namesColumns));
      parts.add(Term.of("filter", filter));
      boolean isPlain = filter.is("SingleColumnValue", "ColumnValue") && offset == null;
      readsOnDemand &= isPlain || filter.walk().noneMatch(f -> f.is("if-missing", "ColumnValue"));
    }
    parts.add(readsOnDemand ? null : Term.of("eager"));
    return parts;
  }

  private Term columns() {
    Dice.Family family = dice.family();
    return family.hasMinVersions() || dice.percent(30)
        ? Term.of("family", family)
        : Term.of("column", family, dice.qualifier());
  }

  private boolean misleadsHBase(Term filter, boolean reversed) {
    if (filter.is("Prefix")) {
      String prefix = filter.text(0);
      return prefix.lastIndexOf("\\x00") > 0 || reversed && prefix.endsWith("\\xFF");
    } else if (filter.is("Skip")) {
      return count(filter, "MultiRowRange") > 0;
    } else if (filter.is("FuzzyRow")) {
      return reversed; // It can put a thread of HBase into an endless loop, so no case pins it.
    } else if (filter.is("range")) {
      return reversed && filter.text(2).equals("''");
    } else if (filter.is("or")) {
      return reversed && filter.walk().anyMatch(RandomScript::hintsColumns);
    }
    return hasEmptyQualifier
        && (hintsColumns(filter)
            || filter.is("ColumnPagination", "ColumnCountGet", "ColumnValue", "Timestamps"));
  }

  private boolean misleadsHBaseScan(Term filter, boolean namesColumns) {
    if (filter.is("and", "or", "WhileMatch") && count(filter, "WhileMatch") > 0) {
      return filter.walk().anyMatch(f -> f.is("Prefix", "MultiRowRange", "FuzzyRow"));
    }
    return filter.is("ColumnCountGet") || filter.is("FuzzyRow") && dice.hasShortRows()
        || filter.is("Prefix") && namesColumns;
  }

  private static boolean stopsAtRow(Term filter) {
    return filter.is("WhileMatch")
        && filter.walk().anyMatch(inner -> inner.is("Row", "RandomRow", "Prefix", "InclusiveStop"));
  }

  private static boolean hintsColumns(Term filter) {
    return filter.is("ColumnPrefix", "MultipleColumnPrefix", "ColumnRange", "ColumnPaginationFrom");
  }

  /** A crash of a read is passed over, but that of a condition would leave the tables apart. */
  private static boolean mayCrashHBase(Term filter) {
    return filter.is("Prefix", "MultiRowRange", "FuzzyRow");
  }
}
