#include "core/encode/models/checkpoint.h"

#include "core/base/errors.h"

namespace taskscape {

Checkpoint::Checkpoint(const std::filesystem::path& path, std::string_view anchor)
    : m_source(path.string()), m_contents(openContents(path))
{
    for (const StoredArray& array : m_contents.arrays) {
        if (array.key.ends_with(anchor))
            m_prefix = array.key.substr(0, array.key.size() - anchor.size());
    }
}

const StoredArray* Checkpoint::find(const std::string& name) const
{
    const auto found = std::ranges::find(m_contents.arrays, m_prefix + name, &StoredArray::key);
    return found == m_contents.arrays.end() || !found->type.isNumber() ? nullptr : &*found;
}

MatrixOf<float> Checkpoint::read(const std::string& name, Index rowCount, Index columnCount) const
{
    const StoredArray* array = find(name);
    if (!array)
        throw InputError("{} lacks the tensor {}, which its config.json requires.", m_source, name);
    requireRoomFor(*array, m_source);
    const Index size = array->rows() * array->rowSize();
    if (size == 0 || (rowCount < 0 ? size % columnCount != 0 : size != rowCount * columnCount))
        throw InputError("{} has the tensor {}, but its config.json requires {} × {} values.", m_source, array->text(),
                         rowCount < 0 ? "N" : std::to_string(rowCount), columnCount);
    Features stored = array->read().numbers;
    auto* floats = std::get_if<MatrixOf<float>>(&stored.stored);
    MatrixOf<float> values = floats ? std::move(*floats) : MatrixOf<float>(stored.values().cast<float>());
    // Eigen keeps the coefficients if their number does not change.
    values.resize(size / columnCount, columnCount);
    return values;
}

} // namespace taskscape
