#pragma once

#include <array>
#include <compare>
#include <concepts>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace taskscape {

/// A 128-bit XXH3 digest, which stands for content in caches and in saved results.
struct Hash {
    std::uint64_t high = 0;
    std::uint64_t low = 0;

    auto operator<=>(const Hash&) const = default; // NOLINT(modernize-use-nullptr): it sees the 0 in "a <=> b < 0".
    [[nodiscard]] std::string hex() const;
};

[[nodiscard]] Hash hashBytes(const void* data, std::size_t size);

namespace detail {

/// Whether T's bytes hold its value and nothing else: no pointer and no padding.
template <typename T>
inline constexpr bool isHashedAsBytes = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Hash>;
template <typename First, typename Second>
inline constexpr bool isHashedAsBytes<std::pair<First, Second>> =
    isHashedAsBytes<First> && isHashedAsBytes<Second> &&
    sizeof(std::pair<First, Second>) == sizeof(First) + sizeof(Second);

template <typename T>
concept HasHashMember = requires(const T& value) {
    { value.hash() } -> std::convertible_to<Hash>;
};

/// A contiguous range, or an Eigen matrix that owns its coefficients. A block of one may be strided.
template <typename T>
concept ContiguousStorage = std::ranges::contiguous_range<const T> || std::same_as<typename T::PlainObject, T>;

template <typename T>
using StoredElement = std::remove_cvref_t<decltype(*std::data(std::declval<const T&>()))>;

template <typename T>
concept HashedDirectly = isHashedAsBytes<T> || std::is_convertible_v<const T&, std::string_view> || HasHashMember<T>;

template <typename T>
inline constexpr bool isHashable = HashedDirectly<T>;
template <typename First, typename Second>
inline constexpr bool isHashable<std::pair<First, Second>> = isHashable<First> && isHashable<Second>;
template <ContiguousStorage T>
inline constexpr bool isHashable<T> = HashedDirectly<T> || isHashable<StoredElement<T>>;

/// Released files store these digests, and seeds derive from them, so they must not change.
template <typename T>
[[nodiscard]] Hash hashValue(const T& value)
{
    if constexpr (isHashedAsBytes<T>) {
        return hashBytes(&value, sizeof value);
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
        const std::string_view text = value;
        return hashBytes(text.data(), text.size());
    } else if constexpr (HasHashMember<T>) {
        return value.hash();
    } else if constexpr (!ContiguousStorage<T>) {
        return hashValue(std::array{hashValue(value.first), hashValue(value.second)});
    } else if constexpr (isHashedAsBytes<StoredElement<T>>) {
        return hashBytes(std::data(value), sizeof(StoredElement<T>) * std::size(value));
    } else {
        std::vector<Hash> hashes;
        hashes.reserve(std::size(value));
        for (const auto& element : value)
            hashes.push_back(hashValue(element));
        return hashValue(hashes);
    }
}

} // namespace detail

/// A number, an enumerator, a `Hash`, a string, a type with a `hash()` member, or a pair, contiguous range or matrix of
/// those. Any other struct needs a `hash()`, since its bytes may include padding and pointers.
template <typename T>
concept Hashable = detail::isHashable<T>;

/// The digest of a sequence of values. A matrix's shape is not part of it.
template <Hashable... Parts>
[[nodiscard]] Hash computeHash(const Parts&... parts)
{
    return detail::hashValue(std::array<Hash, sizeof...(Parts)>{detail::hashValue(parts)...});
}

} // namespace taskscape
