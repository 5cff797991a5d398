#pragma once

// Finds the Python line behind a call of CUDA.

#include <string>
#include <vector>

namespace kernelgate::python {

/// Each folder ends in a slash. A file belongs to the longest that holds it.
struct SourceFolders {
  std::string project;                ///< The user's files are shown relative to it.
  std::vector<std::string> packages;  ///< Their frames are shown beside the user's.
  std::vector<std::string> hidden;    ///< Python's own, and the frameworks'.
};

// Call these two with the GIL.
void SetSourceFolders(SourceFolders folders);
/// Work on threads that run no Python, such as autograd's, is put down to the calling thread.
void NoteMeasuringThread();

/// "forward (model.py:41)", or empty. It never takes the GIL, and waits at most 200 ms.
std::string NameCaller();

}  // namespace kernelgate::python
