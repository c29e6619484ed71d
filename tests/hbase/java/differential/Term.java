import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.hbase.HConstants;

/**
 * One line of a script, or a part of one: `put r (cell a q now v) (ttl 5)`. An atom has null
 * `arguments`. In atoms, \xNN is any byte and '' is no bytes.
 */
record Term(String name, List<Term> arguments) {
  private static final Pattern TOKEN = Pattern.compile("[()]|[^()\\s]+");

  /** An argument is a term, a list of terms, null for none, or else an atom's text. */
  static Term of(String name, Object... arguments) {
    List<Term> terms = new ArrayList<>();
    for (Object argument : arguments) {
      if (argument instanceof Term term) {
        terms.add(term);
      } else if (argument instanceof List<?> list) {
        terms.addAll(of(name, list.toArray()).arguments);
      } else if (argument != null) {
        terms.add(new Term(argument.toString(), null));
      }
    }
    return new Term(name, terms);
  }

  static Term parse(String line) {
    return parse(TOKEN.matcher(line + ")").results().map(MatchResult::group).iterator());
  }

  private static Term parse(Iterator<String> tokens) {
    Term term = of(tokens.next());
    for (String token = tokens.next(); !token.equals(")"); token = tokens.next()) {
      term.arguments.add(token.equals("(") ? parse(tokens) : new Term(token, null));
    }
    return term;
  }

  static String atom(byte[] bytes) {
    String text = Support.text(bytes).replace(" ", "\\x20").replace("'", "\\x27");
    return text.isEmpty() ? "''" : text.replace("(", "\\x28").replace(")", "\\x29");
  }

  boolean is(String... names) {
    return List.of(names).contains(name);
  }

  Term at(int index) {
    return arguments.get(index);
  }

  String text(int index) {
    return at(index).name;
  }

  byte[] bytes(int index) {
    return text(index).equals("''") ? new byte[0] : Support.bytes(text(index));
  }

  /** "now" and "max" both mean the greatest number, as they do to HBase. */
  long number(int index) {
    return at(index).is("now", "max") ? HConstants.LATEST_TIMESTAMP : Long.parseLong(text(index));
  }

  int integer(int index) {
    return Integer.parseInt(text(index));
  }

  boolean flag(int index) {
    return Boolean.parseBoolean(text(index));
  }

  /** The arguments that are not atoms. */
  List<Term> parts() {
    return arguments.stream().filter(argument -> argument.arguments != null).toList();
  }

  Optional<Term> part(String partName) {
    return parts().stream().filter(part -> part.is(partName)).findFirst();
  }

  /** This term and its parts at every depth. */
  Stream<Term> walk() {
    return Stream.concat(Stream.of(this), parts().stream().flatMap(Term::walk));
  }

  /** Every term that has one part dropped, or replaced by a part of that part. */
  List<Term> simplifications() {
    List<Term> simpler = new ArrayList<>();
    for (int i = 0; i < arguments.size(); i++) {
      if (at(i).arguments != null) {
        List<Term> replacements = new ArrayList<>();
        replacements.add(null);
        replacements.addAll(at(i).parts());
        replacements.addAll(at(i).simplifications());
        for (Term replacement : replacements) {
          List<Term> after = arguments.subList(i + 1, arguments.size());
          simpler.add(of(name, arguments.subList(0, i), replacement, after));
        }
      }
    }
    return simpler;
  }

  String line() {
    return name + arguments.stream().map(argument -> " " + argument).collect(Collectors.joining());
  }

  @Override
  public String toString() {
    return arguments == null ? name : "(" + line() + ")";
  }
}
