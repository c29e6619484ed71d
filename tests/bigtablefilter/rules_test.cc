// What is refused, and the rules that random filters cannot show.
#include <gtest/gtest.h>

#include <cmath>

#include "base/errors.h"
#include "bigtablefilter/rig.h"
#include "support/assertions.h"

namespace stele::bigtablefilter {
namespace {

using namespace std::string_literals;

const F kPass(F::kPassAll);
const F kSink(F::kSink);

Status Check(const std::string& filter) { return MakePlan(filter, 1, 0).status(); }

// Also where no cell could reach it.
void ExpectRefused(const F& filter, std::string_view words) {
  for (const F& whole : {filter, Chain({F(F::kBlockAll), filter}), If(kPass, kPass, filter)}) {
    EXPECT_ERROR(Check(whole.Encode()), Code::kInvalidArgument, words) << whole.Print();
  }
}

TEST(Refusal, OfListsAndFlags) {
  ExpectRefused(Chain({}), "Chain must contain at least two");
  ExpectRefused(Chain({kPass}), "Chain must contain at least two");
  ExpectRefused(Interleave({}), "Interleave must contain at least two");
  ExpectRefused(Interleave({kPass}), "Interleave must contain at least two");
  for (const F::Field flag : {F::kPassAll, F::kBlockAll, F::kStrip, F::kSink}) {
    ExpectRefused(F(flag, 0), "must be true");
  }
}

TEST(Refusal, OfNumbers) {
  for (const int64_t count : {0, -1, INT32_MIN}) {
    ExpectRefused(F(F::kRowLimit, count), "cells_per_row_limit_filter must be at least 1");
    ExpectRefused(Latest(count), "cells_per_column_limit_filter must be at least 1");
  }
  ExpectRefused(F(F::kRowOffset, -1), "cells_per_row_offset_filter must be at least 0");
  for (const double p : {0.0, 1.0, -0.5, 1.5, std::nan(""), HUGE_VAL}) {
    ExpectRefused(Sample(p), "row_sample_filter must be above 0 and below 1");
  }
}

TEST(Refusal, OfLabelsAndSinks) {
  for (const char* label : {"", "A", "a_b", "a b", "\xe9", "0123456789abcdef"}) {
    ExpectRefused(Label(label), "must be 1 to 15 of a-z");
  }
  EXPECT_OK(Check(Label("0123456789-abcz").Encode()));
  ExpectRefused(Chain({Label("a"), Label("b")}), "at most one filter of a Chain");
  ExpectRefused(Chain({Interleave({kPass, Label("a")}), kPass, If(Label("b"), kPass)}),
                "at most one filter of a Chain");
  const F deep = Interleave({kPass, Chain({kPass, kSink})});
  for (const F& filter : {If(kSink, kPass), If(kPass, deep), If(kPass, kPass, deep)}) {
    ExpectRefused(filter, "sink cannot be used inside a Condition");
  }
}

TEST(Refusal, OfPatterns) {
  testing::internal::CaptureStderr();
  ExpectRefused(Key("a("), "row_key_regex_filter: 'a(' is not a valid RE2");
  ExpectRefused(Fam("*"), "family_name_regex_filter");
  ExpectRefused(Qual("(a)\\1"), "column_qualifier_regex_filter");
  ExpectRefused(Value("(?=a)"), "value_regex_filter");
  ExpectRefused(Fam("(?:f)"), "must not contain ':'");
  ExpectRefused(Interleave(std::vector(100, Value(".{1000}"))), "compile to over");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_OK(Check(Interleave(std::vector(3400, Value("a*"))).Encode()));
  EXPECT_OK(Check(Chain({Value(".{1000}"), Qual(std::string(20'000, '.'))}).Encode()));
}

TEST(Refusal, OfSizeAndDepth) {
  EXPECT_OK(Check(Value(std::string(20'476, 'a')).Encode()));
  ExpectRefused(Value(std::string(20'477, 'a')), "bytes is over the limit of 20480");
  F filter = kPass;
  for (int depth = 0; depth < 20; ++depth) {
    filter = depth % 3 == 0   ? Chain({kPass, filter})
             : depth % 3 == 1 ? Interleave({filter, kPass})
                              : If(kPass, filter);
  }
  EXPECT_OK(Check(filter.Encode()));
  ExpectRefused(Chain({filter, kPass}), "nested over 20 deep");
}

TEST(Refusal, OfBytesThatAreNoFilter) {
  EXPECT_ERROR(Check("\x0a\x05x"), Code::kInvalidArgument, "not a well-formed");
  for (const int field : {1, 2, 3, 7, 8, 15, 20}) {
    EXPECT_ERROR(Check(BytesField(field, "\x0a")), Code::kInvalidArgument, "not a well-formed");
  }
  EXPECT_ERROR(Check(BytesField(21, "")), Code::kInvalidArgument, "unknown kind (field 21)");
  std::vector<Copies> copies;
  for (const std::string& wrapped : {""s, "\0"s, "\1\0\0\0"s, "\2\1\0\0"s, "\1\1\0\5ab"s}) {
    EXPECT_ERROR(Unwrap(wrapped, copies), Code::kCorruption, "malformed");
  }
}

TEST(Rules, FieldsCombineAsInAnyProtocolBuffer) {
  const auto spec = [](const std::string& filter) { return MakePlan(filter, 1, 0)->spec; };
  EXPECT_TRUE(spec(Latest(0).Encode() + Latest(2).Encode() + BytesField(21, "")) ==
              spec(Latest(2).Encode()));
  EXPECT_TRUE(spec(Chain({Fam("f")}).Encode() + Chain({Latest(2)}).Encode()) ==
              spec(Chain({Fam("f"), Latest(2)}).Encode()));
}

TEST(Rules, OnlyFamiliesNamedOutrightMustExist) {
  const F filter = Interleave({Fam("b\\-1"), Fam("c|d"), Fam("e.1"), Fam("^h$"), Fam("b\\x2d1"),
                               If(F(F::kBlockAll), ColumnRange("a", {}, {}))});
  EXPECT_EQ(MakePlan(filter.Encode(), 1, 0)->families, (std::vector{"a"s, "b-1"s}));
}

class Reading : public testing::Test {
 protected:
  void Put(const std::string& row, const std::string& column, Timestamp at,
           const std::string& value) {
    Mutation mutation(row);
    mutation.Put(column.substr(0, 1), column.substr(2), value, at);
    ASSERT_OK(t_.table.Apply(mutation, {Durability::kAsync}));
  }

  Rig rig_;
  const TestTable t_ = rig_.NewTable(TimeUnit::kMilliseconds);
};

TEST_F(Reading, ASinkPassesWhatFollowsIt) {
  Put("r", "f:a", 1, "w");
  Put("r", "f:b", 2, "x");
  Put("r", "g:b", 4, "z");
  EXPECT_EQ(t_.Read(Chain({Fam("f"), Interleave({kPass, Chain({Label("s"), kSink})}), Qual("b")})),
            "r f:a@1000[s]=w f:b@2000=x f:b@2000[s]=x");
}

TEST_F(Reading, TimeBoundsRoundToTicks) {
  for (const Timestamp at : {-1, 0, 1, 2}) Put("r", "f:", at, "");
  EXPECT_EQ(t_.Read(Time(1, 2001)), "r f:@2000= f:@1000=");
  EXPECT_EQ(t_.Read(Time(0, 1000)), "r f:@0=");
  EXPECT_EQ(t_.Read(Time(1001, 1999)), "");
  EXPECT_EQ(t_.Read(Time(1001, INT64_MAX)), "r f:@2000=");
  EXPECT_EQ(t_.Read(Time(INT64_MIN, -999)), "r f:@-1000=");
  EXPECT_EQ(t_.Read(Time(INT64_MIN, INT64_MIN)), "");
}

TEST_F(Reading, HighBytesFollowAnAnchor) {
  Put("r", "f:\xa5x1", 1, "");
  Put("r", "f:abcd", 1, "");
  EXPECT_EQ(t_.Read(Qual("^(?:\xa5x|\xa5y)[0-9]")), t_.Read(Qual("\xa5x1")));
  EXPECT_EQ(t_.Read(Qual("^abc\\Bd")), "r f:abcd@1000=");
}

TEST_F(Reading, SamplesAreFairAndIndependent) {
  for (int i = 0; i < 4000; ++i) Put(std::to_string(i), "f:", 1, "");
  const Cells quarter = t_.Scan(t_.PlanOf(Sample(0.25), 1));
  EXPECT_NEAR(quarter.size(), 1000, 120);
  EXPECT_TRUE(quarter == t_.Scan(t_.PlanOf(Sample(0.25), 1)));
  EXPECT_FALSE(quarter == t_.Scan(t_.PlanOf(Sample(0.25), 2)));
  EXPECT_NEAR(t_.Scan(t_.PlanOf(Chain({Sample(0.5), Sample(0.5)}))).size(), 1000, 120);
  // A row that the predicate's pass took is taken again by the output's.
  EXPECT_EQ(t_.Read(Chain({Sample(0.5), If(Qual(""), Label("yes"), Label("no"))})),
            t_.Read(Chain({Sample(0.5), Label("yes")})));
}

TEST_F(Reading, CopiesAreCountedRatherThanMade) {
  Put("r", "f:a", 1, "v");
  Put("r", "f:b", 1, "w");
  std::vector<F> steps(30, Interleave({kPass, kPass}));
  steps.emplace_back(F::kRowOffset, (1 << 30) - 1);
  steps.emplace_back(F::kRowLimit, 3);
  EXPECT_EQ(t_.Read(Chain(steps)), "r f:a@1000=v f:b@1000=w f:b@1000=w");

  const Plan plan = t_.PlanOf(Chain(std::vector(1000, Interleave({kPass, kPass}))));
  const Row row = t_.table.Get("r", plan.spec).value();
  std::vector<Copies> copies;
  ASSERT_OK(Unwrap(row.begin()->value, copies));
  ASSERT_EQ(copies.size(), 1);
  EXPECT_EQ(copies[0].count, UINT64_MAX);
  EXPECT_EQ(copies[0].value, "v");
}

TEST_F(Reading, GreatFiltersAreRight) {
  Put("r", "f:7", 1, "");
  Put("r", "f:x", 1, "");
  Put("r", "g:2999", 1, "");
  std::string names = "0";
  for (int i = 1; i < 3000; ++i) names += "|" + std::to_string(i);
  EXPECT_EQ(t_.Read(Qual(names)), "r f:7@1000= g:2999@1000=");
  EXPECT_EQ(t_.Read(Chain({Qual(names.substr(0, 500)), Fam("f")})), "r f:7@1000=");
  EXPECT_EQ(t_.Read(Chain({Qual(names.substr(0, 500)), Qual(names.substr(8, 500))})),
            "r f:7@1000=");
  std::string bits;
  for (int i = 0; i < 500; ++i) bits += "(x|)";
  EXPECT_EQ(t_.Read(Qual(bits)), "r f:x@1000=");
  EXPECT_EQ(t_.Read(Chain(std::vector(1000, If(Qual("x"), Fam("f"))))), "r f:7@1000= f:x@1000=");
}

}  // namespace
}  // namespace stele::bigtablefilter
