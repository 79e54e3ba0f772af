#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <random>
#include <utility>
#include <vector>

namespace taskscape::tokenization {

/// An open-addressing hash map whose keys are unsigned integers below the maximum of `Key`.
template <typename Key, typename Value>
class IntegerMap {
public:
    /// Null if `key` is absent.
    [[nodiscard]] const Value* find(Key key) const
    {
        const Slot& slot = m_slots[findSlotIndex(key)];
        return slot.key == key ? &slot.value : nullptr;
    }

    /// Value-initialises the entry if `key` is absent. The reference is valid until the next call.
    Value& findOrInsert(Key key)
    {
        if (2 * m_size >= m_slots.size())
            grow();
        Slot& slot = m_slots[findSlotIndex(key)];
        m_size += slot.key != key;
        slot.key = key;
        return slot.value;
    }

private:
    static constexpr Key emptyKey = std::numeric_limits<Key>::max();
    struct Slot {
        Key key = emptyKey;
        Value value{};
    };

    [[nodiscard]] std::size_t findSlotIndex(Key key) const
    {
        // Fibonacci hashing, with linear probing.
        const std::size_t mask = m_slots.size() - 1;
        std::size_t index = ((key ^ m_salt) * 0x9E3779B97F4A7C15U) >> std::countl_zero(std::uint64_t{mask});
        while (m_slots[index].key != key && m_slots[index].key != emptyKey)
            index = (index + 1) & mask;
        return index;
    }

    void grow()
    {
        const auto oldSlots = std::exchange(m_slots, std::vector<Slot>(2 * m_slots.size()));
        for (const Slot& slot : oldSlots)
            if (slot.key != emptyKey)
                m_slots[findSlotIndex(slot.key)] = slot;
    }

    std::vector<Slot> m_slots = std::vector<Slot>(256);
    std::size_t m_size = 0;
    /// Keeps a file from choosing keys that all collide. No result depends on it.
    std::uint64_t m_salt = std::random_device{}();
};

} // namespace taskscape::tokenization
