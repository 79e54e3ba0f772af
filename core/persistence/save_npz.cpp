#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/formats/key_words.h"
#include "core/formats/original_cells.h"
#include "core/persistence/save_cells.h"
#include "core/persistence/save_writers.h"
#include "core/store/npz_file.h"
#include "core/store/npz_stream.h"

#include <unicode/utf8.h>

#include <set>

namespace taskscape {
namespace {

template <typename T>
std::string copyBytes(const std::vector<T>& values)
{
    return {reinterpret_cast<const char*>(values.data()), sizeof(T) * values.size()};
}

/// The number of code points, or nothing if `text` is not UTF-8.
std::optional<Index> countCodePoints(std::string_view text)
{
    Index count = 0;
    for (std::int32_t offset = 0; offset < std::ssize(text); ++count) {
        UChar32 codePoint = 0;
        // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro.
        U8_NEXT(text, offset, static_cast<std::int32_t>(text.size()), codePoint);
        if (codePoint < 0)
            return std::nullopt;
    }
    return count;
}

/// The source's names for its class numbers, followed by any new classes. Empty unless every part has the same ones.
std::vector<std::string> findValueNames(const SavedColumn& column)
{
    const SourceColumn& first = column.getFirstSource();
    if (!first.cells || first.cells->valueNames.empty())
        return {};
    std::vector<std::string> names = first.cells->valueNames;
    std::set<std::string_view> known(first.cells->valueNames.begin(), first.cells->valueNames.end());
    for (const SourceColumn& source : column.sources) {
        if (!source.cells || source.hasMissingValues || source.cells->valueNames != first.cells->valueNames)
            return {};
        std::ranges::copy_if(source.cells->texts.names, std::back_inserter(names),
                             [&](const std::string& name) { return known.insert(name).second; });
    }
    return names;
}

class NpzWriter {
public:
    NpzWriter(const SavePlan& plan, Progress progress)
        : m_plan(plan), m_progress(std::move(progress)),
          m_hasFeatureArray(plan.columns.front().getFirstSource().isFeatureArray)
    {
    }

    void write(const std::filesystem::path& path)
    {
        SavedSchema schema = m_plan.schema;
        m_keys.add(std::string(savedSchemaKey));
        for (const SavedColumn& column : m_plan.columns) {
            const SourceColumn& first = column.getFirstSource();
            const bool isSparse = std::ranges::any_of(column.sources, &SourceColumn::isSparse) &&
                                  std::ranges::all_of(column.sources, &SourceColumn::exists) &&
                                  first.rowShape.size() == 1;
            // With these keys, scipy.sparse.load_npz reads the features.
            const std::string key = isSparse && first.isFeatureArray ? "data" : makeKey(column.name);
            if (isSparse)
                addSparse(first.isFeatureArray ? "" : key + "_", column);
            else if (first.readArray)
                addDense(key, column);
            else
                addCells(key, column);
            if (first.isFeatureArray)
                schema.featureArray = key;
            else
                schema.columns.emplace_back(column.makeSchemaEntry()).name = key;
        }
        addTexts(std::string(savedSchemaKey), {formatSavedSchema(schema)}, {});
        saveNpzStream(path, m_arrays);
    }

private:
    using BatchEncoder = std::function<std::string(const RowBatch&)>;

    /// Beside a feature array, a key that names a split would not count as one of its rows.
    std::string makeKey(const std::string& name)
    {
        std::vector<std::string> words = splitWords(name);
        const bool hasSplit = m_hasFeatureArray && std::erase_if(words, [](const std::string& word) {
                                                       return !splitOfWord(word).empty();
                                                   }) > 0;
        std::string key = hasSplit ? fmt::format("{}", fmt::join(words, "_")) : name;
        std::ranges::replace_if(
            key, [](char letter) { return letter == '/' || letter == '\\' || letter == '\0'; }, '_');
        return m_keys.add(key.empty() ? "unnamed" : key.starts_with('.') || key == "__MACOSX" ? "_" + key : key);
    }

    void addBytes(const std::string& key, std::string type, std::vector<Index> shape, std::string bytes)
    {
        const std::size_t size = bytes.size();
        m_arrays.push_back({key, std::move(type), std::move(shape), size,
                            [bytes = std::move(bytes)] { return std::string_view(bytes); }});
    }

    void addTexts(const std::string& key, const std::vector<std::string>& texts, std::vector<Index> shape)
    {
        const NumpyArray array = NumpyArray::fromTexts(key, texts);
        addBytes(key, array.type, std::move(shape), std::string(array.bytes));
    }

    /// `rowSize` determines the size of the batches.
    void addStream(StreamedArray array, Index rowSize, BatchEncoder encode)
    {
        m_totalBytes += static_cast<double>(array.byteCount);
        array.readNext = [this, rowSize, encode = std::move(encode), next = 0UZ]() mutable {
            if (next == 0)
                m_batches = m_plan.makeBatches(rowSize);
            m_buffer = encode(m_batches.at(next++));
            m_progress.advance(static_cast<double>(m_buffer.size()) / m_totalBytes);
            return std::string_view(m_buffer);
        };
        m_arrays.push_back(std::move(array));
    }

    void addNumbers(const std::string& key, const ElementType& type, std::vector<Index> shape, Index rowSize,
                    BatchEncoder encode)
    {
        const auto byteCount = static_cast<std::uint64_t>(std::ranges::fold_left(shape, type.bytes, std::multiplies()));
        addStream({key, (type.bytes == 1 ? "|" : "<") + formatNumpyType(type), std::move(shape), byteCount}, rowSize,
                  std::move(encode));
    }

    void addDense(const std::string& key, const SavedColumn& column)
    {
        const SourceColumn& first = column.getFirstSource();
        std::vector<Index> shape{m_plan.rowCount};
        shape.append_range(first.rowShape);
        addNumbers(key, column.type, std::move(shape), first.getRowSize(), [this, &column](const RowBatch& batch) {
            return encodeElements(readArrayRows(column, batch, m_progress.silent()), column.type, column.name);
        });
        if (column.role == ColumnRole::Label && !first.entryNames.empty())
            addTexts(m_keys.add(key + "_names"), first.entryNames, {std::ssize(first.entryNames)});
    }

    void addSparse(const std::string& prefix, const SavedColumn& column)
    {
        const auto read = [this, &column](const RowBatch& batch) {
            return toSparse(readArrayRows(column, batch, m_progress.silent()));
        };
        const Index width = column.getFirstSource().getRowSize();
        const Index rowSize =
            std::ranges::all_of(column.sources, &SourceColumn::isSparse) ? std::min<Index>(width, 1024) : width;
        std::vector<Index> starts{0};
        for (const RowBatch& batch : m_plan.makeBatches(rowSize)) {
            m_progress.throwIfCancelled();
            for (const Index offset = starts.back(); const Index start : read(batch).starts | std::views::drop(1))
                starts.push_back(offset + start);
        }
        addNumbers(m_keys.add(prefix + "data"), column.type, {starts.back()}, rowSize,
                   [read, &column](const RowBatch& batch) {
                       const std::vector<double> values = read(batch).values;
                       return encodeElements({Matrix(Matrix::Map(values.data(), 1, std::ssize(values)))}, column.type,
                                             column.name);
                   });
        addNumbers(m_keys.add(prefix + "indices"), numpyType("i4"), {starts.back()}, rowSize,
                   [read](const RowBatch& batch) { return copyBytes(read(batch).indices); });
        addBytes(m_keys.add(prefix + "indptr"), "<i8", {std::ssize(starts)}, copyBytes(starts));
        addBytes(m_keys.add(prefix + "shape"), "<i8", {2}, copyBytes(std::vector{m_plan.rowCount, width}));
        addBytes(m_keys.add(prefix + "format"), "|S3", {}, "csr");
    }

    void addCells(const std::string& key, const SavedColumn& column)
    {
        // A list of as many names as rows would be read as a column.
        if (const auto names = findValueNames(column);
            m_hasFeatureArray && !names.empty() && std::ssize(names) != m_plan.rowCount)
            return addNamedNumbers(key, column, names);
        // NumPy's integers have no missing value.
        const bool needsNan = column.type.kind != ElementType::Kind::Float && column.hasMissingValues();
        if (column.type.isText() ||
            (needsNan && std::ranges::any_of(column.sources, &SourceColumn::hasInexactIntegers)))
            return addTextCells(key, column);
        const ElementType type = needsNan ? numpyType("f8") : column.type;
        addNumbers(key, type, {m_plan.rowCount}, 1,
                   [&column, type](const RowBatch& batch) { return encodeNumberCells(column, type, batch); });
    }

    void addNamedNumbers(const std::string& key, const SavedColumn& column, const std::vector<std::string>& names)
    {
        std::map<std::string, double> numberByName;
        for (const auto& [number, name] : std::views::enumerate(names))
            numberByName.try_emplace(name, number);
        const ElementType stored = numpyType(column.getFirstSource().cells->storedType);
        const ElementType type =
            fitsType(Vector::Constant(1, static_cast<double>(names.size() - 1)), stored) ? stored : numpyType("i8");
        addNumbers(key, type, {m_plan.rowCount}, 1, [&column, type, numberByName](const RowBatch& batch) {
            const SourceColumn& source = column.sources[batch.part];
            Matrix numbers(batch.rowCount(), 1);
            std::ranges::transform(batch.getRows(source), numbers.data(),
                                   [&](auto row) { return numberByName.at(*findOriginalText(*source.cells, row)); });
            return encodeElements({std::move(numbers)}, type, column.name);
        });
        addTexts(m_keys.add(key + "_names"), names, {std::ssize(names)});
    }

    /// Text that is not UTF-8 is stored as bytes.
    void addTextCells(const std::string& key, const SavedColumn& column)
    {
        constexpr Index maxUncompressedBytes = 256;
        const auto forEachText = [&column](const RowBatch& batch, const auto& visit) {
            const SourceColumn& source = column.sources[batch.part];
            for (std::string buffer; const auto row : batch.getRows(source))
                visit(getCellText(source, row, buffer));
        };
        Index maxByteCount = 1;
        Index maxLength = 1;
        bool isUnicode = true;
        for (const RowBatch& batch : m_plan.makeBatches(1)) {
            m_progress.throwIfCancelled();
            forEachText(batch, [&](std::string_view text) {
                const std::optional<Index> length = countCodePoints(text);
                isUnicode &= length.has_value();
                maxLength = std::max(maxLength, length.value_or(0));
                maxByteCount = std::max(maxByteCount, std::ssize(text));
            });
        }
        const Index cellBytes = isUnicode ? Index{sizeof(UChar32)} * maxLength : maxByteCount;
        addStream({.key = key,
                   .type = isUnicode ? fmt::format("<U{}", maxLength) : fmt::format("|S{}", maxByteCount),
                   .shape = {m_plan.rowCount},
                   .byteCount = static_cast<std::uint64_t>(cellBytes * m_plan.rowCount),
                   .isCompressed = cellBytes > maxUncompressedBytes},
                  cellBytes, [=](const RowBatch& batch) {
                      std::string bytes;
                      forEachText(batch, [&](std::string_view text) {
                          const std::size_t end = bytes.size() + cellBytes;
                          for (std::int32_t offset = 0; isUnicode && offset < std::ssize(text);) {
                              UChar32 codePoint = 0;
                              U8_NEXT_UNSAFE(text, offset, codePoint);
                              bytes.append(reinterpret_cast<const char*>(&codePoint), sizeof codePoint);
                          }
                          bytes.append(isUnicode ? "" : text).resize(end);
                      });
                      return bytes;
                  });
    }

    const SavePlan& m_plan;
    Progress m_progress;
    bool m_hasFeatureArray;
    UniqueNames m_keys;
    std::vector<StreamedArray> m_arrays;
    double m_totalBytes = 0;
    /// Of the array that is being written.
    std::vector<RowBatch> m_batches;
    std::string m_buffer;
};

} // namespace

void writeNpz(const SavePlan& plan, const std::filesystem::path& path, const Progress& progress)
{
    NpzWriter(plan, progress).write(path);
}

} // namespace taskscape
