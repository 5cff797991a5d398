#pragma once

#include <vector>

#include "measure/evidence.hpp"
#include "measure/measurement.hpp"

namespace kernelgate::internal {

/// Whether a process that holds the GPU, but is not seen to use it, makes times invalid.
enum class IdleProcesses : std::uint8_t { kRefuse, kAllow };

/// What in the environment or the installation changes how work runs, or may hang it.
std::vector<Message> FindSetUpProblems(const Versions& versions, Origin origin);

/// Why other processes make times invalid, if they do.
std::optional<Message> FindOtherProcesses(const Conditions& conditions, IdleProcesses idle,
                                          Origin origin);

/// What makes the times invalid, the most basic cause first.
std::vector<Message> FindObstacles(const Evidence& evidence, IdleProcesses idle);

/// What the row's numbers would hide: calls that differ, drift, throttling and the like.
std::vector<Message> FindCaveats(const Evidence& evidence, const ObservationData& seen);

/// Gives the reason for each metric that the records of such work do not tell.
void MarkUnknownMetrics(const Evidence& evidence, ObservationData& seen);

}  // namespace kernelgate::internal
