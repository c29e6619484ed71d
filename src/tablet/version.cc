#include "tablet/version.h"

namespace stele {
namespace {

std::shared_ptr<const RangeDeletes> Share(std::vector<RangeDelete> deletes) {
  return deletes.empty() ? nullptr : std::make_shared<RangeDeletes>(std::move(deletes));
}

}  // namespace

void TabletVersion::SetRangeDeletes(std::vector<RangeDelete> deletes) {
  range_deletes = Share(std::move(deletes));
}

std::shared_ptr<const RangeDeletes> TabletVersion::RangeDeletesAt(Sequence sequence) const {
  if (range_deletes == nullptr || range_deletes->newest() <= sequence) return range_deletes;
  return Share(range_deletes->Through(sequence));
}

Snapshot VersionSlot::Take() const {
  std::unique_lock lock(mutex_);
  if (retired_) return {};
  std::shared_ptr<const TabletVersion> version = version_;
  // A flush makes its writes durable, whether or not the log has yet. The sequence is read under
  // the lock, so that the version has the memtable of every write up to it.
  const Sequence sequence = std::max(visible_->get(), version->flushed_sequence);
  lock.unlock();
  return {std::move(version), sequence};
}

std::shared_ptr<const TabletVersion> VersionSlot::Current() const {
  const std::lock_guard lock(mutex_);
  return version_;
}

void VersionSlot::Edit(const std::function<void(TabletVersion&)>& edit) {
  std::shared_ptr<const TabletVersion> replaced;  // Freed outside the locks.
  const std::lock_guard editing(edit_mutex_);
  auto edited = std::make_shared<TabletVersion>(*Current());
  edit(*edited);
  const std::lock_guard lock(mutex_);
  replaced = std::exchange(version_, std::move(edited));
}

void VersionSlot::set_retired(bool retired) {
  const std::lock_guard lock(mutex_);
  retired_ = retired;
}

}  // namespace stele
