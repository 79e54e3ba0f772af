#include "core/training/message.h"

#include <array>
#include <numeric>

namespace taskscape {
namespace {

std::size_t getByteCount(Message::Type type, const std::vector<Index>& shape)
{
    constexpr std::array<Index, 4> sizes{1, 4, 4, 8};
    return std::reduce(shape.begin(), shape.end(), sizes.at(static_cast<std::size_t>(type)), std::multiplies());
}

} // namespace

Message& Message::putRaw(const std::string& name, Type type, const void* values, std::vector<Index> shape)
{
    const std::string_view bytes(static_cast<const char*>(values), getByteCount(type, shape));
    m_blocks[name] = {type, std::move(shape), std::make_shared<const std::string>(bytes)};
    return *this;
}

Message& Message::put(const std::string& name, const Message& inner)
{
    const std::string prefix = name + '/';
    for (const auto& [own, block] : inner.m_blocks)
        m_blocks[prefix + own] = block;
    return *this;
}

Message Message::inner(const std::string& name) const
{
    const std::string prefix = name + '/';
    Message found;
    for (auto entry = m_blocks.lower_bound(prefix); entry != m_blocks.end() && entry->first.starts_with(prefix);
         ++entry)
        found.m_blocks[entry->first.substr(prefix.size())] = entry->second;
    return found;
}

void Message::write(const std::function<void(const void*, std::size_t)>& out) const
{
    const std::size_t count = m_blocks.size();
    out(&count, sizeof count);
    for (const auto& [name, block] : m_blocks) {
        const std::array<Index, 3> head{std::ssize(name), static_cast<Index>(block.type), std::ssize(block.shape)};
        out(head.data(), sizeof head);
        out(name.data(), name.size());
        out(block.shape.data(), sizeof(Index) * block.shape.size());
        out(block.bytes->data(), block.bytes->size());
    }
}

std::optional<Message> Message::read(const std::function<bool(void*, std::size_t)>& in)
{
    Message message;
    std::size_t count = 0;
    if (!in(&count, sizeof count))
        return std::nullopt;
    for (; count > 0; --count) {
        std::array<Index, 3> head{};
        if (!in(head.data(), sizeof head))
            return std::nullopt;
        std::string name(head[0], '\0');
        Block block{static_cast<Type>(head[1]), std::vector<Index>(head[2]), {}};
        if (!in(name.data(), name.size()) || !in(block.shape.data(), sizeof(Index) * block.shape.size()))
            return std::nullopt;
        const auto bytes = std::make_shared<std::string>(getByteCount(block.type, block.shape), '\0');
        if (!in(bytes->data(), bytes->size()))
            return std::nullopt;
        block.bytes = bytes;
        message.m_blocks[name] = std::move(block);
    }
    return message;
}

std::string Message::toBytes() const
{
    std::string bytes;
    write([&](const void* data, std::size_t size) { bytes.append(static_cast<const char*>(data), size); });
    return bytes;
}

std::optional<Message> Message::fromBytes(std::string_view bytes)
{
    return read([&](void* buffer, std::size_t size) {
        const std::size_t copiedSize = bytes.copy(static_cast<char*>(buffer), size);
        bytes.remove_prefix(copiedSize);
        return copiedSize == size;
    });
}

} // namespace taskscape
