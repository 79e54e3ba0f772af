#pragma once

#include "core/base/view.h"

#include <memory>

namespace taskscape {

/// The operations of the module that Thrust does not have. cuda_libraries.cpp implements them with the CUDA runtime,
/// cuBLAS and cuSOLVER, and the tests on the host. Matrices are dense, row-major and in device memory. Operations are
/// ordered with each other and with Thrust's, and only `copy` waits for them.
class DeviceRuntime {
public:
    virtual ~DeviceRuntime() = default;

    /// Makes this the calling thread's device.
    virtual void activate() = 0;
    /// The size of a batch's intermediate results. It depends on the model of the GPU, not on its free memory.
    [[nodiscard]] virtual Index getWorkspaceBytes() const = 0;

    /// Throws std::bad_alloc if the device memory is exhausted.
    [[nodiscard]] virtual void* allocate(Index bytes) = 0;
    virtual void deallocate(void* data) noexcept = 0;
    /// Between host and device memory, in either direction.
    virtual void copy(void* destination, const void* source, Index bytes) = 0;

    /// The product of a `rows` x `depth` matrix and the transpose of a `columns` x `depth` matrix.
    struct ProductShape {
        Index rows;
        Index columns;
        Index depth;
    };
    virtual void multiply(ProductShape shape, const std::int8_t* left, const std::int8_t* right, std::int32_t* out) = 0;
    /// In IEEE single precision, in any order of summation.
    virtual void multiply(ProductShape shape, const float* left, const float* right, float* out) = 0;
    /// `count` products. The arrays of pointers are in device memory too.
    virtual void multiplyBatch(ProductShape shape, double* const* lefts, double* const* rights, double* const* outs,
                               Index count) = 0;

    /// The ascending eigenvalues of `count` consecutive symmetric matrices of order `size`, which are destroyed.
    virtual void computeEigenvalues(double* matrices, Index size, Index count, double* eigenvalues) = 0;
};

/// Throws std::runtime_error if there is no such device.
[[nodiscard]] std::unique_ptr<DeviceRuntime> openDeviceRuntime(int deviceIndex);

/// Uninitialised device memory, which grows on demand and is otherwise reused.
template <typename T>
class DeviceBuffer {
public:
    explicit DeviceBuffer(DeviceRuntime& runtime) : m_runtime(runtime) {}
    ~DeviceBuffer() { m_runtime.deallocate(m_data); }
    DeviceBuffer(const DeviceBuffer&) = delete;
    DeviceBuffer& operator=(const DeviceBuffer&) = delete;

    /// The contents are lost when it grows.
    T* reserve(Index count)
    {
        if (count > m_capacity) {
            m_runtime.deallocate(m_data);
            m_data = nullptr;
            m_capacity = 0;
            m_data = m_runtime.allocate(count * valueBytes);
            m_capacity = count;
        }
        return data();
    }

    T* upload(const T* values, Index count)
    {
        reserve(count);
        m_runtime.copy(m_data, static_cast<const void*>(values), count * valueBytes);
        return data();
    }

    void download(T* values, Index count) const { m_runtime.copy(values, m_data, count * valueBytes); }
    [[nodiscard]] T* data() const { return static_cast<T*>(m_data); }

private:
    static constexpr Index valueBytes = sizeof(T);

    DeviceRuntime& m_runtime;
    void* m_data = nullptr;
    Index m_capacity = 0;
};

} // namespace taskscape
