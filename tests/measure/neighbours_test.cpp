#include <unistd.h>

#include <thread>

#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Neighbours : public FakeMeter {
 protected:
  // Why a kernel on the first device has no valid time, beside these holders.
  std::string ReasonBeside(const GpuProcesses& holders) {
    gpu.SetProcesses(0, holders);
    return Reason(Take(Kernel(5us)));
  }

  // Comes and goes within the first call.
  Body VisitedBody() {
    return [this, visited = false]() mutable {
      gpu.Launch("kernel", 5us);
      if (std::exchange(visited, true)) return;
      gpu.Share(0, 77);
      std::this_thread::sleep_for(500ms);
      gpu.SetProcesses(0, {});
    };
  }

  const unsigned own = static_cast<unsigned>(getpid());
};

TEST_F(Neighbours, AreNoticedThoughTheyAreGoneByTheEnd) {
  EXPECT_THAT(Reason(Take(VisitedBody())), Says("pid 77"));
  EXPECT_THAT(TraceOnce(VisitedBody()).seen.why_untimed, Says("pid 77"));
  const int test = meter.BeginWhole();
  VisitedBody()();
  EXPECT_THAT(meter.EndWhole(test).seen.why_untimed, Says("pid 77"));
  EXPECT_EQ(Reason(Take(Kernel(5us))), "");
}

TEST_F(Neighbours, CountOnEachDeviceThatTheBodyUsesAndOnNoOther) {
  gpu.devices.push_back({"Fake A100", "8.0", 1e12, "1"});
  gpu.Share(1, 77);
  EXPECT_EQ(Reason(Take(Kernel(5us))), "");
  const Body on_second = Kernel(5us, {0, 1, false, {}, 7, 1});
  const Measurement second = Take(on_second);
  EXPECT_THAT(Reason(second), Says("pid 77"));
  EXPECT_EQ(Details(second).device.name, "Fake A100");
  const Measurement both = Take([&] {
    on_second();
    gpu.Launch("kernel", 5us);
  });
  EXPECT_THAT(Reason(both), Says("pid 77"));
  EXPECT_EQ(Details(both).device.name, "Fake A100 + Fake H100");
}

TEST_F(Neighbours, AreFoundEvenWhereAContainerHidesOurId) {
  EXPECT_EQ(ReasonBeside({{own}}), "");
  EXPECT_EQ(ReasonBeside({{own + 1}}), "");
  EXPECT_THAT(ReasonBeside({{own + 1, own + 2}}), Says("Another process"));
  EXPECT_THAT(ReasonBeside({{own + 1, own + 1}}), Says("Another process"));
}

TEST_F(Neighbours, UnderMpsAreNeverTakenForIdle) {
  settings.idle = IdleProcesses::kAllow;
  gpu.devices[0].under_mps = true;
  const unsigned server = own + 1;
  EXPECT_THAT(ReasonBeside({{server}, {own, own + 2}}), Says("shared through MPS"));
  EXPECT_THAT(ReasonBeside({{server}, {}}), Says("shared through MPS"));
  settings.idle = IdleProcesses::kRefuse;
  EXPECT_EQ(ReasonBeside({{server}, {own}}), "");
  EXPECT_EQ(ReasonBeside({{server, own}, {own}}), "");
}

}  // namespace
}  // namespace kernelgate::internal
