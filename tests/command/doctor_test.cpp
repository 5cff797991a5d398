#include "command/doctor.hpp"

#include <cstdlib>
#include <sstream>

#include "gpu/cupti_places.hpp"
#include "tests/support/fake_meter.hpp"

namespace kernelgate::internal {
namespace {

class Doctor : public FakeMeter {
 protected:
  Exited Consult() {
    std::ostringstream out;
    const Verdict verdict = RunDoctor(gpu, settings, out);
    return {ExitCode(verdict), out.str(), ""};
  }
};

TEST_F(Doctor, PassesAHealthyMachineWithALineForEachCheck) {
  EXPECT_THAT(Consult(),
              ExitsWith(0, "ok   driver", "ok   devices", "ok   CUPTI", "ok   versions",
                        "ok   profiler", "ok   memory", "ok   processes", "ok   throttling",
                        "ok   MIG", "ok   MPS", "waits 20 us reads 20 us", "ok   counters"));
}

TEST_F(Doctor, SkipsWithoutAGpuUnlessOneIsRequired) {
  gpu.absent = "no driver";
  EXPECT_THAT(Consult(), ExitsWith(77, "skip devices", "cannot measure"));
  settings.required = true;
  EXPECT_THAT(Consult(), ExitsWith(2, "FAIL devices"));
}

TEST_F(Doctor, OnlyWarnsOfWhatLeavesTimesTrue) {
  gpu.devices[0].name += " MIG 1g.10gb";
  gpu.no_counters = "Denied.";
  gpu.throttling = {"temperature"};
  gpu.installation.toolkit_cuda = 13010;
  EXPECT_THAT(Consult(),
              ExitsWith(0, "warn MIG", "warn counters", "warn throttling", "warn versions"));
}

TEST_F(Doctor, FailsWithTheLibrarysOwnExplanations) {
  gpu.Share(0, 9);
  EXPECT_THAT(Consult(), ExitsWith(2, "FAIL processes    " + Reason(Take(Kernel(5us)))));
  gpu.tracer_problem = "Another tool holds CUPTI.";
  gpu.free_bytes = 10;
  gpu.installation.driver_cuda = 12080;
  EXPECT_THAT(Consult(), ExitsWith(2, "FAIL profiler     Another tool", "FAIL memory",
                                   "FAIL versions", "FAIL test kernel"));
}

TEST(RealDoctor, WarnsWithoutTheToolsForMachineCode) {
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "doctor"},
                         {"CUDA_VISIBLE_DEVICES=", "PATH=/none", "CUDA_PATH=/none"}),
              ExitsWith(77, "warn code tools", "nvidia-cuda-nvdisasm"));
}

TEST(RealDoctor, SaysWhereItFoundOrSoughtCupti) {
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "doctor"}, {"CUDA_VISIBLE_DEVICES="}),
              ExitsWith(77, " CUPTI        /"));
  EXPECT_THAT(RunProgram({KERNELGATE_CLI, "doctor"},
                         {"CUDA_VISIBLE_DEVICES=", "KERNELGATE_CUPTI=/no/cupti.so"}),
              ExitsWith(77, "Tried: /no/cupti.so."));
}

TEST(CuptiPlaces, CoverToolkitsCondaAndPip) {
  const TempFolder folder;
  const std::string wheel = "lib/python3.12/site-packages/nvidia/cu13/lib/";
  const std::string name = "libcupti.so.13";
  std::filesystem::create_directories(folder / wheel);
  folder.Write(wheel + name, "");
  setenv("VIRTUAL_ENV", (folder / ".").c_str(), 1);
  setenv("CONDA_PREFIX", "/conda", 1);
  setenv("CUDA_HOME", "/kit", 1);
  EXPECT_THAT(CuptiPlaces(name),
              testing::IsSupersetOf({"/kit/extras/CUPTI/lib64/" + name, "/conda/lib/" + name,
                                     folder / ("./" + wheel + name)}));
}

}  // namespace
}  // namespace kernelgate::internal
