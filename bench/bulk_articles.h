// The records that imports are measured on: articles of about 3 KB, each computed from its number.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace stele::bench {

struct Article {
  static constexpr std::array<std::string_view, 9> kFieldNames = {
      "id", "title", "journal", "published", "volume", "pages", "language", "doi", "abstract"};
  struct Author {
    std::string_view name;
    std::string_view affiliation;
  };
  struct Reference {
    std::string year;
    std::string_view text;
  };

  std::array<std::string, kFieldNames.size()> fields;
  std::vector<Author> authors;
  std::vector<std::string_view> keywords;
  std::vector<Reference> references;

  const std::string& key() const { return fields.front(); }
};

// Seven in ten keys share one long prefix, and the rest are spread evenly from a to z. Thread-safe.
class Articles {
 public:
  Articles(uint64_t count, bool sorted, uint64_t seed);

  uint64_t count() const { return count_; }
  // The one at that place in the input. It lasts no longer than this object.
  void Fill(uint64_t place, Article& article) const;

 private:
  uint64_t RankAt(uint64_t place) const;
  std::string SpreadKey(uint64_t number) const;
  std::string KeyOf(uint64_t rank) const;

  const uint64_t count_;
  const bool sorted_;
  const uint64_t seed_;
  const uint64_t crowded_;  // How many keys have the prefix.
  uint64_t before_crowd_ = 0;
  const std::string prose_;  // All text is cut from this.
};

// How articles are written, and the cells that an import makes of them.
struct Format {
  using CellSink =
      std::function<void(std::string_view family, std::string_view qualifier, std::string_view)>;

  std::string_view head;
  std::string_view tail;
  void (*append)(const Article& article, std::string& text);
  void (*cells)(const Article& article, const CellSink& sink);
};

// In "xml" the lists are nested elements, and in "csv" each is one field.
const Format& FormatNamed(std::string_view name);

}  // namespace stele::bench
