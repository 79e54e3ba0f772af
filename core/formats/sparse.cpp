#include "core/formats/sparse.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/data/sparse_rows.h"
#include "core/store/array_views.h"

#include <mutex>

namespace taskscape {
namespace {

class SparseRows {
public:
    SparseRows(StoredArray array, bool byColumns, std::function<SparseMatrix()> load, std::string source)
        : m_array(std::move(array)), m_byColumns(byColumns), m_load(std::move(load)), m_source(std::move(source))
    {
    }

    Features read(const Indices& rows)
    {
        std::call_once(m_loaded, [this] { load(); });
        if (prefersSparseStorage(m_matrix))
            return {selectSparseRows(m_matrix, rows)};
        const ElementType type{ElementType::Kind::Float, static_cast<Index>(m_matrix.valueBytes)};
        requireRoomFor({m_array.key, {std::ssize(rows), m_matrix.columns}, type}, m_source);
        return {toDenseStorage(selectSparseRows(m_matrix, rows))};
    }

private:
    void load()
    {
        m_matrix = std::exchange(m_load, {})();
        const std::vector<Index> shape =
            m_byColumns ? std::vector{m_matrix.columns, m_matrix.rows} : std::vector{m_matrix.rows, m_matrix.columns};
        if (shape != m_array.shape || !isConsistent(m_matrix))
            throwSparseMismatch(m_array, m_source);
        if (m_byColumns) {
            requireMemory(16 * static_cast<double>(m_matrix.columns), m_source, "Save fewer rows.");
            m_matrix = computeTranspose(m_matrix);
        }
        canonicalise(m_matrix);
        m_matrix.valueBytes =
            narrowed(Matrix::Map(m_matrix.values.data(), 1, std::ssize(m_matrix.values))).valueBytes();
    }

    StoredArray m_array;
    bool m_byColumns;
    std::function<SparseMatrix()> m_load;
    std::string m_source;
    std::once_flag m_loaded;
    SparseMatrix m_matrix;
};

/// Anything that is no index becomes -1.
template <typename T>
std::vector<T> indicesIn(const StoredArray& array)
{
    const Matrix values = readArrayValues(array);
    std::vector<T> indices(values.size());
    std::transform(values.data(), values.data() + values.size(), indices.begin(), [](double value) {
        return value >= 0 && value < static_cast<double>(std::numeric_limits<T>::max()) ? static_cast<T>(value) : -1;
    });
    return indices;
}

} // namespace

void throwSparseMismatch(const StoredArray& array, const std::string& source)
{
    throw InputError("{} is damaged: the parts of the sparse matrix {} disagree. Save it again.", source, array.text());
}

StoredArray sparseArray(std::string key, Index rows, Index columns, bool byColumns, std::function<SparseMatrix()> load,
                        const std::string& source)
{
    StoredArray array{std::move(key), {rows, columns}, {ElementType::Kind::Float, sizeof(double)}};
    if (rows < 0 || columns < 0 || rows > std::numeric_limits<std::int32_t>::max() || columns > maxColumns)
        return {array.key,
                {std::max<Index>(rows, 0), std::max<Index>(columns, 0)},
                ElementType::unsupported(
                    fmt::format("is too large: a sparse matrix may have {} columns at most. Save fewer", maxColumns))};
    const auto matrix = std::make_shared<SparseRows>(array, byColumns, std::move(load), source);
    array.read = [=] { return Array{matrix->read(firstIndices(rows))}; };
    array.readRows = [=](const Indices& some, const Progress&) { return matrix->read(some); };
    return array;
}

StoredArray sparseArray(std::string key, Index rows, Index columns, bool byColumns, const StoredArray& data,
                        const StoredArray& indices, const StoredArray& indptr, const std::string& source)
{
    for (const StoredArray* part : {&data, &indices, &indptr}) {
        if (!part->type.isNumber())
            return makeUnreadableArray(std::move(key),
                                       part->type.isText() ? "holds text. Save it as numbers" : part->type.problem);
    }
    const auto load = [=] {
        const Matrix values = readArrayValues(data);
        return SparseMatrix{byColumns ? columns : rows,
                            byColumns ? rows : columns,
                            indicesIn<Index>(indptr),
                            indicesIn<std::int32_t>(indices),
                            {values.data(), values.data() + values.size()}};
    };
    return sparseArray(std::move(key), rows, columns, byColumns, load, source);
}

} // namespace taskscape
