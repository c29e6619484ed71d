// Searches mailboxes, in a new directory. A row is a user, a qualifier is a word, and each
// version's timestamp is the id of a message that has the word. Ids rise, so the newest hits come
// first, and a search of one mailbox reads only a little of one row.
#include <stele/stele.h>

#include <iostream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace {

using MessageId = stele::Timestamp;
using Words = std::set<std::string>;

struct Message {
  const char* user;
  MessageId id;
  const char* text;
};

constexpr Message kMail[] = {
    {"ada", 1, "lunch on friday"},
    {"ada", 2, "the engine is late"},
    {"alan", 3, "english lessons"},
    {"ada", 4, "friday suits the engineers"},
    {"grace", 5, "a moth in the engine"},
    {"ada", 6, "engine trials on friday after lunch"},
    {"ada", 7, "no lunch today"},
    {"grace", 8, "engine mended"},
    {"ada", 9, "back in england on friday"},
};

stele::Table CreateInbox(const stele::Database& db) {
  const stele::TableSchema schema{.families = {{.name = "words", .qualifier_index = true}},
                                  .unit = stele::TimeUnit::kRaw};
  return db.CreateTable("inbox", schema).value();
}

// One mutation, so a search finds all of a message's words or none.
void Deliver(const stele::Table& inbox, const Message& message) {
  stele::Mutation mutation(message.user);
  std::istringstream text(message.text);
  for (std::string word; text >> word;) mutation.Put("words", word, "", message.id);
  inbox.Apply(mutation).status().OrThrow();
}

std::vector<MessageId> NewestWith(const stele::Table& inbox, const std::string& user,
                                  const std::string& word, uint32_t count) {
  const stele::ScanSpec spec{.max_versions = count,
                             .columns = {stele::Columns::Only("words", word)}};
  const stele::Row row = inbox.Get(user, spec).value();
  std::vector<MessageId> hits;
  for (const stele::Cell& cell : row) hits.push_back(cell.timestamp);
  return hits;
}

// Each read takes every word's newest message up to some id. No message after the oldest of those
// can have them all, so the next read starts there: the rarest word sets the pace.
std::vector<MessageId> NewestWithAll(const stele::Table& inbox, const std::string& user,
                                     const Words& words, uint32_t count) {
  stele::ScanSpec spec{.max_versions = 1};
  for (const std::string& word : words) spec.columns.push_back(stele::Columns::Only("words", word));
  std::vector<MessageId> hits;
  while (!words.empty() && hits.size() < count) {
    const stele::Row row = inbox.Get(user, spec).value();
    if (row.size() < words.size()) break;
    std::set<MessageId> ids;
    for (const stele::Cell& cell : row) ids.insert(cell.timestamp);
    spec.time.max = *ids.begin();
    if (ids.size() == 1) hits.push_back(spec.time.max--);
  }
  return hits;
}

// Qualifiers are sorted, so the words that start alike lie together.
std::vector<std::string> Complete(const stele::Table& inbox, const std::string& user,
                                  const std::string& typed, uint32_t count) {
  const stele::ScanSpec spec{.columns = {{"words", stele::KeyRange::Prefix(typed)}},
                             .cell_limit = count};
  const stele::Row row = inbox.Get(user, spec).value();
  std::vector<std::string> words;
  for (const stele::Cell& cell : row) words.emplace_back(cell.qualifier);
  return words;
}

// The qualifier index leads to the users who have the word, and no other row is read.
void SearchEveryone(const stele::Table& inbox, const std::string& word) {
  const stele::ScanSpec spec{.columns = {stele::Columns::Only("words", word)}};
  for (const auto& row : inbox.Scan(spec)) {
    std::cout << row->key() << " last had " << word << " in " << row->begin()->timestamp << '\n';
  }
  std::cout << "mailboxes read: " << inbox.Explain(spec)->Total().rows_examined << '\n';
}

template <typename Item>
void Print(const char* title, const std::vector<Item>& items) {
  std::cout << title << ':';
  for (const Item& item : items) std::cout << ' ' << item;
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const stele::Database db = stele::Open(argc > 1 ? argv[1] : "data").value();
  const stele::Table inbox = CreateInbox(db);
  for (const Message& message : kMail) Deliver(inbox, message);

  Print("friday", NewestWith(inbox, "ada", "friday", 3));
  Print("friday lunch", NewestWithAll(inbox, "ada", {"friday", "lunch"}, 3));
  Print("engine today", NewestWithAll(inbox, "ada", {"engine", "today"}, 3));
  Print("eng...", Complete(inbox, "ada", "eng", 2));
  SearchEveryone(inbox, "engine");
} catch (const stele::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
