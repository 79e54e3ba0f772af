#include "core/store/onnx_runtime.h"

#include "core/base/errors.h"
#include "core/store/helper_program.h"
#include "core/store/user_directories.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

fs::path& getOnnxPackageDirectory()
{
    static fs::path directory;
    return directory;
}

std::optional<fs::path> findOnnxLibraryIn(const fs::path& directory)
{
    std::error_code error;
    for (fs::directory_iterator entry(directory, error), end; !error && entry != end; entry.increment(error)) {
        // In a wheel, the name includes the version.
        const std::string name = entry->path().filename().string();
        if (name.starts_with("libonnxruntime.so") ||
            (name.starts_with("libonnxruntime.") && name.ends_with(".dylib")) || name == "onnxruntime.dll")
            return entry->path();
    }
    return std::nullopt;
}

/// Only this variable prevents the first event and the persistent device identifier; the API call comes too late.
void disableOnnxTelemetry()
{
#ifdef _WIN32
    _putenv_s("ORT_DISABLE_TELEMETRY", "1");
#else
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);
#endif
}

const OnnxRuntimeApi::Entry* loadOnnxApiTable(const fs::path& library)
{
    /// Release 1.N has every version up to N.
    constexpr std::uint32_t apiVersion = 17;
    struct ApiBase {
        const OnnxRuntimeApi::Entry* (*getApi)(std::uint32_t version);
        const char* (*getVersionString)();
    };
    const ApiBase* base = nullptr;
    try {
        base = reinterpret_cast<const ApiBase* (*)()>(symbolIn(absolute(library), "OrtGetApiBase"))();
    } catch (const std::runtime_error& error) {
        throw InputError("Cannot load ONNX Runtime from {}: {}. Install it again.", library.string(), error.what());
    }
    const OnnxRuntimeApi::Entry* table = base->getApi(apiVersion);
    if (!table)
        throw InputError("{} is ONNX Runtime {}. Install 1.{} or later.", library.string(), base->getVersionString(),
                         apiVersion);
    return table;
}

OnnxRuntime loadOnnxRuntime()
{
    const std::optional<fs::path> library = findOnnxRuntime();
    if (const std::string setting = environmentSetting("TASKSCAPE_ONNX_RUNTIME"); !library && !setting.empty())
        throw InputError("TASKSCAPE_ONNX_RUNTIME is {}, which is neither ONNX Runtime's library nor its directory.",
                         setting);
    if (!library)
        throw InputError(
            "An ONNX model needs ONNX Runtime, which is not installed. Install the package taskscape-onnx; "
            "in a checkout, run scripts/build; for Python, run `pip install onnxruntime` and restart it; "
            "or set TASKSCAPE_ONNX_RUNTIME to the library.");
    disableOnnxTelemetry();
    OnnxRuntime runtime{{loadOnnxApiTable(*library)}};
    const OnnxRuntimeApi& api = runtime.api;
    const auto checkStatus = [&](OnnxRuntimeApi::Status* status) {
        if (const std::unique_ptr<OnnxRuntimeApi::Status, decltype(api.releaseStatus)> error(status, api.releaseStatus);
            error)
            throw InputError("Cannot start ONNX Runtime from {}: {}", library->string(), api.getErrorMessage(status));
    };
    // Every error also comes back as a status, so the log is discarded.
    constexpr int fatalSeverity = 4;
    const auto discardMessage = [](void*, int, const char*, const char*, const char*, const char*) {};
    checkStatus(
        api.createEnvWithCustomLogger(discardMessage, nullptr, fatalSeverity, "taskscape", &runtime.environment));
    checkStatus(api.disableTelemetryEvents(runtime.environment));
    checkStatus(api.getAllocatorWithDefaultOptions(&runtime.allocator));
    return runtime;
}

} // namespace

void setOnnxRuntimePackageDirectory(const fs::path& directory)
{
    getOnnxPackageDirectory() = directory;
}

std::optional<fs::path> findOnnxRuntime()
{
    if (const fs::path setting = environmentSetting("TASKSCAPE_ONNX_RUNTIME"); !setting.empty()) {
        std::error_code ignored;
        return is_regular_file(setting, ignored) ? setting : findOnnxLibraryIn(setting);
    }
    return findOnnxLibraryIn(getOnnxPackageDirectory()).or_else([] {
        // A directory has no program suffix.
        return findOnnxLibraryIn(besideThisProgram("onnxruntime").replace_extension());
    });
}

const OnnxRuntime& getOnnxRuntime()
{
    static const OnnxRuntime runtime = loadOnnxRuntime();
    return runtime;
}

} // namespace taskscape
