// The least that a ReadRows can cost on gRPC's C core: one thread, and one batch of operations for
// each call, which parses nothing and sends bytes that are already encoded.
//
//   bare_grpc_bench REPLY_FILE
//       Prints its port, and serves on loopback until it is killed.
#include <absl/synchronization/mutex.h>
#include <grpc/byte_buffer.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include <array>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

namespace {

// Waits for a call, answers it, and waits again.
struct Slot {
  bool is_answering = false;
  grpc_call* call = nullptr;
  gpr_timespec deadline = {};
  grpc_metadata_array headers = {};
  grpc_byte_buffer* request = nullptr;
  grpc_byte_buffer* reply = nullptr;
  int cancelled = 0;
};

bool Answer(Slot& slot, grpc_slice reply) {
  slot.is_answering = true;
  slot.reply = grpc_raw_byte_buffer_create(&reply, 1);
  const std::array<grpc_op, 4> operations = {{
      {.op = GRPC_OP_SEND_INITIAL_METADATA},
      {.op = GRPC_OP_SEND_MESSAGE, .data = {.send_message = {slot.reply}}},
      {.op = GRPC_OP_SEND_STATUS_FROM_SERVER, .data = {.send_status_from_server = {}}},
      {.op = GRPC_OP_RECV_CLOSE_ON_SERVER, .data = {.recv_close_on_server = {&slot.cancelled}}},
  }};
  return grpc_call_start_batch(slot.call, operations.data(), operations.size(), &slot, nullptr) ==
         GRPC_CALL_OK;
}

}  // namespace

int main(int argc, char** argv) {
  std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
  if (!file) {
    std::cerr << "usage: bare_grpc_bench REPLY_FILE\n";
    return 2;
  }
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const grpc_slice reply = grpc_slice_from_static_buffer(bytes.data(), bytes.size());

  // Debian's Abseil is a debug build, which would track the order of every lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc_init();
  const auto setting = [](const char* name, int value) {
    return grpc_arg{GRPC_ARG_INTEGER, const_cast<char*>(name), {.integer = value}};
  };
  std::array settings = {setting(GRPC_ARG_MINIMAL_STACK, 1), setting(GRPC_ARG_ENABLE_CHANNELZ, 0),
                         setting(GRPC_ARG_HTTP2_BDP_PROBE, 0)};
  const grpc_channel_args arguments = {settings.size(), settings.data()};
  grpc_server* server = grpc_server_create(&arguments, nullptr);
  grpc_completion_queue* queue = grpc_completion_queue_create_for_next(nullptr);
  grpc_server_register_completion_queue(server, queue, nullptr);
  void* method = grpc_server_register_method(server, "/google.bigtable.v2.Bigtable/ReadRows",
                                             nullptr, GRPC_SRM_PAYLOAD_READ_INITIAL_BYTE_BUFFER, 0);
  const int port =
      grpc_server_add_http2_port(server, "127.0.0.1:0", grpc_insecure_server_credentials_create());
  grpc_server_start(server);

  const auto await = [&](Slot& slot) {
    slot.is_answering = false;
    slot.headers.count = 0;
    return grpc_server_request_registered_call(server, method, &slot.call, &slot.deadline,
                                               &slot.headers, &slot.request, queue, queue,
                                               &slot) == GRPC_CALL_OK;
  };
  std::array<Slot, 64> slots;
  bool ok = port != 0;
  for (Slot& slot : slots) ok = ok && await(slot);
  if (ok) std::cout << port << '\n' << std::flush;
  while (ok) {
    const gpr_timespec never = gpr_inf_future(GPR_CLOCK_MONOTONIC);
    Slot& slot = *static_cast<Slot*>(grpc_completion_queue_next(queue, never, nullptr).tag);
    if (slot.is_answering) {
      grpc_byte_buffer_destroy(slot.request);
      grpc_byte_buffer_destroy(slot.reply);
      grpc_call_unref(slot.call);
    }
    ok = slot.is_answering ? await(slot) : Answer(slot, reply);
  }
  std::cerr << "gRPC refused an operation\n";
  return 1;
}
