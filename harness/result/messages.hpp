#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "result/origin.hpp"

namespace kernelgate::internal {

/// What there is to say about a measurement. The catalogue in messages.cpp words each kind.
enum class MessageKind : std::uint8_t {
  kOther,  ///< Of another release.
  kNoWork,
  kNothingToTime,
  kMostlyNoWork,
  kNoRoomToFlush,
  kInterrupted,
  kOtherProcess,
  kSharedThroughMps,
  kLaunchBlocking,
  kDeviceLaunch,
  kPrefetch,
  kTurnsOnGpu,
  kUnsteadyClock,
  kHiddenWork,
  kFirstCall,
  kDrift,
  kThrottled,
  kRateOverPeak,
  kRangeLeftOpen,
  kProcessesLeft,
  kNoRivalTime,
  kCallsDiffer,
  kOutlier,
  kCountsVary,
  kHostBound,
  kPoolEmptied,
  kClockMoved,
  kProcessesUnknown,
  kEarlyCupti,
  kBetweenEvents,
  kEventsIgnored,
  kOneIteration,
  kRatesOverGpuTime,
  kRatesOfPart,
  kRateFromCache,
  kRateOfTensorCores,
  kWorkOutsideRanges,
  kRivalElsewhere,
  kNoCounter,
  kNoLineInfo,
};

struct Message {
  enum class Severity : std::uint8_t {
    kNote,
    kUnsure,   ///< The row may not measure what it seems to, and its verdict says so.
    kInvalid,  ///< The row has no times.
  };

  MessageKind kind;
  Severity severity;
  std::string text;  ///< The cause and, where there is one, the next step.
};

/// Words a message, with advice that the user of such a row can follow.
Message Say(MessageKind kind, Origin origin, const std::vector<std::string>& arguments = {});

// As files have them.
const char* Name(MessageKind kind);
MessageKind MessageKindNamed(std::string_view name);

}  // namespace kernelgate::internal
