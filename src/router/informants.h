// The nodes that a router may ask where tablets are, and which of them to ask first.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "service/peer.h"

namespace stele::router {

struct Informant {
  std::string address;
  std::shared_ptr<Peer> peer;
  bool is_seed = false;
  Instant heard_of;
  Instant shunned_until;
  unsigned questions = 0;  // Not yet answered.
  Instant silent_since;    // Set while there are any.
};

// For one thread at a time.
class Informants {
 public:
  // A node that takes longer than this to answer may be paused, so another is asked too.
  static constexpr Duration kPromptTime = std::chrono::milliseconds(25);

  Informants(Network& network, std::vector<std::string> seeds);

  const std::shared_ptr<Informant>& HearOf(const std::string& address, Instant now);
  // Best first. One that owes an answer is left out, unless all do.
  std::vector<std::shared_ptr<Informant>> Ranked(Instant now);

  static void OnAsked(Informant& informant, Instant now);
  // One that had no news may be cut off from the catalog, so the next gets a turn.
  void OnAnswered(Informant& informant, bool had_news, Instant now);
  void OnFailed(Informant& informant, Instant now);

 private:
  Network& network_;
  std::vector<std::string> unreached_seeds_;
  std::map<std::string, std::shared_ptr<Informant>> known_;
  std::string first_;  // The ranking starts at this address, or the next above it.
};

}  // namespace stele::router
