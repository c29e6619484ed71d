// What passes between the processes of a job: the lead, the driver (spark/stele_import.py) and the
// tasks. The driver only carries payloads, and reads none but those of kRun and kFailure.
//
//   frame := u32 kind | u32 number | u64 size | payload
//
//   lead to driver   kHello, and for each stage:  kBrief kTask... kRun
//   driver to lead   a kResult for each task or, if the stage has any, partition; or one kFailure
//   to a task        kBrief kTask kEnd,  or after a shuffle:  kBrief kPartition kBundle... kEnd
//   from a task      kResult,  or before a shuffle:  kBundle...
//
// A task writes nothing until it has read kEnd or failed. What it wrote counts if it exits with 0.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "stele/status.h"

namespace stele::bulkjob {

// Rises with any change to frames or messages. The driver has it too.
inline constexpr uint32_t kProtocol = 1;

enum class FrameKind : uint8_t {
  kHello = 1,      // Its number is kProtocol.
  kBrief = 2,      // What all of a stage's tasks are told.
  kTask = 3,       // What one is told.
  kRun = 4,        // The stage's name. Its number is of partitions, or 0 if there is no shuffle.
  kResult = 5,     //
  kFailure = 6,    // Why the stage failed, for the user.
  kPartition = 7,  // Its number says which.
  kBundle = 8,     // Records of the partition with its number.
  kEnd = 9,
};

struct Frame {
  FrameKind kind = FrameKind::kEnd;
  uint32_t number = 0;
  std::string payload;
};

// Two descriptors, or a socket's twice. It does not close them.
class Pipe {
 public:
  Pipe(int in, int out) : in_(in), out_(out) {}

  // The end of the bytes is an error, so that what was cut short cannot pass for whole.
  Result<Frame> Read() const;
  Result<Frame> Expect(FrameKind kind) const;
  Status Write(FrameKind kind, uint32_t number, std::string_view payload) const;

 private:
  int in_;
  int out_;
};

Status OutOfTurn(const Frame& frame);

}  // namespace stele::bulkjob
