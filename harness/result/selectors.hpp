#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "result/metrics.hpp"

namespace kernelgate::internal {

/// A glob on kernels without the spaces and quotes around it, which no kernel's name has.
std::string Unquoted(std::string_view glob);

/// Whether the glob matches the kernel's whole, bare or displayed name.
bool SelectsKernel(const std::string& glob, std::string_view kernel);

/// Reads a metric for only the kernels, or the NVTX range, that its selector names.
ValueOrReason ReadSelected(const Metric& metric, const std::string& selector,
                           const ObservationData& seen);

/// The waves of all its kernels, weighted by their times.
std::optional<double> WavesOfRow(const ObservationData& seen);

/// For a glob that matches no kernel but is part of one's name: a sentence that says so.
std::optional<std::string> FindPartialMatch(const Metric& metric, const ObservationData& seen);

}  // namespace kernelgate::internal
