#include "bulk_articles.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace stele::bench {
namespace {

constexpr std::string_view kCrowdedPrefix = "https://archive.example.org/biomedicine/articles/";
// Far more than any codec's window, so that none finds the same passage twice.
constexpr size_t kProseBytes = size_t{16} << 20;

// SplitMix64.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t x = state_ += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }
  uint64_t Below(uint64_t end) { return (Next() >> 32) * end >> 32; }
  uint64_t Between(uint64_t least, uint64_t most) { return least + Below(most - least + 1); }
  // Each with a chance of about one over its rank.
  uint64_t Zipfian(uint64_t end) {
    const double share = std::ldexp(static_cast<double>(Next() >> 11), -53);
    return static_cast<uint64_t>(std::pow(static_cast<double>(end + 1), share)) - 1;
  }

 private:
  uint64_t state_;
};

// The commoner, the shorter.
std::vector<std::string> Vocabulary(Random& random) {
  constexpr std::string_view kConsonants = "tttnnnsssrrhhddllccmmfwgpbvk";
  constexpr std::string_view kVowels = "eeeeaaaooiiiuy";
  std::vector<std::string> words(10'000);
  for (size_t rank = 0; rank < words.size(); ++rank) {
    const uint64_t letters = std::bit_width(rank + 4) * 2 / 3 + random.Below(3);
    for (uint64_t i = 0; i < letters; ++i) {
      const std::string_view choices = (i + rank) % 2 == 0 ? kConsonants : kVowels;
      words[rank] += choices[random.Zipfian(choices.size())];
    }
    if (rank % 499 == 300) words[rank] += "é";
    if (rank % 499 == 400) words[rank] = '"' + words[rank] + '"';
  }
  words[150] = "&";
  return words;
}

// Words are Zipfian, and half of them are one of the few that usually follow the one before.
std::string Prose(uint64_t seed) {
  Random random(seed);
  const std::vector<std::string> words = Vocabulary(random);
  std::vector<uint32_t> draws(size_t{1} << 17);
  for (uint32_t& draw : draws) draw = static_cast<uint32_t>(random.Zipfian(words.size()));
  std::string prose;
  for (uint64_t word = 0; prose.size() < kProseBytes;) {
    const uint64_t follower = random.Below(4);
    word = draws[follower < 2 ? 2 * word + follower : random.Below(draws.size())];
    prose += words[word];
    if (const uint64_t mark = random.Below(20); mark < 2) prose += mark == 0 ? '.' : ',';
    prose += ' ';
  }
  return prose;
}

// Whole words, of about that many bytes.
std::string_view Passage(std::string_view prose, uint64_t place, uint64_t bytes) {
  const size_t start = prose.find(' ', place % (kProseBytes - 8192)) + 1;
  return prose.substr(start, prose.find(' ', start + bytes) - start);
}

void AppendEscaped(std::string_view value, char special, std::string_view suffix,
                   std::string& text) {
  for (size_t found = 0; (found = value.find(special)) != std::string_view::npos;) {
    text.append(value.substr(0, found + 1)).append(suffix);
    value.remove_prefix(found + 1);
  }
  text += value;
}

void AppendElement(std::string_view name, std::string_view value, std::string& text) {
  text.append("<").append(name).append(">");
  AppendEscaped(value, '&', "amp;", text);
  text.append("</").append(name).append(">\n");
}

void AppendXml(const Article& article, std::string& text) {
  text += "<article>\n";
  for (size_t i = 0; i < article.fields.size(); ++i) {
    AppendElement(Article::kFieldNames[i], article.fields[i], text);
  }
  text += "<authors>\n";
  for (const Article::Author& author : article.authors) {
    text += "<author>\n";
    AppendElement("name", author.name, text);
    AppendElement("affiliation", author.affiliation, text);
    text += "</author>\n";
  }
  text += "</authors>\n<keywords>\n";
  for (const std::string_view keyword : article.keywords) AppendElement("keyword", keyword, text);
  text += "</keywords>\n<references>\n";
  for (const Article::Reference& reference : article.references) {
    text.append("<cite year=\"").append(reference.year).append("\">");
    AppendEscaped(reference.text, '&', "amp;", text);
    text += "</cite>\n";
  }
  text += "</references>\n</article>\n";
}

void SimpleCells(const Article& article, const Format::CellSink& sink) {
  for (size_t i = 0; i < article.fields.size(); ++i) {
    sink("main", Article::kFieldNames[i], article.fields[i]);
  }
}

// REQUIRES: no list has ten items.
void XmlCells(const Article& article, const Format::CellSink& sink) {
  SimpleCells(article, sink);
  const auto path = [](std::string name, size_t index, std::string_view rest) {
    if (index > 0) name += {'[', static_cast<char>('1' + index), ']'};
    return name.append(rest);
  };
  for (size_t i = 0; i < article.authors.size(); ++i) {
    sink("authors", path("author", i, "/name"), article.authors[i].name);
    sink("authors", path("author", i, "/affiliation"), article.authors[i].affiliation);
  }
  for (size_t i = 0; i < article.keywords.size(); ++i) {
    sink("keywords", path("keyword", i, ""), article.keywords[i]);
  }
  for (size_t i = 0; i < article.references.size(); ++i) {
    sink("references", path("cite", i, "@year"), article.references[i].year);
    sink("references", path("cite", i, ""), article.references[i].text);
  }
}

void CsvCells(const Article& article, const Format::CellSink& sink) {
  SimpleCells(article, sink);
  std::string list;
  const auto end_list = [&](std::string_view name) {
    sink("main", name, std::string_view(list).substr(0, list.size() - 2));
    list.clear();
  };
  for (const Article::Author& author : article.authors) {
    list.append(author.name).append(": ").append(author.affiliation).append("; ");
  }
  end_list("authors");
  for (const std::string_view keyword : article.keywords) list.append(keyword).append("; ");
  end_list("keywords");
  for (const Article::Reference& reference : article.references) {
    list.append(reference.year).append(": ").append(reference.text).append("; ");
  }
  end_list("cites");
}

void AppendCsv(const Article& article, std::string& text) {
  CsvCells(article, [&text](auto /*family*/, auto /*qualifier*/, std::string_view value) {
    const bool quoted =
        value.find(',') != std::string_view::npos || value.find('"') != std::string_view::npos;
    if (quoted) text += '"';
    AppendEscaped(value, '"', "\"", text);
    text += quoted ? "\"," : ",";
  });
  text.back() = '\n';
}

}  // namespace

Articles::Articles(uint64_t count, bool sorted, uint64_t seed)
    : count_(count), sorted_(sorted), seed_(seed), crowded_(count * 7 / 10), prose_(Prose(seed)) {
  while (before_crowd_ < count_ - crowded_ && SpreadKey(before_crowd_) < kCrowdedPrefix) {
    ++before_crowd_;
  }
}

// Each step permutes the numbers of so many bits, and those past the end are walked through.
uint64_t Articles::RankAt(uint64_t place) const {
  if (sorted_) return place;
  const auto bits = static_cast<unsigned>(std::bit_width(count_));
  do {
    for (int round = 0; round < 3; ++round) {
      place = (place * 0x9e3779b97f4a7c15 + seed_) & ((uint64_t{1} << bits) - 1);
      place ^= place >> (bits / 2 + 1);
    }
  } while (place >= count_);
  return place;
}

std::string Articles::SpreadKey(uint64_t number) const {
  constexpr uint64_t kAllKeys = 5'429'503'678'976;  // Of nine letters.
  std::string key(9, 'a');
  number *= kAllKeys / (count_ - crowded_);
  for (size_t i = key.size(); i-- > 0; number /= 26) key[i] = static_cast<char>('a' + number % 26);
  return key + "/article";
}

std::string Articles::KeyOf(uint64_t rank) const {
  if (rank < before_crowd_) return SpreadKey(rank);
  if (rank >= before_crowd_ + crowded_) return SpreadKey(rank - crowded_);
  return fmt::format("{}{:010}", kCrowdedPrefix, rank);
}

void Articles::Fill(uint64_t place, Article& article) const {
  const uint64_t rank = RankAt(place);
  Random random(Random(seed_).Next() ^ Random(rank).Next());
  const auto fresh = [&](uint64_t least, uint64_t most) {
    const uint64_t start = random.Next();
    return Passage(prose_, start, random.Between(least, most));
  };
  const auto one_of = [&](uint64_t choices, uint64_t bytes) {
    return Passage(prose_, Random(random.Zipfian(choices)).Next(), bytes);
  };
  const uint64_t year = random.Between(1970, 2025);
  const uint64_t day = random.Below(12 * 28);
  const uint64_t page = random.Between(1, 2000);
  auto& [id, title, journal, published, volume, pages, language, doi, summary] = article.fields;
  id = KeyOf(rank);
  title = fresh(50, 140);
  journal = one_of(5000, 25);
  published = fmt::format("{}-{:02}-{:02}", year, day / 28 + 1, day % 28 + 1);
  volume = std::to_string(random.Between(1, 300));
  pages = fmt::format("{}-{}", page, page + random.Between(1, 20));
  language = random.Below(10) == 0 ? "ger" : "eng";
  doi = fmt::format("10.{}/{}.{}", 1000 + random.Zipfian(5000), year, rank);
  summary = fresh(600, 2200);
  article.authors.resize(random.Between(1, 7));
  for (Article::Author& author : article.authors) author = {fresh(8, 16), one_of(50'000, 60)};
  article.keywords.resize(random.Between(2, 8));
  for (std::string_view& keyword : article.keywords) keyword = one_of(20'000, 10);
  article.references.resize(random.Between(3, 9));
  for (Article::Reference& reference : article.references) {
    reference = {std::to_string(year - random.Below(30)), fresh(70, 170)};
  }
}

const Format& FormatNamed(std::string_view name) {
  static constexpr Format kXml{"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<library>\n",
                               "</library>\n", AppendXml, XmlCells};
  static constexpr Format kCsv{
      "id,title,journal,published,volume,pages,language,doi,abstract,authors,keywords,cites\n", "",
      AppendCsv, CsvCells};
  if (name != "xml" && name != "csv") throw std::runtime_error("a format is xml or csv");
  return name == "xml" ? kXml : kCsv;
}

}  // namespace stele::bench
