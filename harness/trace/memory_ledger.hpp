#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "trace/records.hpp"

namespace kernelgate::internal {

struct Allocation {
  std::uint64_t bytes = 0;
  CallSite site = {};
  std::uint64_t order = 0;  ///< Among all events of its ledger.
};

/// Takes allocations and frees from any source and thread, and keeps any number of accounts of
/// them. Memory of the driver's in which a pool allocates is that pool's, and never counted.
class MemoryLedger {
 public:
  enum class Source : bool { kDriver, kPool };
  /// What a free of memory from before an account does to it, where the free tells its size.
  enum class OlderFrees : bool { kIgnored, kLowerTheLevel };
  using AccountId = std::uint64_t;

  struct Statement {
    std::uint64_t peak = 0;
    std::vector<Allocation> at_peak;
    std::vector<Allocation> held;
  };

  /// Without an open account, events are dropped.
  bool is_watching() const { return is_watching_; }

  void Allocate(Source source, std::uint64_t address, std::uint64_t bytes, CallSite site = {});
  void Free(Source source, std::uint64_t address, std::uint64_t told_bytes = 0);
  /// For memory of the driver's that gets or loses its address later.
  void Move(std::uint64_t from, std::uint64_t to);

  AccountId Open(OlderFrees older_frees);
  void Close(AccountId account);
  /// An account takes allocations only while it counts, but frees at any time.
  void Count(AccountId account, bool on);
  /// Forgets the peak so far.
  void RestartPeak(AccountId account);
  /// As if this allocation, which the account still holds, had never been made.
  void Discount(AccountId account, std::uint64_t order);
  std::uint64_t LastOrder() const;
  std::uint64_t Held(AccountId account) const;
  Statement Read(AccountId account) const;

 private:
  struct Moment {
    std::int64_t level = INT64_MIN;
    std::uint64_t order = 0;

    bool operator<(const Moment& other) const;
  };
  // The highest moment from its birth until that of the next one that is still held. Those are the
  // moments to correct if it turns out not to count.
  struct Holding {
    Allocation allocation;
    Moment highest;
  };
  struct Account {
    OlderFrees older_frees;
    std::uint64_t held = 0;
    std::int64_t level = 0;
    Moment peak = {0, 0};
    std::map<std::uint64_t, Holding> holdings = {{0, {{}, {0, 0}}}};  // By order, after a blank.
    std::vector<std::pair<Allocation, std::uint64_t>> freed = {};     // Since the peak, and when.

    void Add(const Allocation& allocation);
    void Remove(std::uint64_t order, std::uint64_t now);
    void Discount(std::uint64_t order);
  };
  struct Block {
    std::uint64_t bytes;
    std::uint64_t order;
    std::vector<AccountId> accounts;
  };
  using Blocks = std::map<std::uint64_t, Block>;  // By address.

  void Release(Blocks& blocks, std::uint64_t address);
  void HandToPool(std::uint64_t address, std::uint64_t bytes);

  mutable std::mutex mutex_;
  std::atomic<bool> is_watching_ = false;
  std::uint64_t events_ = 0;  // An account's id is the event that opened it.
  Blocks of_driver_;
  Blocks of_pools_;
  std::map<AccountId, Account> accounts_;
  std::vector<AccountId> counting_;
};

}  // namespace kernelgate::internal
