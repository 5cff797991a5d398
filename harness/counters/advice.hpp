#pragma once

#include <cstdint>
#include <vector>

#include "result/diagnosis.hpp"
#include "trace/call_log.hpp"

namespace kernelgate::internal {

/// What the user can edit of a kernel.
enum class Language : std::uint8_t {
  kCuda,
  kTriton,
  kNone,  ///< It is a library's, or was generated.
};

/// By its source file where that is known, or else by the binary that launched it.
Language LanguageOf(std::string_view kernel, const KernelProfile* profile, const CallLog& log);

/// Flaws come with advice for CUDA C++. This words it for another language, or leaves it out.
void FitAdvice(Language language, std::vector<Flaw>& flaws);

}  // namespace kernelgate::internal
