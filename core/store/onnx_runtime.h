#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace taskscape {

/// The entries of ONNX Runtime's C API that Taskscape calls, so that building needs none of its headers. `OrtApi`, in
/// onnxruntime_c_api.h, is a table of function pointers to which later releases only append. Each member here has the
/// name, the signature and the index of one of them, with `int` for an enumeration.
struct OnnxRuntimeApi {
    struct Allocator;
    struct Env;
    struct RunOptions;
    struct Session;
    struct SessionOptions;
    /// Null on success.
    struct Status;
    struct TensorInfo;
    struct TypeInfo;
    struct Value;
    using Logger = void (*)(void*, int, const char*, const char*, const char*, const char*);
    using Entry = void (*)();

    template <typename Signature>
    struct Function;
    template <typename Result, typename... Arguments>
    struct Function<Result(Arguments...)> {
        Entry entry;
        Result operator()(Arguments... arguments) const
        {
            return reinterpret_cast<Result (*)(Arguments...)>(entry)(arguments...);
        }
    };

    const Entry* table;
    Function<const char*(const Status*)> getErrorMessage{table[2]};
    Function<Status*(Logger, void*, int, const char*, Env**)> createEnvWithCustomLogger{table[4]};
    Function<Status*(const Env*)> disableTelemetryEvents{table[6]};
    Function<Status*(const Env*, const std::filesystem::path::value_type*, const SessionOptions*, Session**)>
        createSession{table[7]};
    Function<Status*(Session*, const RunOptions*, const char* const*, const Value* const*, std::size_t,
                     const char* const*, std::size_t, Value**)>
        run{table[9]};
    Function<Status*(SessionOptions**)> createSessionOptions{table[10]};
    Function<Status*(SessionOptions*)> disableMemPattern{table[17]};
    Function<Status*(SessionOptions*, int)> setIntraOpNumThreads{table[24]};
    Function<Status*(const Session*, std::size_t*)> sessionGetInputCount{table[30]};
    Function<Status*(const Session*, std::size_t*)> sessionGetOutputCount{table[31]};
    Function<Status*(const Session*, std::size_t, TypeInfo**)> sessionGetInputTypeInfo{table[33]};
    Function<Status*(const Session*, std::size_t, TypeInfo**)> sessionGetOutputTypeInfo{table[34]};
    Function<Status*(const Session*, std::size_t, Allocator*, char**)> sessionGetInputName{table[36]};
    Function<Status*(const Session*, std::size_t, Allocator*, char**)> sessionGetOutputName{table[37]};
    Function<Status*(RunOptions**)> createRunOptions{table[39]};
    Function<Status*(RunOptions*)> runOptionsSetTerminate{table[46]};
    Function<Status*(Allocator*, const std::int64_t*, std::size_t, int, Value**)> createTensorAsOrtValue{table[48]};
    Function<Status*(Value*, void**)> getTensorMutableData{table[51]};
    Function<Status*(const TypeInfo*, const TensorInfo**)> castTypeInfoToTensorInfo{table[55]};
    Function<Status*(const TensorInfo*, int*)> getTensorElementType{table[60]};
    Function<Status*(const TensorInfo*, std::size_t*)> getDimensionsCount{table[61]};
    Function<Status*(const TensorInfo*, std::int64_t*, std::size_t)> getDimensions{table[62]};
    Function<Status*(const Value*, TensorInfo**)> getTensorTypeAndShape{table[65]};
    Function<Status*(Allocator*, void*)> allocatorFree{table[76]};
    Function<Status*(Allocator**)> getAllocatorWithDefaultOptions{table[78]};
    Function<void(Status*)> releaseStatus{table[93]};
    Function<void(Session*)> releaseSession{table[95]};
    Function<void(Value*)> releaseValue{table[96]};
    Function<void(RunOptions*)> releaseRunOptions{table[97]};
    Function<void(TypeInfo*)> releaseTypeInfo{table[98]};
    Function<void(TensorInfo*)> releaseTensorTypeAndShapeInfo{table[99]};
    Function<void(SessionOptions*)> releaseSessionOptions{table[100]};
};

/// The loaded library, and what all sessions share. It is never unloaded.
struct OnnxRuntime {
    OnnxRuntimeApi api;
    OnnxRuntimeApi::Env* environment = nullptr;
    OnnxRuntimeApi::Allocator* allocator = nullptr;
};

/// Names the directory of the library in Python's onnxruntime package. Call it before any thread uses the runtime.
void setOnnxRuntimePackageDirectory(const std::filesystem::path& directory);

/// The library that TASKSCAPE_ONNX_RUNTIME names, as a file or by its directory. If that is not set, the one in the
/// Python package, or else in `onnxruntime` beside the program.
[[nodiscard]] std::optional<std::filesystem::path> findOnnxRuntime();

/// Loads it on the first call, with telemetry and logging off. Throws InputError, and the next call tries again.
[[nodiscard]] const OnnxRuntime& getOnnxRuntime();

} // namespace taskscape
