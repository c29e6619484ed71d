// How a node spreads a query over its helpers, as its store sees it.
#include <condition_variable>
#include <future>
#include <mutex>
#include <set>

#include "api/api_fixture.h"
#include "catalog/sqlite_catalog.h"
#include "client/local_backend.h"
#include "log/local_log.h"
#include "store/local_store.h"

namespace stele::test {
namespace {

constexpr int kTablets = 8;
constexpr int kRowsPerTablet = 1000;

// Can hold reads back, or fail them. Files are numbered as they are created, from 0.
class GatedStore final : public Store {
 public:
  struct State {
    std::set<int> held;
    std::set<int> broken;
    std::set<int> asked;
  };

  explicit GatedStore(std::unique_ptr<Store> inner) : inner_(std::move(inner)) {}

  Result<std::unique_ptr<ObjectReader>> Open(const std::string& name) override {
    STELE_ASSIGN_OR_RETURN(auto reader, inner_->Open(name));
    const std::lock_guard lock(mutex_);
    return std::make_unique<Reader>(*this, numbers_.at(name), std::move(reader));
  }
  Result<std::unique_ptr<ObjectWriter>> Create(const std::string& name) override {
    const std::lock_guard lock(mutex_);
    numbers_.emplace(name, numbers_.size());
    return inner_->Create(name);
  }
  Result<std::vector<ObjectInfo>> List(const std::string& prefix) override {
    return inner_->List(prefix);
  }
  Status Delete(const std::string& name) override { return inner_->Delete(name); }

  // Returns the state before.
  State Set(State state) {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
    return std::exchange(state_, std::move(state));
  }
  // False if so many files have not been asked for within a generous time.
  bool AwaitAsked(size_t files) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::seconds(60),
                             [&] { return state_.asked.size() >= files; });
  }

 private:
  class Reader final : public ObjectReader {
   public:
    Reader(GatedStore& store, int number, std::unique_ptr<ObjectReader> inner)
        : store_(store), number_(number), inner_(std::move(inner)) {}

    uint64_t size() const override { return inner_->size(); }
    Result<std::string_view> Read(uint64_t offset, size_t length, Buffer& scratch) const override {
      std::unique_lock lock(store_.mutex_);
      store_.state_.asked.insert(number_);
      store_.changed_.notify_all();
      store_.changed_.wait(lock, [this] { return !store_.state_.held.contains(number_); });
      if (store_.state_.broken.contains(number_)) return Fail(Code::kIoError, "file {}", number_);
      return inner_->Read(offset, length, scratch);
    }

   private:
    GatedStore& store_;
    const int number_;
    const std::unique_ptr<ObjectReader> inner_;
  };

  const std::unique_ptr<Store> inner_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, int> numbers_;
  State state_;
};

// Tablet i has file i, and nothing is cached. Every hundredth row is "rare".
class Helpers : public testing::Test {
 protected:
  Helpers() {
    Open(&threads_);
    std::vector<std::string> splits;
    for (int i = 1; i < kTablets; ++i) splits.push_back(Key(i * kRowsPerTablet));
    const Table t =
        *db_->CreateTable("t", {.families = {{.name = "f", .value_index = true}}}, splits);
    for (int first = 0; first < kTablets * kRowsPerTablet; first += kRowsPerTablet) {
      std::vector<Mutation> rows;
      for (int i = first; i < first + kRowsPerTablet; ++i) {
        rows.emplace_back(Key(i)).Put("f", "", i % 100 == 0 ? "rare" : std::string(1000, 'x'));
      }
      for (const Status& status : t.ApplyBatch(rows)) status.OrThrow();
      t.Flush().OrThrow();
    }
  }
  ~Helpers() override { store_.Set({}); }

  Table Reopen(Executor* helpers) {
    Open(helpers);
    store_.Set({});
    return *db_->OpenTable("t");
  }

  static ScanSpec Rare(uint64_t limit = 0) {
    return {.row_conditions = {Filter::InFamily("f", Filter::ValueIs("rare"))}, .row_limit = limit};
  }
  static std::string RareKeys(int count) {
    std::string keys = Key(0);
    for (int i = 1; i < count; ++i) keys += " " + Key(100 * i);
    return keys;
  }

  const ScratchDirectory directory_;
  const std::unique_ptr<FileSystem> fs_ = NewPosixFileSystem();
  SystemClock clock_;
  FailurePoints failures_;
  ThreadPool background_{"test-work", 8};
  ThreadPool threads_{"test-query", 32};
  ManualExecutor idle_{clock_};
  Runtime runtime_{clock_, background_, background_, failures_};
  const std::unique_ptr<Catalog> catalog_ =
      *OpenSqliteCatalog(directory_.path() + "/catalog.db", failures_, {});
  GatedStore store_{*OpenLocalStore(*fs_, directory_.path(), false, failures_)};
  std::unique_ptr<LogStore> logs_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Database> db_;

 private:
  void Open(Executor* helpers) {
    db_.reset();
    engine_.reset();
    logs_.reset();
    runtime_.query_helpers = helpers;
    logs_ = NewLocalLogStore(*fs_, directory_.path() + "/log", runtime_);
    engine_ = *Engine::Open(runtime_, {*catalog_, store_, *logs_}, {});
    db_ = std::make_unique<Database>(
        NewLocalBackend(engine_->data(), *engine_, std::chrono::seconds(60), nullptr));
  }
};

TEST_F(Helpers, AllTabletsAreSearchedOrCountedAtOnce) {
  for (const bool counts : {false, true}) {
    const Table table = Reopen(&threads_);
    store_.Set({.held = {0, 1, 2, 3, 4, 5, 6, 7}});
    auto found = std::async(std::launch::async, [&] {
      return counts ? std::to_string(table.Count()->rows) : Keys(table.Scan(Rare()));
    });
    EXPECT_TRUE(store_.AwaitAsked(kTablets));
    store_.Set({});
    EXPECT_EQ(found.get(), counts ? "8000" : RareKeys(80));
  }
}

TEST_F(Helpers, ALimitKeepsAQueryFromTabletsFarAhead) {
  const Table table = Reopen(&threads_);
  EXPECT_EQ(Keys(table.Scan(Rare(10))), RareKeys(10));
  EXPECT_EQ(store_.Set({}).asked, std::set{0});
  EXPECT_EQ(Keys(table.Scan(Rare(15))), RareKeys(15));
  EXPECT_LE(*store_.Set({}).asked.rbegin(), 2);
}

TEST_F(Helpers, AnErrorComesAfterTheRowsBeforeIt) {
  const Table table = Reopen(&threads_);
  store_.Set({.broken = {3, 5}});
  const std::string found = Keys(table.Scan(Rare()));
  EXPECT_TRUE(found.starts_with(RareKeys(30) + " " + std::string(CodeName(Code::kIoError))));
  EXPECT_NE(found.find("file 3"), std::string::npos) << found;
}

TEST_F(Helpers, DroppingAQueryDoesNotWaitForThem) {
  const Table table = Reopen(&threads_);
  store_.Set({.held = {1, 2, 3, 4, 5, 6, 7}});
  Scanner scan = table.Scan(Rare());
  EXPECT_EQ((*scan.Next())->key(), Key(0));
  EXPECT_TRUE(store_.AwaitAsked(kTablets));
  scan = table.Scan(Rare(1));
  EXPECT_EQ(Keys(std::move(scan)), Key(0));
}

TEST_F(Helpers, AQueryEndsThoughNoneOfThemRuns) {
  EXPECT_EQ(Keys(Reopen(&idle_).Scan(Rare())), RareKeys(80));
  EXPECT_EQ(Keys(Reopen(nullptr).Scan(Rare())), RareKeys(80));
  // The first engine has gone.
  idle_.RunUntilIdle();
}

TEST_F(Helpers, TheyRunOnlySoFarAheadOfTheReader) {
  const Table table = Reopen(&idle_);
  Scanner scan = table.Scan({.filter = Filter::ValueMatches("x")});
  ASSERT_EQ((*scan.Next())->key(), Key(1));
  idle_.RunUntilIdle();
  EXPECT_EQ(store_.Set({}).asked.size(), kTablets);
  bool had_more_to_do = false;
  for (int i = 2; i < kTablets * kRowsPerTablet; ++i) {
    if (i % 100 == 0) continue;
    ASSERT_EQ((*scan.Next())->key(), Key(i));
    had_more_to_do |= idle_.RunOne();
  }
  EXPECT_EQ(scan.Next(), nullptr);
  EXPECT_TRUE(had_more_to_do);
}

TEST_F(Helpers, ACachedQueryNeedsNoneOfThemAndComesInOneBatch) {
  ASSERT_EQ(Reopen(&idle_).Count(Rare())->rows, 80);
  idle_.RunUntilIdle();
  const auto stream = *engine_->data().Scan(*engine_->FindTable("t"), Rare(), ScanMode::kRows);
  RowBatch batch;
  ASSERT_OK(stream->Next({.may_block = false}, batch));
  EXPECT_EQ(batch.rows.size(), 80);
  EXPECT_TRUE(batch.last);
  EXPECT_FALSE(idle_.RunOne());
}

}  // namespace
}  // namespace stele::test
