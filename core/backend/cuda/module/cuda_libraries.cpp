#include "core/backend/cuda/module/runtime.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace taskscape {
namespace {

[[noreturn]] void throwCallError(const std::string& function, const std::string& cause)
{
    throw std::runtime_error(function + " failed: " + cause);
}

void checkStatus(cudaError_t status, const char* function)
{
    if (status != cudaSuccess)
        throwCallError(function, cudaGetErrorString(status));
}

void checkStatus(cublasStatus_t status, const char* function)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        throwCallError(function, cublasGetStatusString(status));
}

void checkStatus(cusolverStatus_t status, const char* function)
{
    if (status != CUSOLVER_STATUS_SUCCESS)
        throwCallError(function, "status " + std::to_string(status));
}

/// cuBLAS is column-major, so each product is computed as its transpose, right * left'.
class CudaRuntime final : public DeviceRuntime {
public:
    explicit CudaRuntime(int deviceIndex) : m_deviceIndex(deviceIndex)
    {
        int deviceCount = 0;
        checkStatus(cudaGetDeviceCount(&deviceCount), "cudaGetDeviceCount");
        if (deviceIndex >= deviceCount)
            throw std::runtime_error("the device index is " + std::to_string(deviceIndex) +
                                     ", but the number of GPUs is " + std::to_string(deviceCount));
        activate();
        std::size_t freeBytes = 0;
        checkStatus(cudaMemGetInfo(&freeBytes, &m_totalBytes), "cudaMemGetInfo");
        cublasHandle_t blas = nullptr;
        checkStatus(cublasCreate(&blas), "cublasCreate");
        m_blas.reset(blas);
    }

    void activate() override { checkStatus(cudaSetDevice(m_deviceIndex), "cudaSetDevice"); }

    Index getWorkspaceBytes() const override { return std::min(static_cast<Index>(m_totalBytes / 16), Index{4} << 30); }

    void* allocate(Index bytes) override
    {
        void* data = nullptr;
        const cudaError_t status = cudaMalloc(&data, bytes);
        if (status == cudaErrorMemoryAllocation) {
            // Resets the last error, which Thrust would otherwise report after its next launch.
            cudaGetLastError();
            throw std::bad_alloc();
        }
        checkStatus(status, "cudaMalloc");
        return data;
    }

    void deallocate(void* data) noexcept override
    {
        if (data && cudaSetDevice(m_deviceIndex) == cudaSuccess)
            cudaFree(data);
    }

    void copy(void* destination, const void* source, Index bytes) override
    {
        checkStatus(cudaMemcpy(destination, source, bytes, cudaMemcpyDefault), "cudaMemcpy");
    }

    void multiply(ProductShape shape, const std::int8_t* left, const std::int8_t* right, std::int32_t* out) override
    {
        runGemm(shape, left, right, CUDA_R_8I, out, CUDA_R_32I, CUBLAS_COMPUTE_32I);
    }

    void multiply(ProductShape shape, const float* left, const float* right, float* out) override
    {
        // The pedantic type rules out reduced precision, which the error bounds do not cover.
        runGemm(shape, left, right, CUDA_R_32F, out, CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC);
    }

    void multiplyBatch(ProductShape shape, double* const* lefts, double* const* rights, double* const* outs,
                       Index count) override
    {
        const double one = 1;
        const double zero = 0;
        checkStatus(cublasDgemmBatched_64(m_blas.get(), CUBLAS_OP_T, CUBLAS_OP_N, shape.columns, shape.rows,
                                          shape.depth, &one, rights, shape.depth, lefts, shape.depth, &zero, outs,
                                          shape.columns, count),
                    "cublasDgemmBatched");
    }

    void computeEigenvalues(double* matrices, Index size, Index count, double* eigenvalues) override
    {
        if (!m_solver) {
            cusolverDnHandle_t solver = nullptr;
            checkStatus(cusolverDnCreate(&solver), "cusolverDnCreate");
            m_solver.reset(solver);
            cusolverDnParams_t parameters = nullptr;
            checkStatus(cusolverDnCreateParams(&parameters), "cusolverDnCreateParams");
            m_solverParameters.reset(parameters);
        }
        const auto callSolver = [&](auto function, auto... workspace) {
            checkStatus(function(m_solver.get(), m_solverParameters.get(), CUSOLVER_EIG_MODE_NOVECTOR,
                                 CUBLAS_FILL_MODE_LOWER, size, CUDA_R_64F, matrices, size, CUDA_R_64F, eigenvalues,
                                 CUDA_R_64F, workspace..., count),
                        "cusolverDnXsyevBatched");
        };
        std::size_t deviceBytes = 0;
        std::size_t hostBytes = 0;
        callSolver(cusolverDnXsyevBatched_bufferSize, &deviceBytes, &hostBytes);
        DeviceBuffer<std::byte> deviceWorkspace(*this);
        std::vector<std::byte> hostWorkspace(hostBytes);
        DeviceBuffer<int> deviceCodes(*this);
        callSolver(cusolverDnXsyevBatched, deviceWorkspace.reserve(static_cast<Index>(deviceBytes)), deviceBytes,
                   hostWorkspace.data(), hostBytes, deviceCodes.reserve(count));
        std::vector<int> codes(count);
        deviceCodes.download(codes.data(), count);
        if (const auto code = std::ranges::find_if(codes, std::identity()); code != codes.end())
            throwCallError("cusolverDnXsyevBatched", "info " + std::to_string(*code));
    }

private:
    template <typename Out>
    void runGemm(ProductShape shape, const void* left, const void* right, cudaDataType inputType, Out* out,
                 cudaDataType outputType, cublasComputeType_t computeType)
    {
        const Out one = 1;
        const Out zero = 0;
        checkStatus(cublasGemmEx_64(m_blas.get(), CUBLAS_OP_T, CUBLAS_OP_N, shape.columns, shape.rows, shape.depth,
                                    &one, right, inputType, shape.depth, left, inputType, shape.depth, &zero, out,
                                    outputType, shape.columns, computeType, CUBLAS_GEMM_DEFAULT),
                    "cublasGemmEx");
    }

    int m_deviceIndex;
    std::size_t m_totalBytes = 0;
    std::unique_ptr<cublasContext, decltype(&cublasDestroy)> m_blas{nullptr, cublasDestroy};
    std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> m_solver{nullptr, cusolverDnDestroy};
    std::unique_ptr<cusolverDnParams, decltype(&cusolverDnDestroyParams)> m_solverParameters{nullptr,
                                                                                             cusolverDnDestroyParams};
};

} // namespace

std::unique_ptr<DeviceRuntime> openDeviceRuntime(int deviceIndex)
{
    return std::make_unique<CudaRuntime>(deviceIndex);
}

} // namespace taskscape
