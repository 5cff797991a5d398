#pragma once

#include <fstream>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "frontends/benchmark/attachment.hpp"
#include "frontends/benchmark/translator.hpp"

namespace kernelgate::internal {

class Output;

/// The display and the --benchmark_out file, written by Google Benchmark's own reporters.
class Outputs {
 public:
  /// Opens the file and prints the context; if `quiet`, nothing is ever written. Throws Error.
  Outputs(const std::vector<Registered>& benchmarks, bool quiet, const OwnReporters& own);
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  ~Outputs();

  void Add(const Shown& shown);

  /// Throws Error where the file could not be written.
  void Close();

  /// Where the summary does not spoil JSON or CSV on the display.
  static std::ostream& SummaryStream();

 private:
  std::string path_;
  std::ofstream stream_;
  std::unique_ptr<Output> display_;
  std::unique_ptr<Output> file_;
};

}  // namespace kernelgate::internal
