#include "catalog/contract.h"

#include <thread>

#include "base/errors.h"
#include "support/assertions.h"

namespace stele {

using namespace std::string_literals;

std::string Dump(Catalog& catalog, const std::string& prefix, Revision start) {
  std::string text;
  for (const CatalogEntry& entry : catalog.List(prefix).value()) {
    text += fmt::format("{}={}@{} ", entry.key, entry.value, entry.revision - start);
  }
  return text;
}

TEST_P(CatalogContract, AKeyHasTheRevisionOfItsLastPut) {
  EXPECT_EQ(*catalog_->Commit({.puts = {{"a", "1"}, {"b", "2"}, {"c", ""}}}), start_ + 1);
  EXPECT_EQ(*catalog_->Commit({.puts = {{"b", "3"}}, .deletes = {"a", "absent"}}), start_ + 2);
  EXPECT_EQ(Listed(), "b=3@2 c=@1 ");
  EXPECT_FALSE(catalog_->Get("a")->has_value());
  const CatalogEntry b = catalog_->Get("b")->value_or(CatalogEntry());
  EXPECT_EQ(b.key + b.value, "b3");
  EXPECT_EQ(b.revision, start_ + 2);
}

TEST_P(CatalogContract, ListsAPrefixInByteOrder) {
  ASSERT_OK(catalog_->Commit({.puts = {{"a\xff", ""}, {"b", ""}, {"a\0"s, ""}, {"a", ""}}}));
  EXPECT_EQ(Listed("a"), "a=@1 a\0=@1 a\xff=@1 "s);
  EXPECT_EQ(Listed("a\xff"), "a\xff=@1 ");
  EXPECT_EQ(Listed("c"), "");
}

TEST_P(CatalogContract, TakesAnyBytes) {
  ASSERT_OK(catalog_->Commit({.puts = {{"", "\0"s}, {"\xff\xff", "\xc0"}}}));
  EXPECT_EQ(Listed(), "=\0@1 \xff\xff=\xc0@1 "s);
  EXPECT_EQ(Listed("\xff"), "\xff\xff=\xc0@1 ");
}

TEST_P(CatalogContract, TheLastPutWinsUnlessTheKeyIsDeleted) {
  ASSERT_OK(
      catalog_->Commit({.puts = {{"a", "1"}, {"b", "2"}, {"a", "3"}}, .deletes = {"b", "b"}}));
  EXPECT_EQ(Listed(), "a=3@1 ");
}

TEST_P(CatalogContract, AConflictChangesNothing) {
  ASSERT_OK(catalog_->Commit({.expected = {{"a", 0}}, .puts = {{"a", "1"}}}));
  const auto attempt = [&](Revision of_a, Revision of_b) {
    return catalog_->Commit({{{"a", of_a}, {"b", of_b}}, {{"c", "2"}}, {"a"}});
  };
  EXPECT_ERROR(attempt(0, 0), Code::kConflict, "'a'");
  EXPECT_ERROR(attempt(start_ + 2, 0), Code::kConflict, "'a'");
  EXPECT_ERROR(attempt(start_ + 1, start_ + 1), Code::kConflict, "'b'");
  EXPECT_EQ(Listed(), "a=1@1 ");
  EXPECT_OK(attempt(start_ + 1, 0));
  EXPECT_EQ(Listed(), "c=2@2 ");
  EXPECT_ERROR(attempt(start_ + 1, 0), Code::kConflict, "'a'");
}

TEST_P(CatalogContract, RacingUpdatesLoseNothing) {
  const auto append_marks = [&] {
    for (int done = 0; done < 20;) {
      const CatalogEntry old = catalog_->Get("k")->value_or(CatalogEntry());
      if (catalog_->Commit({{{"k", old.revision}}, {{"k", old.value + "x"}}}).ok()) ++done;
    }
  };
  std::thread rival(append_marks);
  append_marks();
  rival.join();
  EXPECT_EQ(Listed(), "k=" + std::string(40, 'x') + "@40 ");
}

}  // namespace stele
