#include "txn/cleaner.h"

#include <algorithm>
#include <utility>

#include "txn/stepper.h"

namespace stele::txn {
namespace {

// In rows, of which a transaction counts for some more than it has.
constexpr size_t kMaxLoad = size_t{1} << 17;
constexpr size_t kLoadPerTransaction = 128;
// Records are forgotten this long after the first of them could be, all in one step.
constexpr std::chrono::milliseconds kForgetDelay{100};
constexpr size_t kMaxForgotten = size_t{1} << 16;

size_t LoadOf(const TxnRequest& resolve) { return resolve.items.size() + kLoadPerTransaction; }

}  // namespace

Cleaner::~Cleaner() {
  {
    std::unique_lock lock(mutex_);
    shrunk_.wait(lock, [this] { return resolving_.empty(); });
  }
  tasks_.Close();
  Forget();
}

void Cleaner::Add(const TxnRef& txn, std::vector<RowName> rows) {
  const auto request = std::make_shared<TxnRequest>(
      TxnRequest{.step = TxnStep::kResolve, .txn = txn, .fate = TxnFate::kCommitted});
  request->items.reserve(rows.size());
  for (RowName& name : rows) request->items.push_back({name.table, std::move(name.row)});

  std::unique_lock lock(mutex_);
  shrunk_.wait(lock, [this] { return load_ < kMaxLoad; });
  load_ += LoadOf(*request);
  const auto resolve = resolving_.insert(resolving_.end(), request);
  lock.unlock();
  const Status started =
      data_.StartTransact(context_, *request, [this, resolve](const Result<TxnReply>& reply) {
        OnResolved(resolve, reply.ok() && FirstFailure(*reply).ok());
      });
  if (!started.ok()) OnResolved(resolve, false);
}

void Cleaner::Hasten(TableId table, const KeyRange& rows) {
  std::unique_lock lock(mutex_);
  const Resolving resolving = resolving_;
  lock.unlock();
  const auto is_inside = [&](const TxnItem& item) {
    return item.table == table && rows.Contains(item.row);
  };
  for (const auto& request : resolving) {
    if (std::ranges::none_of(request->items, is_inside)) continue;
    // If it fails, the scan meets the intents as anyone would.
    if (!data_.Transact(context_, *request).ok()) return;
  }
}

void Cleaner::OnResolved(Resolving::iterator resolve, bool succeeded) {
  const std::lock_guard lock(mutex_);
  if (succeeded && resolved_.size() < kMaxForgotten) {
    if (resolved_.empty())
      tasks_.Post(
          executor_, [this] { Forget(); }, kForgetDelay);
    resolved_.push_back((*resolve)->txn);
  }
  load_ -= LoadOf(**resolve);
  resolving_.erase(resolve);
  shrunk_.notify_all();
}

void Cleaner::Forget() {
  std::unique_lock lock(mutex_);
  std::vector<TxnRef> resolved = std::exchange(resolved_, {});
  lock.unlock();
  if (resolved.empty()) return;
  TxnRequest request{.step = TxnStep::kForget};
  request.items.reserve(resolved.size());
  for (TxnRef& txn : resolved) {
    request.items.push_back({txn.primary.table, std::move(txn.primary.row)});
    request.forgotten.push_back(txn.id);
  }
  static_cast<void>(data_.Transact(context_, request));
}

}  // namespace stele::txn
