#include "router/informants.h"

#include <algorithm>
#include <utility>

namespace stele::router {
namespace {

constexpr Duration kShunTime = std::chrono::seconds(1);
// A node that fails, and has owned nothing of interest for this long, has left for good.
constexpr Duration kForgetTime = std::chrono::minutes(10);

}  // namespace

Informants::Informants(Network& network, std::vector<std::string> seeds)
    : network_(network), unreached_seeds_(std::move(seeds)) {
  if (!unreached_seeds_.empty()) first_ = unreached_seeds_.front();
}

const std::shared_ptr<Informant>& Informants::HearOf(const std::string& address, Instant now) {
  std::shared_ptr<Informant>& informant = known_[address];
  if (informant == nullptr) {
    informant = std::make_shared<Informant>(Informant{address, network_.Reach(address)});
  }
  informant->heard_of = now;
  return informant;
}

std::vector<std::shared_ptr<Informant>> Informants::Ranked(Instant now) {
  for (const std::string& seed : std::exchange(unreached_seeds_, {})) {
    HearOf(seed, now)->is_seed = true;
  }
  std::vector<std::shared_ptr<Informant>> ranked;
  ranked.reserve(known_.size());
  for (const auto& [address, informant] : known_) ranked.push_back(informant);
  std::ranges::rotate(ranked, std::ranges::lower_bound(ranked, first_, {}, &Informant::address));
  const auto owes = [now](const auto& informant) {
    return informant->questions > 0 && now - informant->silent_since >= kPromptTime;
  };
  if (!std::ranges::all_of(ranked, owes)) std::erase_if(ranked, owes);
  std::ranges::stable_partition(
      ranked, [now](const auto& informant) { return informant->shunned_until <= now; });
  return ranked;
}

void Informants::OnAsked(Informant& informant, Instant now) {
  if (informant.questions++ == 0) informant.silent_since = now;
}

void Informants::OnAnswered(Informant& informant, bool had_news, Instant now) {
  --informant.questions;
  informant.silent_since = informant.heard_of = informant.shunned_until = now;
  first_ = had_news ? informant.address : KeyRange::After(informant.address);
}

void Informants::OnFailed(Informant& informant, Instant now) {
  --informant.questions;
  informant.shunned_until = now + kShunTime;
  if (!informant.is_seed && now - informant.heard_of > kForgetTime) known_.erase(informant.address);
}

}  // namespace stele::router
