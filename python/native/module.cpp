// kernelgate._core: the Session, as it is. The package gives it a Python shape.

#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdlib>
#include <exception>
#include <kernelgate/detail/session.hpp>
#include <kernelgate/memory.hpp>
#include <sstream>

#include "callers.hpp"

namespace kernelgate::python {
namespace {

namespace nb = nanobind;
using internal::Annotation;
using internal::Failure;
using internal::Session;
using internal::ShownRow;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// A kernel's name or a path need not be UTF-8.
nb::str Text(const std::string& bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

nb::list Texts(const std::vector<std::string>& lines) {
  nb::list texts;
  for (const std::string& line : lines) texts.append(Text(line));
  return texts;
}

std::vector<std::string> Strings(const std::vector<nb::bytes>& all) {
  std::vector<std::string> strings;
  strings.reserve(all.size());
  for (const nb::bytes& one : all) strings.emplace_back(one.c_str(), one.size());
  return strings;
}

template <typename Printable>
nb::str Printed(const Printable& printable) {
  std::ostringstream text;
  text << printable;
  return Text(text.str());
}

// Lets the core call Python. The core makes a row's failure of any exception, so the first is kept
// here, to be raised as it was. The functions must outlive this object.
class PythonCalls {
 public:
  std::function<void()> Body(nb::handle function) {
    return [this, function] { Call(function); };
  }

  std::function<bool()> Check(nb::handle function) {
    return [this, function] { return Call(function); };
  }

  void Reraise() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  // Returns whether the function returned True.
  bool Call(nb::handle function) {
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      return function().ptr() == Py_True;
    } catch (const nb::python_error& error) {
      if (!raised_) raised_ = std::current_exception();
      throw Error(nb::type_name(error.type()).c_str());
    }
  }

  std::exception_ptr raised_;
};

Result Measure(nb::handle body, Options options, nb::handle reset,
               const std::vector<nb::object>& checks,
               const std::vector<std::pair<std::string, nb::object>>& rivals,
               const std::optional<Annotation>& row) {
  PythonCalls calls;
  if (!reset.is_none()) options.Reset(calls.Body(reset));
  for (const nb::object& check : checks) options.Verify(calls.Check(check));
  for (const auto& [name, rival] : rivals) options.Versus(name, calls.Body(rival));
  NoteMeasuringThread();
  Result result = [&] {
    const nb::gil_scoped_release release;
    Session& session = Session::Get();
    return row ? session.Measure(calls.Body(body), options, *row)
               : session.MeasureWithoutRow(calls.Body(body), options);
  }();
  calls.Reraise();
  return result;
}

// "MaxTime" is "max_time=".
std::string KeywordOf(std::string_view option) {
  std::string keyword;
  for (const char c : option) {
    const auto lower = static_cast<char>(std::tolower(c));
    if (lower != c && !keyword.empty()) keyword += '_';
    keyword += lower;
  }
  return keyword + '=';
}

// False where the function raised, or Python is shutting down.
template <typename... Arguments>
bool CallPython(const char* module, const char* function, Arguments... arguments) {
  if (Py_IsInitialized() == 0) return false;
  const nb::gil_scoped_acquire gil;
  const nb::error_scope keeps_pending_exception;
  try {
    return nb::module_::import_(module).attr(function)(arguments...).ptr() == Py_True;
  } catch (const nb::python_error&) {
    return false;
  }
}

bool FollowCupy(bool on) { return CallPython("kernelgate._cupy_pool", "follow", on); }
void CollectGarbage() { CallPython("gc", "collect"); }

std::optional<Failure> Start(const std::vector<nb::bytes>& program_and_flags,
                             const std::vector<nb::bytes>& import_path, const nb::bytes& project,
                             const std::vector<nb::bytes>& packages,
                             const std::vector<nb::bytes>& hidden) {
  SetSourceFolders({project.c_str(), Strings(packages), Strings(hidden)});
  std::vector<std::string> words = Strings(program_and_flags);
  Session::Get().Embed(
      {words.at(0), Strings(import_path), NameCaller, KeywordOf, FollowCupy, CollectGarbage});
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  int argc = static_cast<int>(words.size());
  const nb::gil_scoped_release release;
  return Session::Get().Start(&argc, argv.data());
}

// An atexit function cannot change the exit code, and os._exit would lose what Python has yet to
// write. This ends the process once Python has shut down.
void SetExitCode(int code) {
  static int wanted = 0;
  wanted = code;
  Py_AtExit([] { std::exit(wanted); });
}

// The library that `kernelgate run` injects must find this core, and not load a second.
void PublishCore() {
  if (Dl_info core{}; dladdr(reinterpret_cast<void*>(&ExitCode), &core) != 0)
    dlopen(core.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

void BindOptions(nb::module_& module) {
  using Names = const std::vector<std::string>&;
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def("limit", [](Options& self, const std::string& text) { self.Limit(text); })
      .def("hot_cache", [](Options& self) { self.HotCache(); })
      .def("warm_up", [](Options& self, double seconds) { self.WarmUp(Seconds(seconds)); })
      .def("max_time", [](Options& self, double seconds) { self.MaxTime(Seconds(seconds)); })
      .def("precision", [](Options& self, double percent) { self.Precision(percent); })
      .def("samples", [](Options& self, int count) { self.Samples(count); })
      .def("counters", [](Options& self, Names names) { self.Counters(names); })
      .def("name", [](Options& self, const std::string& name) { self.Name(name); })
      .def("time", [](Options& self, const std::string& metric) { self.Time(metric); })
      .def("flops", [](Options& self, double count) { self.Flops(count); })
      .def("bytes", [](Options& self, double count) { self.Bytes(count); })
      .def("explain", [](Options& self) { self.Explain(); });
  nb::class_<Annotation>(module, "Annotation")
      .def("__init__",
           [](Annotation* self, const internal::Params& params, const internal::Values& counters) {
             internal::RequireOwnNames(counters);
             new (self) Annotation{params, counters};
           });
}

nb::list Activities(const Result& result) {
  nb::list all;
  const auto size = [](Dim3 of) { return nb::make_tuple(of.x, of.y, of.z); };
  for (const Activity& one : result.activities()) {
    all.append(nb::make_tuple(static_cast<int>(one.kind), Text(one.name), one.stream,
                              Texts(one.ranges), size(one.grid), size(one.block), one.bytes,
                              one.start.count(), one.duration.count()));
  }
  return all;
}

void BindResults(nb::module_& module) {
  nb::exception<Error>(module, "Error", PyExc_RuntimeError).attr("__module__") = "kernelgate";
  nb::enum_<Verdict>(module, "Verdict")
      .value("PASS", Verdict::kPass)
      .value("UNSURE", Verdict::kUnsure)
      .value("SKIPPED", Verdict::kSkipped)
      .value("FAIL", Verdict::kFail)
      .value("INVALID", Verdict::kInvalid);
  nb::enum_<Failure::Kind>(module, "Kind")
      .value("NOT_TRACED", Failure::Kind::kNotTraced)
      .value("SKIPPED", Failure::Kind::kSkipped)
      .value("FAILED", Failure::Kind::kFailed)
      .value("INVALID", Failure::Kind::kInvalid)
      .value("EMPTY_FILTER", Failure::Kind::kEmptyFilter)
      .value("EXHAUSTED", Failure::Kind::kExhausted)
      .value("FAULT", Failure::Kind::kFault);
  nb::class_<Failure>(module, "Failure")
      .def(nb::init<Failure::Kind, std::string>())
      .def_ro("kind", &Failure::kind)
      .def_prop_ro("message", [](const Failure& self) { return Text(self.message); });
  nb::class_<ShownRow>(module, "Row")
      .def_ro("verdict", &ShownRow::verdict)
      .def_ro("failure", &ShownRow::failure)
      .def_ro("limited", &ShownRow::limited)
      .def_ro("values", &ShownRow::values)
      .def_prop_ro("problems", [](const ShownRow& self) { return Texts(self.problems); })
      .def_prop_ro("breakdown", [](const ShownRow& self) { return Text(self.breakdown); });
  nb::class_<Result>(module, "Result")
      .def("name", [](const Result& self) { return Text(internal::NameOf(self)); })
      .def("read",
           [](const Result& self, const std::string& metric) {
             const auto [value, low, high] = self.Read(metric);
             return nb::make_tuple(value, low, high);
           })
      .def("values", &internal::ValuesOf)
      .def("quantile",
           [](const Result& self, double at) { return internal::TimeQuantile(self, at).count(); })
      .def("judge",
           [](const Result& self, const std::string& limit) {
             const Judgement judgement = self.Judge(limit);
             return nb::make_tuple(judgement.verdict, Text(judgement.explanation));
           })
      .def("verdict", &Result::verdict)
      .def("problems", [](const Result& self) { return Texts(self.problems()); })
      .def("warnings", [](const Result& self) { return Texts(self.warnings()); })
      .def("activities", Activities)
      .def("json", &internal::ToJson)
      .def("text_of_row", [](const Result& self) { return Text(internal::TextOfRow(self)); })
      .def("text", Printed<Result>);
  module.def("report", [](const std::vector<Result>& results) {
    const internal::Sweep sweep = internal::ReportSweep(results);
    nb::list rows;
    for (const internal::Sweep::Row& row : sweep.rows)
      rows.append(nb::make_tuple(Text(row.variant), row.time_vs_best, row.ranked_by));
    return nb::make_tuple(Text(sweep.text), Text(sweep.html), rows);
  });
}

void BindMeasuring(nb::module_& module) {
  module.def("start", Start);
  module.def(
      "check_gpu", [] { return Session::Get().CheckGpu(); }, WithoutGil());
  module.def(
      "check_required_gpu", [] { return Session::Get().CheckRequiredGpu(); }, WithoutGil());
  module.def(
      "holds_cupti", [] { return Session::Get().HoldsCupti(); }, WithoutGil());
  module.def("measure", Measure, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg().none());
  module.def("begin_trace", [](const Options& options, const Annotation& annotation) {
    NoteMeasuringThread();
    const nb::gil_scoped_release release;
    return Session::Get().BeginTrace(options, annotation);
  });
  module.def(
      "begin_aside", [] { return Session::Get().BeginAside(); }, WithoutGil());
  module.def("begin_first_call", [](bool of_rival, const Options& options) {
    NoteMeasuringThread();
    const nb::gil_scoped_release release;
    return Session::Get().BeginFirstCall(of_rival, options);
  });
  module.def(
      "drop_first_calls", [] { Session::Get().DropFirstCalls(); }, WithoutGil());
  // NOLINTBEGIN(performance-no-int-to-ptr)
  module.def("on_allocate", [](std::uintptr_t address, std::size_t bytes) {
    OnAllocate(reinterpret_cast<const void*>(address), bytes);
  });
  module.def("on_free",
             [](std::uintptr_t address) { OnFree(reinterpret_cast<const void*>(address)); });
  // NOLINTEND(performance-no-int-to-ptr)
  module.def(
      "end_trace", [](int trace) { return Session::Get().EndTrace(trace); }, WithoutGil());
  module.def(
      "drop_trace", [](int trace) { Session::Get().DropTrace(trace); }, WithoutGil());
  module.def("finish_at_exit", [] { return Session::Get().FinishAtExit(); });
  module.def("set_exit_code", SetExitCode);
  module.def("add_failure", [](const Failure& failure) { Session::Get().AddFailure(failure); });
}

// Rows that are on their way to xdist's controller.
std::vector<std::string> outbox;

void BindSuites(nb::module_& module) {
  using Names = const std::vector<std::string>&;
  module.def("flag_help", &internal::FlagHelp);
  module.def("supervised", [] { return Session::Get().supervised(); });
  module.def("quiet", [] { return Session::Get().quiet(); });
  module.def("strict", [] { return Session::Get().strict(); });
  module.def("wants_every_case", [] { return Session::Get().wants_every_case(); });
  module.def("keep_rows", [] {
    Session::Get().KeepRows();
    Session::Get().Listen([](const ShownRow& /*row*/) {});  // Rows of one name get numbers.
  });
  module.def("plan", [](Names all, Names chosen) {
    return Session::Get().Plan({internal::Suite::Of::kTests, all, chosen, true});
  });
  module.def("enter_case", [](const std::string& name, const std::string& parent) {
    internal::Case which{name};
    which.parent = parent;
    Session::Get().EnterCase(which);
  });
  module.def("begin_case", [](const std::string& name) {
    NoteMeasuringThread();
    const nb::gil_scoped_release release;
    Session::Get().BeginCase({name});
  });
  module.def(
      "drop_case_trace", [] { return Session::Get().DropCaseTrace(); }, WithoutGil());
  module.def(
      "end_case", [](const std::optional<Failure>& own) { return Session::Get().EndCase(own); },
      nb::arg().none(), WithoutGil());
  module.def("ask_for_restart", [] { Session::Get().AskForRestart(); });
  module.def("failure", [] { return Session::Get().failure(); });
  module.def("finish", [] {
    std::ostringstream text;
    Session::Get().PrintRows(text);
    Session::Get().Finish(text);
    return Text(text.str());
  });

  module.def("send_rows", [] {
    Session::Get().SendRows([](const std::string& row) { outbox.push_back(row); });
  });
  module.def("take_sent_rows", [] { return std::exchange(outbox, {}); });
  module.def("receive_row", [](const std::string& row) { Session::Get().ReceiveRow(row); });
  module.def("set_companions",
             [](const std::vector<unsigned>& ids) { Session::Get().SetCompanions(ids); });
  module.def(
      "await_gpu", [] { Session::Get().AwaitGpu(); }, WithoutGil());
}

}  // namespace
}  // namespace kernelgate::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is nanobind's.
NB_MODULE(_core, module) {
  nanobind::set_leak_warnings(false);  // Results in a traceback or a notebook live to the end.
  kernelgate::python::PublishCore();
  kernelgate::python::BindOptions(module);
  kernelgate::python::BindResults(module);
  kernelgate::python::BindMeasuring(module);
  kernelgate::python::BindSuites(module);
}
