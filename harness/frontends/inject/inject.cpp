// The library that CUDA loads into an unmodified program under `kernelgate run`.

#include "session/harness.hpp"

extern "C" int InitializeInjection() {
  kernelgate::internal::Harness::Get().TraceProgram();
  return 1;
}
