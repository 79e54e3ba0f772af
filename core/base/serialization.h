#pragma once

#include "core/base/matrix.h"

#include <array>
#include <map>
#include <stdexcept>
#include <string>
#include <tuple>

namespace taskscape {

// The binary form in which a job's output is cached and sent between ranks. It is native-endian and unversioned, so
// it is not for files that are kept.

template <typename T>
concept BitwiseSerializable = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

template <typename T>
concept SerializableMatrix = std::derived_from<T, Eigen::PlainObjectBase<T>>;

/// A struct whose `getFields()` returns `std::tie` of its members, which are serializable.
template <typename T>
concept SerializableStruct = requires(T& value) { std::get<0>(value.getFields()); };

/// A std::vector or a std::string.
template <typename T>
concept SerializableSequence = std::ranges::contiguous_range<T> && requires(T& values) { values.shrink_to_fit(); };

template <typename T>
concept SerializableMap = std::same_as<T, std::map<typename T::key_type, typename T::mapped_type>>;

template <typename T>
concept Serializable = BitwiseSerializable<T> || SerializableMatrix<T> || SerializableStruct<T> ||
                       SerializableSequence<T> || SerializableMap<T>;

/// Calls `visitBytes(pointer, byteCount)` for each block of `value`, and resizes its containers unless it is const.
template <typename T, typename VisitBytes>
void visitSerializedBlocks(T& value, const VisitBytes& visitBytes)
{
    using Value = std::remove_const_t<T>;
    static_assert(Serializable<Value>);
    if constexpr (BitwiseSerializable<Value>) {
        visitBytes(&value, sizeof(Value));
    } else if constexpr (SerializableStruct<Value>) {
        std::apply([&](auto&... fields) { (visitSerializedBlocks(fields, visitBytes), ...); }, value.getFields());
    } else if constexpr (SerializableMatrix<Value>) {
        std::array shape{value.rows(), value.cols()};
        visitSerializedBlocks(shape, visitBytes);
        if constexpr (!std::is_const_v<T>)
            value.resize(shape[0], shape[1]);
        visitBytes(value.data(), sizeof(typename Value::Scalar) * value.size());
    } else if constexpr (SerializableMap<Value>) {
        std::size_t size = value.size();
        visitSerializedBlocks(size, visitBytes);
        if constexpr (std::is_const_v<T>) {
            for (const auto& [key, element] : value) {
                visitSerializedBlocks(key, visitBytes);
                visitSerializedBlocks(element, visitBytes);
            }
        } else {
            for (typename Value::key_type key{}; size > 0; --size) {
                visitSerializedBlocks(key, visitBytes);
                visitSerializedBlocks(value[key], visitBytes);
            }
        }
    } else {
        std::size_t size = value.size();
        visitSerializedBlocks(size, visitBytes);
        if constexpr (!std::is_const_v<T>)
            value.resize(size);
        if constexpr (BitwiseSerializable<typename Value::value_type>) {
            visitBytes(value.data(), sizeof(typename Value::value_type) * size);
        } else {
            for (auto& element : value)
                visitSerializedBlocks(element, visitBytes);
        }
    }
}

template <Serializable T>
[[nodiscard]] std::string serialize(const T& value)
{
    std::string bytes;
    visitSerializedBlocks(value, [&](const void* data, std::size_t byteCount) {
        bytes.append(std::string_view(static_cast<const char*>(data), byteCount));
    });
    return bytes;
}

/// `bytes` must come from `serialize<T>`. Throws std::runtime_error if they end early.
template <Serializable T>
[[nodiscard]] T deserialize(std::string_view bytes)
{
    T value{};
    visitSerializedBlocks(value, [&](void* data, std::size_t byteCount) {
        if (byteCount > bytes.size())
            throw std::runtime_error("A job's serialized output is truncated.");
        bytes.remove_prefix(bytes.copy(static_cast<char*>(data), byteCount));
    });
    return value;
}

} // namespace taskscape
