#include "callers.hpp"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

namespace kernelgate::python {
namespace {

namespace nb = nanobind;

using ThreadId = unsigned long;

SourceFolders& Folders() {
  static auto& folders = *new SourceFolders;  // Leaked: CUDA is called during exit.
  return folders;
}

std::atomic<ThreadId> measuring_thread = 0;

std::size_t LongestPrefix(const std::vector<std::string>& folders, std::string_view file) {
  std::size_t longest = 0;
  for (const std::string& folder : folders) {
    if (file.substr(0, folder.size()) == folder) longest = std::max(longest, folder.size());
  }
  return longest;
}

std::string Utf8(nb::handle text) {
  const auto bytes =
      nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "replace"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

// Code that a framework has generated, and modules that are built into Python.
bool IsGenerated(std::string_view file) {
  return file.substr(0, 7) == "<frozen" || file.substr(0, 15) == "<eval_with_key>" ||
         file.find("/torchinductor_") != std::string_view::npos;
}

// The user's innermost frame, after that of any other package which made the call for it.
std::string DescribeFrames(nb::object frame) {
  const SourceFolders& folders = Folders();
  std::string in_package;
  for (; !frame.is_none(); frame = frame.attr("f_back")) {
    const nb::object code = frame.attr("f_code");
    const std::string file = Utf8(code.attr("co_filename"));
    const std::size_t package = LongestPrefix(folders.packages, file);
    if (LongestPrefix(folders.hidden, file) > package || IsGenerated(file)) continue;
    const auto describe = [&](std::size_t folder) {
      return Utf8(code.attr("co_name")) + " (" + file.substr(folder) + ":" +
             std::to_string(PyFrame_GetLineNumber(reinterpret_cast<PyFrameObject*>(frame.ptr()))) +
             ")";
    };
    if (package == 0) {
      return in_package + (in_package.empty() ? "" : ", under ") +
             describe(LongestPrefix({folders.project}, file));
    }
    if (in_package.empty()) in_package = describe(package);
  }
  return in_package;
}

// Needs the GIL.
std::string DescribeThread(ThreadId thread) {
  const nb::error_scope keeps_pending_exception;
  const bool was_collecting = PyGC_Disable() != 0;  // A collection could call CUDA.
  std::string text;
  try {
    const auto frames = nb::borrow(PySys_GetObject("_current_frames"))();
    text = DescribeFrames(frames.attr("get")(thread));
    if (text.empty() && thread != measuring_thread) {
      text = DescribeFrames(frames.attr("get")(measuring_thread.load()));
      if (!text.empty()) text = "another thread, during " + text;
    }
  } catch (const std::exception&) {
    // The machine's stack is taken in its place.
  }
  if (was_collecting) PyGC_Enable();
  return text;
}

// Frameworks release the GIL around their calls. Taking it inside CUPTI could deadlock, so a thread
// of ours takes it and reads the frames of the caller, who waits only for a while.
class FrameReader {
 public:
  FrameReader() {
    std::thread([this] { Serve(); }).detach();
  }

  std::string Ask(ThreadId thread) {
    const std::lock_guard one_at_a_time(asking_);
    std::unique_lock lock(mutex_);
    if (state_ != State::kIdle || getpid() != process_) return "";
    about_ = thread;
    state_ = State::kAsked;
    changed_.notify_all();
    const bool answered = changed_.wait_for(lock, std::chrono::milliseconds(200),
                                            [&] { return state_ == State::kIdle; });
    if (!answered) state_ = State::kGivenUp;
    return std::exchange(answer_, "");
  }

 private:
  enum class State : std::uint8_t { kIdle, kAsked, kGivenUp };

  void Serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return state_ != State::kIdle; });
      lock.unlock();
      const PyGILState_STATE gil = PyGILState_Ensure();
      lock.lock();
      if (state_ == State::kAsked) answer_ = DescribeThread(about_);
      PyGILState_Release(gil);
      state_ = State::kIdle;
      changed_.notify_all();
    }
  }

  const pid_t process_ = getpid();  // A forked child lacks the thread.
  std::mutex asking_;
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::kIdle;
  ThreadId about_ = 0;
  std::string answer_;
};

}  // namespace

void SetSourceFolders(SourceFolders folders) { Folders() = std::move(folders); }

void NoteMeasuringThread() { measuring_thread = PyThread_get_thread_ident(); }

std::string NameCaller() try {
  if (Py_IsInitialized() == 0) return "";
  if (PyGILState_Check() != 0) return DescribeThread(PyThread_get_thread_ident());
  static auto& reader = *new FrameReader;
  return reader.Ask(PyThread_get_thread_ident());
} catch (const std::exception&) {
  return "";
}

}  // namespace kernelgate::python
