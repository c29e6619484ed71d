#pragma once

#include <pthread.h>

#include <utility>

#include "base/errors.h"

namespace stele {

// The calling thread's own T. Unlike a thread_local, it is still there for the destructors of other
// thread_locals and of statics, from which a program may well read or write.
template <typename T>
T& PerThread() {
  thread_local T* own = nullptr;
  if (own == nullptr) [[unlikely]] {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      const auto destroy = [](void* /*value*/) { delete std::exchange(own, nullptr); };
      STELE_CHECK(pthread_key_create(&made, destroy) == 0);
      return made;
    }();
    own = new T;
    pthread_setspecific(key, own);
  }
  return *own;
}

}  // namespace stele
