// Cell files, written and read back on a simulated disk.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <tuple>

#include "base/errors.h"
#include "cellfile/bloom.h"
#include "cellfile/file_cursor.h"
#include "cellfile/row_prefetcher.h"
#include "cellfile/verify.h"
#include "cellfile/writer.h"
#include "store/local_store.h"
#include "support/assertions.h"
#include "support/sim_file_system.h"
#include "support/sim_files.h"

namespace stele {
namespace {

using Pieces = std::vector<std::string>;
using Rows = std::map<std::string, Pieces>;

constexpr FamilyId kFamily = kFirstUserFamily;

std::string PieceOf(std::initializer_list<Entry> entries, bool continues = false) {
  Buffer out;
  PieceWriter writer;
  writer.Start(out);
  for (const Entry& entry : entries) writer.Add(entry);
  return std::string(writer.Finish(continues));
}

Entry Put(std::string_view qualifier, std::string_view value) {
  return {.column = {kFamily, qualifier}, .timestamp = 5, .sequence = 1, .value = value};
}

std::string QualifierOfPiece(size_t piece) { return fmt::format("q{:04}", piece); }

Pieces RowOf(size_t pieces, std::string_view value) {
  Pieces row;
  row.reserve(pieces);
  for (size_t i = 0; i < pieces; ++i) {
    row.push_back(PieceOf({Put(QualifierOfPiece(i), value)}, i + 1 < pieces));
  }
  return row;
}

// Keys that are prefixes of each other, values that do and do not compress, and some wide rows.
Rows AssortedRows(size_t count) {
  std::mt19937 random(1);
  Rows rows;
  while (rows.size() < count) {
    std::string key(1 + random() % 7, '\0');
    for (char& byte : key) byte = std::string_view("\0ab\xff", 4)[random() % 4];
    std::string value(random() % 80, 'v');
    if (random() % 4 == 0)
      std::ranges::generate(value, [&] { return static_cast<char>(random()); });
    rows[key] = RowOf(random() % 10 == 0 ? 2 + random() % 5 : 1, value);
  }
  return rows;
}

std::string Key(size_t number) { return fmt::format("row{:06}", number); }

Rows EvenRows(size_t count) {
  Rows rows;
  for (size_t i = 0; i < count; ++i) rows[Key(2 * i)] = RowOf(1, std::string(60, 'v'));
  return rows;
}

Result<Pieces> PiecesAt(FileCursor& cursor) {
  Pieces pieces{std::string(cursor.first_piece())};
  while (piece::Continues(pieces.back())) {
    STELE_ASSIGN_OR_RETURN(const std::string_view next, cursor.NextPiece());
    pieces.emplace_back(next);
  }
  return pieces;
}

class FileTest : public testing::Test {
 protected:
  void Write(const Rows& rows, const AccessGroup& group, Executor* helpers = nullptr) {
    name_ = fmt::format("{}.cell", ++files_written_);
    CellFileWriter writer(store_->Create(name_).value(), group, helpers);
    for (const auto& [key, pieces] : rows) {
      for (const std::string& piece : pieces) writer.Add(key, piece).OrThrow();
    }
    writer.Finish().OrThrow();
    bytes_ = writer.bytes();
    Open();
  }

  void Open(FileReadOptions options = {}) {
    cursor_.Detach();
    file_ = CellFile::Open(*store_, cache_, name_, bytes_, &helper_reads_).value();
    cursor_.Attach(*file_, options);
  }

  std::string path() const { return "/store/" + name_; }
  Status Verify() { return VerifyCellFile(*store_, name_, bytes_); }
  Status Find(std::string_view row) { return cursor_.Find({row, Hash(row)}); }
  // Empty past either end.
  std::string_view Position() const { return cursor_.valid() ? cursor_.key() : ""; }

  // Every row that it comes upon must be the next of `rows`.
  Status ExpectScan(const Rows& rows, bool reversed, FileReadOptions options = {}) {
    std::vector<const Rows::value_type*> order;
    order.reserve(rows.size());
    for (const auto& row : rows) order.push_back(&row);
    if (reversed) std::ranges::reverse(order);
    cursor_.Attach(*file_, options);
    STELE_RETURN_IF_ERROR(reversed ? cursor_.SeekBefore("") : cursor_.Seek(""));
    for (const auto* row : order) {
      if (Position() != row->first) return Invalid("row {} is missing", Quoted(row->first));
      STELE_ASSIGN_OR_RETURN(const Pieces pieces, PiecesAt(cursor_));
      if (pieces != row->second) return Invalid("row {} differs", Quoted(row->first));
      STELE_RETURN_IF_ERROR(reversed ? cursor_.Previous() : cursor_.Next());
    }
    return cursor_.valid() ? Invalid("row {} is extra", Quoted(cursor_.key())) : Status();
  }

  // Leaves the filters and index in the cache, and no data block. A probe that would then have to
  // wait is one that the filter has passed.
  void CacheOnlyPartitions(const Rows& rows) {
    Open({.cache = CachePolicy::kNever});
    for (const auto& [key, pieces] : rows) Find(key).OrThrow();
  }
  size_t Prefetch(const std::set<std::string>& rows) {
    for (const std::string& row : rows) prefetcher_.Add(*file_, row, Hash(row));
    return prefetcher_.Run();
  }
  bool PassesFilter(std::string_view row, std::span<const uint64_t> columns = {}) {
    cursor_.Attach(*file_, {.may_block = false});
    return cursor_.Find({row, Hash(row), columns}).code() == Code::kWouldBlock;
  }

  test::SimFileSystem disk_;
  FailurePoints failures_;
  std::unique_ptr<Store> store_ = OpenLocalStore(disk_, "/store", false, failures_).value();
  TaskScope helper_reads_;
  BlockCache cache_{size_t{64} << 20};
  int files_written_ = 0;
  std::string name_;
  uint64_t bytes_ = 0;
  std::unique_ptr<CellFile> file_;
  FileCursor cursor_;
  RowPrefetcher prefetcher_;
};

constexpr std::array kCodecs{Codec::kNone, Codec::kLz4, Codec::kZstd, Codec::kZlib};

class LayoutTest : public FileTest,
                   public testing::WithParamInterface<std::tuple<Codec, uint32_t>> {
 protected:
  LayoutTest() { Write(rows_, {.block_bytes = get<1>(GetParam()), .codec = get<0>(GetParam())}); }

  const Rows rows_ = AssortedRows(600);
};

INSTANTIATE_TEST_SUITE_P(Each, LayoutTest,
                         testing::Combine(testing::ValuesIn(kCodecs),
                                          testing::Values(64U, 512U, 8192U, 16U << 20)));

TEST_P(LayoutTest, FindsRowsByNumberAndNumbersByRow) {
  uint64_t number = 0;
  for (auto row = rows_.begin(); row != rows_.end(); ++row, ++number) {
    const RowNumbers around =
        cursor_.NumbersAround(row->first, KeyRange::After(row->first)).value();
    ASSERT_TRUE(around.first <= number && number < around.end) << number;
    ASSERT_OK(cursor_.GoTo(number));
    ASSERT_EQ(Position(), row->first);
    ASSERT_EQ(PiecesAt(cursor_).value(), row->second);
  }
  EXPECT_ERROR(cursor_.GoTo(number), Code::kCorruption, "has no row number");
}

TEST_P(LayoutTest, GivesBackItsRowsBothWaysWithAnyCache) {
  EXPECT_OK(Verify());
  for (const size_t capacity : {0, 20'000, 64 << 20}) {
    cache_.SetCapacity(capacity);
    EXPECT_OK(ExpectScan(rows_, false));
    EXPECT_OK(ExpectScan(rows_, true));
    EXPECT_LE(cache_.used_bytes(), capacity);
  }
}

TEST_P(LayoutTest, SeeksAndTurnsAsAMapDoes) {
  std::set<std::string> targets{"\xff\xff\xff\xff\xff\xff\xff\xff"};
  for (const auto& [key, pieces] : rows_) {
    targets.insert({key, key + '\0', key + 'c', key.substr(0, (key.size() + 1) / 2)});
  }
  for (const std::string& target : targets) {
    SCOPED_TRACE(Quoted(target));
    const auto bound = rows_.lower_bound(target);
    const std::string above = bound == rows_.end() ? "" : bound->first;
    const std::string below = bound == rows_.begin() ? "" : std::prev(bound)->first;

    ASSERT_OK(Find(target));
    ASSERT_EQ(Position(), above == target ? target : "");
    ASSERT_OK(cursor_.Seek(target));
    ASSERT_EQ(Position(), above);
    if (cursor_.valid()) {
      ASSERT_OK(cursor_.Previous());
      ASSERT_EQ(Position(), below);
    }
    ASSERT_OK(cursor_.SeekBefore(target));
    ASSERT_EQ(Position(), below);
    if (cursor_.valid()) {
      ASSERT_EQ(PiecesAt(cursor_).value(), rows_.at(below));
      ASSERT_OK(cursor_.Next());
      ASSERT_EQ(Position(), above);
    }
  }
}

TEST_P(LayoutTest, SeeksInsideAWideRow) {
  const Pieces wide = RowOf(300, "value");
  Write({{"a", RowOf(2, "")}, {"b", wide}, {"c", RowOf(2, "")}},
        {.block_bytes = get<1>(GetParam()), .codec = get<0>(GetParam())});
  ASSERT_OK(Find("b"));
  EXPECT_EQ(cursor_.PieceBefore({}).value(), wide.front());
  for (size_t i = wide.size() - 1; i > 0; --i) {
    const std::string qualifier = QualifierOfPiece(i);
    ASSERT_EQ(cursor_.PieceBefore({kFamily, qualifier + "x"}).value(), wide[i]);
    ASSERT_EQ(cursor_.PieceBefore({kFamily, qualifier}).value(), wide[i - 1]);
    ASSERT_EQ(cursor_.NextPiece().value(), wide[i]);
  }
  EXPECT_EQ(cursor_.PieceBefore({kFamily + 1, ""}).value(), wide.back());
  ASSERT_OK(cursor_.Next());
  EXPECT_EQ(Position(), "c");
}

TEST_F(FileTest, EachCodecShrinksWhatRepeatsAndCostsNothingOtherwise) {
  std::string noise(50'000, '\0');
  std::ranges::generate(noise, [random = std::mt19937(1)]() mutable { return char(random()); });
  const auto size = [this](const Rows& rows, Codec codec) {
    Write(rows, {.codec = codec});
    return bytes_;
  };
  const Rows repeating = EvenRows(1000);
  const Rows noisy{{"a", RowOf(1, noise)}};
  for (const Codec codec : {Codec::kLz4, Codec::kZstd, Codec::kZlib}) {
    EXPECT_LT(size(repeating, codec), size(repeating, Codec::kNone) / 2);
    EXPECT_EQ(size(noisy, codec), size(noisy, Codec::kNone));
  }
}

TEST_F(FileTest, CompressionResumesSoonAfterValuesThatDoNotShrink) {
  constexpr size_t kRun = 80;
  constexpr size_t kValueBytes = 7000;  // A block each.
  std::mt19937 random(1);
  Rows rows;
  for (size_t i = 0; i < 4 * kRun; ++i) {
    std::string value(kValueBytes, 'v');
    if (i / kRun % 2 == 0)
      std::ranges::generate(value, [&] { return static_cast<char>(random()); });
    rows[Key(i)] = RowOf(1, value);
  }
  Write(rows, {});
  EXPECT_OK(ExpectScan(rows, /*reversed=*/false));
  // Up to three blocks after each run, and five for all keys, seals and shrunk values.
  EXPECT_LT(bytes_, (2 * (kRun + 3) + 5) * kValueBytes);
}

TEST_F(FileTest, DescribesItsContents) {
  const Entry erase{.timestamp = 3, .sequence = 2, .until = -7, .kind = EntryKind::kDelete};
  const Entry later{.column = {kFamily + 4, "q"}, .timestamp = 90};
  Write({{"b", {PieceOf({erase, later})}}, {"d", RowOf(3, "v")}}, {});
  const FileProperties expected{.rows = 2,
                                .cells = 4,
                                .deletes = 1,
                                .broad_deletes = 1,
                                .first_row = "b",
                                .last_row = "d",
                                .cell_time = {5, 90},
                                .time = {-7, 90},
                                .families = {kFamily, kFamily + 4},
                                .bloom = BloomKind::kRow};
  EXPECT_EQ(file_->properties(), expected);
  EXPECT_FALSE(file_->Overlaps({"", "b"}));
  EXPECT_TRUE(file_->Overlaps({"", KeyRange::After("b")}));
  EXPECT_TRUE(file_->Overlaps({"d", ""}));
  EXPECT_FALSE(file_->Overlaps({KeyRange::After("d"), ""}));
}

TEST_F(FileTest, APointReadLoadsOnePartitionOfTheIndexAndOneBlock) {
  constexpr uint32_t kBlockBytes = 1024;
  Write(EvenRows(20'000), {.block_bytes = kBlockBytes});
  EXPECT_EQ(cache_.used_bytes(), 0U);
  ASSERT_OK(Find(Key(20'000)));
  EXPECT_TRUE(cursor_.valid());
  EXPECT_GT(cache_.used_bytes(), 0U);
  EXPECT_LT(cache_.used_bytes(), 4 * kBlockBytes);

  cursor_.Attach(*file_, {.may_block = false});
  EXPECT_OK(Find(Key(20'000)));
  EXPECT_ERROR(Find(Key(0)), Code::kWouldBlock, "");

  cursor_.Detach();
  file_.reset();
  EXPECT_EQ(cache_.used_bytes(), 0U);
}

TEST_F(FileTest, HelpersChangeNoByteWhetherTheyRunOrNot) {
  const Rows rows = EvenRows(60'000);
  Write(rows, {});
  ASSERT_OK(ExpectScan(rows, /*reversed=*/false));
  const std::string alone = test::ReadFile(disk_, path());
  ManualClock clock(0);
  ManualExecutor stalled(clock);
  ThreadPool threads("helper", 3);
  for (Executor* helpers : std::initializer_list<Executor*>{&stalled, &threads}) {
    Write(rows, {}, helpers);
    EXPECT_TRUE(test::ReadFile(disk_, path()) == alone);
  }
  EXPECT_TRUE(stalled.RunOne());
}

// With direct I/O, the kernel reads nothing ahead.
class ReadingOnTest : public FileTest {
 protected:
  ReadingOnTest() {
    store_ = OpenLocalStore(disk_, "/store", /*direct_io=*/true, failures_).value();
    for (size_t i = 0; i < 6000; ++i) {
      const size_t bytes = i % 2000 == 1999 ? 700'000 : i * 37 % 2000;
      rows_[Key(i)] = RowOf(i % 50 == 0 ? 3 : 1, std::string(bytes, static_cast<char>(i)));
    }
    Write(rows_, {.codec = Codec::kNone});
  }

  Rows rows_;
  ManualClock clock_{0};
  ManualExecutor stalled_{clock_};
  ThreadPool threads_{"helper", 3};
};

TEST_F(ReadingOnTest, AScanGivesEveryRowWhetherHelpersRunOrNot) {
  for (Executor* helpers : std::initializer_list<Executor*>{&stalled_, &threads_}) {
    EXPECT_OK(ExpectScan(rows_, false, {.cache = CachePolicy::kNever, .helpers = helpers}));
  }
  EXPECT_TRUE(stalled_.RunOne());
}

TEST_F(ReadingOnTest, TheFileMayGoWhileAHelperIsAskedToReadIt) {
  for (Executor* helpers : std::initializer_list<Executor*>{&stalled_, &threads_}) {
    Open({.cache = CachePolicy::kNever, .helpers = helpers});
    ASSERT_OK(cursor_.Seek(""));
    while (Position() < Key(1500)) ASSERT_OK(cursor_.Next());
    Open();
  }
  EXPECT_TRUE(stalled_.RunOne());
}

TEST_F(ReadingOnTest, AHelpersFailureIsTheReadersError) {
  Open({.cache = CachePolicy::kNever, .helpers = &stalled_});
  ASSERT_OK(cursor_.Seek(""));
  while (Position() < Key(1500)) ASSERT_OK(cursor_.Next());
  stalled_.RunUntilIdle();
  disk_.Halt();
  Status status;
  size_t rows = 0;
  for (; status.ok() && cursor_.valid(); ++rows) {
    status = cursor_.Next();
    stalled_.RunUntilIdle();
  }
  EXPECT_EQ(status.code(), Code::kIoError);
  EXPECT_GT(rows, 400U);  // At least those that the helper had read.
}

TEST_F(FileTest, AShortRangeTakesOneReadThatEndsWithIt) {
  Write(EvenRows(20'000), {.codec = Codec::kNone});
  const std::string end = Key(1000);
  cursor_.ExpectEnd(end);
  ASSERT_OK(cursor_.Seek(Key(0)));
  cursor_.set_may_block(false);
  size_t rows = 1;
  while (cursor_.Next().ok()) ++rows;
  EXPECT_GE(rows, 500U);
  EXPECT_LT(rows, 600U);  // A block holds under 100.
}

TEST_F(FileTest, MapsRowsToOffsetsAndBack) {
  Write(EvenRows(5000), {.block_bytes = 512, .codec = Codec::kNone});
  const uint64_t all = file_->data_bytes();
  EXPECT_EQ(OffsetOfRow(*file_, "").value(), 0U);
  EXPECT_EQ(OffsetOfRow(*file_, "z").value(), all);
  EXPECT_GT(OffsetOfRow(*file_, Key(5000)).value(), all * 49 / 100);
  EXPECT_LT(OffsetOfRow(*file_, Key(5000)).value(), all * 51 / 100);
  EXPECT_GT(RowAtOffset(*file_, all / 4).value(), Key(2400));
  EXPECT_LT(RowAtOffset(*file_, all / 4).value(), Key(2600));
}

TEST_F(FileTest, WarmsOnlyTheRowsAskedFor) {
  Write(EvenRows(1000), {.block_bytes = 512});
  ASSERT_OK(WarmCache(*file_, {Key(500), Key(1500)}, cache_));
  cursor_.Attach(*file_, {.may_block = false});
  for (size_t row = 500; row < 1500; row += 2) ASSERT_OK(Find(Key(row)));
  EXPECT_ERROR(Find(Key(400)), Code::kWouldBlock, "");
  EXPECT_ERROR(Find(Key(1600)), Code::kWouldBlock, "");
}

TEST_F(FileTest, PrefetchingReachesTheRowsThatAreCachedAndLoadsNothing) {
  const Rows rows = EvenRows(5000);
  std::set<std::string> wanted{"", "a", "z"};
  for (size_t i = 0; i <= 2 * rows.size(); ++i) wanted.insert(Key(i));
  for (const uint32_t block_bytes : {64U, 1024U, 16U << 20}) {
    Write(rows, {.block_bytes = block_bytes});
    EXPECT_EQ(Prefetch(wanted), 0U);
    EXPECT_EQ(cache_.used_bytes(), 0U);
    CacheOnlyPartitions(rows);
    EXPECT_EQ(Prefetch(wanted), 0U);
    ASSERT_OK(WarmCache(*file_, {}, cache_));
    EXPECT_EQ(Prefetch(wanted), rows.size());
  }
}

TEST_F(FileTest, AFilterPassesEveryRowThatIsThereAndFewOthers) {
  constexpr size_t kRows = 10'000;
  const Rows rows = EvenRows(kRows);
  for (const auto& [bits, most_passed] : {std::pair{1U, kRows}, {10U, kRows / 50}, {20U, 10}}) {
    Write(rows, {.bloom_bits_per_key = bits});
    CacheOnlyPartitions(rows);
    size_t passed = 0;
    for (size_t i = 0; i < kRows; ++i) {
      ASSERT_TRUE(PassesFilter(Key(2 * i)));
      passed += PassesFilter(Key(2 * i + 1)) ? 1 : 0;
    }
    EXPECT_LE(passed, most_passed) << bits << " bits";
  }
}

TEST_F(FileTest, AFilterByColumnRulesOutColumnsButNotThoseOfWideOrDeletedRows) {
  constexpr size_t kRows = 2000;
  Rows rows = EvenRows(kRows);
  rows["wide"] = RowOf(2, "");
  rows["with a delete"] = {PieceOf({{.timestamp = kMaxTimestamp, .kind = EntryKind::kDelete}})};
  Write(rows, {.bloom = BloomKind::kRowColumn});
  EXPECT_OK(Verify());
  CacheOnlyPartitions(rows);
  const auto passes_column = [this](const std::string& row, const std::string& qualifier) {
    return PassesFilter(row, std::array{bloom::ColumnHash(Hash(row), {kFamily, qualifier})});
  };
  const auto passes_family = [this](const std::string& row, FamilyId family) {
    return PassesFilter(row, std::array{bloom::FamilyHash(Hash(row), family)});
  };
  size_t passed = 0;
  for (size_t i = 0; i < kRows; ++i) {
    const std::string row = Key(2 * i);
    ASSERT_TRUE(passes_column(row, QualifierOfPiece(0)) && passes_family(row, kFamily));
    passed += (passes_column(row, "absent") ? 1 : 0) + (passes_family(row, kFamily + 1) ? 1 : 0);
  }
  EXPECT_LT(passed, 2 * kRows / 25);
  EXPECT_TRUE(passes_column("wide", QualifierOfPiece(1)));
  EXPECT_TRUE(passes_column("with a delete", "any"));
}

TEST_F(FileTest, APartitionTakesNoMoreOfTheCacheThanADataBlock) {
  const Rows rows = EvenRows(20'000);
  Write(rows, {});
  Open({.cache = CachePolicy::kNever});
  for (size_t row = 0; row < 20'000; row += 1000) {
    const size_t before = cache_.used_bytes();
    ASSERT_OK(Find(Key(2 * row)));
    EXPECT_LE(cache_.used_bytes() - before,
              AccessGroup().block_bytes + 128);  // And what malloc adds.
  }
  EXPECT_GT(cache_.used_bytes(), 3 * AccessGroup().block_bytes);
}

TEST_F(FileTest, AnyChangedByteIsAnErrorThatNamesTheFile) {
  const Rows rows = AssortedRows(16);
  for (const Codec codec : kCodecs) {
    Write(rows, {.block_bytes = 128, .codec = codec});
    const std::string sound = test::ReadFile(disk_, path());
    for (size_t at = 0; at < sound.size(); ++at) {
      SCOPED_TRACE(at);
      std::string damaged = sound;
      damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
      test::WriteFile(disk_, path(), damaged);
      Open();
      EXPECT_ERROR(Verify(), Code::kCorruption, name_);
      EXPECT_ERROR(ExpectScan(rows, at % 2 == 0), Code::kCorruption, name_);
      for (const auto& [key, pieces] : rows) {
        cursor_.Attach(*file_, {});
        const Status status = Find(key);
        ASSERT_TRUE(status.ok() ? Position() == key && cursor_.first_piece() == pieces.front()
                                : status.code() == Code::kCorruption);
      }
      ASSERT_FALSE(HasFailure());
    }
  }
}

TEST_F(FileTest, AnyTruncationIsAnErrorEvenIfThatSizeIsExpected) {
  Write(AssortedRows(16), {.block_bytes = 128});
  const std::string sound = test::ReadFile(disk_, path());
  for (size_t size = 0; size < sound.size(); ++size) {
    test::WriteFile(disk_, path(), sound.substr(0, size));
    for (const size_t expected : {sound.size(), size}) {
      bytes_ = expected;
      Open();
      EXPECT_ERROR(Find("a"), Code::kCorruption, name_);
      EXPECT_ERROR(Verify(), Code::kCorruption, name_);
    }
    ASSERT_FALSE(HasFailure()) << size;
  }
}

TEST_F(FileTest, ABlockInAnotherBlocksPlaceIsAnError) {
  Write(EvenRows(100), {.block_bytes = 512, .codec = Codec::kNone});
  const uint64_t block_bytes = OffsetOfRow(*file_, Key(10)).value();
  std::string bytes = test::ReadFile(disk_, path());
  ASSERT_TRUE(Sealed::Verify(bytes.substr(block_bytes, block_bytes), block_bytes));
  bytes.replace(0, block_bytes, bytes.substr(block_bytes, block_bytes));
  test::WriteFile(disk_, path(), bytes);
  Open();
  EXPECT_ERROR(Find(Key(0)), Code::kCorruption, "offset 0 fails its checksum");
}

TEST_F(FileTest, AMissingFileMayHoldAnythingAndFailsEveryRead) {
  Write(EvenRows(1), {});
  ASSERT_OK(store_->Delete(name_));
  Open();
  EXPECT_TRUE(file_->MayHoldRow("z"));
  EXPECT_TRUE(file_->properties().time.IsAll());
  EXPECT_EQ(Prefetch({Key(0)}), 0U);
  EXPECT_ERROR(cursor_.Seek(""), Code::kCorruption, "missing");
  EXPECT_ERROR(cursor_.SeekBefore(""), Code::kCorruption, "missing");
}

TEST_F(FileTest, ALaterFormatIsRefusedAndNotTakenForDamage) {
  Write(EvenRows(1), {});
  std::string bytes = test::ReadFile(disk_, path());
  char* footer = bytes.data() + bytes.size() - kFooterBytes;
  StoreFixed(footer + 20, kCellFileVersion + 1);
  StoreFixed(footer + 32, Hash({footer, 32}));
  test::WriteFile(disk_, path(), bytes);
  EXPECT_ERROR(Verify(), Code::kNewerFormat, name_ + ": it has format");
}

TEST_F(FileTest, AnUnknownCodecOrFilterIsRefusedAndNotTakenForDamage) {
  Write(EvenRows(1), {});
  const std::string sound = test::ReadFile(disk_, path());
  const auto verify_with_200_at = [&](uint64_t at, Extent part) {
    std::string bytes = sound;
    bytes[at] = static_cast<char>(200);
    const auto checksum = ChecksumOf(bytes.substr(part.offset, part.bytes - 8), part.offset);
    bytes.replace(part.end() - 8, 8, checksum.data(), checksum.size());
    test::WriteFile(disk_, path(), bytes);
    return Verify();
  };
  Extent block{0, kSealBytes};
  while (block.bytes < sound.size() && !Sealed::Verify(sound.substr(0, block.bytes), 0)) {
    ++block.bytes;
  }
  EXPECT_ERROR(verify_with_200_at(block.end() - 9, block), Code::kNewerFormat,
               name_ + ": the block at offset 0 has the unknown codec 200");

  const Extent summary = DecodeFooter(sound.substr(sound.size() - kFooterBytes)).value();
  Buffer properties;
  file_->properties().Encode(properties);
  // They end with the kind of filter, a count and one family.
  EXPECT_ERROR(verify_with_200_at(summary.offset + properties.size() - 3, summary),
               Code::kNewerFormat, "a filter or an index of an unknown kind");
}

TEST_F(FileTest, VerifyingFindsCellsOutOfOrderUnderSoundChecksums) {
  Write({{"a", {PieceOf({Put("2", ""), Put("1", "")})}}}, {});
  EXPECT_ERROR(Verify(), Code::kCorruption, "row 'a' has cells out of order");
}

TEST_F(FileTest, NoReadGoesRoundInCirclesWhenRowsAreOutOfOrder) {
  const std::string value(100, 'v');
  std::string keys = "abcd";
  while (std::ranges::next_permutation(keys).found) {
    name_ = keys + ".cell";
    CellFileWriter writer(store_->Create(name_).value(), {.block_bytes = 64});
    for (const char key : keys) {
      for (const std::string& piece : RowOf(2, value)) writer.Add({&key, 1}, piece).OrThrow();
    }
    writer.Finish().OrThrow();
    bytes_ = writer.bytes();
    for (const bool reversed : {false, true}) {
      Open();
      Status status = reversed ? cursor_.SeekBefore("") : cursor_.Seek("");
      for (size_t rows = 0; status.ok() && cursor_.valid(); ++rows) {
        ASSERT_LT(rows, 2 * keys.size()) << keys;
        status = reversed ? cursor_.Previous() : cursor_.Next();
      }
      if (!status.ok()) {
        EXPECT_ERROR(status, Code::kCorruption, "its rows are out of order");
      }
    }
  }
}

TEST(Sealed, MayClaimAllThatItsCodecCanUnpackAndNoMore) {
  const auto verifies = [](const Buffer& packed) {
    const auto checksum = ChecksumOf(packed.view(), 0);
    return Sealed::Verify(std::string(packed.view()).append(checksum.data(), checksum.size()), 0)
        .has_value();
  };
  const std::string zeros(size_t{16} << 20, '\0');
  for (const Codec codec : {Codec::kNone, Codec::kLz4, Codec::kZstd, Codec::kZlib}) {
    Buffer packed;
    Pack(zeros, codec, packed);
    EXPECT_TRUE(verifies(packed));
    packed.Truncate(100);
    packed.AppendFixed(static_cast<uint32_t>(zeros.size()));
    packed.AppendFixed(codec);
    EXPECT_FALSE(verifies(packed));
  }
}

}  // namespace
}  // namespace stele
