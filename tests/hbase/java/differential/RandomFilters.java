import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.util.Bytes;

/** Random trees of every filter and comparator. */
final class RandomFilters {
  private static final List<String> PATTERNS = Dice.words("a ^a b$ ^.$ ^..$ a.b ^$ [a-b]+$ (a|p)q? "
      + "\\d{3} ^[^a] \\W (?i)ab \u00e9 \\xff (.)\\1 a(?!b) \\p{Upper} ^b \\Aa*+\\z");
  private static final List<Integer> FLAGS = List.of(Pattern.DOTALL, Pattern.DOTALL, 0,
      Pattern.CASE_INSENSITIVE, Pattern.MULTILINE, Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE);

  private final Dice dice;

  RandomFilters(Dice dice) {
    this.dice = dice;
  }

  /** A tree with no part, at any depth, that is `unwanted`. */
  Term treeWithout(Predicate<Term> unwanted) {
    int depth = dice.below(4);
    var trees = Stream.generate(() -> tree(depth));
    return trees.filter(tree -> tree.walk().noneMatch(unwanted)).findFirst().orElseThrow();
  }

  private Term tree(int depth) {
    if (depth == 0 || dice.percent(25)) {
      return dice.percent(30) ? rowFilter() : dice.percent(70) ? cellFilter() : wholeRowFilter();
    } else if (dice.percent(1)) {
      return Term.of(dice.word("Row Family Qualifier Value"), "NO_OP", Term.of("Null"));
    } else if (dice.percent(20)) {
      return Term.of(dice.word("Skip WhileMatch"), tree(depth - 1));
    }
    int least = dice.percent(5) ? 0 : 2;
    return Term.of(dice.word("and or"), dice.several(least, 3, () -> tree(depth - 1)));
  }

  private Term rowFilter() {
    String name = dice.word("Row Row Prefix InclusiveStop MultiRowRange FuzzyRow RandomRow");
    return Term.of(name, switch (name) {
      case "Row" -> comparison(dice.key());
      case "MultiRowRange" -> dice.several(1, 3, this::rowRange);
      case "FuzzyRow" -> dice.several(1, 2, this::fuzzyKey);
      case "RandomRow" -> dice.word("-1 2 2"); // Never, or always.
      default -> dice.key();
    });
  }

  private Term cellFilter() {
    // TimestampsFilter gives no hints here, since they make HBase miss deletes.
    String name = dice.word("Family Qualifier Value Value ColumnValue ColumnPrefix ColumnRange "
        + "MultipleColumnPrefix Timestamps ColumnPagination ColumnPaginationFrom ColumnCountGet "
        + "FirstKeyOnly KeyOnly");
    return Term.of(name, switch (name) {
      case "Family" -> comparison(dice.family().name());
      case "Qualifier" -> comparison(dice.qualifier());
      case "Value" -> comparison(dice.value());
      case "ColumnValue" -> columnComparison();
      case "ColumnPrefix" -> dice.qualifier();
      case "ColumnRange" -> List.of(columnBound(), dice.coin(), columnBound(), dice.coin());
      case "MultipleColumnPrefix" -> prefixes();
      case "Timestamps" -> List.of(false, dice.several(0, 5, dice::timestamp));
      case "ColumnPagination" -> List.of(dice.below(5), dice.below(4));
      case "ColumnPaginationFrom" -> List.of(dice.below(5), dice.qualifier());
      case "ColumnCountGet" -> dice.below(12);
      case "KeyOnly" -> dice.coin();
      default -> null;
    });
  }

  private Term wholeRowFilter() {
    String name = dice.word(
        "SingleColumnValue SingleColumnValue SingleColumnValueExclude DependentColumn Page");
    return switch (name) {
      case "Page" -> Term.of(name, dice.below(4));
      case "DependentColumn" -> Term.of(name, dice.family(), dice.qualifier(), dice.coin(),
          dice.coin() ? comparison(dice.value()) : null);
        default
            -> Term.of(name, columnComparison(), dice.maybe(50, "if-missing"),
                dice.maybe(30, "any-version"));
    };
  }

  private List<Object> columnComparison() {
    if (dice.percent(65)) {
      return List.of(dice.family(), dice.qualifier(), comparison(dice.value()));
    }
    // On a value that is too short, these comparators read whatever follows it in HBase's memory.
    Term numeric = switch (dice.below(3)) {
      case 0 -> Term.of("Long", dice.number());
      case 1 -> Term.of("BigDecimal", dice.word("0 1 2 2.0 2.00 -10 -0.5 1E+1"));
      default -> Term.of("BinaryComponent", dice.word("\\x00 \\x00\\x01 \\xFF"), dice.below(7));
    };
    return List.of(dice.family(), Dice.NUMBERS, operator(), numeric);
  }

  private List<Object> comparison(String operand) {
    String name = dice.word("Binary Binary Binary BinaryPrefix BinaryPrefix Bit Null Substring "
        + "RegexString RegexString");
    Term comparator = Term.of(name, switch (name) {
      case "Bit" -> List.of(operand, dice.word("AND OR XOR"));
      case "Null" -> null;
      case "Substring" -> dice.word("'' a B p ab \\xC3\\x89 ,");
      case "RegexString" -> List.of(Term.atom(Bytes.toBytes(dice.pick(PATTERNS))),
          dice.pick(FLAGS), dice.word("UTF-8 UTF-8 ISO-8859-1"));
      default -> operand;
    });
    boolean isOrdered = name.startsWith("Binary") || dice.percent(10);
    return List.of(isOrdered ? operator() : dice.word("EQUAL NOT_EQUAL"), comparator);
    }

    String operator() {
      return dice.word("LESS LESS_OR_EQUAL EQUAL NOT_EQUAL GREATER_OR_EQUAL GREATER");
    }

    private List<String> prefixes() {
      return dice.several(1, 3, dice::qualifier).stream().distinct().toList();
    }

    private String columnBound() {
      return dice.percent(25) ? "null" : dice.qualifier();
    }

    private Term rowRange() {
      Term keys = Term.of("keys", dice.key(), dice.key());
      int first = Bytes.compareTo(keys.bytes(0), keys.bytes(1)) <= 0 ? 0 : 1;
      String stop = dice.percent(10) ? "''" : keys.text(1 - first);
      boolean isPoint = stop.equals(keys.text(first)); // The client refuses an empty range.
      return Term.of("range", keys.text(first), dice.coin(), stop, isPoint || dice.coin());
    }

    private Term fuzzyKey() {
      byte[] row = Support.bytes(dice.row());
      int length = Math.min(row.length, 2);
      String key = Term.atom(Bytes.head(row, length));
      List<String> mask = dice.several(length, length, () -> dice.word("\\x00 \\x00 \\x01"));
      return Term.of("key", key, String.join("", mask));
    }
  }
