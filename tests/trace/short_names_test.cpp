#include "trace/short_names.hpp"

#include "result/selectors.hpp"
#include "tests/support/matchers.hpp"

namespace kernelgate::internal {
namespace {

std::vector<std::string> ShownTogether(const std::vector<std::string>& kernels) {
  std::vector<Work> lines(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) lines[i].key.name = kernels[i];
  const std::map<std::string, std::string> names = DisplayNames(lines);
  std::vector<std::string> shown;
  shown.reserve(kernels.size());
  for (const std::string& kernel : kernels) shown.push_back(names.at(kernel));
  return shown;
}

TEST(ShortName, IsThePlainNameWhereThatFits) {
  EXPECT_EQ(DisplayName("void (anonymous namespace)::scan<4>(int (*)(int))"), "scan<4>");
  EXPECT_THAT(ShownTogether({"a(int)", "f(int)", "f(float)"}),
              ElementsAre("a", "f(int)", "f(float)"));
}

TEST(ShortName, KeepsWhatTellsKernelsApart) {
  const auto gemm = [](const std::string& middle) {
    return "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize32x32x8_stage3_warpsize1x2x1_ffma_"
           "aligna4_alignc4_" +
           middle + "_kernel__5x_cublas";
  };
  EXPECT_THAT(ShownTogether({gemm("execute"), gemm("execute_split_k")}),
              ElementsAre(Says("sm80_xmma_gemm", "execute_kernel"), Says("execute_split")));
  const auto each = [](const std::string& functor) {
    return "void at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<float, "
           "float, float, at::native::binary_internal::" +
           functor + "<float> >, std::array<char*, 3ul> >(int)";
  };
  EXPECT_THAT(ShownTogether({each("MulFunctor"), each("DivFunctor")}),
              ElementsAre(Says("elementwise", "MulFunctor"), Says("elementwise", "DivFunctor")));
}

TEST(ShortName, IsNeverSharedAndStillSelectsItsKernel) {
  std::set<std::string> shown;
  for (int i = 0; i < 1000; ++i) {
    const std::string kernel =
        "void cub::Sort<" + std::string(200, 'x') + std::to_string(i) + ">()";
    const std::string name = DisplayName(kernel);
    EXPECT_LE(name.size(), 88);
    EXPECT_TRUE(SelectsKernel(name, kernel));
    shown.insert(name);
  }
  EXPECT_EQ(shown.size(), 1000);
}

// A limit may name the tag. The eight lengths leave every number of bytes for the last word.
TEST(ShortName, EndsInTheSameTagInEveryBuild) {
  std::size_t length = 200;
  for (const char* tag :
       {"#30cc85", "#f58fd6", "#60678f", "#eb4328", "#a149e2", "#79824b", "#bdc545", "#2b1670"}) {
    EXPECT_THAT(DisplayName("void Sort<" + std::string(length++, 'x') + "\u00e9>()"),
                testing::EndsWith(tag));
  }
}

TEST(ShortNames, KeepTheOperationThatALibraryWraps) {
  const std::string name =
      "void at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl_nocast<at::native::"
      "BinaryFunctor<float, float, float, at::native::binary_internal::MulFunctor<float> > >(at::"
      "TensorIteratorBase&, at::native::BinaryFunctor<float, float, float, at::native::"
      "binary_internal::MulFunctor<float> > const&)::{lambda(int)#1}>(int)";
  EXPECT_THAT(DisplayName(name), Says("elementwise_kernel", "MulFunctor"));
}

}  // namespace
}  // namespace kernelgate::internal
