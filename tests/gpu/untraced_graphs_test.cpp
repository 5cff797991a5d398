#include "gpu/untraced_graphs.hpp"

#include <cupti.h>

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

class ConditionalGraphs : public testing::Test {
 protected:
  void Instantiate(CUgraphExec executable, CUgraph graph) {
    const cuGraphInstantiateWithFlags_params parameters{&executable, graph, 0};
    graphs_.Note("cuGraphInstantiateWithFlags", &parameters);
  }

  std::string ProblemOfLaunch(CUgraphExec executable, const char* function = "cuGraphLaunch") {
    const cuGraphLaunch_params parameters{executable, nullptr};
    graphs_.Note(function, &parameters);
    return graphs_.Take().value_or("");
  }

  std::array<char, 4> handles{};
  CUgraph plain = reinterpret_cast<CUgraph>(&handles[0]);
  CUgraph loop = reinterpret_cast<CUgraph>(&handles[1]);
  CUgraphExec first = reinterpret_cast<CUgraphExec>(&handles[2]);
  CUgraphExec second = reinterpret_cast<CUgraphExec>(&handles[3]);

 private:
  UntracedGraphs graphs_{[this](CUgraph graph) { return graph == loop; }};
};

TEST_F(ConditionalGraphs, AreRefusedWhilePlainOnesAreMeasured) {
  Instantiate(first, loop);
  Instantiate(second, plain);
  EXPECT_THAT(ProblemOfLaunch(first), Says("has conditional nodes", "CUDA 12.8"));
  EXPECT_THAT(ProblemOfLaunch(first, "cuGraphLaunch_ptsz"), Says("has conditional nodes"));
  EXPECT_EQ(ProblemOfLaunch(second), "");
  EXPECT_EQ(ProblemOfLaunch(first, "cuLaunchKernel"), "");
}

TEST_F(ConditionalGraphs, MayBeAmongThoseMadeBeforeTheStart) {
  EXPECT_THAT(ProblemOfLaunch(first), Says("before kernelgate started", "Initialize"));
}

TEST_F(ConditionalGraphs, AreToldFromAnEarlierGraphWithTheSameHandle) {
  Instantiate(first, plain);
  Instantiate(first, loop);
  EXPECT_THAT(ProblemOfLaunch(first), Says("has conditional nodes"));
  Instantiate(first, plain);
  EXPECT_EQ(ProblemOfLaunch(first), "");
}

TEST_F(ConditionalGraphs, AreMissedFromCuda12Point3UntilPoint8) {
  for (const std::uint32_t version : {21U, 24U}) EXPECT_TRUE(MissesConditionalNodes(version));
  for (const std::uint32_t version : {20U, 26U, 130001U}) {
    EXPECT_FALSE(MissesConditionalNodes(version));
  }
}

}  // namespace
}  // namespace kernelgate::internal
