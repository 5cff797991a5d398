#include "gpu/cupti_places.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace kernelgate::internal {
namespace {

void AddMatches(const std::string& pattern, std::vector<std::string>& places) {
  glob_t matches{};
  glob(pattern.c_str(), GLOB_NOCHECK | GLOB_NOESCAPE, nullptr, &matches);
  for (std::size_t i = 0; i < matches.gl_pathc; ++i) {
    if (std::count(places.begin(), places.end(), matches.gl_pathv[i]) == 0) {
      places.emplace_back(matches.gl_pathv[i]);
    }
  }
  globfree(&matches);
}

std::vector<std::string> Roots(std::initializer_list<const char*> variables, const char* last) {
  std::vector<std::string> roots;
  for (const char* variable : variables) {
    const char* const root = std::getenv(variable);
    if (root != nullptr && *root != '\0') roots.emplace_back(root);
  }
  roots.emplace_back(last);
  return roots;
}

// In a wheel, this library is PACKAGES/kernelgate/lib/libkernelgate.so.
std::vector<std::string> AmongPackages(const std::string& name) {
  namespace fs = std::filesystem;
  std::vector<std::string> folders = PackageFolders();
  if (Dl_info self{}; dladdr(reinterpret_cast<void*>(&PackageFolders), &self) != 0)
    folders.push_back(fs::path(self.dli_fname).replace_filename("../..").lexically_normal());
  std::vector<std::string> places;
  for (const fs::path folder : folders) {
    for (const char* package : {"cu13", "cuda_cupti"}) {
      std::error_code ignored;
      const fs::path place = folder / "nvidia" / package / "lib" / name;
      if (fs::exists(place, ignored)) places.push_back(place);
    }
  }
  return places;
}

}  // namespace

std::vector<std::string>& PackageFolders() {
  static auto& folders = *new std::vector<std::string>;
  return folders;
}

std::vector<std::string> CuptiPlaces(const std::string& name) {
  std::vector<std::string> places = AmongPackages(name);
  // The bare name covers a distribution's packages and LD_LIBRARY_PATH.
  places.insert(places.end(), {KERNELGATE_CUPTI_FOLDER "/" + name, name});
  const auto add = [&](const std::string& folder) { AddMatches(folder + "/" + name, places); };
  for (const std::string& toolkit : Roots({"CUDA_HOME", "CUDA_PATH"}, "/usr/local/cuda")) {
    add(toolkit + "/lib64");
    add(toolkit + "/extras/CUPTI/lib64");
  }
  for (const std::string& prefix : Roots({"CONDA_PREFIX", "VIRTUAL_ENV"}, "/usr/local")) {
    add(prefix + "/lib");
    add(prefix + "/lib/python3*/*-packages/nvidia/*/lib");
  }
  return places;
}

}  // namespace kernelgate::internal
