// Parsing alone: nothing here is contacted.
#include "importer/bigtable_url.h"

#include <gtest/gtest.h>

namespace stele::importer {
namespace {

std::string Parsed(std::string_view text, const std::optional<std::string>& admin = std::nullopt) {
  const Result<BigtableUrl> url = BigtableUrl::Parse(text, admin);
  if (!url.ok()) return "refused";
  return url->data.ToString() + " " + url->admin.ToString() + " " + url->tables.Path();
}

TEST(BigtableUrl, OnlyGoogleHasAnAdminEndpointApart) {
  EXPECT_EQ(Parsed("bigtables://bigtable.googleapis.com/p/i/t"),
            "bigtable.googleapis.com:443 bigtableadmin.googleapis.com:443 /p/i/t");
  EXPECT_EQ(Parsed("bigtables://bigtable.googleapis.com.example/p/i/t"),
            "bigtable.googleapis.com.example:443 bigtable.googleapis.com.example:443 /p/i/t");
  EXPECT_EQ(Parsed("bigtables://bigtable.googleapis.com/p/i/t", "b"),
            "bigtable.googleapis.com:443 b:443 /p/i/t");
  EXPECT_EQ(Parsed("bigtable://a/p/i/*"), "a:8086 a:8086 /p/i/*");
}

TEST(BigtableUrl, BothSpellingsNameTheTableThatTheBigtablePortWould) {
  EXPECT_EQ(Parsed("bigtable://[::1]:1/projects/p/instances/i/tables/t"), "[::1]:1 [::1]:1 /p/i/t");
  EXPECT_EQ(Parsed("bigtable://a:1/projects/instances/tables"),
            "a:1 a:1 /projects/instances/tables");
  EXPECT_EQ(Parsed("bigtable://a:1/stele/default/t"), "a:1 a:1 /t");
}

TEST(BigtableUrl, MalformedOnesAreRefused) {
  for (const char* text :
       {"bigtable://a", "bigtable:///p/i/t", "bigtable://a/p/i", "bigtable://a/p/i/",
        "bigtable://a/p//t", "bigtable://a/p/i/t/u", "bigtable://a,b/p/i/t", "bigtable://a:x/p/i/t",
        "bigtable://a?b/p/i/t", "bigtable://a/p/../t", "http://a/p/i/t"}) {
    EXPECT_EQ(Parsed(text), "refused") << text;
  }
  EXPECT_EQ(Parsed("bigtable://a/p/i/t", "bigtable://b"), "refused");
}

TEST(BigtableUrl, PlainTextIsPrivateOnlyOnLoopback) {
  const auto is_private = [](const std::string& site, const std::optional<std::string>& admin) {
    return BigtableUrl::Parse(site + "/p/i/t", admin)->IsPrivate();
  };
  EXPECT_TRUE(is_private("bigtables://a", "b"));
  EXPECT_TRUE(is_private("bigtable://127.1.2.3", "[::1]"));
  for (const std::string host : {"192.0.2.1", "[2001:db8::1]", "127.0.0.1.example", "localhost"}) {
    EXPECT_FALSE(is_private("bigtable://" + host, "127.0.0.1")) << host;
    EXPECT_FALSE(is_private("bigtable://127.0.0.1", host)) << host;
  }
}

}  // namespace
}  // namespace stele::importer
