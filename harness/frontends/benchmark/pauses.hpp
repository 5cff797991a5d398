#pragma once

namespace kernelgate::internal {

/// True on this thread while it is in a body of Measure, where State::PauseTiming cannot pause
/// anything.
inline thread_local bool refuses_pauses = false;

}  // namespace kernelgate::internal
