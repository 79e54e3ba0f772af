#pragma once

#include "core/base/view.h"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace taskscape {

/// Named arrays: all that passes between Taskscape and `taskscape-learn`, and all that is cached of it.
/// Copies share the values. Asking for a name that is not there throws std::out_of_range.
class Message {
public:
    enum class Type : Index { Byte, Int, Float, Double };
    struct Block {
        Type type = Type::Byte;
        std::vector<Index> shape;
        std::shared_ptr<const std::string> bytes;

        template <typename T>
        [[nodiscard]] std::span<const T> values() const
        {
            return {reinterpret_cast<const T*>(bytes->data()), bytes->size() / sizeof(T)};
        }
    };

    /// The values are in C order.
    template <typename T>
    Message& put(const std::string& name, const T* values, const std::vector<Index>& shape)
    {
        const Type type = sizeof(T) == 1             ? Type::Byte
                          : std::is_integral_v<T>    ? Type::Int
                          : std::is_same_v<T, float> ? Type::Float
                                                     : Type::Double;
        return putRaw(name, type, values, shape);
    }
    template <typename T>
    Message& put(const std::string& name, const std::vector<T>& values)
    {
        return put(name, values.data(), {std::ssize(values)});
    }
    Message& put(const std::string& name, std::string_view text) { return put(name, text.data(), {std::ssize(text)}); }
    Message& put(const std::string& name, double number) { return put(name, &number, {}); }
    /// Each of its blocks, as "name/its own name".
    Message& put(const std::string& name, const Message& inner);
    Message& putRaw(const std::string& name, Type type, const void* values, std::vector<Index> shape);

    [[nodiscard]] bool has(const std::string& name) const { return m_blocks.contains(name); }
    [[nodiscard]] const Block& at(const std::string& name) const { return m_blocks.at(name); }
    [[nodiscard]] const std::string& text(const std::string& name) const { return *at(name).bytes; }
    [[nodiscard]] double number(const std::string& name) const { return at(name).values<double>().front(); }
    /// 0 if it is not there.
    [[nodiscard]] Index count(const std::string& name) const
    {
        return has(name) ? static_cast<Index>(number(name)) : 0;
    }
    /// Empty if nothing was put under that name.
    [[nodiscard]] Message inner(const std::string& name) const;
    [[nodiscard]] const std::map<std::string, Block>& blocks() const { return m_blocks; }

    /// In pieces, for a reader on the same machine.
    void write(const std::function<void(const void*, std::size_t)>& out) const;
    /// `in` fills the buffer, or says that the stream has ended, which gives nothing.
    [[nodiscard]] static std::optional<Message> read(const std::function<bool(void*, std::size_t)>& in);
    [[nodiscard]] std::string toBytes() const;
    /// Nothing if `bytes` end early.
    [[nodiscard]] static std::optional<Message> fromBytes(std::string_view bytes);

private:
    std::map<std::string, Block> m_blocks;
};

/// The columns of the table that a walk from a source to a target gives, with a row for each checkpoint.
enum PathColumn : Index {
    /// From 0 to 1.
    PathTime,
    /// Fisher-Rao, so far.
    PathLength,
    /// On the target's held-out rows.
    PathAccuracy,
    /// For fine-tuning: the Euclidean length of the weights' path so far.
    PathTravel,
    /// For a coupled walk, on the task of that moment: the mean loss of the training and the held-out pairs, the mean
    /// change in loss since the last checkpoint, and the largest loss.
    PathTrainingLoss,
    PathHeldOutLoss,
    PathLossChange,
    PathLargestLoss,
    PathColumns
};

} // namespace taskscape
