#include "frontends/benchmark/ledger.hpp"

namespace kernelgate::internal {

constexpr std::string_view kTicketPrefix = "kernelgate#";
// It changes nothing on one thread, and is lost when the benchmark assigns to the counter.
constexpr ::benchmark::Counter::Flags kEchoFlag = ::benchmark::Counter::kAvgThreads;

void Ledger::Enter(const Measured& measured, ::benchmark::UserCounters& counters) {
  for (const auto& [name, value] : measured.metrics)
    counters.emplace(name, ::benchmark::Counter(value, kEchoFlag));
  const std::string ticket = std::string(kTicketPrefix) + std::to_string(++tickets_given_);
  counters[ticket] = 1;
  entries_.emplace(ticket, measured);
}

CaseOutcome* Ledger::Find(const ::benchmark::UserCounters& counters) {
  for (const auto& counter : counters) {
    const auto found = entries_.find(counter.first);
    if (found != entries_.end()) return &found->second;
  }
  return nullptr;
}

Values SetByBenchmark(const ::benchmark::UserCounters& counters, const CaseOutcome& outcome) {
  const auto* const measured = std::get_if<Measured>(&outcome);
  Values own;
  for (const auto& [name, counter] : counters) {
    if (measured == nullptr || counter.flags != kEchoFlag || measured->metrics.count(name) == 0)
      own[name] = counter.value;
  }
  return own;
}

std::vector<std::string> TakeTickets(::benchmark::UserCounters& counters) {
  std::vector<std::string> tickets;
  for (const auto& counter : counters) {
    if (StartsWith(counter.first, kTicketPrefix)) tickets.push_back(counter.first);
  }
  for (const std::string& ticket : tickets) counters.erase(ticket);
  return tickets;
}

}  // namespace kernelgate::internal
