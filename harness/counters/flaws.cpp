// Each rule estimates the share of a kernel's time that its flaw costs. A flaw in a unit that is
// far from being the busiest costs little, however large its own number is.

#include "counters/flaws.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "result/residency.hpp"

namespace kernelgate::internal {
namespace {

using ByCost = std::multimap<double, Flaw, std::greater<>>;

constexpr double kLeastCost = 0.2;
constexpr double kSectorBytes = 32;

double Ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }
std::string InBytes(double bytes) { return Format({bytes, Unit::kBytes}); }

// How far a unit at this share of its peak holds the kernel up.
double Weight(double share, const KernelCounts& counts) {
  return std::pow(std::min(1.0, Ratio(share, std::max(counts.compute, counts.memory))), 2);
}

// The same for all of the way to global memory.
double WeightOfGlobal(const KernelCounts& counts) {
  return std::max(counts.waiting_for_loads + counts.waiting_to_send,
                  Weight(std::max(counts.dram, counts.l2), counts));
}

// The share of the time that more or better spread warps could fill.
double Slack(const Suspect& kernel) { return 1 - kernel.Busiest(); }

void CheckGrid(const Suspect& kernel, const Residency& fit, ByCost& flaws) {
  const double sms = kernel.gpu.device.multiprocessors;
  const bool waits = kernel.Busiest() < kBusyEnough;
  if (fit.blocks < sms) {
    flaws.emplace(std::min(1 - fit.blocks / sms, Slack(kernel)),
                  Flaw{Flaw::Kind::kFewBlocks,
                       fmt::format("{} for {} SMs",
                                   CountOf(static_cast<std::uint64_t>(fit.blocks), "block"), sms),
                       "Split the work into more blocks."});
  }
  const double filled = fit.waves * fit.occupancy;
  if (fit.blocks >= 0.8 * sms && fit.waves < 0.5 && waits &&
      filled < (kernel.counts != nullptr ? 0.4 : 0.2)) {
    flaws.emplace(std::min(1 - fit.waves, Slack(kernel)),
                  Flaw{Flaw::Kind::kFewBlocks,
                       fmt::format("{} blocks of {} threads fill {} of the GPU", fit.blocks,
                                   fit.threads, Share(filled)),
                       "Launch more threads, with less work for each."});
  }
  if (fit.blocks <= sms) return;

  // Within one wave, some SMs may still get a block more than others.
  const double at_once = fit.waves > 1 ? fit.blocks_per_sm * sms : sms;
  const double rounds = fit.blocks / at_once;
  double cost = std::min(1 - rounds / std::ceil(rounds), Slack(kernel));
  if (kernel.counts != nullptr) cost = std::min(cost, 1 - kernel.counts->warps / fit.occupancy);
  const double rest = std::fmod(fit.blocks, at_once);
  flaws.emplace(
      cost,
      Flaw{Flaw::Kind::kRaggedWave,
           fit.waves > 1 ? fmt::format("{} blocks, {} at a time, leave {} for the last round",
                                       fit.blocks, at_once, rest)
                         : fmt::format("{} blocks give {} of {} SMs one more than the others",
                                       fit.blocks, rest, sms),
           fmt::format("Launch a multiple of {} blocks, or many more and smaller ones.", at_once)});
}

void CheckOccupancy(const Suspect& kernel, const Residency& fit, ByCost& flaws) {
  const bool is_low = fit.occupancy <= (kernel.counts != nullptr ? 0.5 : 0.25);
  if (!is_low || fit.waves < 0.9 || kernel.Busiest() >= kBusyEnough) return;
  const Resources& uses = kernel.work.resources;
  std::pair<std::string, const char*> limit = {fmt::format("blocks of {} threads", fit.threads),
                                               "Use blocks of 128 or 256 threads."};
  if (fit.limiter == Residency::Limiter::kRegisters) {
    limit = {fmt::format("{} registers a thread", uses.registers),
             "Keep fewer values alive, or set __launch_bounds__."};
  } else if (fit.limiter == Residency::Limiter::kSharedMemory) {
    limit = {InBytes(uses.shared_bytes) + " of shared memory a block",
             "Use less of it, or share it among more threads."};
  }
  flaws.emplace(
      0.8 * std::min(1 - fit.occupancy, Slack(kernel)),
      Flaw{Flaw::Kind::kOccupancy,
           fmt::format("with {}, only {} of an SM's warps fit", limit.first, Share(fit.occupancy)),
           limit.second});
}

void CheckCoalescing(const KernelCounts& counts, ByCost& flaws) {
  // A whole warp needs four sectors for floats. Fewer mean that threads share them.
  const auto wasted = [](double sectors, double requests, double efficiency) {
    return efficiency > 0 ? std::max(0.0, sectors - std::max(efficiency * sectors, 4 * requests))
                          : 0;
  };
  const double loads = wasted(counts.load_sectors, counts.load_requests, counts.load_efficiency);
  const double stores =
      wasted(counts.store_sectors, counts.store_requests, counts.store_efficiency);
  const bool of_loads = loads >= stores;
  flaws.emplace(
      Ratio(loads + stores, counts.load_sectors + counts.store_sectors) * WeightOfGlobal(counts),
      Flaw{Flaw::Kind::kUncoalesced,
           fmt::format("a warp's {} touches {:.0f} sectors of 32 B, and uses {} of them",
                       of_loads ? "load" : "store",
                       of_loads ? Ratio(counts.load_sectors, counts.load_requests)
                                : Ratio(counts.store_sectors, counts.store_requests),
                       Share(of_loads ? counts.load_efficiency : counts.store_efficiency)),
           "Let neighbouring threads use neighbouring addresses, through shared memory if need "
           "be."});
}

void CheckSharedMemory(const KernelCounts& counts, ByCost& flaws) {
  const double weight = Weight(Ratio(counts.shared_turns, counts.sm_cycles), counts);
  const double atomic = Ratio(counts.shared_atomic_turns, counts.shared_turns);
  const double lost = Ratio(counts.bank_conflicts, counts.shared_turns);
  if (atomic > 0.5) {
    flaws.emplace(
        lost * weight,
        Flaw{Flaw::Kind::kAtomics,
             fmt::format("atomics that collide take {} of shared memory's turns", Share(lost)),
             "Combine a warp's values first, or give each warp its own copy."});
    return;
  }
  flaws.emplace(
      lost * weight,
      Flaw{Flaw::Kind::kBankConflicts,
           fmt::format("{} of shared memory's turns are repeats", Share(lost)),
           "Pad each row by one element, or let a warp's threads use consecutive words."});
}

void CheckAtomics(const KernelCounts& counts, ByCost& flaws) {
  const double hottest = counts.hottest_atomic_unit;
  if (hottest < 0.1 || hottest < 4 * counts.mean_atomic_unit) return;
  flaws.emplace(Weight(2 * hottest, counts) * (1 - counts.mean_atomic_unit / hottest),
                Flaw{Flaw::Kind::kAtomics,
                     fmt::format("one of L2's atomic units is {} busy, and the average one {}",
                                 Share(hottest), Share(counts.mean_atomic_unit)),
                     "Combine a block's values first, and let one thread add the result."});
}

void CheckDivergence(const Work& work, const KernelCounts& counts, ByCost& flaws) {
  const double in_block = 1.0 * work.block.x * work.block.y * work.block.z;
  const double in_warp = in_block / std::ceil(in_block / 32);
  const double threads = counts.threads_per_instruction;
  const bool branches_apart =
      counts.threads_on_path > 0 && counts.threads_on_path <= 0.75 * in_warp;
  // Short branches become predicates, but code that does not diverge has many of those too.
  if (threads <= 0 || !(branches_apart || threads <= 0.6 * in_warp)) return;
  const double weight = std::min(Weight(counts.issue, counts), std::pow(counts.issue / 0.3, 2));
  flaws.emplace(
      (1 - threads / in_warp) * weight,
      Flaw{Flaw::Kind::kDivergence,
           fmt::format("an instruction serves {:.1f} of a warp's {:.0f} threads", threads, in_warp),
           "Arrange the work so that whole warps take the same branch."});
}

void CheckSpills(const Suspect& kernel, ByCost& flaws) {
  constexpr const char* kAdvice =
      "Index arrays only by constants, so that they stay in registers, or allow more registers.";
  const KernelCounts* const counts = kernel.counts;
  if (counts == nullptr) {
    const std::uint32_t bytes = kernel.work.resources.local_bytes;
    // Less is usual for the rare paths of functions such as sinf.
    if (bytes > 64 && bytes != Resources::kUnknown)
      flaws.emplace(kLeastCost, Flaw{Flaw::Kind::kSpills,
                                     InBytes(bytes) + " of local memory a thread", kAdvice});
    return;
  }
  const double local = counts->local_load_sectors + counts->local_store_sectors;
  const double share =
      Ratio(local, local + counts->load_sectors + counts->store_sectors + 4 * counts->shared_turns);
  flaws.emplace(share * Weight(counts->memory, *counts),
                Flaw{Flaw::Kind::kSpills,
                     fmt::format("local memory has {} of its traffic, {}", Share(share),
                                 InBytes(kSectorBytes * local)),
                     kAdvice});
}

void CheckPipes(const Suspect& kernel, const KernelCounts& counts, Bound bound, ByCost& flaws) {
  // Conversions run in the special-function pipe. Code that is meant for doubles needs few.
  const bool converts = counts.fp64 > 0.02 && counts.special > std::max(0.05, counts.fp64 / 4) &&
                        !Has(kernel.work.key.name, "double");
  if (converts) {
    flaws.emplace(0.9 * Weight(std::max(counts.fp64, counts.special), counts),
                  Flaw{Flaw::Kind::kDoublePrecision,
                       fmt::format("the fp64 pipe is {} busy, and the one that converts {}",
                                   Share(counts.fp64), Share(counts.special)),
                       "If floats are meant, write 0.5f for 0.5, and sqrtf for sqrt."});
  } else if (bound == Bound::kArithmetic && counts.special > 0.9 * counts.compute) {
    flaws.emplace(kLeastCost,
                  Flaw{Flaw::Kind::kSlowPipe,
                       fmt::format("special functions keep their pipe {} busy, and fp32 is at {}",
                                   Share(counts.special), Share(counts.fp32)),
                       "Take exponentials, roots, divisions and conversions out of inner loops."});
  }
}

void CheckReloads(const Suspect& kernel, const KernelCounts& counts, Bound bound, ByCost& flaws) {
  constexpr double kTurnBytes = 128;
  if (!counts.has_dram) return;
  if (bound != Bound::kMemory || counts.dram > 0.6 * counts.memory || counts.tensor > 0.3) return;
  // Data may have been in L2 before the launch.
  const bool is_cold = kernel.gpu.cache == CacheMode::kCold && kernel.gpu.breakdown.size() == 1 &&
                       kernel.work.count == 1;
  const double distinct =
      counts.dram_bytes +
      (is_cold ? 0 : static_cast<double>(kernel.work.count) * kernel.gpu.device.l2_bytes);
  const double global = kSectorBytes * counts.load_sectors *
                        (counts.load_efficiency > 0 ? counts.load_efficiency : 1);
  const double shared =
      kTurnBytes * (counts.shared_turns - counts.bank_conflicts - counts.shared_atomic_turns);
  if (std::max(global, shared) < 4 * distinct) return;
  // Where spills load the caches more, they are why memory is the bound.
  const double local = kSectorBytes * (counts.local_load_sectors + counts.local_store_sectors);
  if (2 * local > std::max(global, shared)) return;
  flaws.emplace(
      kLeastCost,
      Flaw{Flaw::Kind::kReloads,
           fmt::format("{} of traffic {}, for {} in DRAM", InBytes(std::max(global, shared)),
                       global > shared ? "from the caches" : "in shared memory",
                       InBytes(counts.dram_bytes)),
           global > shared
               ? "Keep data that is used again in registers or shared memory."
               : "Let each thread compute several results from values in its registers."});
}

Flaw DescribeWaiting(const KernelCounts& counts) {
  struct Wait {
    double share;
    const char* where;
    const char* advice;
  };
  const std::array<Wait, 4> waits = {{
      {counts.waiting_for_loads + counts.waiting_to_send, "for global memory",
       "Keep more bytes in flight: wider loads, or several independent ones in each thread."},
      {counts.waiting_at_barriers, "at barriers",
       "Use fewer of them, or even out the work between them."},
      {counts.waiting_for_shared, "for shared memory or special functions",
       "Start them earlier, or give each thread independent work."},
      {counts.waiting_for_results, "for the instruction before",
       "Give each thread several independent chains of work."},
  }};
  const Wait& longest = *std::max_element(
      waits.begin(), waits.end(), [](const Wait& a, const Wait& b) { return a.share < b.share; });
  return {Flaw::Kind::kLatency,
          fmt::format("warps wait {} in {} of their time", longest.where,
                      Share(std::min(1.0, longest.share))),
          longest.advice};
}

}  // namespace

double Suspect::Busiest() const {
  constexpr double kStartAndEnd = 2.5e-6;
  if (counts == nullptr) return 0;
  const double running =
      std::max(0.5, 1 - Ratio(kStartAndEnd * static_cast<double>(work.count), counts->seconds));
  return std::min(1.0, std::max({counts->compute, counts->memory, counts->l2}) / running);
}

std::vector<Flaw> FindFlaws(const Suspect& kernel, Bound bound) {
  constexpr std::size_t kMostFlaws = 3;
  ByCost by_cost;
  if (const std::optional<Residency> fit = ResidencyOf(kernel.work, kernel.gpu.device)) {
    CheckGrid(kernel, *fit, by_cost);
    CheckOccupancy(kernel, *fit, by_cost);
  }
  CheckSpills(kernel, by_cost);
  if (const KernelCounts* const counts = kernel.counts) {
    for (const auto check : {CheckCoalescing, CheckSharedMemory, CheckAtomics})
      check(*counts, by_cost);
    CheckDivergence(kernel.work, *counts, by_cost);
    CheckPipes(kernel, *counts, bound, by_cost);
    CheckReloads(kernel, *counts, bound, by_cost);
  }
  std::vector<Flaw> flaws;
  std::set<Flaw::Kind> kinds;
  for (const auto& [cost, flaw] : by_cost) {
    if (cost >= kLeastCost && flaws.size() < kMostFlaws && kinds.insert(flaw.kind).second)
      flaws.push_back(flaw);
  }
  if (flaws.empty() && bound == Bound::kLatency && kernel.counts != nullptr)
    flaws.push_back(DescribeWaiting(*kernel.counts));
  return flaws;
}

std::string Share(double share) { return fmt::format("{:.0f}%", 100 * share); }

}  // namespace kernelgate::internal
