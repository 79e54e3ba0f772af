#pragma once

#include "core/formats/contents.h"

namespace taskscape {

/// A model's tensors by their names in Transformers, without the prefix that a task's head adds, such as "bert.".
class Checkpoint {
public:
    /// `anchor` is the name of a tensor that the model must have. Throws InputError.
    Checkpoint(const std::filesystem::path& path, std::string_view anchor);

    [[nodiscard]] bool contains(const std::string& name) const { return find(name) != nullptr; }
    /// The tensor's values as a matrix. A `rowCount` of -1 takes any. Throws InputError if the tensor is absent or has
    /// another size.
    [[nodiscard]] MatrixOf<float> read(const std::string& name, Index rowCount, Index columnCount) const;

private:
    [[nodiscard]] const StoredArray* find(const std::string& name) const;

    std::string m_source;
    Contents m_contents;
    std::string m_prefix;
};

} // namespace taskscape
