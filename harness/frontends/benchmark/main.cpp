#include <iostream>

#include "kernelgate/benchmark.hpp"
#include "kernelgate/detail/session.hpp"

int main(int argc, char** argv) {
  using kernelgate::internal::Session;
  kernelgate::internal::Session::Get().NoteOwnMain();
  kernelgate::Initialize(&argc, argv);
  if (argc == 1) return kernelgate::RunBenchmarks();
  Session::Get().AddFailure(kernelgate::internal::Invalid(std::string("Unknown argument '") +
                                                          argv[1] + "'. --help lists the flags."));
  return kernelgate::ExitCode(Session::Get().Finish(std::cerr));
}
