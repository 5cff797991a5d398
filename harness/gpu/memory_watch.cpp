#include "gpu/memory_watch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/units.hpp"
#include "gpu/memory_sources.hpp"
#include "gpu/stacks.hpp"
#include "kernelgate/detail/failure.hpp"

namespace kernelgate::internal {
namespace {

std::string BytesText(std::uint64_t bytes) {
  return Format({static_cast<double>(bytes), Unit::kBytes});
}

// Such as "3 x 64 MiB, from Forward (model.cu:12)", the largest sum first. An allocation without a
// caller, as in a timed call, is taken for the last one of its size that had one.
std::vector<std::string> DescribeAllocations(const std::vector<Allocation>& allocations) {
  constexpr std::size_t kMostLines = 5;
  std::map<std::uint64_t, const CallSite*> named;
  for (const Allocation& one : allocations) {
    if (one.site.stack || one.site.caller) named[one.bytes] = &one.site;
  }
  struct Group {
    const CallSite* site;
    std::uint64_t bytes;
    std::uint64_t count;
  };
  std::map<std::tuple<std::uint64_t, std::string, CallStack>, Group> groups;
  for (const Allocation& one : allocations) {
    const bool borrows = !one.site.stack && !one.site.caller && named.count(one.bytes) > 0;
    const CallSite* const site = borrows ? named[one.bytes] : &one.site;
    // The outer frames are the harness's, and differ between calls.
    CallStack stack = site->stack && !site->caller ? *site->stack : CallStack();
    stack.resize(std::min<std::size_t>(stack.size(), 16));
    ++groups
          .try_emplace({one.bytes, site->caller ? *site->caller : "", stack},
                       Group{site, one.bytes, 0})
          .first->second.count;
  }
  std::multimap<std::uint64_t, Group, std::greater<>> by_sum;
  for (const auto& [key, group] : groups) by_sum.emplace(group.bytes * group.count, group);
  std::vector<std::pair<std::string, std::uint64_t>> counted;
  std::uint64_t rest = 0;
  for (const auto& [sum, group] : by_sum) {
    if (counted.size() == kMostLines) {
      rest += sum;
      continue;
    }
    const CallSite& site = *group.site;
    const std::string caller = CallerNames().Of(site);
    const std::string text = BytesText(group.bytes) +
                             (site.function.empty() ? "" : fmt::format(", by {}", site.function)) +
                             (caller.empty() ? "" : ", from " + caller);
    const auto same =
        std::find_if(counted.begin(), counted.end(), [&](auto& one) { return one.first == text; });
    (same != counted.end() ? *same : counted.emplace_back(text, 0)).second += group.count;
  }
  std::vector<std::string> lines;
  lines.reserve(counted.size() + 1);
  for (const auto& [text, count] : counted) lines.push_back(fmt::format("{} x {}", count, text));
  if (rest > 0) lines.push_back(fmt::format("and {} more", BytesText(rest)));
  return lines;
}

}  // namespace

// What a test frees of older memory is the garbage of other tests.
MemoryWatch::MemoryWatch(Of of)
    : of_(of),
      account_(ProcessLedger().Open(of == Of::kTest ? MemoryLedger::OlderFrees::kIgnored
                                                    : MemoryLedger::OlderFrees::kLowerTheLevel)),
      unknowns_before_(UnknownMemory().first),
      unknown_because_(FollowPools(of == Of::kProcess)) {
  // The framework's own run was a loop's first call.
  if (of == Of::kLoops) levels_.push_back({0, 0, 0});
}

MemoryWatch::~MemoryWatch() {
  if (depth_ > 0) NameAllocations(was_naming_);
  ProcessLedger().Close(account_);
  if (const auto follow_cupy = Interpreter().follow_cupy;
      follow_cupy && !ProcessLedger().is_watching())
    follow_cupy(false);
}

void MemoryWatch::Enter(bool names_callers) {
  if (depth_++ > 0) return;
  // What the first call needs only for itself, as to tune, is no more the body's than its time is.
  if (levels_.size() == 1 && of_ == Of::kCalls) {
    ProcessLedger().RestartPeak(account_);
    if (unknown_because_.empty()) unknown_because_ = FollowPools(false);
  }
  was_naming_ = NameAllocations(names_callers || levels_.empty());
  ProcessLedger().Count(account_, true);
}

void MemoryWatch::Leave() {
  if (depth_ == 0) return;
  if (--depth_ > 0) return;
  ProcessLedger().Count(account_, false);
  NameAllocations(was_naming_);
}

void MemoryWatch::EndCall(std::int64_t calls) {
  if (depth_ > 0) return;
  const std::uint64_t held = ProcessLedger().Held(account_);
  const bool rose = !levels_.empty() && held > levels_.back().bytes;
  rises_ += rose ? 1 : 0;
  rises_in_a_row_ = rose ? rises_in_a_row_ + 1 : 0;
  levels_.push_back(
      {held, (levels_.empty() ? 0 : levels_.back().calls) + calls, ProcessLedger().LastOrder()});
}

// What only a cycle of references keeps alive is no leak.
void MemoryWatch::CollectGarbage() {
  if (Interpreter().collect_garbage == nullptr) return;
  std::map<std::uint64_t, std::uint64_t> garbage;  // Bytes by order.
  for (const Allocation& one : ProcessLedger().Read(account_).held) garbage[one.order] = one.bytes;
  Interpreter().collect_garbage();
  for (const Allocation& one : ProcessLedger().Read(account_).held) garbage.erase(one.order);
  std::uint64_t so_far = 0;
  auto next = garbage.begin();
  for (Level& level : levels_) {
    for (; next != garbage.end() && next->first <= level.last_order; ++next) so_far += next->second;
    level.bytes -= so_far;
  }
}

std::vector<Allocation> MemoryWatch::HeldSinceFirstCall() const {
  std::vector<Allocation> held = ProcessLedger().Read(account_).held;
  // The first call may be the only one that named its callers.
  std::map<std::uint64_t, CallSite> sites;
  std::vector<Allocation> later;
  for (Allocation& one : held) {
    if (one.site.stack || one.site.caller) sites[one.bytes] = one.site;
    if (sites.count(one.bytes) > 0) one.site = sites[one.bytes];
    if (one.order > levels_.front().last_order) later.push_back(std::move(one));
  }
  return later;
}

void MemoryWatch::StopLargeLeak(const std::function<std::uint64_t()>& free_bytes) {
  constexpr std::uint64_t kMostLeaked = 1 << 30;
  constexpr std::size_t kMostBuffers = 8;  // That may take turns.
  const auto last_step = [&]() -> std::uint64_t {
    const std::uint64_t before = levels_[levels_.size() - 2].bytes;
    return std::max(before, levels_.back().bytes) - before;
  };
  const auto is_large = [&] {
    if (levels_.size() < 2 || last_step() == 0) return false;
    // One rise may be a second buffer, which stands as long as there is room for another.
    if (rises_ < 2) return free_bytes() < last_step();
    return (rises_in_a_row_ >= kMostBuffers &&
            levels_.back().bytes > levels_.front().bytes + kMostLeaked) ||
           free_bytes() < 4 * last_step();
  };
  if (!is_large()) return;
  CollectGarbage();
  if (!is_large()) return;
  throw TypedError(
      {Failure::Kind::kFailed,
       fmt::format("It leaks device memory, so it was stopped after {}: {}. Free that, "
                   "in the body or in its reset.",
                   CountOf(static_cast<std::uint64_t>(levels_.back().calls), "call"),
                   fmt::join(DescribeAllocations(HeldSinceFirstCall()), "; "))});
}

// Calls leak if they end above anything that the first half of them left. Buffers that take turns,
// or a cache that fills early, do not.
std::uint64_t MemoryWatch::LeakOfLaterCalls() const {
  const auto by_bytes = [](const Level& a, const Level& b) { return a.bytes < b.bytes; };
  const auto count = static_cast<std::ptrdiff_t>(levels_.size());
  const Level& early = *std::max_element(levels_.begin(), levels_.begin() + count / 2, by_bytes);
  const Level& late = *std::min_element(levels_.end() - (count + 3) / 4, levels_.end(), by_bytes);
  if (late.bytes <= early.bytes) return 0;
  const auto calls = static_cast<std::uint64_t>(levels_.back().calls - early.calls);
  return (levels_.back().bytes - early.bytes + calls - 1) / calls;
}

MemoryUse MemoryWatch::Finish() {
  MemoryLedger& ledger = ProcessLedger();
  if (depth_ > 0) {
    depth_ = 1;
    Leave();
    EndCall();
  }
  MemoryUse use;
  use.unknown_because =
      unknown_because_.empty() ? FollowPools(of_ == Of::kProcess) : unknown_because_;
  if (UnknownMemory().first > unknowns_before_) use.unknown_because = UnknownMemory().second;
  if (levels_.empty() || !use.unknown_because.empty()) return use;

  const bool is_repeated = levels_.size() > 1;
  if (is_repeated ? LeakOfLaterCalls() > 0 : levels_.back().bytes > 0) CollectGarbage();
  const MemoryLedger::Statement whole = ledger.Read(account_);
  use.peak = whole.peak;
  use.at_peak = DescribeAllocations(whole.at_peak);
  // A library's set-up lands in whichever row of a process needs it first.
  for (const Allocation& kept : whole.held) {
    const bool is_of_first_call = kept.order <= levels_.front().last_order;
    if (of_ != Of::kProcess && is_of_first_call && IsOfLibrary(kept))
      ledger.Discount(account_, kept.order);
  }
  const MemoryLedger::Statement own = ledger.Read(account_);
  use.set_up = whole.peak - own.peak;
  use.leaked = is_repeated ? LeakOfLaterCalls() : ledger.Held(account_);
  use.keeps_leaking =
      is_repeated && use.leaked > 0 && rises_ >= std::clamp<std::size_t>(levels_.size() - 1, 2, 3);
  // Its peak would otherwise grow with the number of samples.
  if (use.keeps_leaking)
    use.peak -=
        std::min(use.peak - use.set_up, levels_.back().bytes - levels_.front().bytes - use.leaked);
  if (use.leaked > 0)
    use.never_freed = DescribeAllocations(is_repeated ? HeldSinceFirstCall() : own.held);
  return use;
}

}  // namespace kernelgate::internal
