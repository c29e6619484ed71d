// Gives a pipeline its threads.
#include "objectlog/object_log.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

#include "base/errors.h"
#include "objectlog/pipeline.h"

namespace stele {
namespace {

using objectlog::Pipeline;

// A callback may close or destroy the log. No thread can wait for itself, so each shares in the
// pipeline, and knows that it does.
thread_local const Pipeline* pipeline_of_this_thread = nullptr;

class ThreadedLog final : public ObjectLog {
 public:
  ThreadedLog(const ObjectLogParts& parts, const ObjectLogOptions& options, const LogRecord& record)
      : pipeline_(std::make_shared<Pipeline>(parts, options, record)) {
    for (size_t i = 0; i < options.pipeline_depth; ++i) Start("stele-log-put", &Pipeline::RunPuts);
    Start("stele-log-timer", &Pipeline::RunTimer);
    Start("stele-log-roll", &Pipeline::RunRoller);
    Start("stele-log-trim", &Pipeline::RunRecorder);
  }

  ~ThreadedLog() override {
    Close();
    for (std::thread& thread : threads_) {
      thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
    }
  }

  void Close() override {
    pipeline_->FailWith(Status(Code::kUnavailable, "it was closed"));
    if (pipeline_of_this_thread == pipeline_.get()) return;
    const std::lock_guard lock(threads_mutex_);
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
  }

  Result<LogPosition> Append(TabletId tablet, std::string_view record) override {
    return pipeline_->Append(tablet, record);
  }
  Status Wait(LogGoal goal) override { return pipeline_->Wait(Furthest(goal)); }
  void Notify(LogGoal goal, std::function<void(const Status&)> done) override {
    pipeline_->Notify(Furthest(goal), std::move(done));
  }
  Status Release(LogPosition floor) override {
    pipeline_->Release(floor);
    return {};
  }

  LogPosition end() const override { return pipeline_->end(); }
  uint64_t unwritten_bytes() const override {
    // First, so that the difference cannot be negative.
    const LogPosition written = pipeline_->acknowledged();
    return pipeline_->end() - written;
  }
  bool failed() const override { return pipeline_->failed(); }
  const Status& cause() const override { return pipeline_->cause(); }
  Status stall() const override { return pipeline_->stall(); }

 private:
  static LogPosition Furthest(LogGoal goal) { return std::max(goal.written, goal.synced); }

  void Start(const char* name, void (Pipeline::*run)()) {
    threads_.emplace_back([pipeline = pipeline_, name, run] {
      pthread_setname_np(pthread_self(), name);
      pipeline_of_this_thread = pipeline.get();
      (*pipeline.*run)();
    });
  }

  const std::shared_ptr<Pipeline> pipeline_;
  std::mutex threads_mutex_;
  std::vector<std::thread> threads_;
};

}  // namespace

Result<std::shared_ptr<ObjectLog>> StartObjectLog(const ObjectLogParts& parts, LogId log,
                                                  const ObjectLogOptions& options) {
  if (options.pipeline_depth == 0 || options.roll_objects == 0 || options.roll_bytes == 0 ||
      options.stall_after <= Duration::zero()) {
    return Invalid("the options of a log must be above zero");
  }
  LogRecord record{.id = log, .layout = objectlog::Layout().Encode()};
  RecordChange change;
  change.Put(record);
  STELE_ASSIGN_OR_RETURN(record.revision, parts.records.Commit(change));
  return std::shared_ptr<ObjectLog>(std::make_shared<ThreadedLog>(parts, options, record));
}

}  // namespace stele
