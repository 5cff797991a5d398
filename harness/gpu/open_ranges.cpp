#include "gpu/open_ranges.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <utility>

#include "base/host.hpp"
#include "base/per_thread.hpp"
#include "base/text.hpp"
#include "gpu/memory_watch.hpp"

namespace kernelgate::internal {
namespace {

std::atomic<std::uint64_t> range_threads = 0;

struct RangeThread {
  std::uint64_t number = ++range_threads;  // The system reuses the ids of threads, but never this.
  std::set<std::string> entered;           // Ever.
  Enclosing enclosing;
  std::uint64_t enclosing_version = 0;
};

struct OpenedRange {
  RangeEntry entry;
  RangeScope scope;
  std::uint64_t thread;
  bool is_watched;
};

struct RangeBook {
  std::vector<std::string> globs;
  std::atomic<std::uint64_t> version = 0;  // Rises whenever a range opens or closes.
  std::mutex mutex;
  std::map<std::uint64_t, OpenedRange> open;
  std::vector<RangeEntry> ended;
  std::map<std::string, MemoryWatch> memory;  // By name.

  bool HasOpen(const std::string& name, RangeScope scope, const RangeThread& thread) const {
    return std::any_of(open.begin(), open.end(), [&](const auto& one) {
      const OpenedRange& range = one.second;
      return range.thread == thread.number && range.scope == scope && range.entry.name == name;
    });
  }

  // A thread that enters the same range itself is a peer, not a helper.
  bool Holds(const OpenedRange& range, const RangeThread& thread) const {
    if (range.thread == thread.number) return true;
    return range.scope == RangeScope::kThread ? thread.entered.count(range.entry.name) == 0
                                              : !HasOpen(range.entry.name, range.scope, thread);
  }

  void End(OpenedRange range) {
    // Only a process that never starts CUDA gathers so many.
    constexpr std::size_t kMostUntaken = 1'000'000;
    ++version;
    if (range.is_watched) {
      MemoryWatch& watch = memory.at(range.entry.name);
      watch.Leave();
      watch.EndCall();
    }
    if (!range.is_watched || ended.size() >= kMostUntaken) return;
    range.entry.end = RawClock();
    ended.push_back(std::move(range.entry));
  }
};

// Never destroyed, as programs close ranges in their own destructors.
RangeBook& Book() {
  static RangeBook& book = *[] {
    auto* const made = new RangeBook;
    const char* const text = std::getenv(kRangesVariable);
    std::istringstream lines(text != nullptr ? text : "");
    for (std::string glob; std::getline(lines, glob);) made->globs.push_back(glob);
    return made;
  }();
  return book;
}

template <typename Item>
std::shared_ptr<const std::vector<Item>> SharedUnlessEmpty(std::vector<Item> items) {
  return items.empty() ? nullptr : std::make_shared<std::vector<Item>>(std::move(items));
}

}  // namespace

bool WatchesRanges() { return !Book().globs.empty(); }

std::uint64_t OpenRange(std::string name, RangeScope scope) {
  constexpr std::size_t kMostNames = 100'000;  // A program may number its ranges.
  RangeBook& book = Book();
  RangeThread& thread = OfThisThread<RangeThread>();
  if (thread.entered.size() == kMostNames) thread.entered.clear();
  thread.entered.insert(name);
  const bool matches =
      std::any_of(book.globs.begin(), book.globs.end(),
                  [&](const std::string& glob) { return MatchesGlob(glob, name); });
  const std::lock_guard lock(book.mutex);
  // A range that is pushed inside itself is part of the outer entry.
  const bool is_watched =
      matches && (scope == RangeScope::kProcess || !book.HasOpen(name, scope, thread));
  const std::uint64_t id = ++book.version;
  if (is_watched) book.memory.try_emplace(name, MemoryWatch::Of::kRange).first->second.Enter(false);
  book.open.emplace(
      id, OpenedRange{{id, std::move(name), RawClock()}, scope, thread.number, is_watched});
  return id;
}

void CloseRange(std::uint64_t id) {
  RangeBook& book = Book();
  const std::lock_guard lock(book.mutex);
  if (auto range = book.open.extract(id)) book.End(std::move(range.mapped()));
}

Enclosing EnclosingRanges() {
  RangeBook& book = Book();
  if (book.version == 0) return {};
  RangeThread& thread = OfThisThread<RangeThread>();
  if (thread.enclosing_version == book.version) return thread.enclosing;
  std::vector<std::string> names;
  std::vector<std::uint64_t> entries;
  const std::lock_guard lock(book.mutex);
  for (const auto& [id, range] : book.open) {
    if (!book.Holds(range, thread)) continue;
    names.push_back(range.entry.name);
    if (range.is_watched) entries.push_back(id);
  }
  thread.enclosing_version = book.version;
  thread.enclosing = {SharedUnlessEmpty(std::move(names)), SharedUnlessEmpty(std::move(entries))};
  return thread.enclosing;
}

MemoryUse FinishMemoryOfRange(const std::string& name) {
  RangeBook& book = Book();
  const std::lock_guard lock(book.mutex);
  const auto watch = book.memory.find(name);
  if (watch != book.memory.end()) return watch->second.Finish();
  MemoryUse use;
  use.unknown_because = "Its entries were not followed.";
  return use;
}

std::vector<RangeEntry> TakeEndedEntries(bool at_end) {
  RangeBook& book = Book();
  const std::lock_guard lock(book.mutex);
  if (at_end) {
    for (auto& [id, range] : std::exchange(book.open, {})) {
      range.entry.was_left_open = true;
      book.End(std::move(range));
    }
  }
  return std::exchange(book.ended, {});
}

}  // namespace kernelgate::internal
