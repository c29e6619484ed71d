#include "isolation/checker.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "isolation/dependencies.h"

namespace stele::isolation {
namespace {

std::string Joined(std::span<const std::string> elements) {
  std::string text;
  for (const std::string& element : elements) text += (text.empty() ? "" : " ") + element;
  return "[" + text + "]";
}

class Checker {
 public:
  Checker(const History& history, Reads reads) : history_(history), reads_(reads) {}

  std::vector<std::string> Run() {
    for (const auto& [name, attempt] : history_.attempts) Enter(name, attempt);
    for (const auto& [key, list] : history_.lists) PlaceAppends(key, list);
    for (const Entry& entry : entries_) CheckSteps(entry);
    std::string cycle = serial_order_.FindCycle();
    if (cycle.empty()) cycle = commit_order_.FindCycle();
    if (!cycle.empty()) Report("cycle: {}", cycle);
    CheckBank();
    return std::move(problems_);
  }

 private:
  struct Entry {
    std::string_view name;
    const Attempt& attempt;
    std::optional<bool> committed;  // Stays unknown only for a plain call, which has no id.
    bool shows_one_state;
  };
  struct Write {
    Dependencies::Node writer;
    bool is_last = true;          // Of its writer's in this list.
    std::optional<size_t> place;  // In the list in the end.
  };

  template <typename... Arguments>
  void Report(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    problems_.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  void Enter(const std::string& name, const Attempt& attempt) {
    std::optional<bool> committed = attempt.committed;
    for (const bool answer : attempt.answers) {
      if (!committed) committed = answer;
      if (answer != *committed) Report("wrong answer: {} both committed and did not", name);
    }
    if (!committed && !attempt.id.empty()) Report("no answer: nobody asked about {}", name);
    const Dependencies::Node node = serial_order_.Add(name, attempt.began, attempt.ended);
    commit_order_.Add(name, attempt.began, attempt.ended);
    entries_.push_back({name, attempt, committed,
                        reads_ == Reads::kCurrent && (committed == true || attempt.consistent)});
    std::map<std::string_view, Write*> latest;
    for (const ListStep& step : attempt.steps) {
      if (!step.appends) continue;
      Write* const write = &(writes_[step.key][step.elements.at(0)] = {node});
      if (Write* const earlier = std::exchange(latest[step.key], write)) earlier->is_last = false;
    }
  }

  void OrderInBoth(Dependencies::Node first, Dependencies::Node then, std::string_view kind,
                   std::string_view key) {
    for (Dependencies* graph : {&serial_order_, &commit_order_})
      graph->Order(first, then, kind, key);
  }

  // Null if nobody tried it.
  Write* FindWrite(const std::string& key, const std::string& element) {
    auto& writes = writes_[key];
    const auto found = writes.find(element);
    return found == writes.end() ? nullptr : &found->second;
  }

  void PlaceAppends(const std::string& key, const Elements& list) {
    const Write* before = nullptr;
    for (size_t place = 0; place < list.size(); ++place) {
      Write* const write = FindWrite(key, list[place]);
      if (write == nullptr) {
        Report("garbage: nobody appended {} to {}", list[place], key);
      } else if (write->place) {
        Report("duplicate append: {} has {} twice", key, list[place]);
      } else {
        const Entry& writer = entries_[write->writer];
        if (writer.committed == false) {
          Report("aborted append: {} has {}, of {}", key, list[place], writer.name);
        }
        write->place = place;
        if (before != nullptr) OrderInBoth(before->writer, write->writer, "ww", key);
        before = write;
      }
    }
  }

  void CheckSteps(const Entry& entry) {
    std::map<std::string_view, Elements> appended;
    for (const ListStep& step : entry.attempt.steps) {
      Elements& own = appended[step.key];
      if (step.appends) {
        const std::optional<size_t> place = FindWrite(step.key, step.elements[0])->place;
        if (entry.committed == true && !place) {
          Report("lost append: {} lacks {}, of {}", step.key, step.elements[0], entry.name);
        } else if (place && !own.empty() && FindWrite(step.key, own.back())->place > place) {
          Report("reordered appends: those of {} to {}", entry.name, step.key);
        }
        own.push_back(step.elements[0]);
      } else if (const std::span seen(step.elements);
                 seen.size() >= own.size() && std::ranges::equal(seen.last(own.size()), own)) {
        CheckRead(entry, step.key, seen.first(seen.size() - own.size()));
      } else {
        Report("own write missed: {} appended {} to {}, and read {}", entry.name, Joined(own),
               step.key, Joined(seen));
      }
    }
  }

  // `seen` is what it read of others' appends.
  void CheckRead(const Entry& entry, const std::string& key, std::span<const std::string> seen) {
    const auto reader = static_cast<Dependencies::Node>(&entry - entries_.data());
    const Write* last = nullptr;
    for (size_t place = 0; place < seen.size(); ++place) {
      last = FindWrite(key, seen[place]);
      if (last != nullptr && entries_[last->writer].committed == false) {
        return Report("aborted read: {} saw {} in {}", entry.name, seen[place], key);
      }
      if (last == nullptr || last->place != place || last->writer == reader) {
        return Report("impossible read: {} saw {} as {}, which is not how it grew", entry.name, key,
                      Joined(seen));
      }
    }
    if (last != nullptr && !last->is_last) {
      return Report("intermediate read: {} saw {} end in {}", entry.name, key, seen.back());
    }
    if (!entry.shows_one_state) return;
    if (last != nullptr) OrderInBoth(last->writer, reader, "wr", key);
    const auto list = history_.lists.find(key);
    if (list == history_.lists.end() || list->second.size() == seen.size()) return;
    if (const Write* const next = FindWrite(key, list->second[seen.size()])) {
      Dependencies& graph = entry.attempt.is_plain_read ? commit_order_ : serial_order_;
      graph.Order(reader, next->writer, "rw", key);
    }
  }

  void CheckBank() {
    std::map<std::string, int64_t> unexplained = history_.balances;
    for (const Entry& entry : entries_) {
      for (const auto& [account, amount] : entry.attempt.credits) {
        if (entry.committed == true) unexplained[account] -= amount;
      }
      for (const Audit& audit : entry.attempt.audits) {
        if (entry.shows_one_state) CheckAudit(entry.name, audit);
      }
    }
    for (const auto& [account, amount] : unexplained) {
      if (amount != 0) Report("wrong balance: {} is off by {} from its transfers", account, amount);
    }
  }

  void CheckAudit(std::string_view name, const Audit& audit) {
    if (audit.total != kBankTotal) Report("wrong total: {} found {}", name, audit.total);
    if (audit.accounts > kMostAccounts) {
      Report("too many accounts: {} found {}", name, audit.accounts);
    }
  }

  const History& history_;
  const Reads reads_;
  Dependencies serial_order_;
  Dependencies commit_order_;
  std::vector<Entry> entries_;                                  // By their nodes in both graphs.
  std::map<std::string, std::map<std::string, Write>> writes_;  // By key, then element.
  std::vector<std::string> problems_;
};

}  // namespace

std::vector<std::string> FindProblems(const History& history, Reads reads) {
  return Checker(history, reads).Run();
}

}  // namespace stele::isolation
