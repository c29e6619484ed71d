// The frames of the native protocol. docs/protocol.md describes every message.
//
//   frame:    size, 4 bytes, itself included | call id, 8 bytes | tag, 1 byte | payload
//   request:  the tag is an Op, and the payload is  flags, 1 byte | timeout in ms, 4 bytes | body
//   reply:    the tag is a Code, and the payload is the result or else the error's message
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "base/clock.h"
#include "stele/limits.h"
#include "stele/status.h"

namespace stele::rpc {

inline constexpr uint16_t kDefaultPort = 7400;
inline constexpr std::string_view kMagic = "stele";
inline constexpr uint64_t kVersion = 1;

inline constexpr size_t kHeaderBytes = 13;
inline constexpr size_t kRequestHeaderBytes = kHeaderBytes + 5;
inline constexpr size_t kMaxFrameBytes = kMaxRequestBytes;
inline constexpr size_t kMaxHelloBytes = 16384;
inline constexpr std::chrono::milliseconds kMaxTimeout{UINT32_MAX};

// Decoded items take more memory than their bytes, so their number is bounded too.
inline constexpr size_t kMaxKeysPerGet = 1024;
inline constexpr size_t kMaxRowsPerWrite = size_t{1} << 17;
inline constexpr size_t kMaxListItems = size_t{1} << 20;

// An error in a reply with this id is about the connection, which then closes.
inline constexpr uint64_t kNoCall = 0;
// An empty reply with this id says only that the server is alive.
inline constexpr uint64_t kPulse = UINT64_MAX;
inline constexpr std::chrono::milliseconds kPulsePeriod{250};

enum class Op : uint8_t {
  kHello = 1,
  kPing = 2,
  kGet = 3,
  kWrite = 4,
  kScanOpen = 5,
  kScanNext = 6,
  kScanClose = 7,
  kTransact = 8,
  kReadChanges = 9,
  kReplicate = 10,

  kCreateNamespace = 32,
  kDropNamespace = 33,
  kList = 34,
  kCreateTable = 35,
  kFindTable = 36,
  kAlterTable = 37,
  kRenameTable = 38,
  kDropTable = 39,
  kGetSchema = 40,
  kListTablets = 41,
  kFlush = 42,
  kCompact = 43,
  kSplit = 44,
  kCheck = 45,
  kMerge = 46,
  kMove = 47,
  kDescribe = 48,
  kDrain = 49,
  kGetNamespaceAttributes = 50,
  kSetNamespaceAttributes = 51,

  kBeginImport = 52,
  kRenewImport = 53,
  kUploadPart = 54,
  kCommitImport = 55,
  kAwaitImport = 56,
  kFindImport = 57,
  kEndImport = 58,
  kBuildIndexes = 59,

  kLocate = 64,
  kOperate = 65,
  kPinnedFiles = 66,
  kHostedTablets = 67,

  kTakeSnapshot = 70,
  kLeaseSnapshots = 71,
  kCopySnapshot = 72,
  kFindSnapshot = 73,
  kGetSnapshot = 74,
  kListSnapshots = 75,
  kRenewSnapshot = 76,
  kSetSnapshotExpiry = 77,
  kDeleteSnapshot = 78,
  kReadImage = 79,
  kReadSnapshotFile = 80,
  kInstallImage = 81,
  kCloneSnapshots = 82,
  kRestoreSnapshot = 83,
  kUndropTable = 84,
  kDropAndPurge = 85,

  kExportSettings = 100,
  kImportSettings = 101,

  kListLimits = 110,
  kSetLimit = 111,
  kSetPaused = 112,
  kListRequests = 113,
  kCancelRequest = 114,
  kSetAside = 115,
  kListSetAside = 116,
  kReleaseFile = 117,
  kListQuotas = 118,
  kSetQuota = 119,

  kHeldTablets = 120,
  kOwnRequests = 121,
  kCancelOwnRequest = 122,

  kCreateUser = 130,
  kDropUser = 131,
  kListUsers = 132,
  kCurrentUser = 133,
  kAddGrant = 134,
  kRemoveGrant = 135,
  kListGrants = 136,
  kCreateToken = 137,
  kDropToken = 138,
  kListTokens = 139,
};

inline constexpr uint8_t kBulkFlag = 1;
inline constexpr uint8_t kRetryFlag = 2;
// These two go on the hello, and hold for the connection. The first asks a node for its own tablets
// only. The second asks it for pulses while it has calls, and for a last word when it stops.
inline constexpr uint8_t kHostedFlag = 4;
inline constexpr uint8_t kPulseFlag = 8;
inline constexpr uint8_t kUnknownFlags = 0xf0;

// The error that a peer sent under a code other than 0. One that this version lacks is kIoError.
Status ErrorNumbered(uint8_t code, std::string_view message);

// Reads the header of a whole frame, which it does not own.
class Frame {
 public:
  // REQUIRES: bytes.size() >= kHeaderBytes.
  explicit Frame(std::string_view bytes) : bytes_(bytes) {}

  size_t size() const { return bytes_.size(); }
  uint64_t call_id() const { return LoadFixed<uint64_t>(bytes_.data() + 4); }
  std::string_view payload() const { return bytes_.substr(kHeaderBytes); }

  // For a reply.
  Status status() const;

  // For a request. REQUIRES: size() >= kRequestHeaderBytes.
  Op op() const { return static_cast<Op>(bytes_[kHeaderBytes - 1]); }
  bool Has(uint8_t flag) const { return (static_cast<uint8_t>(bytes_[kHeaderBytes]) & flag) != 0; }
  Duration timeout() const {
    return std::chrono::milliseconds(LoadFixed<uint32_t>(bytes_.data() + kHeaderBytes + 1));
  }
  std::string_view body() const { return bytes_.substr(kRequestHeaderBytes); }

 private:
  std::string_view bytes_;
};

// The header of a request. Append the body, and call StampRequest before each sending.
Buffer NewRequest(Op op, uint8_t flags = 0);
void StampRequest(Buffer& request, uint64_t call_id, Duration timeout, bool is_retry);

// Appends the header of a reply, and returns where it starts. Append the result, then EndReply.
inline size_t BeginReply(Buffer& out, uint64_t call_id) {
  const size_t start = out.size();
  out.EndAt(StoreFixed(StoreFixed(out.Room(kHeaderBytes) + 4, call_id), Code::kOk));
  return start;
}

// Replaces the result, which is all of `out` after the header at `start`, by an error.
void FailReply(Buffer& out, size_t start, const Status& error);

inline void EndReply(Buffer& out, size_t start, const Status& status) {
  const size_t size = out.size() - start;
  if (!status.ok()) [[unlikely]] {
    FailReply(out, start, status);
  } else if (size > kMaxFrameBytes) [[unlikely]] {
    FailReply(out, start, Status(Code::kInvalidArgument, "the result does not fit in a message"));
  } else {
    StoreFixed(out.data() + start, static_cast<uint32_t>(size));
  }
}

}  // namespace stele::rpc
