# To add a kernel, put it and its benchmark in a file like example.cu, and list that file here.
add_library(sample_benchmarks OBJECT
  known_lengths.cpp
  matrices.cpp
  streams.cpp
  vectors.cpp
)
target_link_libraries(sample_benchmarks PUBLIC sample_kernels kernelgate::benchmark)

add_executable(samples)
target_link_libraries(samples PRIVATE sample_benchmarks kernelgate::benchmark_main)
kernelgate_discover_benchmarks(samples LIMITS limits.yaml)

add_executable(example example.cu)
target_link_libraries(example PRIVATE kernelgate::benchmark_main)
kernelgate_discover_benchmarks(example)

add_executable(tutorial tutorial.cu)
target_link_libraries(tutorial PRIVATE kernelgate::benchmark_main)
kernelgate_discover_benchmarks(tutorial)

add_executable(gallery gallery.cpp)
target_link_libraries(gallery PRIVATE gallery_kernels kernelgate::benchmark_main)

add_subdirectory(recording)
add_subdirectory(yardstick)
