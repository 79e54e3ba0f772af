#pragma once

#include "core/base/view.h"

#include <memory>
#include <new>

namespace taskscape {

/// Asks for huge pages: faulting in a large table 4 kB at a time takes longer than computing it.
void preferHugePages(void* data, std::size_t bytes);

/// Uninitialised storage on a cache line, which grows on demand and is otherwise reused.
template <typename T>
class Buffer {
public:
    /// The contents are lost when it grows.
    T* reserve(Index count)
    {
        if (count > m_capacity) {
            m_data.reset();
            m_capacity = 0;
            m_data.reset(static_cast<T*>(::operator new(sizeof(T) * count, cacheLine)));
            m_capacity = count;
            preferHugePages(m_data.get(), sizeof(T) * count);
        }
        return m_data.get();
    }

    /// A matrix whose rows start on cache lines, an odd number apart so that a column spreads over the cache's sets.
    [[nodiscard]] View<T> matrix(Index rows, Index columns)
    {
        constexpr Index perLine = static_cast<Index>(cacheLine) / sizeof(T);
        const Index stride = (divideUp(columns, perLine) | 1) * perLine;
        return {reserve(rows * stride), rows, columns, stride, 1};
    }

    [[nodiscard]] T* data() const { return m_data.get(); }

private:
    static constexpr std::align_val_t cacheLine{64};
    struct Release {
        void operator()(T* data) const { ::operator delete(data, cacheLine); }
    };
    std::unique_ptr<T, Release> m_data;
    Index m_capacity = 0;
};

} // namespace taskscape
