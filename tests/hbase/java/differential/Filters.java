import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.hadoop.hbase.CompareOperator;
import org.apache.hadoop.hbase.filter.*;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.Pair;

/** Turns terms into filters. A term has the arguments of its class's constructor. */
final class Filters {
  private Filters() {}

  static Filter filter(Term t) {
    return switch (t.name()) {
      case "and" -> new FilterList(FilterList.Operator.MUST_PASS_ALL, parts(t, Filters::filter));
          case "or" -> new FilterList(FilterList.Operator.MUST_PASS_ONE, parts(t, Filters::filter));
          case "Skip" -> new SkipFilter(filter(t.at(0)));
          case "WhileMatch" -> new WhileMatchFilter(filter(t.at(0)));
          case "Row" -> new RowFilter(operator(t, 0), comparator(t.at(1)));
          case "Prefix" -> new PrefixFilter(t.bytes(0));
          case "InclusiveStop" -> new InclusiveStopFilter(t.bytes(0));
          case "MultiRowRange" -> new MultiRowRangeFilter(parts(t, Filters::range));
          case "FuzzyRow" -> new FuzzyRowFilter(parts(t, k -> new Pair<>(k.bytes(0), k.bytes(1))));
          case "RandomRow" -> new RandomRowFilter(t.integer(0));
          case "Page" -> new PageFilter(t.number(0));
          case "Family" -> new FamilyFilter(operator(t, 0), comparator(t.at(1)));
          case "Qualifier" -> new QualifierFilter(operator(t, 0), comparator(t.at(1)));
          case "Value" -> new ValueFilter(operator(t, 0), comparator(t.at(1)));
          case "ColumnValue"
          -> new ColumnValueFilter(t.bytes(0), t.bytes(1), operator(t, 2), comparator(t.at(3)));
          case "ColumnPrefix" -> new ColumnPrefixFilter(t.bytes(0));
          case "MultipleColumnPrefix"
          -> new MultipleColumnPrefixFilter(atoms(t, 0, t::bytes).toArray(byte[][] ::new));
          case "ColumnRange"
          -> new ColumnRangeFilter(bound(t, 0), t.flag(1), bound(t, 2), t.flag(3));
          case "Timestamps" -> new TimestampsFilter(atoms(t, 1, t::number), t.flag(0));
          case "ColumnPagination" -> new ColumnPaginationFilter(t.integer(0), t.integer(1));
          case "ColumnPaginationFrom" -> new ColumnPaginationFilter(t.integer(0), t.bytes(1));
          case "ColumnCountGet" -> new ColumnCountGetFilter(t.integer(0));
          case "FirstKeyOnly" -> new FirstKeyOnlyFilter();
          case "KeyOnly" -> new KeyOnlyFilter(t.flag(0));
          case "SingleColumnValue", "SingleColumnValueExclude" -> singleColumnValue(t);
          case "DependentColumn"
          -> t.parts().isEmpty() ? new DependentColumnFilter(t.bytes(0), t.bytes(1), t.flag(2)):
        new DependentColumnFilter(
            t.bytes(0), t.bytes(1), t.flag(2), operator(t, 3), comparator(t.at(4)));
        default -> throw new Requests.Malformed(t);
    };
  }

  private static ByteArrayComparable comparator(Term t) {
    return switch (t.name()) {
      case "Binary" -> new BinaryComparator(t.bytes(0));
      case "BinaryPrefix" -> new BinaryPrefixComparator(t.bytes(0));
      case "BinaryComponent" -> new BinaryComponentComparator(t.bytes(0), t.integer(1));
      case "Long" -> new LongComparator(t.number(0));
      case "BigDecimal" -> new BigDecimalComparator(new BigDecimal(t.text(0)));
      case "Bit" -> new BitComparator(t.bytes(0), BitComparator.BitwiseOp.valueOf(t.text(1)));
      case "Null" -> new NullComparator();
      case "Substring" -> new SubstringComparator(Bytes.toString(t.bytes(0)));
      case "RegexString" -> {
        var regex = new RegexStringComparator(Bytes.toString(t.bytes(0)), t.integer(1));
        regex.setCharset(Charset.forName(t.text(2)));
        yield regex;
      }
      default -> throw new Requests.Malformed(t);
    };
  }

  private static Filter singleColumnValue(Term t) {
    var comparator = comparator(t.at(3));
    var filter = t.is("SingleColumnValue")
        ? new SingleColumnValueFilter(t.bytes(0), t.bytes(1), operator(t, 2), comparator)
        :
        new SingleColumnValueExcludeFilter(t.bytes(0), t.bytes(1), operator(t, 2), comparator);
        filter.setFilterIfMissing(t.part("if-missing").isPresent());
        filter.setLatestVersionOnly(t.part("any-version").isEmpty());
        return filter;
    }

    private static MultiRowRangeFilter.RowRange range(Term t) {
      return new MultiRowRangeFilter.RowRange(t.bytes(0), t.flag(1), t.bytes(2), t.flag(3));
    }

    private static byte[] bound(Term t, int index) {
      return t.at(index).is("null") ? null : t.bytes(index);
    }

    private static CompareOperator operator(Term t, int index) {
      return CompareOperator.valueOf(t.text(index));
    }

    private static <T> List<T> parts(Term t, Function<Term, T> convert) {
      return new ArrayList<>(t.parts().stream().map(convert).toList());
    }

    private static <T> List<T> atoms(Term t, int first, IntFunction<T> convert) {
      return IntStream.range(first, t.arguments().size()).mapToObj(convert).toList();
    }
  }
