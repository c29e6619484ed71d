// Multi. It goes over the request three times:
//  1. It finds the tables, checks the cell block, and makes a place for each answer.
//  2. It reads the gets, whose cells go into the reply's block in the order of their answers.
//  3. It starts the writes, in order. Their answers come later, and so hold their cells inline.
// Only the first two can end in kWouldBlock, or the third if there is just one write.
// No write may overtake what the client has to send again. So all that is left is sent back once
// the reply is full, and all that is left of a region once a write to it is turned away.
#include <google/protobuf/arena.h>

#include <array>
#include <atomic>
#include <memory>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "hbase/addressee.h"
#include "hbase/client_calls.h"
#include "hbase/get_reader.h"
#include "hbase/part_count.h"
#include "hbase/reused.h"
#include "hbase/row_change.h"

namespace stele::hbase {
namespace {

constexpr size_t kMaxHastyGets = 64;
// After a row of this size, rows are read one at a time, lest many like it be in memory at once.
constexpr size_t kBigRowBytes = size_t{1} << 20;
constexpr size_t kKeptBatchBytes = size_t{4} << 20;

using Slot = pb::ResultOrException;

// For a Slot or a RegionActionResult.
template <typename Answer>
void SetException(Answer& answer, const Outcome& outcome) {
  const std::string_view name = JavaClass(outcome.exception());
  answer.mutable_exception()->set_name(name.data(), name.size());
  answer.mutable_exception()->set_value(outcome.message());
}

bool Modifies(const pb::Action& action) {
  const auto type = action.mutation().mutate_type();
  return action.has_mutation() &&
         (type == pb::MutationProto::INCREMENT || type == pb::MutationProto::APPEND);
}

Outcome TooLarge() { return {Exception::kMultiActionResultTooLarge, "the reply is full"}; }

// The response, which the callbacks of writes complete. Each touches only its own answers.
class Reply {
 public:
  explicit Reply(Call& call) : call_(call) {}

  pb::MultiResponse& message() { return message_; }
  size_t cell_bytes() const { return cell_bytes_.load(std::memory_order_relaxed); }
  bool is_full() const { return cell_bytes() >= kFullReplyBytes; }
  void Count(size_t bytes) { cell_bytes_.fetch_add(bytes, std::memory_order_relaxed); }

  // It starts with one hold. Releasing the last finishes the call.
  void Hold() { ++holds_; }
  void Release() {
    if (--holds_ > 0) return;
    // Old clients look here.
    if (const auto& regions = message_.regionactionresult();
        !regions.empty() && regions[0].has_processed()) {
      message_.set_processed(regions[0].processed());
    }
    call_.Respond(message_);
    call_.Finish({});
  }

 private:
  static constexpr size_t kFirstBlockBytes = 8192;

  Call& call_;
  alignas(std::max_align_t) std::array<char, kFirstBlockBytes> first_block_;
  google::protobuf::Arena arena_{first_block_.data(), first_block_.size()};
  pb::MultiResponse& message_ = *google::protobuf::Arena::CreateMessage<pb::MultiResponse>(&arena_);
  std::atomic<size_t> cell_bytes_ = 0;
  std::atomic<size_t> holds_ = 1;
};

// Reads neighbouring gets together if they differ only in their rows.
class GetQueue {
 public:
  GetQueue(const Site& site, Call& call, Reply& reply)
      : reader_(site, call), reply_(reply), may_block_(call.context.may_block) {}

  // These two fail only with kWouldBlock.
  Outcome Add(const CardPtr& table, const EncodedGet& get, Slot& slot) {
    if (count_ >= at_once_ || !reader_.IsSetFor(table, get)) STELE_RETURN_IF_THROWN(Flush());
    const Outcome outcome = reply_.is_full() ? TooLarge() : reader_.SetFor(table, get);
    if (outcome.ok()) {
      keys_[count_] = reader_.RowOf(get);
      slots_[count_++] = &slot;
    } else {
      SetException(slot, outcome);
    }
    return {};
  }

  Outcome Flush() {
    const size_t count = std::exchange(count_, 0);
    if (count == 0) return {};
    if (!may_block_ && reply_.cell_bytes() > kHastyReplyBytes) return WouldBlock();
    at_once_ = GetReader::kMaxRows;
    Outcome together = reader_.Read(std::span(keys_).first(count));
    if (together.would_block()) return together;
    for (size_t i = 0; i < count; ++i) {
      Outcome outcome;
      if (reply_.is_full()) {
        outcome = TooLarge();
      } else if (!together.ok()) {  // Any one of the rows may be to blame.
        outcome = count == 1 ? together : reader_.Read({&keys_[i], 1});
      }
      if (outcome.would_block()) return outcome;
      if (!outcome.ok()) {
        SetException(*slots_[i], outcome);
        continue;
      }
      const size_t bytes = reader_.Answer(together.ok() ? i : 0, *slots_[i]->mutable_result());
      reply_.Count(bytes);
      if (bytes > kBigRowBytes) at_once_ = 1;
    }
    return {};
  }

 private:
  GetReader reader_;
  Reply& reply_;
  const bool may_block_;
  std::array<std::string_view, GetReader::kMaxRows> keys_;
  std::array<Slot*, GetReader::kMaxRows> slots_{};
  size_t count_ = 0;
  size_t at_once_ = kMinPrefetchRows;
};

// Puts and deletes for one table, to go down as one request.
class PlainBatch {
 public:
  PlainBatch() { bytes_.Clear(); }
  PlainBatch(const PlainBatch&) = delete;
  PlainBatch& operator=(const PlainBatch&) = delete;
  ~PlainBatch() { bytes_.Reset(kKeptBatchBytes); }

  bool empty() const { return slots_.empty(); }
  TableId table() const { return table_; }

  void Add(TableId table, const RowChange& change, Slot& slot) {
    table_ = table;
    durability_ = std::min(durability_, change.durability());
    const RowWrite write = change.write();
    bytes_.AppendString(write.row);
    bytes_.AppendString(write.operations);
    slots_.push_back(&slot);
  }

  // Leaves it empty. Fails only with kWouldBlock.
  Outcome Start(DataService& data, const CallContext& context,
                const std::shared_ptr<Reply>& reply) {
    std::vector<RowWrite> rows(slots_.size());
    ByteReader bytes(bytes_.view());
    for (RowWrite& row : rows) row = {bytes.String(), bytes.String()};
    const WriteRequest request{.table = table_,
                               .rows = rows,
                               .durability = std::exchange(durability_, Durability::kAsync)};
    const auto done = [reply, slots = std::exchange(slots_, {})](const Result<WriteReply>& ended) {
      Answer(slots, ended);
      reply->Release();
    };
    reply->Hold();
    const Status started = data.StartWrite(context, request, done);
    bytes_.Clear();
    if (started.code() == Code::kWouldBlock) return started;
    if (!started.ok()) done(started);
    return {};
  }

 private:
  struct Bytes : Buffer {};

  static void Answer(const std::vector<Slot*>& slots, const Result<WriteReply>& ended) {
    if (!ended.ok()) {
      const Outcome outcome = OfData(ended.status());
      for (Slot* slot : slots) SetException(*slot, outcome);
      return;
    }
    for (const RowOutcome& row : ended->outcomes) {
      if (!row.status.ok()) SetException(*slots[row.index], OfData(row.status));
    }
    for (Slot* slot : slots) {
      if (!slot->has_exception()) slot->mutable_result();
    }
  }

  Buffer& bytes_ = PerThread<Bytes>();
  std::vector<Slot*> slots_;
  TableId table_ = 0;
  Durability durability_ = Durability::kAsync;  // The strictest that is asked for, as in HBase.
};

class Multi {
 public:
  Multi(const Site& site, Call& call) : site_(site), call_(call), request_(call.request.size()) {}

  // If this succeeds, the call is finished or will be. If not, nothing was written.
  Outcome Start() {
    STELE_RETURN_IF_THROWN(CheckPartCount(
        call_.request,
        {pb::MultiRequest::kRegionActionFieldNumber, pb::RegionAction::kActionFieldNumber,
         pb::Action::kMutationFieldNumber, pb::MutationProto::kColumnValueFieldNumber}));
    STELE_RETURN_IF_THROWN(call_.Parse(*request_));
    STELE_RETURN_IF_THROWN(Survey());
    const bool is_hasty = !call_.context.may_block;
    if (is_hasty && writes_ > 1) return WouldBlock();
    if (gets_ > 0) {
      Outcome read = is_hasty && gets_ > kMaxHastyGets ? WouldBlock() : ReadGets();
      // Gets alone must not wait behind writes that are being held back.
      if (read.would_block() && writes_ == 0) call_.pool = Pool::kReads;
      if (!read.ok()) return read;
    }
    if (writes_ > 0) STELE_RETURN_IF_THROWN(StartWrites());
    reply_->Release();
    return {};
  }

 private:
  struct Part {
    const pb::RegionAction& asked;
    const pb::Condition* condition;
    pb::RegionActionResult& answer;
    CardPtr table;           // Null if the answer is an exception.
    std::string_view cells;  // Those of all its mutations.

    bool is_atomic() const { return condition != nullptr || asked.atomic(); }
    Slot& slot(int i) const { return *answer.mutable_resultorexception(i); }
  };

  Outcome Survey() {
    std::string_view block = call_.request_cells;
    parts_.reserve(request_->regionaction_size());
    for (const pb::RegionAction& asked : request_->regionaction()) {
      const pb::Condition* condition = request_->has_condition() ? &request_->condition() : nullptr;
      if (asked.has_condition()) condition = &asked.condition();
      parts_.push_back({asked, condition, *reply_->message().add_regionactionresult(), {}, block});
      Part& part = parts_.back();
      for (std::string_view cells; const pb::Action& action : asked.action()) {
        STELE_RETURN_IF_THROWN(TakeCellsOf(action.mutation(), block, cells));
      }
      part.cells.remove_suffix(block.size());
      const Outcome found = FindTableOf(site_, asked.region(), call_.context.may_block, part.table);
      if (found.would_block()) return found;
      if (found.ok()) {
        MakeSlots(part);
      } else {
        part.table.reset();
        SetException(part.answer, found);
      }
    }
    return {};
  }

  void MakeSlots(const Part& part) {
    if (part.is_atomic()) ++writes_;
    part.answer.mutable_resultorexception()->Reserve(part.asked.action_size());
    for (uint32_t position = 0; const pb::Action& action : part.asked.action()) {
      Slot& slot = *part.answer.add_resultorexception();
      slot.set_index(action.has_index() && !part.is_atomic() ? action.index() : position);
      ++position;
      if (part.is_atomic()) continue;
      if (action.has_get()) {
        ++gets_;
      } else if (action.has_mutation()) {
        ++writes_;
      } else {
        SetException(slot, action.has_service_call() ? NoCoprocessors()
                                                     : Invalid("an action asks for nothing"));
      }
    }
  }

  Outcome ReadGets() {
    GetQueue queue(site_, call_, *reply_);
    for (const Part& part : parts_) {
      if (part.table == nullptr || part.is_atomic()) continue;
      for (int i = 0; i < part.asked.action_size(); ++i) {
        const pb::Action& action = part.asked.action(i);
        if (!action.has_get()) continue;
        STELE_RETURN_IF_THROWN(queue.Add(part.table, EncodedGet(action.get()), part.slot(i)));
      }
    }
    return queue.Flush();
  }

  // From here on, the only failure is kWouldBlock.
  Outcome StartWrites() {
    for (std::string_view region; const Part& part : parts_) {
      if (part.table == nullptr) continue;
      const std::string& name = part.asked.region().value();
      if (std::exchange(region, name) != name) refusal_ = {};
      if (part.is_atomic() || part.table->id != batch_.table()) STELE_RETURN_IF_THROWN(Flush());
      if (part.is_atomic()) {
        const Outcome started = StartAtomic(part);
        if (started.would_block()) return started;
        if (!started.ok()) FailPart(part.answer, Noted(started));
        continue;
      }
      // Which rows of a batch were turned away is known too late for the writes that follow it.
      int batch_from = part.asked.action_size();
      while (batch_from > 0 && !Modifies(part.asked.action(batch_from - 1))) --batch_from;
      std::string_view block = part.cells;
      for (int i = 0; i < part.asked.action_size(); ++i) {
        const pb::Action& action = part.asked.action(i);
        std::string_view cells;
        (void)TakeCellsOf(action.mutation(), block, cells);  // The survey did.
        if (action.has_get() || !action.has_mutation()) continue;
        const Outcome started =
            StartAction(*part.table, action.mutation(), cells, i >= batch_from, part.slot(i));
        if (started.would_block()) return started;
        if (!started.ok()) SetException(part.slot(i), Noted(started));
      }
    }
    return Flush();
  }

  Outcome CheckTurn() const { return reply_->is_full() ? TooLarge() : refusal_; }

  Outcome Noted(const Outcome& failure) {
    if (failure.is_retried()) refusal_ = failure;
    return failure;
  }

  Outcome Flush() {
    return batch_.empty() ? Outcome() : batch_.Start(site_.backing().hosted, call_.context, reply_);
  }

  Outcome StartAction(const TableCard& table, const pb::MutationProto& mutation,
                      std::string_view cells, bool joins_batch, Slot& slot) {
    STELE_RETURN_IF_THROWN(CheckTurn());
    RowChange change(table, request_->noncegroup());
    STELE_RETURN_IF_THROWN(change.Add(mutation, cells));
    if (joins_batch && !change.empty()) {
      batch_.Add(table.id, change, slot);
      return {};
    }
    STELE_RETURN_IF_THROWN(Flush());  // It may read what those write.
    return StartChange(change, &slot, [&slot](const RowEnding& ending) {
      if (ending.outcome.ok()) {
        slot.mutable_result();
      } else {
        SetException(slot, ending.outcome);
      }
    });
  }

  Outcome StartAtomic(const Part& part) {
    STELE_RETURN_IF_THROWN(CheckTurn());
    RowChange change(*part.table, request_->noncegroup());
    std::string_view block = part.cells;
    for (std::string_view cells; const pb::Action& action : part.asked.action()) {
      if (action.has_get() || !action.has_mutation()) {
        return Invalid("only mutations can be atomic or have a condition");
      }
      STELE_RETURN_IF_THROWN(TakeCellsOf(action.mutation(), block, cells));
      STELE_RETURN_IF_THROWN(change.Add(action.mutation(), cells));
    }
    if (part.condition != nullptr) STELE_RETURN_IF_THROWN(change.Require(*part.condition));
    Slot* const first = part.asked.action().empty() ? nullptr : &part.slot(0);
    return StartChange(change, first, [&answer = part.answer](const RowEnding& ending) {
      if (ending.outcome.ok()) {
        answer.set_processed(ending.condition_held);
      } else {
        FailPart(answer, ending.outcome);
      }
    });
  }

  // If this succeeds, `slot` gets any cells that are produced, and then `answer` is called.
  template <typename Answer>
  Outcome StartChange(RowChange& change, Slot* slot, Answer answer) {
    if (change.empty()) {
      answer(RowEnding(WriteReply()));
      return {};
    }
    auto done = [reply = reply_, yield = change.TakeYield(), slot,
                 answer](const Result<WriteReply>& ended) {
      const RowEnding ending(ended);
      if (ending.produced != nullptr) {
        reply->Count(yield.Fill(*ending.produced, nullptr, *slot->mutable_result()));
      }
      answer(ending);
      reply->Release();
    };
    reply_->Hold();
    Outcome started = change.Start(site_.backing().hosted, call_.context, std::move(done));
    if (!started.ok()) reply_->Release();
    return started;
  }

  static void FailPart(pb::RegionActionResult& answer, const Outcome& outcome) {
    answer.clear_resultorexception();
    SetException(answer, outcome);
  }

  const Site& site_;
  Call& call_;
  const Reused<pb::MultiRequest> request_;
  const std::shared_ptr<Reply> reply_ = std::make_shared<Reply>(call_);
  std::vector<Part> parts_;
  size_t gets_ = 0;
  size_t writes_ = 0;  // Single mutations, and atomic parts.
  PlainBatch batch_;
  Outcome refusal_;  // Of a write to the region at hand, which will be sent again.
};

}  // namespace

void ServeMulti(const Site& site, Call& call) {
  Outcome started = Multi(site, call).Start();
  if (started.ok()) return;
  call.response_cells.Clear();
  call.Finish(std::move(started));
}

}  // namespace stele::hbase
