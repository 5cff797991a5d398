#pragma once

#include <pthread.h>

#include <utility>

namespace kernelgate::internal {

/// The calling thread's one object of this type. Unlike a thread_local, it outlives the program's
/// own destructors.
template <typename State>
State& OfThisThread() {
  thread_local State* state = nullptr;
  static const pthread_key_t key = [] {
    pthread_key_t created = 0;
    pthread_key_create(&created, [](void*) { delete std::exchange(state, nullptr); });
    return created;
  }();
  if (state == nullptr) pthread_setspecific(key, state = new State);
  return *state;
}

}  // namespace kernelgate::internal
