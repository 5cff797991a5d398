#pragma once

#include <string>

#include "trace/profile.hpp"

namespace kernelgate::internal {

// For the mailbox; the text is no stored format. Reading throws Parsed::exception.
std::string ProfileToText(const Profile& profile);
Profile ProfileFromText(const std::string& text);

}  // namespace kernelgate::internal
