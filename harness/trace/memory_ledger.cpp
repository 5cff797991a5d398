#include "trace/memory_ledger.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace kernelgate::internal {

// Among equal levels the latest is the peak.
bool MemoryLedger::Moment::operator<(const Moment& other) const {
  return std::tie(level, order) < std::tie(other.level, other.order);
}

void MemoryLedger::Account::Add(const Allocation& allocation) {
  held += allocation.bytes;
  level += static_cast<std::int64_t>(allocation.bytes);
  const Moment now = {level, allocation.order};
  holdings.emplace_hint(holdings.end(), allocation.order, Holding{allocation, now});
  peak = std::max(peak, now);
}

void MemoryLedger::Account::Remove(std::uint64_t order, std::uint64_t now) {
  const auto found = holdings.find(order);
  if (found == holdings.end()) return;
  Moment& earlier = std::prev(found)->second.highest;
  earlier = std::max(earlier, found->second.highest);
  held -= found->second.allocation.bytes;
  level -= static_cast<std::int64_t>(found->second.allocation.bytes);
  if (!freed.empty() && freed.back().second < peak.order) freed.clear();
  if (order <= peak.order) freed.emplace_back(std::move(found->second.allocation), now);
  holdings.erase(found);
}

void MemoryLedger::Account::Discount(std::uint64_t order) {
  const auto found = holdings.find(order);
  if (found == holdings.end()) return;
  const auto bytes = static_cast<std::int64_t>(found->second.allocation.bytes);
  for (auto later = found; later != holdings.end(); ++later) {
    if (Moment& highest = later->second.highest; highest.level != INT64_MIN) highest.level -= bytes;
  }
  peak = {};
  Remove(order, order);
  for (const auto& holding : holdings) peak = std::max(peak, holding.second.highest);
}

void MemoryLedger::Allocate(Source source, std::uint64_t address, std::uint64_t bytes,
                            CallSite site) {
  if (!is_watching_ || bytes == 0) return;
  const std::lock_guard lock(mutex_);
  Blocks& blocks = source == Source::kPool ? of_pools_ : of_driver_;
  Release(blocks, address);  // A reset of the device frees without a word.
  if (source == Source::kPool) HandToPool(address, bytes);
  const Allocation allocation = {bytes, std::move(site), ++events_};
  blocks[address] = {bytes, allocation.order, counting_};
  for (const AccountId id : counting_) accounts_.at(id).Add(allocation);
}

void MemoryLedger::HandToPool(std::uint64_t address, std::uint64_t bytes) {
  auto block = of_driver_.upper_bound(address);
  if (block != of_driver_.begin()) --block;
  while (block != of_driver_.end() && block->first < address + bytes) {
    const bool overlaps = block->first + block->second.bytes > address;
    for (const AccountId id : block->second.accounts) {
      if (const auto account = accounts_.find(id); overlaps && account != accounts_.end())
        account->second.Discount(block->second.order);
    }
    block = overlaps ? of_driver_.erase(block) : std::next(block);
  }
}

void MemoryLedger::Release(Blocks& blocks, std::uint64_t address) {
  const auto block = blocks.extract(address);
  if (!block) return;
  ++events_;
  for (const AccountId id : block.mapped().accounts) {
    if (const auto account = accounts_.find(id); account != accounts_.end())
      account->second.Remove(block.mapped().order, events_);
  }
}

void MemoryLedger::Free(Source source, std::uint64_t address, std::uint64_t told_bytes) {
  if (!is_watching_) return;
  const std::lock_guard lock(mutex_);
  Blocks& blocks = source == Source::kPool ? of_pools_ : of_driver_;
  const auto known = blocks.find(address);
  for (const AccountId id : counting_) {
    Account& account = accounts_.at(id);
    if (account.older_frees == OlderFrees::kLowerTheLevel &&
        (known == blocks.end() || known->second.order < id))
      account.level -= static_cast<std::int64_t>(told_bytes);
  }
  Release(blocks, address);
}

void MemoryLedger::Move(std::uint64_t from, std::uint64_t to) {
  const std::lock_guard lock(mutex_);
  if (auto block = of_driver_.extract(from)) of_driver_[to] = std::move(block.mapped());
}

MemoryLedger::AccountId MemoryLedger::Open(OlderFrees older_frees) {
  const std::lock_guard lock(mutex_);
  accounts_.emplace(++events_, Account{older_frees});
  is_watching_ = true;
  return events_;
}

void MemoryLedger::Close(AccountId account) {
  Count(account, false);
  const std::lock_guard lock(mutex_);
  accounts_.erase(account);
  is_watching_ = !accounts_.empty();
  if (!is_watching_) of_driver_ = of_pools_ = {};
}

void MemoryLedger::Count(AccountId account, bool on) {
  const std::lock_guard lock(mutex_);
  counting_.erase(std::remove(counting_.begin(), counting_.end(), account), counting_.end());
  if (!on) return;
  counting_.push_back(account);
  // Older memory that an earlier call freed makes no room for this one.
  std::int64_t& level = accounts_.at(account).level;
  level = std::max<std::int64_t>(level, 0);
}

void MemoryLedger::RestartPeak(AccountId account) {
  const std::lock_guard lock(mutex_);
  Account& own = accounts_.at(account);
  for (auto& holding : own.holdings) holding.second.highest = {};
  own.peak = own.holdings.rbegin()->second.highest = {own.level, ++events_};
}

void MemoryLedger::Discount(AccountId account, std::uint64_t order) {
  const std::lock_guard lock(mutex_);
  accounts_.at(account).Discount(order);
}

std::uint64_t MemoryLedger::LastOrder() const {
  const std::lock_guard lock(mutex_);
  return events_;
}

std::uint64_t MemoryLedger::Held(AccountId account) const {
  const std::lock_guard lock(mutex_);
  return accounts_.at(account).held;
}

MemoryLedger::Statement MemoryLedger::Read(AccountId account) const {
  const std::lock_guard lock(mutex_);
  const Account& own = accounts_.at(account);
  Statement statement = {
      static_cast<std::uint64_t>(std::max<std::int64_t>(0, own.peak.level)), {}, {}};
  for (const auto& [order, holding] : own.holdings) {
    if (order == 0) continue;
    statement.held.push_back(holding.allocation);
    if (order <= own.peak.order) statement.at_peak.push_back(holding.allocation);
  }
  for (const auto& [allocation, when] : own.freed) {
    if (allocation.order <= own.peak.order && when > own.peak.order)
      statement.at_peak.push_back(allocation);
  }
  return statement;
}

}  // namespace kernelgate::internal
