#include "base/page_heap.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <set>
#include <span>
#include <vector>

namespace stele {
namespace {

size_t Pages(size_t count) { return count * static_cast<size_t>(getpagesize()); }

// How many of the pages the kernel has in memory.
size_t CountResident(const std::set<char*>& pages) {
  return std::ranges::count_if(pages, [](char* page) {
    unsigned char state = 0;
    EXPECT_EQ(mincore(page, 1, &state), 0);
    return (state & 1) != 0;
  });
}

TEST(PageHeapTest, RoundsToPagesOnlyWhereThatWastesLittle) {
  EXPECT_EQ(PageHeap::RoundUp(100), 128U);
  EXPECT_EQ(PageHeap::RoundUp(Pages(1) + 1), Pages(1) + 64);
  EXPECT_EQ(PageHeap::RoundUp(Pages(2) - 100), Pages(2));
  EXPECT_EQ(PageHeap::RoundUp(Pages(64)), Pages(64));
  EXPECT_EQ(PageHeap::RoundUp(Pages(64) + 1), Pages(68));
  EXPECT_EQ(PageHeap::RoundUp(Pages(1024) + 1), Pages(1024) + 64);
}

TEST(PageHeapTest, ReusesFreedPagesWithinTheLimit) {
  PageHeap heap(Pages(10));
  char* const first = heap.Allocate(Pages(2));
  heap.Free(first, Pages(2));
  EXPECT_EQ(heap.Allocate(Pages(2)), first);
  EXPECT_EQ(heap.resident_bytes(), Pages(2));
}

TEST(PageHeapTest, IdlePagesGiveWayToSizesThatComeFromMalloc) {
  for (const size_t bytes : {PageHeap::RoundUp(Pages(1) + 1), Pages(1950)}) {
    PageHeap heap(Pages(2000));
    std::set<char*> pages;
    while (pages.size() < 2000) *(*pages.insert(heap.Allocate(Pages(1))).first) = 1;
    for (char* page : pages) heap.Free(page, Pages(1));
    EXPECT_EQ(CountResident(pages), 2000U);
    std::vector<char*> others(Pages(1950) / bytes);
    for (char*& other : others) other = heap.Allocate(bytes);
    EXPECT_LE(CountResident(pages), 51U);
    for (char* other : others) heap.Free(other, bytes);
    EXPECT_LE(heap.resident_bytes(), Pages(51));
  }
}

// As when memtables take over from a cache whose survivors are scattered.
TEST(PageHeapTest, OneSizeGivesWayToAnotherAndKeepsItsContents) {
  constexpr size_t kLimitPages = 2000;
  PageHeap heap(Pages(kLimitPages));
  std::mt19937 random(1);
  std::vector<std::span<char>> live;
  std::set<char*> touched;
  size_t live_pages = 0;
  const auto mark = [](std::span<char> run) {
    return static_cast<char>(reinterpret_cast<uintptr_t>(run.data()) / Pages(1) | 1);
  };
  for (const size_t pages : {2, 16, 1, 64, 2, 272, 2}) {
    for (size_t taken = 0; taken < kLimitPages; taken += pages) {
      while (live_pages + pages > kLimitPages) {
        std::swap(live[random() % live.size()], live.back());
        const std::span<char> run = live.back();
        ASSERT_EQ(std::ranges::count(run, mark(run)), std::ssize(run));
        heap.Free(run.data(), run.size());
        live_pages -= run.size() / Pages(1);
        live.pop_back();
      }
      const std::span<char> run = live.emplace_back(heap.Allocate(Pages(pages)), Pages(pages));
      std::ranges::fill(run, mark(run));
      live_pages += pages;
      for (size_t page = 0; page < pages; ++page) touched.insert(run.data() + Pages(page));
    }
    EXPECT_LE(heap.resident_bytes(), Pages(kLimitPages));
    EXPECT_LE(CountResident(touched), kLimitPages);
  }
  EXPECT_GT(touched.size(), 2 * kLimitPages);
}

}  // namespace
}  // namespace stele
