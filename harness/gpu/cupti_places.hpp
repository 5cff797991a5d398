#pragma once

#include <string>
#include <vector>

namespace kernelgate::internal {

/// The folders from which the process's interpreter imports packages, if it is one.
std::vector<std::string>& PackageFolders();

/// Where to look for the library of this name, in order: among those packages and the ones around a
/// wheel of kernelgate, in the toolkit that built kernelgate, on the loader's path, in other
/// toolkits, and in conda and pip environments. Of the later ones, a pattern that matches nothing
/// stands as it is.
std::vector<std::string> CuptiPlaces(const std::string& name);

}  // namespace kernelgate::internal
