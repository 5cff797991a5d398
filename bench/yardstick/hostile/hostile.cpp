// The oracle: random bodies whose true counts and times are known without CUPTI. This process only
// starts others, since the truth needs one that never attaches, and each needs the GPU to itself.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <kernelgate/kernelgate.hpp>
#include <sstream>

#include "base/statistics.hpp"
#include "bench/yardstick/hostile/trial.hpp"
#include "bench/yardstick/sections.hpp"

namespace yardstick {
namespace hostile {
namespace {

using Outcome = Trial::Outcome;

constexpr unsigned kInOneProcess = 100;

std::vector<Trial> TryAll(const std::vector<BodyId>& ids) {
  std::vector<Trial> trials;
  if (ids.empty()) return trials;
  std::string command = "hostile-truth";
  for (const BodyId& id : ids) command += " " + id.Text();
  std::istringstream lines(RunSection("hostile-measure " + RunSection(command)));
  for (Trial trial; lines >> trial;) trials.push_back(trial);
  if (trials.size() != ids.size()) throw std::runtime_error("a process left out some bodies");
  return trials;
}

std::vector<Trial> WrongOnes(std::vector<Trial> trials) {
  trials.erase(std::remove_if(trials.begin(), trials.end(),
                              [](const Trial& trial) { return trial.outcome < Outcome::kSuspect; }),
               trials.end());
  return trials;
}

// The host's pace differs between any two processes, at times by more than the tolerance. A fault
// of ours shows again in further pairs.
std::vector<Trial> Confirmed(const std::vector<Trial>& trials) {
  constexpr int kFurtherPairs = 3;
  std::vector<Trial> wrong;
  std::vector<Trial> latest = WrongOnes(trials);
  for (int pair = 0; pair < kFurtherPairs; ++pair) {
    std::vector<BodyId> suspects;
    for (const Trial& trial : latest) {
      if (trial.outcome == Outcome::kWrong) wrong.push_back(trial);
      if (trial.outcome == Outcome::kSuspect) suspects.push_back(trial.id);
    }
    latest = WrongOnes(TryAll(suspects));
  }
  wrong.insert(wrong.end(), latest.begin(), latest.end());
  return wrong;
}

// Drops one step after another, for as long as the body stays wrong.
Trial Shrunk(const Trial& wrong) {
  std::vector<BodyId> smaller;
  for (unsigned step = 1; step <= wrong.id.kept; step <<= 1U) {
    const BodyId id{wrong.id.seed, wrong.id.kept & ~step};
    if (Recipe(id).steps.size() < Recipe(wrong.id).steps.size()) smaller.push_back(id);
  }
  const std::vector<Trial> still_wrong = WrongOnes(TryAll(smaller));
  return still_wrong.empty() ? wrong : Shrunk(still_wrong.front());
}

void Print(const char* tag, const Trial& trial) {
  fmt::print("{} {}: {}\n   {}\n", tag, trial.id.Text(), Recipe(trial.id).Describe(), trial.detail);
  std::fflush(stdout);
}

// Returns whether few enough were refused.
bool PrintTally(const std::vector<Trial>& trials) {
  int steady = 0;
  int refused = 0;
  int near = 0;
  std::vector<double> uncertainties;
  std::vector<double> without_threads;
  for (const Trial& trial : trials) {
    const Recipe recipe(trial.id);
    if (!recipe.IsSteady() || recipe.LaunchesOnDevice()) continue;
    ++steady;
    near += trial.host_is_near ? 1 : 0;
    uncertainties.push_back(100 * trial.gpu_uncertainty);
    if (!recipe.Has(Step::Kind::kThreads)) without_threads.push_back(uncertainties.back());
    if (trial.outcome == Outcome::kRefused && ++refused <= 5) Print("Refused", trial);
  }
  if (steady == 0) return true;
  using kernelgate::internal::Quantile;
  fmt::print("Of {} with steady work and no launch from the device:\n", steady);
  fmt::print("  {} had a time or count refused; the target is 2%\n", refused);
  fmt::print("  {} had host_time within 10% without its uncertainty\n", near);
  fmt::print("  the uncertainty of gpu_time is {:.2f}% in the median, and {:.1f}% in nine of ten\n",
             Quantile(uncertainties, 0.5), Quantile(uncertainties, 0.9));
  if (!without_threads.empty()) {
    fmt::print("  of the {} that start no thread, it is {:.1f}% and {:.1f}%\n",
               without_threads.size(), Quantile(without_threads, 0.5),
               Quantile(without_threads, 0.9));
  }
  return 50 * refused <= steady;
}

}  // namespace
}  // namespace hostile

void Hostile(const std::vector<std::string>& arguments) {
  constexpr std::size_t kMostShrunk = 3;
  const unsigned long count = arguments.empty() ? 2000 : std::stoul(arguments[0]);
  const hostile::BodyId first = hostile::BodyId::Parse(arguments.size() > 1 ? arguments[1] : "1");
  std::vector<hostile::Trial> trials;
  while (trials.size() < count) {
    std::vector<hostile::BodyId> ids;
    for (auto i = static_cast<unsigned>(trials.size());
         i < count && ids.size() < hostile::kInOneProcess; ++i)
      ids.push_back({first.seed + i, first.kept});
    for (const hostile::Trial& trial : hostile::TryAll(ids)) {
      trials.push_back(trial);
      if (trial.outcome >= hostile::Outcome::kSuspect) hostile::Print("Suspect", trial);
    }
    std::cerr << trials.size() << " of " << count << " bodies tried\n";
  }
  const std::vector<hostile::Trial> wrong = hostile::Confirmed(trials);
  for (const hostile::Trial& trial : wrong) hostile::Print("Wrong", trial);
  fmt::print(
      "{} bodies: {} wrong. {} more were off in one pair of processes, but not in all of four.\n",
      trials.size(), wrong.size(), hostile::WrongOnes(trials).size() - wrong.size());
  const bool few_were_refused = hostile::PrintTally(trials);
  std::fflush(stdout);
  for (std::size_t i = 0; i < std::min(wrong.size(), kMostShrunk); ++i)
    hostile::Print("Still wrong with fewer steps:", hostile::Shrunk(wrong[i]));
  if (!few_were_refused || !wrong.empty())
    throw std::runtime_error("see above; `yardstick hostile 1 SEED:STEPS` tries one body again");
}

void PrintHostileTruths(const std::vector<std::string>& ids) {
  const hostile::Bench bench;
  for (const std::string& id : ids)
    std::cout << hostile::FindTruth(hostile::BodyId::Parse(id), bench) << ' ';
}

void PrintHostileTrials(const std::vector<std::string>& truths) {
  std::string program = "yardstick";
  std::array<char*, 2> argv = {program.data(), nullptr};
  int argc = 1;
  kernelgate::Initialize(&argc, argv.data());
  const hostile::Bench bench;
  std::istringstream words(fmt::to_string(fmt::join(truths, " ")));
  for (hostile::Truth truth; words >> truth;) std::cout << hostile::Try(truth, bench) << '\n';
}

}  // namespace yardstick
