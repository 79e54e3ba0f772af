// With this in place of cuda_libraries.cpp, the CUDA module's Thrust source runs on the host.

#include "core/backend/cuda/module/runtime.h"

#include <lapacke.h>

#include <cstring>
#include <numeric>
#include <stdexcept>

namespace taskscape {
namespace {

class HostRuntime final : public DeviceRuntime {
public:
    void activate() override {}

    /// Small, so that the tests' problems take several batches.
    Index getWorkspaceBytes() const override { return 256 << 10; }

    void* allocate(Index bytes) override
    {
        // Every bit is set, so that reading an unwritten value gives NaN or -1.
        return std::memset(::operator new(bytes), 0xFF, bytes);
    }

    void deallocate(void* data) noexcept override { ::operator delete(data); }
    void copy(void* destination, const void* source, Index bytes) override { std::memcpy(destination, source, bytes); }

    void multiply(ProductShape shape, const std::int8_t* left, const std::int8_t* right, std::int32_t* out) override
    {
        multiplyInOrder(shape, left, right, out);
    }

    void multiply(ProductShape shape, const float* left, const float* right, float* out) override
    {
        multiplyInOrder(shape, left, right, out);
    }

    void multiplyBatch(ProductShape shape, double* const* lefts, double* const* rights, double* const* outs,
                       Index count) override
    {
        for (Index k = 0; k < count; ++k)
            multiplyInOrder(shape, lefts[k], rights[k], outs[k]);
    }

    void computeEigenvalues(double* matrices, Index size, Index count, double* eigenvalues) override
    {
        const auto order = static_cast<lapack_int>(size);
        for (Index k = 0; k < count; ++k) {
            if (LAPACKE_dsyev(LAPACK_COL_MAJOR, 'N', 'L', order, matrices + k * size * size, order,
                              eigenvalues + k * size) != 0)
                throw std::runtime_error("dsyev failed");
        }
    }

private:
    /// A BLAS's order of summation would depend on the thread count.
    template <typename In, typename Out>
    static void multiplyInOrder(ProductShape shape, const In* left, const In* right, Out* out)
    {
        for (Index row = 0; row < shape.rows; ++row) {
            const In* values = left + row * shape.depth;
            for (Index column = 0; column < shape.columns; ++column)
                *out++ = std::inner_product(values, values + shape.depth, right + column * shape.depth, Out{0});
        }
    }
};

} // namespace

std::unique_ptr<DeviceRuntime> openDeviceRuntime(int /*deviceIndex*/)
{
    return std::make_unique<HostRuntime>();
}

} // namespace taskscape
