// Stands for an unmodified CUDA program, on a fake GPU. Each argument is a step that it takes.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <map>
#include <thread>

#include "session/process.hpp"
#include "tests/support/fake_gpu.hpp"

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  using kernelgate::Direction;
  auto owner = std::make_unique<kernelgate::internal::FakeGpu>();
  auto& gpu = *owner;
  kernelgate::internal::UseGpu(std::move(owner));

  std::vector<std::uint64_t> blocks;
  const std::map<std::string, std::function<void()>> steps = {
      {"start", kernelgate::internal::kernelgate_trace_program},
      {"share", [&] { gpu.Share(0, 77); }},
      {"unshare", [&] { gpu.SetProcesses(0, {}); }},
      {"launch", [&] { gpu.Launch("work", 5us); }},
      {"copy",
       [&] { gpu.Copy(Direction::kDeviceToHost, 4, 1us, kernelgate::MemoryKind::kPageable); }},
      {"long", [&] { gpu.Launch("work", 500us); }},
      {"beside",
       [&] {
         gpu.Launch("work", 500us, {0, 2});
       }},
      {"malloc", [&] { blocks.push_back(gpu.Malloc(4 << 20)); }},
      {"free",
       [&] {
         gpu.Free(blocks.back());
         blocks.pop_back();
       }},
      {"wait", [&] { gpu.Wait(); }},
      {"stall", [&] { gpu.Sleep(200us); }},
      {"later", [&] { gpu.Sleep(1ms); }},
      {"parent",
       [&] {
         gpu.Launch("parent", 5us, {0, 1, false, {}, 0, 0, 1, true});
       }},
      {"slew", [&] { gpu.slew = 0.05; }},
      {"range", [&] { gpu.ranges = {"step"}; }},
      {"enter", [&] { gpu.Enter("forward"); }},
      {"inner", [&] { gpu.Enter("inner"); }},
      {"leave", [&] { gpu.Leave(); }},
      {"helper", [&] { std::thread([&] { gpu.ReadBack(); }).join(); }},
      {"peer",
       [&] {
         std::thread([&] {
           gpu.Enter("forward");
           gpu.Leave();
         }).join();
       }},
      {"fault", [&] { gpu.faulted = true; }},
      {"refused", [&] { gpu.failed_call = "The launch of work failed."; }},
      {"profile", [&] { gpu.records_taken = true; }},
      {"subscribed", [&] { gpu.tracer_problem = "Another tool holds CUPTI."; }},
      {"pause", [] { std::this_thread::sleep_for(600ms); }},
      {"hang", [] { std::this_thread::sleep_for(60s); }},
      {"say", [] { std::cout << "ready\n"
                             << std::flush; }},
      {"fork", [] { fork() == 0 ? std::exit(0) : static_cast<void>(wait(nullptr)); }},
      {"fail", [] { std::exit(3); }},
      {"_exit", [] { _exit(0); }},
      {"quick_exit", [] { std::quick_exit(0); }},
      {"terminate", [] { std::raise(SIGTERM); }},
      {"abort", [] { std::abort(); }},
      {"kill", [] { std::raise(SIGKILL); }},
  };
  for (int i = 1; i < argc; ++i) steps.at(argv[i])();
}
