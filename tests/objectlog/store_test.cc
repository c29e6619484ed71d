// A log's whole life in a directory, or under the URL in STELE_TEST_STORE, which is how
// sharedstore/test_stores.py runs it on MinIO and HDFS.
#include <cstdlib>
#include <thread>

#include "base/guid.h"
#include "objectlog/object_format.h"
#include "objectlog/rig.h"
#include "sharedstore/store_url.h"
#include "support/scratch_directory.h"

namespace stele::test {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

using RealStore = Rig;

TEST_F(RealStore, ALogIsRolledTakenFromItsBusyWriterAndCollected) {
  const ScratchDirectory scratch;
  const std::unique_ptr<FileSystem> fs = NewPosixFileSystem();
  const std::string base = Variable("STELE_TEST_STORE");
  const std::string url = (base.empty() ? "file://" + scratch.path() : base) + '/' + NewGuid();
  const auto store = OpenSharedStore(url, {*fs, owner_.failures, Variable, scratch.path()}).value();
  const ObjectLogParts heir{heir_.parts.runtime, heir_.parts.records, *store};

  options_.roll_objects = 6;
  Writer writer({owner_.parts.runtime, owner_.parts.records, *store}, options_);
  writer.WriteObjects(6, 250'000);
  writer.WriteObjects(7);
  ASSERT_TRUE(
      Eventually([&] { return store->Open(NameOf(5)).status().code() == Code::kNotFound; }));
  std::thread zombie([&] {
    while (writer.Write(2, 1000).ok()) {
    }
  });
  owner_.Evict();
  Result<LogRecord> sealed = Down();
  EXPECT_TRUE(Eventually([&] { return (sealed = SealLog(heir, kLog)).ok(); }));
  if (!sealed.ok()) writer->Close();
  zombie.join();
  writer->Close();
  ASSERT_OK(sealed);
  const Records replayed = Replayed(heir, *sealed, all_).value();
  EXPECT_GE(writer.EndOf(replayed), writer.acknowledged());
  EXPECT_TRUE(replayed == writer.Given(all_, writer.EndOf(replayed)));

  ASSERT_OK(CollectLogs(heir, [](LogId /*log*/) { return true; }));
  const std::vector<ObjectInfo> left = store->List("logs/").value();
  EXPECT_FALSE(left.empty());
  for (const ObjectInfo& object : left) EXPECT_EQ(object.bytes, objectlog::kSealBytes);
}

}  // namespace
}  // namespace stele::test
