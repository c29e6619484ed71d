#include "cli/shell_completion.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "hql/context.h"
#include "hql/help.h"
#include "hql/lexer.h"
#include "hql/splitter.h"
#include "hqltext/literals.h"

namespace stele::cli {
namespace {

using hql::Token;

constexpr std::string_view kFirstWords =
    "ALTER BEGIN CANCEL CHECK CHECKSUM CLONE COMMIT COMPACT CREATE DELETE DESCRIBE DROP DUMP "
    "EXISTS EXIT EXPLAIN GET GRANT HELP INSERT LOAD PAUSE PROMOTE PURGE QUIT REBUILD RELEASE "
    "RENAME RESET RESTORE RESUME REVOKE ROLLBACK SELECT SET SHOW SOURCE START UNDROP USE";
constexpr std::string_view kBeforeTable =
    "EXISTS FROM INDEXES INDICES INTO JOIN LIKE REPLICA TABLE";
constexpr std::string_view kBeforeNamespace = "DATABASE EXISTS NAMESPACE USE";
// Until a statement names its table, the families of this many tables are offered.
constexpr size_t kMaxTablesToSearch = 50;

bool IsAmong(const Token& token, std::string_view keywords) {
  const auto matches = [&](std::string_view word) { return EqualsIgnoringCase(word, token.text); };
  return token.kind == Token::Kind::kWord &&
         std::ranges::any_of(SplitWords(keywords, " "), matches);
}

std::vector<Token> TokensOf(std::string_view text, hql::TextStore& store) {
  std::vector<Token> tokens;
  hql::Lexer lexer(text, store);
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    tokens.push_back(token);
  }
  return tokens;
}

std::string LastStatement(std::string_view text) {
  hql::Splitter splitter;
  splitter.Feed(text);
  while (splitter.Next()) {
  }
  return std::string(splitter.unfinished());
}

// A database that cannot answer just offers no names.
class Collector {
 public:
  Collector(const hql::Session& session, std::string_view typed)
      : session_(session), typed_(typed) {}

  // In the case of the last letter typed.
  void AddKeywords(const std::vector<std::string_view>& keywords) {
    const bool lower = !typed_.empty() && ToUpper(typed_.back()) != typed_.back();
    for (const std::string_view keyword : keywords) {
      if (!EqualsIgnoringCase(keyword.substr(0, typed_.size()), typed_)) continue;
      words_.insert(lower ? LowerCase(keyword) : std::string(keyword));
    }
  }

  void AddChildren(bool namespaces) {
    for (const std::string& name : Children(namespaces)) AddName(name);
  }

  void AddFamilies(const std::vector<Token>& statement) {
    bool names_a_table = false;
    for (size_t i = 1; i < statement.size(); ++i) {
      names_a_table |= IsAmong(statement[i - 1], kBeforeTable) && AddFamiliesOf(statement[i].text);
    }
    if (names_a_table || !IsAmong(statement[0], "DELETE EXPLAIN SELECT")) return;
    std::vector<std::string> tables = Children(/*namespaces=*/false);
    tables.resize(std::min(tables.size(), kMaxTablesToSearch));
    for (const std::string& table : tables) AddFamiliesOf(table);
  }

  bool empty() const { return words_.empty(); }
  Completions Finish() const { return {typed_.size(), {words_.begin(), words_.end()}}; }

 private:
  std::vector<std::string> Children(bool namespaces) const {
    std::vector<std::string> names;
    const auto entries = session_.database().List(session_.current_namespace());
    if (!entries.ok()) return names;
    for (const ListingEntry& entry : *entries) {
      if (entry.is_namespace == namespaces) names.push_back(entry.name);
    }
    return names;
  }

  bool AddFamiliesOf(std::string_view name) {
    const Result<Table> table =
        session_.database().OpenTable(hql::ResolvePath(session_.current_namespace(), name));
    const Result<TableSchema> schema = table.ok() ? table->Schema() : table.status();
    if (!schema.ok()) return false;
    for (const Family& family : schema->families) AddName(family.name);
    return true;
  }

  void AddName(std::string_view name) {
    if (!name.starts_with(typed_)) return;
    const bool bare =
        IsLetter(name[0]) && std::ranges::all_of(name, IsWordCharacter) && !hql::IsReserved(name);
    words_.insert(bare ? std::string(name) : hql::StringLiteral(name));
  }

  const hql::Session& session_;
  const std::string_view typed_;
  std::set<std::string> words_;
};

}  // namespace

std::optional<Completions> Complete(const hql::Session& session, std::string_view before,
                                    std::string_view after) {
  const auto word = std::find_if_not(before.rbegin(), before.rend(), IsWordCharacter);
  const std::string_view typed(word.base(), before.end());
  std::string head = LastStatement(before.substr(0, before.size() - typed.size()));
  if (head.ends_with('.')) head.pop_back();  // That of `table.family`.
  hql::TextStore store;
  std::vector<Token> tokens = TokensOf(head, store);
  Collector collector(session, typed);
  if (tokens.empty()) {
    collector.AddKeywords(SplitWords(kFirstWords, " "));
    return collector.Finish();
  }
  const Token previous = tokens.back();
  if (previous.kind == Token::Kind::kError) return std::nullopt;

  if (IsAmong(previous, kBeforeTable)) collector.AddChildren(/*namespaces=*/false);
  if (IsAmong(previous, kBeforeNamespace)) collector.AddChildren(/*namespaces=*/true);
  if (collector.empty()) {
    std::ranges::copy(TokensOf(after, store), std::back_inserter(tokens));
    collector.AddFamilies(tokens);
  }
  // There are too many keywords to list, and a name that fits is more likely what is meant.
  if (collector.empty() && !typed.empty()) collector.AddKeywords(hql::Keywords());
  return collector.Finish();
}

}  // namespace stele::cli
