# A newcomer waits for this to compile, and it runs in an instant either way.
add_compile_options(-O0)

add_library(recording STATIC recording.cpp)
target_include_directories(recording PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(recording PUBLIC kernelgate_internals PRIVATE nlohmann_json::nlohmann_json)

add_executable(record record.cpp)
target_link_libraries(record PRIVATE recording sample_benchmarks)

add_executable(replay replay.cpp)
target_link_libraries(replay PRIVATE recording)
