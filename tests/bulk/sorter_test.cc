#include "bulk/sorter.h"

#include <algorithm>
#include <map>
#include <random>

#include "base/errors.h"
#include "base/parallel.h"
#include "bulk/cuts.h"
#include "bulk/packing_choice.h"
#include "support/assertions.h"
#include "support/sim_file_system.h"

namespace stele::bulk {
namespace {

struct Input {
  std::string row;
  std::string cells;
};

class ListFeed final : public records::Feed {
 public:
  explicit ListFeed(const std::vector<Input>& inputs) : inputs_(inputs) {}

  Status Run(std::span<records::RecordSink* const> sinks) override {
    std::atomic<size_t> next = 0;
    return TryInParallel(sinks.size(), sinks.size(), [&](size_t sink) -> Status {
      for (size_t i = next++; i < inputs_.size(); i = next++) {
        STELE_RETURN_IF_ERROR(sinks[sink]->Add({inputs_[i].row, inputs_[i].cells, i}));
      }
      return {};
    });
  }
  std::set<std::string> families() const override { return {}; }

 private:
  const std::vector<Input>& inputs_;
};

// Rows repeat, are prefixes of each other, and differ by bytes that a digit's padding could hide.
std::vector<Input> TrickyInputs(size_t count, std::mt19937_64& random) {
  const std::array<std::string, 4> stems = {"a", "1234567", "12345678", std::string(40, '\xff')};
  std::vector<Input> inputs(count);
  for (size_t i = 0; i < count; ++i) {
    inputs[i].row = stems[random() % stems.size()];
    for (size_t left = random() % 10; left > 0; --left) inputs[i].row += "\0\1\xff"[random() % 3];
    const size_t padding = random() % 1000 == 0 ? 20'000 : random() % 60;
    inputs[i].cells = std::to_string(i) + std::string(padding, 'x');
  }
  return inputs;
}

using Rows = std::vector<std::pair<std::string, std::vector<std::string>>>;

Rows Model(const std::vector<Input>& inputs) {
  std::map<std::string, std::vector<std::string>> rows;
  for (const Input& input : inputs) rows[input.row].push_back(input.cells);
  return {rows.begin(), rows.end()};
}

Rows ReadBetween(const Sorted& sorted, std::span<const std::string> cuts) {
  Rows rows;
  for (const KeyRange& range : RangesBetween(cuts)) {
    const std::unique_ptr<SortedReader> reader = sorted.Read(range).value();
    for (auto row = reader->NextRow().value(); !row.empty(); row = reader->NextRow().value()) {
      EXPECT_TRUE(range.Contains(row.front().row));
      auto& cells = rows.emplace_back(row.front().row, std::vector<std::string>()).second;
      for (const records::Record& record : row) cells.emplace_back(record.cells);
    }
  }
  return rows;
}

class Sorting : public testing::Test {
 protected:
  Result<std::unique_ptr<Sorted>> SortIn(const std::vector<Input>& inputs, uint64_t memory_bytes,
                                         uint32_t threads, bool compresses = true) {
    ListFeed feed(inputs);
    return Sort(feed, {.memory_bytes = memory_bytes,
                       .threads = threads,
                       .thread_bytes = 0,
                       .temp_directory = "/",
                       .compresses_runs = compresses,
                       .files = &files_});
  }

  test::SimFileSystem files_;
  std::mt19937_64 random_{6};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure can be replayed.
};

TEST_F(Sorting, MatchesAModelWithAnyMemoryAndThreads) {
  for (const size_t count : {0, 1, 300, 20'000}) {
    const std::vector<Input> inputs = TrickyInputs(count, random_);
    const Rows expected = Model(inputs);
    std::set<uint64_t> digests;
    for (const uint64_t memory_bytes : {8 << 10, 256 << 10, 2 << 20, 64 << 20}) {
      for (const uint32_t threads : {1, 3}) {
        SCOPED_TRACE(fmt::format("{} records, {} bytes, {} threads", count, memory_bytes, threads));
        const auto sorted = SortIn(inputs, memory_bytes, threads, threads == 1).value();
        EXPECT_EQ(sorted->records(), count);
        EXPECT_TRUE(ReadBetween(*sorted, {}) == expected);
        EXPECT_TRUE(ReadBetween(*sorted, sorted->Splits(7)) == expected);
        digests.insert(sorted->digest());
      }
    }
    EXPECT_EQ(digests.size(), 1);
  }
}

TEST_F(Sorting, AReadStartsAtAnyRow) {
  const std::vector<Input> inputs = TrickyInputs(20'000, random_);
  std::set<std::string> cuts;
  for (const Input& input : TrickyInputs(300, random_)) cuts.insert(input.row);
  const auto sorted = SortIn(inputs, 1 << 20, 2).value();
  ASSERT_GT(sorted->spilled_bytes(), 0);
  EXPECT_TRUE(ReadBetween(*sorted, std::vector(cuts.begin(), cuts.end())) == Model(inputs));
}

TEST_F(Sorting, SpillsOnlyWhatItMustAndLeavesNoNames) {
  const std::vector<Input> inputs = TrickyInputs(20'000, random_);
  EXPECT_EQ(SortIn(inputs, 8 << 20, 3).value()->spilled_bytes(), 0);
  const auto once = SortIn(inputs, 2 << 20, 1, false).value();
  EXPECT_NEAR(static_cast<double>(once->spilled_bytes()) / static_cast<double>(once->bytes()), 1.1,
              0.1);
  EXPECT_LT(SortIn(inputs, 2 << 20, 1).value()->spilled_bytes(), once->spilled_bytes() / 2);
  // So little memory takes several levels of merges.
  EXPECT_GT(SortIn(inputs, 8 << 10, 1, false).value()->spilled_bytes(), 3 * once->spilled_bytes());
  EXPECT_TRUE(files_.List("/").value().empty());
}

TEST(PackingChoice, CompressesWhatShrinksMuchOrWaitsForTheDisk) {
  const auto packed_blocks = [](uint64_t packed_bytes, double write_seconds) {
    PackingChoice choice;
    int packed = 0;
    for (int block = 0; block < 128; ++block) {
      const bool packs = choice.PacksNext();
      if (packs) choice.NotePacked(100, packed_bytes, PackingChoice::Seconds(1));
      choice.NoteWritten(100, PackingChoice::Seconds(write_seconds));
      packed += packs ? 1 : 0;
    }
    return packed;
  };
  EXPECT_EQ(packed_blocks(60, 2), 2);
  EXPECT_EQ(packed_blocks(60, 3), 128);
  EXPECT_EQ(packed_blocks(30, 0), 128);
  EXPECT_EQ(packed_blocks(105, 1000), 2);
}

TEST_F(Sorting, TheDigestTellsTheOrderOfVersions) {
  const auto digest = [this](const std::vector<Input>& inputs) {
    return SortIn(inputs, 1 << 20, 1).value()->digest();
  };
  EXPECT_NE(digest({{"a", "1"}, {"a", "2"}}), digest({{"a", "2"}, {"a", "1"}}));
  EXPECT_NE(digest({{"a", "1"}, {"b", "2"}}), digest({{"a", "2"}, {"b", "1"}}));
}

TEST_F(Sorting, AFullDiskIsNamed) {
  files_.SetCapacity(1000);
  EXPECT_ERROR(SortIn(TrickyInputs(20'000, random_), 256 << 10, 3), Code::kIoError,
               "temporary directory '/' cannot take them");
}

TEST_F(Sorting, AnyFailedWriteFailsIt) {
  const std::vector<Input> inputs = TrickyInputs(400, random_);
  ASSERT_OK(SortIn(inputs, 8 << 10, 1));
  for (uint64_t nth = files_.io_count(); nth > 0; --nth) {
    files_.FailAt(nth);
    EXPECT_ERROR(SortIn(inputs, 8 << 10, 1), Code::kIoError, "temporary directory");
  }
}

TEST_F(Sorting, CutsAreEvenInBytesWhateverTheOrder) {
  constexpr size_t kParts = 24;
  std::vector<Input> inputs(40'000);
  for (Input& input : inputs) {
    const bool is_crowded = random_() % 10 < 7;
    input.row = std::string(is_crowded ? 50 : 0, 'h') + std::to_string(random_());
    input.cells.resize(is_crowded ? 20 : 200);
    for (char& byte : input.cells) byte = static_cast<char>(random_());
  }
  for (const bool is_sorted : {false, true}) {
    if (is_sorted) std::ranges::sort(inputs, {}, &Input::row);
    ListFeed feed(inputs);
    const auto sorted = Sort(feed, {.memory_bytes = 2 << 20,
                                    .temp_directory = "/",
                                    .codec = Codec::kNone,
                                    .files = &files_})
                            .value();
    const std::vector<std::string> cuts = sorted->Splits(kParts);
    ASSERT_EQ(cuts.size(), kParts - 1);
    std::vector<uint64_t> bytes(kParts);
    for (const Input& input : inputs) {
      bytes[static_cast<size_t>(std::ranges::upper_bound(cuts, input.row) - cuts.begin())] +=
          input.row.size() + input.cells.size();
    }
    EXPECT_LT(std::ranges::max(bytes) * kParts, sorted->bytes() * 105 / 100) << is_sorted;
  }
}

TEST_F(Sorting, ASampleIsTheSameOnAnyThreads) {
  const std::vector<Input> inputs = TrickyInputs(20'000, random_);
  ListFeed feed(inputs);
  for (const uint64_t memory_bytes : {64 << 10, 64 << 20}) {
    const KeySample alone = SampleKeys(feed, 0.1, 1, memory_bytes).value();
    EXPECT_EQ(alone.Splits(10).size(), 9);
    EXPECT_EQ(alone.Splits(10), SampleKeys(feed, 0.1, 4, memory_bytes).value().Splits(10));
    EXPECT_NEAR(static_cast<double>(TotalWeight(alone.keys)) / static_cast<double>(alone.bytes), 1,
                0.2);
  }
}

}  // namespace
}  // namespace stele::bulk
