#pragma once

#include "gate/judge.hpp"
#include "measure/measurement.hpp"

namespace kernelgate::internal {

/// What stands behind a Result.
struct ResultData {
  static const ResultData& Of(const Result& result) { return *result.data_; }

  Measurement measurement;
  Judged judged;
  std::vector<std::string> messages = judged->Texts();
};

/// Judges a measurement as any stored row is judged. Then it adds to each broken limit the work or
/// calls that broke it, which only the process that measured can know.
Judged JudgeMeasurement(const Measurement& measurement, const Case& which, const Gate& gate);

/// One further limit, in the same way.
Check CheckMeasurement(const Limit& limit, const ResultData& result);

}  // namespace kernelgate::internal
