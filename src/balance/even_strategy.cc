#include "balance/rules.h"
#include "balance/strategy.h"

namespace stele {
namespace {

class EvenStrategy final : public Strategy {
 public:
  explicit EvenStrategy(const BalanceOptions& options) : options_(options) {}

  std::vector<Step> Plan(const ClusterLoad& load) const override {
    balance::Draft draft(load, options_);
    if (draft.servers().empty()) return {};
    balance::PlaceOwnerless(draft);
    // Rows that nobody serves should not have to wait behind anything else.
    if (!draft.steps().empty()) return draft.steps();
    balance::SplitBusiestTablets(draft);
    balance::SpreadTablets(draft);
    balance::EvenOutLoad(draft);
    // A merge unsettles its node, which would hold up the rules above.
    if (draft.steps().empty() && !draft.is_in_motion()) balance::MergeSmallTablets(draft);
    balance::StartMajorCompactions(draft);
    return draft.steps();
  }

 private:
  const BalanceOptions options_;
};

}  // namespace

std::unique_ptr<Strategy> NewEvenStrategy(const BalanceOptions& options) {
  return std::make_unique<EvenStrategy>(options);
}

}  // namespace stele
