#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_pcsampling.h>
#include <cupti_result.h>
#include <cupti_version.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "gpu/shared_library.hpp"

namespace kernelgate::internal {

/// The functions of CUPTI that we call.
struct Cupti {
  /// Takes the library that KERNELGATE_CUPTI names; else a copy that is already loaded, or the
  /// first of CuptiPlaces. Throws an Error that lists the places, or says why it cannot be used.
  static Cupti Load();

  SharedLibrary library;

  KERNELGATE_IMPORT(cuptiGetVersion);
  KERNELGATE_IMPORT(cuptiGetResultString);
  KERNELGATE_IMPORT(cuptiGetTimestamp);
  KERNELGATE_IMPORT(cuptiGetContextId);
  KERNELGATE_IMPORT(cuptiGetStreamIdEx);
  KERNELGATE_IMPORT(cuptiSubscribe);
  KERNELGATE_IMPORT(cuptiUnsubscribe);
  KERNELGATE_IMPORT(cuptiEnableCallback);
  KERNELGATE_IMPORT(cuptiGetCallbackName);
  KERNELGATE_IMPORT(cuptiGetCubinCrc);
  KERNELGATE_IMPORT(cuptiActivityRegisterCallbacks);
  KERNELGATE_IMPORT(cuptiActivityEnable);
  KERNELGATE_IMPORT(cuptiActivityDisable);
  KERNELGATE_IMPORT(cuptiActivityFlushAll);
  KERNELGATE_IMPORT(cuptiActivityGetNextRecord);
  KERNELGATE_IMPORT(cuptiActivityGetNumDroppedRecords);

  std::uint32_t Version() const;

  std::string Describe(CUptiResult result) const;

  /// Throws an Error that says what could not be done and what to do, unless it succeeded.
  void Check(CUptiResult result, std::string_view purpose) const;

  /// Takes the process's one subscription. Throws an Error that names the tool that holds it.
  CUpti_SubscriberHandle Subscribe(CUpti_CallbackFunc callback, void* user_data) const;

  /// Gives CUPTI its usual clock back, where an earlier tool has left its own.
  void UseRealTimeClock() const;
};

/// Whether a timestamp that was just taken is the real time or, as on WSL2, the raw monotonic time.
bool IsCuptisOwnClock(std::chrono::nanoseconds now);

}  // namespace kernelgate::internal
