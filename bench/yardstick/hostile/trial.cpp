#include "bench/yardstick/hostile/trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <istream>
#include <kernelgate/kernelgate.hpp>
#include <ostream>

namespace yardstick::hostile {
namespace {

using kernelgate::Verdict;

constexpr double kDeviceTolerance = 0.02;
constexpr double kHostTolerance = 0.1;

// A kernel's record is this much longer than its own stamps can show. Copies write no stamps.
constexpr double kAroundStamps = 1.5;
constexpr double kLongestCopy = 4;

Range Widened(Range range, double share, double below, double above) {
  return {std::max(0.0, range.low * (1 - share) - below), range.high * (1 + share) + above};
}

// Where each time must lie, give or take its declared uncertainty.
std::map<std::string, Range> Allowed(const Truth& truth, const Recipe& recipe) {
  const std::map<std::string, double> counts = recipe.Counts();
  const double copies = counts.at("memcpy_count") + counts.at("memset_count");
  // How far streams overlap depends on the host's pace.
  const double by_host = recipe.UsesSeveralStreams() ? kHostTolerance * truth.wall.high : 0;
  std::map<std::string, Range> allowed = {
      {"gpu_time",
       Widened(truth.busy, kDeviceTolerance, by_host,
               by_host + kAroundStamps * counts.at("kernel_count") + kLongestCopy * copies)},
      {"host_time", Widened(truth.wall, kHostTolerance, 0, 0)}};
  if (copies == 0) allowed["span_time"] = Widened(truth.span, kHostTolerance, 0, kAroundStamps);
  return allowed;
}

// How far the farther end of the interval lies, as a share of the value.
double UncertaintyOf(const kernelgate::Result& result, const std::string& metric) {
  const auto [value, low, high] = result.Read(metric);
  return std::max(value - low, high - value) / value;
}

}  // namespace

Trial Try(const Truth& truth, const Bench& bench) {
  const Recipe recipe(truth.id);
  Body body(recipe, bench);
  const kernelgate::Result result = kernelgate::Measure(
      std::ref(body), recipe.hot_cache ? kernelgate::Options().HotCache() : kernelgate::Options());

  Trial trial{truth.id};
  const auto note = [&](Trial::Outcome outcome, const std::string& text) {
    if (outcome > trial.outcome) trial.detail.clear();
    trial.outcome = std::max(trial.outcome, outcome);
    if (outcome == trial.outcome && !(outcome == Trial::Outcome::kRefused && !trial.detail.empty()))
      trial.detail += text + ". ";
  };
  const auto unless_refused = [&](const auto& check) {
    try {
      check();
    } catch (const kernelgate::Error& refusal) {
      note(Trial::Outcome::kRefused, refusal.what());
    }
  };
  for (const auto& count : recipe.Counts()) {
    unless_refused([&] {
      if (const double value = result.Value(count.first); value != count.second)
        note(Trial::Outcome::kWrong,
             fmt::format("{} is {}, not {}", count.first, value, count.second));
    });
  }
  for (const auto& time : Allowed(truth, recipe)) {
    unless_refused([&] {
      const auto& [metric, range] = time;
      const double value = 1e6 * result.Value(metric);
      const auto fails = [&](const char* sign, double bound) {
        return result.Judge(fmt::format("{} {} {}us", time.first, sign, bound)).verdict ==
               Verdict::kFail;
      };
      if (metric == "gpu_time") trial.gpu_uncertainty = UncertaintyOf(result, metric);
      if (metric == "host_time") trial.host_is_near = range.low <= value && value <= range.high;
      if (fails(">=", range.low) || fails("<=", range.high)) {
        const bool is_firm = metric == "gpu_time" && !recipe.UsesSeveralStreams() &&
                             !recipe.Has(Step::Kind::kDependent) && recipe.IsSteady();
        note(
            is_firm ? Trial::Outcome::kWrong : Trial::Outcome::kSuspect,
            fmt::format("{} is {:.1f} us with {:.0f}% of uncertainty, not {:.1f} to {:.1f}", metric,
                        value, 100 * UncertaintyOf(result, metric), range.low, range.high));
      }
    });
  }
  return trial;
}

std::ostream& operator<<(std::ostream& out, const Trial& trial) {
  std::string line = trial.detail;
  std::replace(line.begin(), line.end(), '\n', ' ');
  return out << trial.id.seed << ' ' << trial.id.kept << ' ' << static_cast<int>(trial.outcome)
             << ' ' << trial.gpu_uncertainty << ' ' << trial.host_is_near << ' ' << line;
}

std::istream& operator>>(std::istream& in, Trial& trial) {
  int outcome = 0;
  in >> trial.id.seed >> trial.id.kept >> outcome >> trial.gpu_uncertainty >> trial.host_is_near;
  trial.outcome = static_cast<Trial::Outcome>(outcome);
  return std::getline(in, trial.detail);
}

}  // namespace yardstick::hostile
