# shellcheck shell=bash
# Shared by the scripts beside it: installs what is missing, and builds.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 2
build=${BUILD_DIR:-build}
jobs=$(nproc)

die() {
  echo "$0: $*" >&2
  exit 2
}

# Each argument is PACKAGE:COMMAND or PACKAGE:HEADER. Whatever provides the second part will do.
need() {
  local entry proof missing=()
  for entry in "$@"; do
    proof=${entry#*:}
    if [[ $proof == */* ]]; then
      printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$proof" |
        "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1 || missing+=("${entry%%:*}")
    else
      command -v "$proof" >/dev/null || missing+=("${entry%%:*}")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  command -v apt-get >/dev/null ||
    die "Install your system's equivalents of these Debian packages, and run again: ${missing[*]}"
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    if [[ -t 0 ]]; then as_root=(sudo "${as_root[@]}"); else as_root=(sudo -n "${as_root[@]}"); fi
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || true # One broken source need not stop the install.
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    die "Packages could not be installed. As root, run: apt-get install ${missing[*]}"
}

# Puts cuobjdump and nvdisasm on PATH, from NVIDIA's wheels where the toolkit lacks them.
need_code_tools() {
  local wheels
  wheels=$(realpath -m "$build")/code-tools
  PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin:$wheels/nvidia/cu13/bin
  if command -v cuobjdump >/dev/null && command -v nvdisasm >/dev/null; then return; fi
  python3 -m pip --version >/dev/null 2>&1 || need python3-pip:pip3
  python3 -m pip install --quiet --disable-pip-version-check --retries 1 --no-deps --target "$wheels" \
    'nvidia-cuda-cuobjdump<14' 'nvidia-cuda-nvdisasm<14' ||
    echo "$0: cuobjdump and nvdisasm could not be installed, so machine code is not checked." >&2
}

# Arguments go to CMake.
configure() {
  PATH=$PATH:${CUDA_PATH:-/usr/local/cuda}/bin
  command -v nvcc >/dev/null ||
    die "nvcc is missing. Install the CUDA Toolkit 12 or 13" \
      "(https://developer.nvidia.com/cuda-downloads), and put its bin folder on PATH."
  need "g++:${CXX:-g++}" cmake:cmake ninja-build:ninja
  need libbenchmark-dev:benchmark/benchmark.h libgtest-dev:gtest/gtest.h \
    libgmock-dev:gmock/gmock.h libfmt-dev:fmt/format.h nlohmann-json3-dev:nlohmann/json.hpp \
    libcli11-dev:CLI/CLI.hpp libyaml-cpp-dev:yaml-cpp/yaml.h
  CMAKE_GENERATOR=Ninja cmake -S . -B "$build" --log-level=WARNING "$@" ||
    die "CMake failed, as it says above. kernelgate needs CMake 3.25 and CUDA 12, or later."
}

# Arguments are targets; the default is all of them.
compile() {
  cmake --build "$build" --parallel "$jobs" --target "${@:-all}" || die "The build failed."
}
