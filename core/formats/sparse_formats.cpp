#include "core/formats/sparse_formats.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/formats/sparse.h"
#include "core/store/array_views.h"

#include <map>
#include <set>

namespace taskscape {
namespace {

/// Converts any sparse format to compressed rows, by way of each entry's offset in the dense array.
class SparseConverter {
public:
    /// The product of `parts.shape` must be positive and fit in an Index.
    SparseConverter(const SparseParts& parts, const StoredArray& array, const std::string& source)
        : m_parts(parts), m_array(array), m_source(source), m_data(readArrayValues(parts.data))
    {
    }

    SparseMatrix convert()
    {
        requireMemory(16 * static_cast<double>(m_array.rows()) + 32 * static_cast<double>(m_data.size()), m_source,
                      "Save fewer rows.");
        if (m_parts.format == "coo")
            addCoordinates();
        else if (m_parts.format == "dia")
            addDiagonals();
        else
            addCompressedBlocks();

        const Index columnCount = m_array.rowSize();
        SparseMatrix matrix{m_array.rows(), columnCount, std::vector<Index>(m_array.rows() + 1),
                            Indices(m_entries.size()), std::vector<double>(m_entries.size())};
        for (const auto& [offset, value] : m_entries)
            ++matrix.starts[offset / columnCount + 1];
        std::partial_sum(matrix.starts.begin(), matrix.starts.end(), matrix.starts.begin());
        std::vector<Index> nextEntry = matrix.starts;
        for (const auto& [offset, value] : m_entries) {
            const Index entry = nextEntry[offset / columnCount]++;
            matrix.indices[entry] = static_cast<std::int32_t>(offset % columnCount);
            matrix.values[entry] = value;
        }
        return matrix;
    }

private:
    void require(bool isConsistent) const
    {
        if (!isConsistent)
            throwSparseMismatch(m_array, m_source);
    }

    [[nodiscard]] Index toIndex(double value, Index bound) const
    {
        require(value >= 0 && value < static_cast<double>(bound));
        return static_cast<Index>(value);
    }

    [[nodiscard]] static Index multiplyExtents(std::span<const Index> extents)
    {
        return std::reduce(extents.begin(), extents.end(), Index{1}, std::multiplies());
    }

    /// Adds `count` consecutive values of the data, which are consecutive in the dense array too.
    void addRun(Index offset, Index firstValue, Index count)
    {
        require(firstValue + count <= m_data.size());
        for (Index index = 0; index < count; ++index)
            m_entries.emplace_back(offset + index, m_data.data()[firstValue + index]);
    }

    void addCoordinates()
    {
        const Index entryCount = m_data.rows();
        std::vector<Index> offsets(entryCount);
        std::size_t axis = 0;
        for (const StoredArray& part : m_parts.indices) {
            const Matrix coordinates = readArrayValues(part);
            require(entryCount == 0 ? coordinates.size() == 0 : coordinates.size() % entryCount == 0);
            for (Index first = 0; first < coordinates.size(); first += entryCount, ++axis) {
                require(axis < m_parts.shape.size());
                const Index extent = m_parts.shape[axis];
                for (Index entry = 0; entry < entryCount; ++entry)
                    offsets[entry] = offsets[entry] * extent + toIndex(coordinates.data()[first + entry], extent);
            }
        }
        const Index denseSize = multiplyExtents(std::span(m_parts.shape).subspan(axis));
        require(entryCount == 0 || m_data.cols() == denseSize);
        for (Index entry = 0; entry < entryCount; ++entry)
            addRun(offsets[entry] * denseSize, entry * denseSize, denseSize);
    }

    /// data(k, column) lies in the row column - offsets[k].
    void addDiagonals()
    {
        const Matrix offsets = readArrayValues(m_parts.indices.front());
        require(m_parts.shape.size() == 2 && offsets.size() == m_data.rows());
        for (Index diagonal = 0; diagonal < m_data.rows(); ++diagonal) {
            for (Index column = 0; column < std::min(m_data.cols(), m_parts.shape[1]); ++column) {
                const double row = static_cast<double>(column) - offsets.data()[diagonal];
                if (row >= 0 && row < static_cast<double>(m_parts.shape[0]))
                    m_entries.emplace_back(static_cast<Index>(row) * m_parts.shape[1] + column,
                                           m_data(diagonal, column));
            }
        }
    }

    /// The axes are (batch..., row, column, dense...). CSR and CSC have blocks of 1 × 1.
    void addCompressedBlocks()
    {
        std::vector<Index> shape = m_parts.shape;
        if (shape.size() == 1)
            shape.insert(shape.begin(), 1);
        const bool hasBlocks = m_parts.format.starts_with('b');
        const bool isColumnMajor = m_parts.format.ends_with('c');
        const std::size_t rowAxis = std::max<std::size_t>(m_parts.indices.front().shape.size(), 1) - 1;
        require(shape.size() >= rowAxis + 2 && (!hasBlocks || m_parts.data.shape.size() >= rowAxis + 3));
        const Index blockHeight = hasBlocks ? m_parts.data.shape[rowAxis + 1] : 1;
        const Index blockWidth = hasBlocks ? m_parts.data.shape[rowAxis + 2] : 1;
        const Index height = shape[rowAxis];
        const Index width = shape[rowAxis + 1];
        require(blockHeight > 0 && blockWidth > 0 && height % blockHeight == 0 && width % blockWidth == 0);
        const Index batchCount = multiplyExtents(std::span(shape).first(rowAxis));
        const Index denseSize = multiplyExtents(std::span(shape).subspan(rowAxis + 2));
        const Index majorCount = isColumnMajor ? width / blockWidth : height / blockHeight;
        const Index minorCount = isColumnMajor ? height / blockHeight : width / blockWidth;
        const Matrix pointers = readArrayValues(m_parts.indices.front());
        const Matrix minors = readArrayValues(m_parts.indices.back());
        const Index blocksPerBatch = minors.size() / batchCount;
        const Index runSize = blockWidth * denseSize;
        require(pointers.size() == batchCount * (majorCount + 1) && m_data.size() % (blockHeight * runSize) == 0 &&
                m_data.size() / (blockHeight * runSize) == minors.size());

        for (Index slice = 0; slice < batchCount * majorCount; ++slice) {
            const Index batch = slice / majorCount;
            const Index major = slice % majorCount;
            const Index first = batch * blocksPerBatch + toIndex(pointers.data()[slice + batch], blocksPerBatch + 1);
            const Index end = batch * blocksPerBatch + toIndex(pointers.data()[slice + batch + 1], blocksPerBatch + 1);
            require(first <= end);
            for (Index block = first; block < end; ++block) {
                const Index minor = toIndex(minors.data()[block], minorCount);
                const Index top = batch * height + (isColumnMajor ? minor : major) * blockHeight;
                const Index left = (isColumnMajor ? major : minor) * blockWidth;
                for (Index row = 0; row < blockHeight; ++row)
                    addRun(((top + row) * width + left) * denseSize, (block * blockHeight + row) * runSize, runSize);
            }
        }
    }

    const SparseParts& m_parts;
    const StoredArray& m_array;
    const std::string& m_source;
    Matrix m_data;
    std::vector<std::pair<Index, double>> m_entries;
};

/// Why the parts cannot be read, or nothing.
std::optional<std::string> findSparseProblem(const SparseParts& parts)
{
    static const std::map<std::string_view, std::size_t> minIndexArrays{{"csr", 2}, {"csc", 2}, {"bsr", 2},
                                                                        {"bsc", 2}, {"coo", 1}, {"dia", 1}};
    const auto format = minIndexArrays.find(parts.format);
    if (format == minIndexArrays.end() || parts.indices.size() < format->second)
        return fmt::format("is sparse, in the unknown or incomplete format \"{:.20}\". Save it as CSR", parts.format);
    if (parts.shape.empty() || std::ranges::min(parts.shape) < 0)
        return "is sparse, and has no valid shape. Save its shape beside its data";
    std::vector<StoredArray> arrays = parts.indices;
    arrays.push_back(parts.data);
    const auto array = std::ranges::find_if(arrays, [](const StoredArray& part) { return !part.type.isNumber(); });
    if (array == arrays.end())
        return std::nullopt;
    return array->type.isText() ? "holds text. Save it as numbers" : array->type.problem;
}

/// Empty unless the array is a short list of extents.
std::vector<Index> readSparseShape(const StoredArray* array)
{
    if (!array || !array->type.isNumber() || array->shape.size() != 1 || array->rows() > maxNesting)
        return {};
    const Matrix extents = readArrayValues(*array);
    if (!(extents.array() >= 0 && extents.array() < 1e15).all())
        return {};
    return {extents.data(), extents.data() + extents.size()};
}

/// `find` gives the array with this name beside `data`, or null.
std::optional<SparseParts> findSparseParts(const StoredArray& data,
                                           const std::function<const StoredArray*(const char*)>& find)
{
    SparseParts parts{{}, {}, data, {}};
    const StoredArray* format = find("format");
    if (format && format->type.isText() && format->rows() == 1 && format->rowSize() == 1)
        parts.format = format->read().texts.at(0);
    if (find("indptr") && find("indices")) {
        parts.indices = {*find("indptr"), *find("indices")};
    } else if (parts.format == "dia" && find("offsets")) {
        parts.indices = {*find("offsets")};
    } else if (parts.format == "coo" && find("coords")) {
        parts.indices = {*find("coords")};
    } else if (find("shape") && find("row") && find("col") && data.shape == find("row")->shape) {
        parts.indices = {*find("row"), *find("col")};
        parts.format = "coo";
    } else {
        return std::nullopt;
    }
    parts.shape = readSparseShape(find("shape"));
    if (parts.format.empty()) {
        const bool isByColumns = parts.shape.size() == 2 && parts.indices.front().rows() != parts.shape[0] + 1;
        parts.format = data.shape.size() == 3 ? "bsr" : isByColumns ? "csc" : "csr";
    }
    return parts;
}

} // namespace

StoredArray makeSparseArray(std::string key, const SparseParts& parts, const std::string& source)
{
    if (auto problem = findSparseProblem(parts))
        return makeUnreadableArray(std::move(key), std::move(*problem));
    const StoredArray dense{key, parts.shape, {ElementType::Kind::Float, sizeof(double)}};
    const Index rowCount = dense.rows();
    const Index columnCount = dense.rowSize();
    if (parts.shape.size() == 2 && (parts.format == "csr" || parts.format == "csc"))
        return sparseArray(std::move(key), rowCount, columnCount, parts.format == "csc", parts.data, parts.indices[1],
                           parts.indices[0], source);
    const auto load = [=] {
        if (rowCount == 0 || columnCount == 0)
            throw InputError("{}: the sparse array {} is empty.", source, dense.text());
        return SparseConverter(parts, dense, source).convert();
    };
    StoredArray array = sparseArray(std::move(key), rowCount, columnCount, false, load, source);
    array.shape = parts.shape;
    return array;
}

void joinSparseParts(std::vector<StoredArray>& arrays, const std::string& source)
{
    std::map<std::string, const StoredArray*> byKey;
    for (const StoredArray& array : arrays)
        byKey[array.key] = &array;
    std::set<std::string> partKeys;
    std::vector<StoredArray> joined;
    for (const StoredArray& data : arrays) {
        if (!data.key.ends_with("data"))
            continue;
        const std::string prefix = data.key.substr(0, data.key.size() - std::string_view("data").size());
        std::set<std::string> usedKeys{data.key, prefix + "_is_array"};
        const auto parts = findSparseParts(data, [&](const char* name) {
            const auto found = byKey.find(*usedKeys.insert(prefix + name).first);
            return found == byKey.end() ? nullptr : found->second;
        });
        if (!parts)
            continue;
        partKeys.merge(usedKeys);
        const std::string key = prefix.substr(0, prefix.find_last_not_of("_./-") + 1);
        joined.push_back(makeSparseArray(key.empty() ? "data" : key, *parts, source));
    }
    std::erase_if(arrays, [&](const StoredArray& array) { return partKeys.contains(array.key); });
    if (arrays.empty() && joined.size() == 1 && joined.front().key == "data")
        joined.front().key = "array";
    arrays.insert_range(arrays.begin(), joined);
}

} // namespace taskscape
