// Telling a change to a table or a namespace from the repeat of one that has been made.
#pragma once

#include "model/write_request.h"
#include "stele/schema.h"

namespace stele::hbase {

// HBase's nonce group and nonce. A client sends the same with each attempt at one change.
using Nonce = WriteToken;

// The nonces of the last few changes are kept among the attributes of what they changed. So they
// are committed with the change, and every node knows them.
void Remember(Nonce nonce, Attributes& attributes);
bool IsRepeat(Nonce nonce, const Attributes& attributes);

}  // namespace stele::hbase
