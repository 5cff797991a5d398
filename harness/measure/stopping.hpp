#pragma once

#include "measure/evidence.hpp"
#include "measure/plan.hpp"

namespace kernelgate::internal {

/// No time is given from fewer samples, however long they take.
inline constexpr std::size_t kFewestSamples = 3;

/// When sampling has gone on long enough. It stops at the first of:
/// - every clock has met the plan's precision;
/// - the budget is spent, and every clock has met a rough one;
/// - the ceiling is reached.
class StoppingRule {
 public:
  /// `sample` is the wall time that one sample takes.
  StoppingRule(const Plan& plan, const Evidence& evidence, Seconds sample);

  bool IsMetBy(Seconds spent) const;
  /// Whether no further sample may be taken, even while a rival is being sampled.
  bool IsExhausted(Seconds spent) const;

  Seconds budget() const { return budget_; }
  Seconds ceiling() const { return ceiling_; }

 private:
  double Calls() const;
  bool HasFewest() const;

  const Plan& plan_;
  const Evidence& evidence_;
  Seconds usual_budget_;
  Seconds budget_;
  Seconds ceiling_;
};

}  // namespace kernelgate::internal
