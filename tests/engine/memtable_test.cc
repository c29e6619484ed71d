#include "tablet/memtable.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/hash.h"

namespace stele {
namespace {

class MemtableOrder : public testing::Test {
 protected:
  static void Put(Memtable& memtable, const std::string& key) {
    memtable.Insert(key, Hash(key), 1, "run");
  }

  static std::vector<std::string> KeysOf(const Memtable& memtable) {
    std::vector<std::string> keys;
    for (const auto* node = memtable.FirstFrom(""); node != nullptr; node = node->next()) {
      keys.emplace_back(node->key());
    }
    return keys;
  }

  // Many tie in their first eight bytes, or differ only by zeros at the end.
  std::string AwkwardKey() {
    std::string key = random_() % 2 == 0 ? "k" : "key with a long start";
    for (uint64_t left = random_() % 12; left > 0; --left) key += "\0a\xff"[random_() % 3];
    return key;
  }

  PageHeap heap_{size_t{64} << 20};
  MemtableMeter meter_{heap_};
  MemtableCharge charge_{meter_};
  std::mt19937_64 random_{1};
};

TEST_F(MemtableOrder, HoldsHoweverWritesAndScansAlternate) {
  for (const uint64_t most_between_scans : {1, 5, 100, 3000}) {
    Memtable memtable(charge_);
    std::set<std::string> model;
    for (int scan = 0; scan < 20; ++scan) {
      for (uint64_t left = 1 + random_() % most_between_scans; left > 0; --left) {
        Put(memtable, *model.insert(AwkwardKey()).first);
      }
      const std::string probe = AwkwardKey();
      const auto from = model.lower_bound(probe);
      const Memtable::Node* before = memtable.LastBefore(probe);
      ASSERT_EQ(before != nullptr ? before->key() : "",
                from != model.begin() ? *std::prev(from) : "");
      const Memtable::Node* first = memtable.FirstFrom(probe);
      ASSERT_EQ(first != nullptr ? first->key() : "", from != model.end() ? *from : "");
      ASSERT_EQ(KeysOf(memtable), std::vector(model.begin(), model.end()));
    }
  }
}

TEST_F(MemtableOrder, IsKeptByTheWriterOnlyWhereScansAreExpected) {
  const auto fill = [](Memtable& memtable) {
    for (int row = 0; row < 2000; ++row) Put(memtable, std::to_string(row));
  };
  Memtable first(charge_);
  fill(first);
  EXPECT_TRUE(first.IsFarFromOrder());
  EXPECT_EQ(first.FirstFrom("")->key(), "0");
  EXPECT_FALSE(first.IsFarFromOrder());

  Memtable second(charge_);
  second.Succeed(first);
  fill(second);
  EXPECT_FALSE(second.IsFarFromOrder());

  Memtable third(charge_);
  third.Succeed(second);
  fill(third);
  EXPECT_TRUE(third.IsFarFromOrder());
}

TEST_F(MemtableOrder, ScansBesideTheWriterMissNoEarlierRow) {
  constexpr size_t kRows = 20'000;
  std::vector<std::string> keys(kRows);
  std::ranges::generate(keys, [this] { return std::to_string(random_()); });
  Memtable memtable(charge_);
  std::atomic<size_t> written = 0;
  const auto scan = [&] {
    for (size_t before = 0; before < kRows;) {
      before = written;
      const std::vector<std::string> found = KeysOf(memtable);
      ASSERT_TRUE(std::ranges::is_sorted(found));
      for (size_t i = 0; i < before; ++i) ASSERT_TRUE(std::ranges::binary_search(found, keys[i]));
    }
  };
  const std::jthread one(scan);
  const std::jthread other(scan);
  for (const std::string& key : keys) {
    Put(memtable, key);
    ++written;
  }
}

}  // namespace
}  // namespace stele
