#include "gpu/untraced_graphs.hpp"

#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

std::string ProblemAfter(UntracedGraphs& graphs, std::initializer_list<const char*> functions) {
  for (const char* function : functions) graphs.Note(function);
  return graphs.Take().value_or("");
}

TEST(ConditionalGraphs, AreRefusedWhereCuptiMissesTheirBodies) {
  UntracedGraphs graphs(22);
  EXPECT_EQ(ProblemAfter(graphs, {"cuGraphLaunch"}), "");
  EXPECT_EQ(ProblemAfter(graphs, {"cudaGraphConditionalHandleCreate", "cuLaunchKernel"}), "");
  EXPECT_THAT(ProblemAfter(graphs, {"cuGraphLaunch_ptsz"}), Says("conditional nodes", "CUDA 12.8"));
  EXPECT_EQ(ProblemAfter(graphs, {"cuLaunchKernel"}), "");
}

TEST(ConditionalGraphs, AreMeasuredWhereCuptiTracesThem) {
  for (const std::uint32_t version : {26U, 130001U}) {
    UntracedGraphs graphs(version);
    EXPECT_EQ(ProblemAfter(graphs, {"cuGraphConditionalHandleCreate", "cuGraphLaunch"}), "");
  }
}

}  // namespace
}  // namespace kernelgate::internal
