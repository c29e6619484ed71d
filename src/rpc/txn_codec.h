// The bodies of the call Transact.
#pragma once

#include <cstdint>
#include <memory>

#include "rpc/codec.h"
#include "service/txn_request.h"

namespace stele::rpc {

// Of each list in a step but an item's mutations.
inline constexpr size_t kMaxStepItems = kMaxRowsPerWrite;

// The step of a request's body, without reading the rest.
TxnStep StepOf(const Frame& request);

// The table of all the rows that a step reads, or 0. The names that the client has are that one's.
// With none, each row comes with its own.
TableId TableRead(const TxnRequest& request);

// `known_names` is an Encoder::NamesTag. Its is_retry travels as a flag.
Status EncodeStep(const TxnRequest& request, uint64_t known_names, Buffer& out);
bool DecodeStep(Decoder& in, TxnRequest& request, uint64_t& known_names);

// Stops soon after the reply has outgrown a frame.
void EncodeStepReply(const TxnReply& reply, bool one_table, uint64_t known_names, Buffer& out);
// `names` starts as those that the request named, and is replaced by any that come.
bool DecodeStepReply(Decoder& in, std::shared_ptr<const FamilyNames>& names, TxnReply& reply);

}  // namespace stele::rpc
