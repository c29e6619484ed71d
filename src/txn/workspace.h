// All that a transaction holds until it commits: what it has read, and its buffered writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "txn/cleaner.h"
#include "txn/client.h"
#include "txn/id_text.h"
#include "txn/read_set.h"

namespace stele::txn {

struct WrittenRow {
  std::vector<std::string> mutations;
  std::vector<uint32_t> serials;  // Of each, among all the transaction's mutations.
};

// What the transactions of one client share.
struct Surroundings {
  DataService& data;
  Clock& clock;
  const ClientOptions options;
  Cleaner cleaner;
};

// For one thread at a time.
struct Workspace {
  Workspace(Surroundings& its_client, const TransactionOptions& its_options, WriteToken id,
            Instant deadline);

  // Fails if the transaction is over, or should be.
  Status CheckOpen();
  // Every failure passes through this on its way to the user. Some end the transaction.
  Status Note(const Status& status);
  // Counts what is about to be held. Passing a limit ends the transaction.
  Status Hold(size_t more_rows, size_t more_bytes);
  // For when a read has been added to `reads`, at the moment `latest`, and is about to be shown.
  Status OnRead(const Sighting& latest);

  // An item that reads a row as it would be after the transaction's first `count` mutations.
  TxnItem ItemToRead(const RowName& name, uint32_t count) const;
  // Reads the items' rows, as many at a time as make a reply of moderate size.
  Result<std::vector<TxnOutcome>> Read(std::vector<TxnItem> items, const ScanSpec& spec) const;

  Surroundings& client;
  const TransactionOptions options;
  const Instant began;
  const Stepper stepper;

  ReadSet reads;
  bool is_coherent = true;  // All of `reads` are known to have held at one moment.
  std::map<RowName, WrittenRow> writes;
  uint32_t mutations = 0;
  DatedRef ref;                     // Its primary is set by the first write.
  std::optional<Instant> named_at;  // When its user was first given that.
  size_t rows = 0;
  size_t bytes = 0;
  Status end;  // What every call says once it is over.
};

}  // namespace stele::txn
