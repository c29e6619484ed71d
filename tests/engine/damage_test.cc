// Damage to a stored byte is an error that names the file, never a wrong answer.
#include <gtest/gtest.h>

#include <functional>

#include "engine/rig.h"
#include "support/assertions.h"
#include "support/sim_files.h"
#include "tablet/log_record.h"
#include "tablet/txn_note.h"

namespace stele::test {
namespace {

using namespace std::chrono_literals;

constexpr int kDamagedRows = 24;
constexpr size_t kBytes = 30;

std::string BaseName(const std::string& path) { return path.substr(path.rfind('/') + 1); }

void Flip(SimFileSystem& disk, const std::string& path, size_t offset) {
  std::string bytes = ReadFile(disk, path);
  bytes[offset] = static_cast<char>(bytes[offset] ^ (1 << offset % 8));
  WriteFile(disk, path, bytes);
}

// A closed machine on a copy of a disk.
struct Copy {
  explicit Copy(const SimFileSystem& original) : disk(original.Clone()) {}
  ~Copy() { disk->Halt(); }  // Saves the work of a clean close.

  Status OpenAndRead() {
    const Status opened = machine.Open();
    return opened.ok() ? HoldsRows(machine, 0, kDamagedRows, kBytes) : opened;
  }

  const std::unique_ptr<SimFileSystem> disk;
  Machine machine{*disk};
};

// Two tablets with a file each, closed. `path_` is the first one's.
class DamagedCellFile : public testing::Test {
 protected:
  DamagedCellFile() {
    rig_.Fill(0, kDamagedRows, kBytes);
    rig_.table().Flush().OrThrow();
    path_ = rig_.machine.CellFiles().at(0);
    rig_.Fill(kDamagedRows, 2 * kDamagedRows, kBytes);
    rig_.machine.Close();
  }

  void ExpectConfinedError(Copy& copy) {
    EXPECT_ERROR(copy.machine.CheckClosed(), Code::kCorruption, BaseName(path_));
    ASSERT_OK(copy.machine.Open());
    EXPECT_ERROR(HoldsRows(copy.machine, 0, kDamagedRows, kBytes), Code::kCorruption,
                 BaseName(path_));
    EXPECT_OK(HoldsRows(copy.machine, kDamagedRows, 2 * kDamagedRows, kBytes));
  }

  Rig rig_{{},
           {.families = {{.name = "f"}}, .groups = {{.name = "default", .block_bytes = 256}}},
           {Key(kDamagedRows)}};
  std::string path_;
};

TEST_F(DamagedCellFile, InAnyByteFailsOnlyItsOwnReads) {
  const size_t bytes = rig_.machine.BytesOf({path_});
  for (size_t offset = 0; offset < bytes && !HasFailure(); offset += IsFullRun() ? 1 : 3) {
    SCOPED_TRACE(offset);
    Copy copy(rig_.disk);
    Flip(*copy.disk, path_, offset);
    ExpectConfinedError(copy);
  }
}

TEST_F(DamagedCellFile, CutShortLengthenedOrSwapped) {
  const std::string bytes = ReadFile(rig_.disk, path_);
  const std::string half = bytes.substr(0, bytes.size() / 2);
  for (const std::string& wrong :
       {std::string(), half, bytes + bytes, bytes.substr(half.size()) + half}) {
    Copy copy(rig_.disk);
    WriteFile(*copy.disk, path_, wrong);
    ExpectConfinedError(copy);
  }
}

TEST_F(DamagedCellFile, Missing) {
  Copy copy(rig_.disk);
  ASSERT_OK(copy.disk->Remove(path_));
  ExpectConfinedError(copy);
}

TEST_F(DamagedCellFile, IsNotCompactedAwaySoThatItCanBeRestored) {
  for (const size_t offset : {uint64_t{10}, rig_.machine.BytesOf({path_}) - 1}) {
    Flip(rig_.disk, path_, offset);
    rig_.Reopen();
    rig_.Fill(0, 1, kBytes);
    EXPECT_ERROR(rig_.table().Compact(), Code::kCorruption, BaseName(path_));
    rig_.machine.Pass(2min);
    rig_.machine.Close();
    Flip(rig_.disk, path_, offset);
    rig_.Reopen();
    EXPECT_OK(HoldsRows(rig_.machine, 0, 2 * kDamagedRows, kBytes));
    rig_.machine.Close();
  }
}

// Above all, a compaction must not take a failed read for the end of a file.
TEST_F(DamagedCellFile, ThatFailsOneReadFailsOneCall) {
  using Call = std::function<Status(Machine&)>;
  const auto table = [](Machine& machine) { return machine.database().OpenTable("t").value(); };
  const Call read = [](Machine& machine) {
    return HoldsRows(machine, 0, 2 * kDamagedRows, kBytes);
  };
  const std::vector<Call> calls = {
      &Machine::Open,
      [&](Machine& machine) { return table(machine).Append(Key(30), "f", "", "").status(); },
      [&](Machine& machine) { return table(machine).Split(Key(10)); },
      [&](Machine& machine) { return table(machine).Compact(); }, read};
  for (uint64_t nth = 1;; ++nth) {
    SCOPED_TRACE(nth);
    Copy copy(rig_.disk);
    copy.machine.store_reads().failing = nth;
    for (const Call& call : calls) {
      const Status status = call(copy.machine);
      if (status.ok()) continue;
      EXPECT_ERROR(status, Code::kIoError, "a read failed");
      ASSERT_OK(call(copy.machine));
    }
    if (copy.machine.store_reads().count < nth) {
      EXPECT_GT(nth, 20U);
      break;
    }
    copy.machine.Crash(Loss::kAllUnsynced);
    ASSERT_OK(copy.machine.Open());
    ASSERT_OK(read(copy.machine));
  }
}

// A killed database whose rows are only in its log.
class DamagedLog : public testing::Test {
 protected:
  DamagedLog() {
    rig_.Fill(0, kDamagedRows, kBytes);
    rig_.machine.Pass(10ms);  // The log now vouches for its last group.
    rig_.machine.Crash(Loss::kNothing);
  }

  Rig rig_{{.log = {.segment_bytes = 1024, .zero_fill_bytes = 64}}};
};

TEST_F(DamagedLog, InAnyByteIsRefusedOrHarmless) {
  for (const std::string& path : rig_.machine.LogFiles()) {
    int refusals = 0;
    const size_t bytes = rig_.machine.BytesOf({path});
    for (size_t offset = 0; offset < bytes; offset += IsFullRun() ? 1 : 5) {
      Copy copy(rig_.disk);
      Flip(*copy.disk, path, offset);
      const Status status = copy.OpenAndRead();
      if (status.ok()) continue;
      ++refusals;
      ASSERT_TRUE(HasCode(status, Code::kCorruption, path)) << offset;
    }
    EXPECT_GT(refusals, 0) << path;
  }
}

TEST_F(DamagedLog, MissingAnySegment) {
  ASSERT_GE(rig_.machine.LogFiles().size(), 3U);
  for (const std::string& path : rig_.machine.LogFiles()) {
    Copy copy(rig_.disk);
    ASSERT_OK(copy.disk->Remove(path));
    EXPECT_ERROR(copy.machine.CheckClosed(), Code::kCorruption, "is missing") << path;
    EXPECT_ERROR(copy.OpenAndRead(), Code::kCorruption, "db/log/") << path;
  }
}

TEST_F(DamagedLog, MissingAltogether) {
  for (const std::string& path : rig_.machine.LogFiles()) ASSERT_OK(rig_.disk.Remove(path));
  EXPECT_ERROR(rig_.machine.CheckClosed(), Code::kCorruption, "db/log/");
  EXPECT_ERROR(rig_.machine.Open(), Code::kCorruption, "db/log/");
}

class DamagedCatalog : public testing::Test {
 protected:
  DamagedCatalog() {
    rig_.Fill(0, kDamagedRows, kBytes);
    rig_.machine.Close();
  }

  const std::string path_ = "db/catalog.db";
  Rig rig_;
};

TEST_F(DamagedCatalog, InAnyByteIsRefusedOrHarmless) {
  const std::string bytes = ReadFile(rig_.disk, path_);
  int refusals = 0;
  for (size_t offset = 0; offset < bytes.size(); ++offset) {
    if (!IsFullRun() && (bytes[offset] == 0 || offset % 3 != 0)) continue;  // Most of it is unused.
    Copy copy(rig_.disk);
    Flip(*copy.disk, path_, offset);
    const Status status = copy.OpenAndRead();
    if (status.ok()) continue;
    ++refusals;
    ASSERT_NE(status.message().find(path_), std::string::npos) << offset << status.ToString();
  }
  EXPECT_GT(refusals, 50);
}

TEST_F(DamagedCatalog, MissingIsRefusedAndCostsNoFile) {
  const std::vector<std::string> files = rig_.machine.CellFiles();
  ASSERT_OK(rig_.disk.Remove(path_));
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_ERROR(rig_.machine.Open(), Code::kCorruption, "the catalog is blank");
  }
  EXPECT_EQ(rig_.machine.CellFiles(), files);
}

Status StatusAfterEveryItem(std::string_view record) {
  LogRecordReader reader(record);
  for (LogItem item; reader.Next(item);) EXPECT_EQ(item.kind, LogItem::Kind::kForget);
  return reader.status();
}

TEST(LogRecordFormat, ALaterVersionOrKindOfItemIsNotTakenForDamage) {
  LogRecordBuilder builder;
  builder.Start();
  builder.StartItem(LogItem::Kind::kForget, 1, "key");
  builder.EndItem();
  const std::string sound(builder.Finish(0));
  EXPECT_OK(StatusAfterEveryItem(sound));
  EXPECT_ERROR(StatusAfterEveryItem(sound.substr(0, sound.size() - 1)), Code::kCorruption,
               "malformed");
  EXPECT_ERROR(StatusAfterEveryItem(sound + '\6'), Code::kNewerFormat, "unknown kind 6");
  EXPECT_ERROR(StatusAfterEveryItem("\2"), Code::kNewerFormat, "has format 2");
}

TEST(LogRecordFormat, AnUnknownEndOfIntentsIsNotTakenForACommit) {
  const auto read_end = [](uint8_t end) {
    LogRecordBuilder builder;
    builder.Start();
    builder.StartItem(LogItem::Kind::kResolve, 1, "key").AppendFixed(end);
    builder.EndItem();
    LogRecordReader reader(builder.Finish(0));
    LogItem item;
    const bool is_read = reader.Next(item);
    EXPECT_EQ(is_read, reader.status().ok());
    return reader.status();
  };
  EXPECT_ERROR(read_end(0), Code::kCorruption, "malformed");
  EXPECT_OK(read_end(1));
  EXPECT_OK(read_end(3));
  EXPECT_ERROR(read_end(4), Code::kNewerFormat, "unknown kind 4");
}

TEST(TxnNoteFormat, ALaterKindIsNotTakenForDamage) {
  EXPECT_ERROR(TxnNote::Parse("\1"), Code::kCorruption, "malformed");
  EXPECT_ERROR(TxnNote::Parse("\2"), Code::kNewerFormat, "unknown kind 2");
}

}  // namespace
}  // namespace stele::test
