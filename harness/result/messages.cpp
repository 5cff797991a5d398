// The catalogue of messages. {0} is an argument, and {Reset} the frontend's name for that option.

#include "result/messages.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/option_names.hpp"

namespace kernelgate::internal {
namespace {

constexpr Message::Severity kNote = Message::Severity::kNote;
constexpr Message::Severity kUnsure = Message::Severity::kUnsure;
constexpr Message::Severity kInvalid = Message::Severity::kInvalid;

struct Wording {
  MessageKind kind;
  const char* name;
  Message::Severity severity;
  const char* text;
  const char* advice_for_measure = "";
  const char* advice_for_others = "";  // Whose users have no Options.
};

constexpr std::initializer_list<Wording> kCatalogue = {
    {MessageKind::kOther, "other", kNote, "{0}"},

    {MessageKind::kNoWork, "no_work", kInvalid,
     "The body did no GPU work: no kernel, copy or memset ran in any measured call. Launch the "
     "work inside the body, on every call; capturing a graph does not run it."},
    {MessageKind::kNothingToTime, "nothing_to_time", kInvalid,
     "No kernel, copy or memset ran, so there is no time. Limit a count instead."},
    {MessageKind::kMostlyNoWork, "mostly_no_work", kInvalid,
     "Most calls did no GPU work, so it has no time.",
     " If the body keeps a result from call to call, clear that with {Reset}.",
     " Limit a count instead."},
    {MessageKind::kNoRoomToFlush, "no_room_to_flush", kInvalid,
     "{0} Times are invalid; counts still stand."},
    {MessageKind::kInterrupted, "interrupted", kInvalid,
     "Another process{0} is using the GPU: it interrupts kernels for {1}. Times are invalid; "
     "counts still stand. Stop it, or choose a free GPU."},
    {MessageKind::kOtherProcess, "other_process", kInvalid,
     "Another process (pid {0}) holds the GPU. Times are invalid; counts still stand. Stop it, "
     "choose a free GPU, or set KERNELGATE_ALLOW_IDLE_PROCESSES=1 if it does no work."},
    {MessageKind::kSharedThroughMps, "shared_through_mps", kInvalid,
     "The GPU is shared through MPS, and other clients can slow kernels unseen. Times are "
     "invalid; counts still stand. Stop the other clients, or the MPS daemon."},
    {MessageKind::kLaunchBlocking, "launch_blocking", kInvalid,
     "CUDA_LAUNCH_BLOCKING is set, so each launch waits for its kernel and nothing overlaps. "
     "Times are invalid; counts still stand. Unset it."},
    {MessageKind::kDeviceLaunch, "device_launch", kInvalid,
     "{0} can launch kernels or graphs from the device, and CUPTI does not record those. Times "
     "and counts of GPU work are unknown. Launch that work from the host to measure it."},
    {MessageKind::kPrefetch, "prefetch", kInvalid,
     "It prefetches managed memory, and kernelgate has no record of that work. Times are "
     "invalid; counts still stand.",
     " Prefetch outside the body, as in {Reset}.", " Prefetch outside the measured code."},
    {MessageKind::kTurnsOnGpu, "turns_on_gpu", kInvalid,
     "Several of the program's processes worked on one GPU at once, so each one's kernels "
     "include the others' turns. Times are invalid; counts still stand. Give each process a GPU "
     "of its own."},
    {MessageKind::kUnsteadyClock, "unsteady_clock", kInvalid,
     "The system clock was set or slewed meanwhile, which stretches the GPU's timestamps. Times "
     "are invalid; counts still stand. Run it again once the clock has settled."},
    {MessageKind::kHiddenWork, "hidden_work", kInvalid,
     "In every call the GPU is held up for {0} or more by work that leaves no record, so its "
     "times are invalid. Look for launches from the device, migrations of managed memory, or "
     "waits for another process, and do those outside the measured code."},

    {MessageKind::kFirstCall, "first_call", kUnsure,
     "The first call took {0} on the GPU, far longer than any later one. If the body works on its "
     "own output, restore its input with {Reset}. If that call only sets things up, make it "
     "before measuring."},
    {MessageKind::kDrift, "drift", kUnsure,
     "gpu_time drifted from {0} to {1} during sampling. Let it settle with --gpu_warmup=1s.",
     " If the body changes its own input, restore that with {Reset}."},
    {MessageKind::kThrottled, "throttled", kUnsure,
     "The GPU was throttled ({0}), with the SM clock down to {1}. For a time that it can sustain, "
     "use a warm-up such as --gpu_warmup=3s."},
    {MessageKind::kRateOverPeak, "rate_over_peak", kUnsure,
     "{0}, by more than {1} can explain. Check the amount that was given for one call",
     ", and use {Verify} to see that the body does all of its work.", "."},
    {MessageKind::kRangeLeftOpen, "range_left_open", kUnsure,
     "An entry was still open when its process ended, so it holds all later work and entries. "
     "Check that the range is ended on every path."},
    {MessageKind::kProcessesLeft, "processes_left", kUnsure,
     "The program left processes running ({0}). Any GPU work that they start is missed; have it "
     "wait for them."},
    {MessageKind::kNoRivalTime, "no_rival_time", kUnsure, "Versus '{0}' has no time: {1}"},

    {MessageKind::kCallsDiffer, "calls_differ", kNote,
     "Its calls take from {1} to {2} of {0}, and the row gives their mean.",
     " If the body changes its own input, restore that with {Reset}."},
    {MessageKind::kOutlier, "outlier", kNote,
     "One call took {0} on the GPU, and is left out of the time. If that recurs, measure more "
     "calls."},
    {MessageKind::kCountsVary, "counts_vary", kNote,
     "The work varies from call to call: {0}. Counters show the largest.",
     " To repeat the same work, restore the body's state with {Reset}."},
    {MessageKind::kHostBound, "host_bound", kNote,
     "The host is the bound: the GPU works for {0} in a span of {1}, and gpu_time leaves out the "
     "rest. Launch less, wait less, or capture the work in a graph."},
    {MessageKind::kPoolEmptied, "pool_emptied", kNote,
     "The wait after each call empties the memory pool, so host_time includes filling it again. "
     "Raise the pool's cudaMemPoolAttrReleaseThreshold to measure without that."},
    {MessageKind::kClockMoved, "clock_moved", kNote,
     "The SM clock moved between {0} and {1} during sampling, as when throttling sets in. Let it "
     "settle with --gpu_warmup=3s."},
    {MessageKind::kProcessesUnknown, "processes_unknown", kNote,
     "Other processes could not be looked up ({0}). Check with nvidia-smi."},
    {MessageKind::kEarlyCupti, "early_cupti", kNote,
     "This is the first release of CUPTI 13.0, which can hang or crash when tracing stops. "
     "Install CUDA 13.0 Update 1 or later."},
    {MessageKind::kBetweenEvents, "between_events", kNote,
     "Only the work between the benchmark's events is counted."},
    {MessageKind::kEventsIgnored, "events_ignored", kNote,
     "All of the loop is counted. For only the work between events, have each iteration read one "
     "pair and report that time."},
    {MessageKind::kOneIteration, "one_iteration", kNote,
     "Its loop has only one iteration, so what it does only at first is counted in full. Give it "
     "more, by --benchmark_min_time or Iterations()."},
    {MessageKind::kRatesOverGpuTime, "rates_over_gpu_time", kNote,
     "Its own rates allow {0} for an iteration, less than the GPU takes. For limits, they are "
     "taken over gpu_time."},
    {MessageKind::kRatesOfPart, "rates_of_part", kNote,
     "Its own rates allow {0} for an iteration, less than the GPU takes. Check that they count "
     "only the work of the time that it reports."},
    {MessageKind::kRateFromCache, "rate_from_cache", kNote,
     "{0}, as {1} can stay in the L2 cache of {2}."},
    {MessageKind::kRateOfTensorCores, "rate_of_tensor_cores", kNote,
     "{0}. That takes sparse data or fewer than 16 bits; otherwise check the amount that was given "
     "for one call."},
    {MessageKind::kNoLineInfo, "no_line_info", kNote,
     "To see source lines, compile the kernels with -lineinfo. It does not change their code."},
    {MessageKind::kWorkOutsideRanges, "work_outside_ranges", kNote,
     "A process did GPU work but entered no matching range, so that work is in no row. A range "
     "covers only its own process."},
    {MessageKind::kRivalElsewhere, "rival_elsewhere", kNote, "Versus '{0}' ran on {1}."},
    {MessageKind::kNoCounter, "no_counter", kNote, "No {0}: {1}"},
};

template <typename Chosen>
const Wording& Find(const Chosen& is_chosen) {
  const Wording* const found = std::find_if(kCatalogue.begin(), kCatalogue.end(), is_chosen);
  return found != kCatalogue.end() ? *found : *kCatalogue.begin();
}

const Wording& WordingOf(MessageKind kind) {
  return Find([&](const Wording& one) { return one.kind == kind; });
}

}  // namespace

Message Say(MessageKind kind, Origin origin, const std::vector<std::string>& arguments) {
  const Wording& wording = WordingOf(kind);
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  for (const std::string& argument : arguments) store.push_back(argument);
  for (const char* option : {"Reset", "Verify"})
    store.push_back(fmt::arg(option, OptionName(option)));
  const char* const advice =
      origin == Origin::kMeasure ? wording.advice_for_measure : wording.advice_for_others;
  return {kind, wording.severity, fmt::vformat(std::string(wording.text) + advice, store)};
}

const char* Name(MessageKind kind) { return WordingOf(kind).name; }

MessageKind MessageKindNamed(std::string_view name) {
  return Find([&](const Wording& one) { return one.name == name; }).kind;
}

}  // namespace kernelgate::internal
