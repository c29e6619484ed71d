// What bulk_cases.py runs beside `stele import`. Each command but the first prints a line of JSON.
//
//   write ARTICLES                     the articles as text
//   expect ARTICLES                    the tally of their cells
//   put ARTICLES ADDRESS THREADS       writes them to table t: one by one if THREADS is 0
//   tally DIRECTORY                    the tally of table t
//   expat FILE                         a bare pass over it
//
// ARTICLES is xml|csv COUNT sorted|shuffled SEED.
#include <expat.h>
#include <fmt/core.h>
#include <zlib.h>

#include <cstdio>
#include <fstream>
#include <future>
#include <iostream>
#include <memory>
#include <sstream>

#include "bulk_articles.h"
#include "meter.h"
#include "stele/stele.h"
#include "words.h"

namespace stele::bench {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 10;

// Does not depend on the order of cells, and SQL can compute it too.
struct Tally {
  uint64_t rows = 0;
  uint64_t cells = 0;
  uint64_t checksum = 0;

  void Add(std::string_view row, std::string_view family, std::string_view qualifier,
           std::string_view value) {
    joined.assign(row).append(family).append(qualifier).append(value);
    checksum += crc32_z(0, reinterpret_cast<const Bytef*>(joined.data()), joined.size());
    ++cells;
  }
  void Print() const {
    fmt::print("{{\"rows\": {}, \"cells\": {}, \"checksum\": {}}}\n", rows, cells, checksum);
  }

  std::string joined;
};

struct Input {
  explicit Input(std::istream& words)
      : format(FormatNamed(Next<std::string>(words))),
        articles{Next<uint64_t>(words), Next<std::string>(words) == "sorted",
                 Next<uint64_t>(words)} {}

  template <typename Visit>
  void Each(Visit visit, uint64_t first = 0, uint64_t step = 1) const {
    Article article;
    for (uint64_t place = first; place < articles.count(); place += step) {
      articles.Fill(place, article);
      visit(article);
    }
  }

  const Format& format;
  const Articles articles;
};

void Write(const Input& input) {
  std::string text(input.format.head);
  const auto flush = [&text] {
    if (!(std::cout << text << std::flush)) throw std::runtime_error("cannot write the articles");
    text.clear();
  };
  input.Each([&](const Article& article) {
    input.format.append(article, text);
    if (text.size() >= kBufferBytes) flush();
  });
  text += input.format.tail;
  flush();
}

void Expect(const Input& input) {
  Tally tally;
  input.Each([&](const Article& article) {
    ++tally.rows;
    input.format.cells(article, [&](auto... cell) { tally.Add(article.key(), cell...); });
  });
  tally.Print();
}

void PutShare(const Input& input, const Table& table, uint64_t thread, uint64_t threads) {
  BufferedWriter writer = table.NewWriter();
  Mutation mutation("");
  const auto put = [&](const Article& article) {
    mutation.Reset(article.key());
    input.format.cells(article, [&mutation](auto... cell) { mutation.Put(cell...); });
    (threads == 0 ? table.Apply(mutation).status() : writer.Add(mutation)).OrThrow();
  };
  input.Each(put, thread, std::max<uint64_t>(threads, 1));
  writer.Flush().OrThrow();
}

void Put(const Input& input, std::istream& words) {
  const Database db = Connect(Next<std::string>(words)).value();
  const auto threads = Next<uint64_t>(words);
  const Meter meter;
  TableSchema schema;
  for (const char* name : {"authors", "keywords", "main", "references"}) {
    schema.families.push_back({.name = name});
  }
  const Table table = db.CreateTable("t", schema).value();
  std::vector<std::future<void>> shares(std::max<uint64_t>(threads, 1));
  for (uint64_t i = 0; i < shares.size(); ++i) {
    shares[i] = std::async(std::launch::async, [&, i] { PutShare(input, table, i, threads); });
  }
  for (std::future<void>& share : shares) share.get();
  fmt::print("{}\n", meter.Report(input.articles.count()));
  table.Flush().OrThrow();  // So that its size is that of its files.
}

void TallyTable(const std::string& directory) {
  const Table table = Open(directory, {.create_if_missing = false}).value().OpenTable("t").value();
  Tally tally;
  for (const Result<Row>& row : table.Scan()) {
    ++tally.rows;
    for (const Cell& cell : row.value()) {
      // An import also notes the order of an element's children.
      if (cell.qualifier.starts_with('#')) continue;
      tally.Add(row->key(), cell.family, cell.qualifier, cell.value);
    }
  }
  tally.Print();
}

// Its one handler counts the articles: no other element's name starts with "ar".
void PassWithExpat(const std::string& path) {
  const Meter meter;
  std::ifstream file(path, std::ios::binary);
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
      XML_ParserCreate(nullptr), XML_ParserFree);
  uint64_t articles = 0;
  XML_SetUserData(parser.get(), &articles);
  XML_SetStartElementHandler(parser.get(), [](void* count, const char* name, const char**) {
    if (name[0] == 'a' && name[1] == 'r') ++*static_cast<uint64_t*>(count);
  });
  for (bool more = true; more;) {
    more = file.read(static_cast<char*>(XML_GetBuffer(parser.get(), kBufferBytes)), kBufferBytes)
               .good();
    if (XML_ParseBuffer(parser.get(), static_cast<int>(file.gcount()), more ? 0 : 1) == 0) {
      throw std::runtime_error(XML_ErrorString(XML_GetErrorCode(parser.get())));
    }
  }
  fmt::print("{}\n", meter.Report(articles));
}

void Run(std::istream& words) {
  const auto command = Next<std::string>(words);
  if (command == "write") return Write(Input(words));
  if (command == "expect") return Expect(Input(words));
  if (command == "put") return Put(Input(words), words);
  std::string path;
  std::getline(words >> std::ws, path);
  if (command == "tally") return TallyTable(path);
  if (command == "expat") return PassWithExpat(path);
  throw std::runtime_error("the commands are write, expect, put, tally and expat");
}

}  // namespace
}  // namespace stele::bench

int main(int argc, char** argv) try {
  std::stringstream words;
  for (int i = 1; i < argc; ++i) words << argv[i] << '\n';
  stele::bench::Run(words);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
