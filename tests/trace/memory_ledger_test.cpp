#include "trace/memory_ledger.hpp"

#include <random>
#include <set>
#include <thread>

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

using From = MemoryLedger::Source;
using Older = MemoryLedger::OlderFrees;

std::uint64_t BytesOf(const std::vector<Allocation>& allocations) {
  std::uint64_t bytes = 0;
  for (const Allocation& one : allocations) bytes += one.bytes;
  return bytes;
}

// Random events, and a replay of them that knows from the start which blocks a pool will use.
class Ledger : public testing::TestWithParam<unsigned> {
 protected:
  struct Block {
    From source;
    std::uint64_t address;
    std::uint64_t bytes;
    bool counts;
  };

  void AllocateAny(bool with_pool) {
    Block block = {From::kDriver, (blocks.size() + 1) << 20, 1 + random() % 1000, is_counting};
    if (with_pool && !live.empty() && random() % 3 == 0) {
      Block& host = blocks[AnyLive()];
      if (host.source == From::kDriver && used.insert(host.address).second) {
        host.counts = false;
        block = {From::kPool, host.address, 1 + random() % host.bytes, is_counting};
      }
    }
    ledger.Allocate(block.source, block.address, block.bytes);
    live.insert(blocks.size());
    events.emplace_back(blocks.size(), 1);
    blocks.push_back(block);
  }

  std::size_t AnyLive() {
    return *std::next(live.begin(), static_cast<std::ptrdiff_t>(random() % live.size()));
  }

  void Play(bool with_pool) {
    ledger.Count(account, true);
    for (int step = 0; step < 300; ++step) {
      if (random() % 20 == 0) ledger.Count(account, is_counting = !is_counting);
      if (live.empty() || random() % 5 < 3) {
        AllocateAny(with_pool);
        continue;
      }
      const std::size_t freed = live.extract(AnyLive()).value();
      ledger.Free(blocks[freed].source, blocks[freed].address);
      events.emplace_back(freed, -1);
    }
  }

  void ExpectTheReplaysFigures() const {
    std::int64_t level = 0;
    std::int64_t peak = 0;
    for (const auto& [place, sign] : events) {
      if (blocks[place].counts) level += sign * static_cast<std::int64_t>(blocks[place].bytes);
      peak = std::max(peak, level);
    }
    EXPECT_EQ(ledger.Read(account).peak, peak);
    EXPECT_EQ(ledger.Held(account), level);
    EXPECT_EQ(BytesOf(ledger.Read(account).held), level);
  }

  std::mt19937 random{GetParam()};
  MemoryLedger ledger;
  MemoryLedger::AccountId account = ledger.Open(Older::kIgnored);
  bool is_counting = true;
  std::vector<Block> blocks;
  std::set<std::size_t> live;
  std::set<std::uint64_t> used;
  std::vector<std::pair<std::size_t, int>> events;
};

TEST_P(Ledger, HasThePeakOfAReplayAndTheAllocationsThatMakeIt) {
  Play(false);
  ExpectTheReplaysFigures();
  EXPECT_EQ(BytesOf(ledger.Read(account).at_peak), ledger.Read(account).peak);
}

TEST_P(Ledger, CountsAPoolsBlocksInPlaceOfItsOwnMemoryWheneverItLearnsOfThem) {
  Play(true);
  ExpectTheReplaysFigures();
}

INSTANTIATE_TEST_SUITE_P(Seeds, Ledger, testing::Range(1U, 21U));

TEST(LedgerAccounts, TakeOlderFreesOnlyIfAskedToAndToldTheSize) {
  MemoryLedger ledger;
  const auto ignoring = ledger.Open(Older::kIgnored);
  const auto lowering = ledger.Open(Older::kLowerTheLevel);
  for (const auto account : {ignoring, lowering}) ledger.Count(account, true);
  ledger.Free(From::kPool, 1000, 30);
  ledger.Free(From::kDriver, 2000);
  ledger.Allocate(From::kPool, 1000, 100);
  EXPECT_EQ(ledger.Read(ignoring).peak, 100);
  EXPECT_EQ(ledger.Read(lowering).peak, 70);
  EXPECT_EQ(ledger.Held(lowering), 100);
}

TEST(LedgerAccounts, LoseNothingBetweenThreads) {
  MemoryLedger ledger;
  const auto account = ledger.Open(Older::kIgnored);
  ledger.Count(account, true);
  std::vector<std::thread> threads;
  for (std::uint64_t thread = 1; thread <= 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::uint64_t i = 0; i < 1000; ++i) {
        ledger.Allocate(From::kDriver, thread << 20 | i << 4, 8);
        if (i % 2 == 0) ledger.Free(From::kDriver, thread << 20 | i << 4);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(ledger.Held(account), 4 * 500 * 8);
}

}  // namespace
}  // namespace kernelgate::internal
