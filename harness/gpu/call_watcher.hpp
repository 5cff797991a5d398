#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "gpu/api_calls.hpp"
#include "gpu/cupti.hpp"
#include "gpu/failed_calls.hpp"
#include "gpu/memory_calls.hpp"
#include "trace/records.hpp"

namespace kernelgate::internal {

/// While one exists, its thread's CUDA calls are the harness's own, and are not counted.
class OwnCalls {
 public:
  OwnCalls();
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls();

  static bool active();
};

/// Follows the calls that launch, copy, wait and allocate.
class CallWatcher {
 public:
  /// `subscriber` may change while nothing is watched.
  CallWatcher(const Driver& driver, const Cupti& cupti, const CUpti_SubscriberHandle& subscriber,
              FailedCalls& failed_calls);

  /// Pass nullopt to turn the callbacks off. Those for memory then stay on if `follows_memory`.
  void Watch(std::optional<CallbackLevel> level, bool follows_memory = false);
  /// Whether calls that succeed are kept, as they are at first.
  void set_keeps_calls(bool keeps) { keeps_calls_ = keeps; }

  // Called from CUPTI's callback, on any thread.
  LaunchReader ReaderOfDriverCall(CUpti_CallbackId id) const { return of_driver_[id].read_launch; }
  void OnEnter(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call);
  void OnExit(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call);

  /// Tells whether launches of a new graph may make its stream wait for the host.
  void NoteGraph(CUgraphExec graph, bool has_host_work);
  MemoryCalls& memory() { return memory_; }

  /// Moves the calls so far into the records, and marks the work on a default stream.
  void Complete(Records& records);

 private:
  struct Function {
    std::optional<CallKind> kind;
    std::string_view name;
    bool is_timed = false;
    LaunchReader read_launch = nullptr;
    bool is_of_memory = false;
  };
  using Functions = std::vector<Function>;  // By callback id.

  Functions List(CUpti_CallbackDomain domain) const;
  void Enable(CUpti_CallbackDomain domain, const Functions& functions, bool of_memory,
              bool on) const;
  void LearnDefaultStream();
  void Note(const Function& function, const CUpti_CallbackData& call);
  bool HasHostWork(CUgraphExec graph);
  void Keep(HostCall call);
  void Rename(const Function& function, std::uint32_t correlation);

  const Driver& driver_;
  const Cupti& cupti_;
  const CUpti_SubscriberHandle& subscriber_;
  FailedCalls& failed_calls_;
  const Functions of_driver_;
  const Functions of_runtime_;
  std::optional<CallbackLevel> level_;
  bool follows_memory_ = false;
  MemoryCalls memory_{driver_};
  std::atomic<bool> explaining_ = false;
  std::atomic<bool> keeps_calls_ = true;
  std::array<std::atomic<int>, static_cast<std::size_t>(CallKind::kPoolFree) + 1>
      stacks_taken_{};  // By kind of call.
  std::mutex mutex_;
  std::deque<HostCall> calls_;
  std::set<CUgraphExec> graphs_with_host_work_;
  // Of each context that has been current.
  std::map<std::uint32_t, std::optional<std::uint32_t>> default_streams_;
};

}  // namespace kernelgate::internal
