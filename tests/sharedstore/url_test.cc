// Store URLs and the variables beside them. Nothing here sends a request.
#include <map>

#include "sharedstore/s3_client.h"
#include "sharedstore/store_url.h"
#include "support/assertions.h"
#include "support/sim_file_system.h"

namespace stele::test {
namespace {

class StoreUrl : public testing::Test {
 protected:
  Result<std::unique_ptr<SharedStore>> Open(std::string_view url) {
    return OpenSharedStore(url, {disk_, failures_, [&](const char* name) { return set_[name]; }});
  }

  SimFileSystem disk_;
  FailurePoints failures_;
  std::map<std::string, std::string> set_{{"AWS_ACCESS_KEY_ID", "key"},
                                          {"AWS_SECRET_ACCESS_KEY", "secret"}};
};

TEST_F(StoreUrl, TheSchemesCaseAndAFinalSlashDoNotMatter) {
  for (const auto& [typed, meant] : {std::pair{"FILE:///a/B/", "file:///a/B"},
                                     {"S3://bucket/", "s3://bucket"},
                                     {"s3://bucket/a/b//", "s3://bucket/a/b"},
                                     {"WebHDFS://a:1,[::1]:2/x/", "webhdfs://a:1,[::1]:2/x"},
                                     {"swebhdfs://a:1", "swebhdfs://a:1"}}) {
    EXPECT_EQ(Open(typed).value()->url(), meant);
  }
}

TEST_F(StoreUrl, ABadOneIsRefusedWithItsFault) {
  for (const auto& [url, words] : {std::pair{"/a/b", "file:///directory"},
                                   {"hdfs://a:8020/b", "webhdfs://host:port/path"},
                                   {"file://a/b", "file:///directory"},
                                   {"file:///", "no name"},
                                   {"s3://", "bucket"},
                                   {"s3://a?b/c", "bucket"},
                                   {"s3://a/b/../c", "'..'"},
                                   {"s3://a/b//c", "empty"},
                                   {"webhdfs://a/b", "HTTP port"},
                                   {"webhdfs://a:1,/b", "HTTP port"},
                                   {"webhdfs://a:/b", "HTTP port"},
                                   {"webhdfs://me@a:1/b", "HTTP port"}}) {
    EXPECT_ERROR(Open(url), Code::kInvalidArgument, words) << url;
  }
}

TEST_F(StoreUrl, ABadVariableIsNamed) {
  for (const auto& [name, value, words] :
       {std::tuple{"AWS_SECRET_ACCESS_KEY", "", "needs AWS_ACCESS_KEY_ID and AWS_SECRET"},
        {"AWS_SESSION_TOKEN", "a\r\nHost: b", "line break"},
        {"AWS_DEFAULT_REGION", "a/b", "not a region"},
        {"AWS_ENDPOINT_URL", "minio:9000", "http://"}}) {
    const std::string before = std::exchange(set_[name], value);
    EXPECT_ERROR(Open("s3://bucket"), Code::kInvalidArgument, words);
    set_[name] = before;
  }
}

TEST(S3Address, AmazonGetsTheBucketInTheHostWhereItsCertificateAllows) {
  EXPECT_EQ(S3BucketUrl("b", "eu-west-1", ""), "https://b.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(S3BucketUrl("b.c", "eu-west-1", ""), "https://s3.eu-west-1.amazonaws.com/b.c");
  EXPECT_EQ(S3BucketUrl("b", "cn-north-1", ""), "https://b.s3.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(S3BucketUrl("b", "eu-west-1", "http://minio:9000/"), "http://minio:9000/b");
}

}  // namespace
}  // namespace stele::test
