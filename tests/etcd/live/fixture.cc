#include "etcd/live/fixture.h"

#include <unistd.h>

namespace stele {

using namespace std::chrono_literals;

// Standard input is a socket.
std::string Ask(const std::string& command) {
  const std::string line = command + '\n';
  STELE_CHECK(write(STDIN_FILENO, line.data(), line.size()) == std::ssize(line));
  std::string reply;
  while (true) {
    char letter = 0;
    STELE_CHECK(read(STDIN_FILENO, &letter, 1) == 1);
    if (letter == '\n') return reply;
    reply += letter;
  }
}

std::string NewPrefix() {
  static int count = 0;
  return fmt::format("test{}", ++count);
}

std::unique_ptr<SharedCatalog> Open(const std::string& url, FailurePoints& failures) {
  return *OpenEtcdCatalog(url, failures);
}

Result<CatalogUpdate> NextUpdate(CatalogFeed& feed) {
  while (true) {
    STELE_ASSIGN_OR_RETURN(std::optional<CatalogUpdate> update, feed.Next(1s));
    if (update) return *std::move(update);
  }
}

std::string EtcdTest::Describe(const CatalogUpdate& update) const {
  std::string text = update.whole ? "whole " : "";
  for (const auto& [key, value, revision] : update.entries) {
    text += revision == 0 ? fmt::format("-{} ", key)
                          : fmt::format("{}={}@{} ", key, value, revision - start_);
  }
  return text;
}

std::string EtcdTest::FollowThrough(CatalogFeed& feed, Revision revision) const {
  std::string text;
  while (true) {
    const Result<CatalogUpdate> update = NextUpdate(feed);
    if (update.status().code() == Code::kUnavailable) continue;
    text += Describe(*update);
    if (update->revision >= revision) return text;
  }
}

Revision EtcdTest::Insert(const std::string& key, const std::string& value) {
  while (true) {
    const Result<Revision> done = catalog_->Commit({{{key, 0}}, {{key, value}}});
    const Code code = done.status().code();
    if (code == Code::kUnavailable || code == Code::kOutcomeUnknown) continue;
    return code == Code::kConflict ? catalog_->Get(key)->value_or(CatalogEntry()).revision : *done;
  }
}

}  // namespace stele
