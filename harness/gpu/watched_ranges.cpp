#include "gpu/watched_ranges.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <utility>

#include "base/host.hpp"
#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

// The system gives the id of a thread that has ended to the next one. These numbers are never
// reused.
using ThreadNumber = std::uint64_t;

ThreadNumber ThisThread() {
  static std::atomic<ThreadNumber> last = 0;
  thread_local const ThreadNumber number = ++last;
  return number;
}

struct OpenEntry {
  RangeEntry entry;
  RangeScope scope;
  ThreadNumber thread;
};

struct EntryBook {
  std::vector<std::string> globs;
  std::mutex mutex;
  std::uint64_t last_id = 0;
  std::map<std::uint64_t, OpenEntry> open;
  std::vector<RangeEntry> ended;
  std::set<std::pair<ThreadNumber, std::string>> entered;  // Who has ever entered which.
};

// Never destroyed, as programs close ranges in their own destructors.
EntryBook& Book() {
  static EntryBook& book = *[] {
    auto* const made = new EntryBook;
    const char* const text = std::getenv(kRangesVariable);
    std::istringstream lines(text != nullptr ? text : "");
    for (std::string glob; std::getline(lines, glob);) made->globs.push_back(glob);
    return made;
  }();
  return book;
}

void EndOpenEntry(RangeEntry entry, EntryBook& book) {
  // Only a process that never starts CUDA gathers so many.
  constexpr std::size_t kMostUntaken = 1'000'000;
  entry.end = RawClock();
  if (book.ended.size() < kMostUntaken) book.ended.push_back(std::move(entry));
}

}  // namespace

bool WatchesRanges() { return !Book().globs.empty(); }

std::uint64_t BeginEntry(const std::string& name, RangeScope scope) {
  EntryBook& book = Book();
  if (std::none_of(book.globs.begin(), book.globs.end(),
                   [&](const std::string& glob) { return MatchesGlob(glob, name); }))
    return 0;
  const std::lock_guard lock(book.mutex);
  for (const auto& [id, open] : book.open) {
    // A range inside itself is part of the outer entry.
    if (scope == RangeScope::kThread && open.scope == scope && open.thread == ThisThread() &&
        open.entry.name == name)
      return 0;
  }
  const std::uint64_t id = ++book.last_id;
  book.open.emplace(id, OpenEntry{{id, name, RawClock()}, scope, ThisThread()});
  book.entered.emplace(ThisThread(), name);
  return id;
}

void EndEntry(std::uint64_t id) {
  if (id == 0) return;
  EntryBook& book = Book();
  const std::lock_guard lock(book.mutex);
  if (auto open = book.open.extract(id)) EndOpenEntry(std::move(open.mapped().entry), book);
}

EntryIds OpenEntries() {
  if (!WatchesRanges()) return nullptr;
  EntryBook& book = Book();
  const ThreadNumber self = ThisThread();
  const std::lock_guard lock(book.mutex);
  bool has_own = false;  // Of this thread alone.
  std::set<std::string_view> opened;
  for (const auto& [id, open] : book.open) {
    if (open.thread != self) continue;
    has_own = has_own || open.scope == RangeScope::kThread;
    opened.insert(open.entry.name);
  }
  std::vector<std::uint64_t> ids;
  for (const auto& [id, open] : book.open) {
    // A thread that enters the same range itself is a peer, not a helper.
    const bool helps = open.scope == RangeScope::kProcess
                           ? opened.count(open.entry.name) == 0
                           : !has_own && book.entered.count({self, open.entry.name}) == 0;
    if (open.thread == self || helps) ids.push_back(id);
  }
  return ids.empty() ? nullptr : std::make_shared<decltype(ids)>(std::move(ids));
}

std::vector<RangeEntry> TakeEndedEntries(bool at_end) {
  EntryBook& book = Book();
  const std::lock_guard lock(book.mutex);
  if (at_end) {
    for (auto& [id, open] : std::exchange(book.open, {})) {
      open.entry.was_left_open = true;
      EndOpenEntry(std::move(open.entry), book);
    }
  }
  return std::exchange(book.ended, {});
}

}  // namespace kernelgate::internal
