#include "cli/stop_signal.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace stele::cli {

StopSignal::StopSignal(std::function<void(std::string_view)> log) {
  sigset_t stop;
  sigemptyset(&stop);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&stop, number);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  // A shell starts its background jobs with SIGINT ignored.
  std::signal(SIGINT, SIG_DFL);

  std::promise<void> heard;
  heard_ = heard.get_future();
  std::thread([stop, log = std::move(log), heard = std::move(heard)]() mutable {
    int received = 0;
    sigwait(&stop, &received);
    pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    log("closing; a second signal stops at once");
    heard.set_value();
    while (true) pause();
  }).detach();
}

}  // namespace stele::cli
