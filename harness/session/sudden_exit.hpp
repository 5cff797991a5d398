#pragma once

namespace kernelgate::internal {

/// Has `finish` run before this process ends by _exit, quick_exit or an unhandled SIGTERM, as the
/// workers of Python's pools do. It runs on a thread of its own, and gets a few seconds.
void FinishBeforeSuddenExit(void (*finish)());

}  // namespace kernelgate::internal
