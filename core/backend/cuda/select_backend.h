#pragma once

#include "core/backend/backend.h"
#include "core/backend/cuda/device.h"

#include <filesystem>

namespace taskscape {

/// Where libtaskscape_cuda.so is, if it is installed.
[[nodiscard]] std::filesystem::path getCudaModulePath();

/// Loads `module` and opens a GPU, once for the life of the process. Throws InputError if either is missing.
[[nodiscard]] Device& openDevice(const std::filesystem::path& module, int deviceIndex);

/// The backend for a value of the option `device`: auto, cpu, cuda or cuda:N. Nothing is loaded before its first use.
/// If the CUDA module or the GPU is missing, a backend for cuda throws InputError when it is used, unless
/// `allowsCpuFallback` is set.
[[nodiscard]] const Backend& selectBackend(const std::string& deviceName, bool allowsCpuFallback = false);

} // namespace taskscape
