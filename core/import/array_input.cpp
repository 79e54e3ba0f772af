#include "core/import/array_input.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/formats/key_words.h"
#include "core/import/array_layout.h"
#include "core/import/text_columns.h"

namespace taskscape {
namespace {

void requireSupported(const StoredArray& array, const std::string& source)
{
    if (array.type.kind == ElementType::Kind::Unsupported)
        throw InputError("{}: {} {}.", source, array.text(), array.type.problem);
}

void requireNumbers(const StoredArray& array, const std::string& source)
{
    requireSupported(array, source);
    if (array.type.isText())
        throw InputError("{}: the features, {}, are text. Save them as numbers.", source, array.text());
}

void deferRows(Dataset& dataset, const StoredArray& array, const Progress& progress)
{
    constexpr double probeBytes = 16e6;
    const auto probeRows = static_cast<Index>(
        std::clamp(probeBytes / (array.byteCount() / static_cast<double>(array.rows())), 4.0, 1024.0));
    dataset.features = share(array.readRows(spreadIndices(array.rows(), probeRows), progress));
    const auto fetch = [readRows = array.readRows](const Indices& rows, const std::optional<Redraw>&,
                                                   const Progress& fetchProgress) {
        Indices order = firstIndices(std::ssize(rows));
        std::ranges::sort(order, {}, [&](auto index) { return rows[index]; });
        Features features = readRows(pick(rows, order), fetchProgress);
        if (features.sparse()) {
            Indices inverse(order.size());
            for (std::int32_t rank = 0; rank < std::ssize(order); ++rank)
                inverse[order[rank]] = rank;
            return FetchedRows{features.selectRows(inverse)};
        }
        // Eigen permutes in place, so that the rows are held only once.
        const Eigen::PermutationMatrix<Eigen::Dynamic> permutation(
            Eigen::VectorXi::Map(order.data(), std::ssize(order)));
        visitDense([&](auto& matrix) { matrix.noalias() = permutation * matrix; }, features.stored);
        return FetchedRows{std::move(features)};
    };
    dataset.deferred = {array.rows(), computeHash(array.shape, array.type.kind, array.type.bytes), fetch};
}

void readFeatures(Dataset& dataset, const StoredArray& array, const Progress& progress)
{
    requireNumbers(array, dataset.source);
    dataset.image = toImageShape(array.shape);
    dataset.imageOrigin.has16BitStorage = array.type.bytes == 2 && (array.type.kind == ElementType::Kind::Unsigned ||
                                                                    array.type.kind == ElementType::Kind::Signed);
    if (array.describe)
        array.describe(dataset);
    if (dataset.features)
        return;
    if (array.readRows && array.rows() <= std::numeric_limits<std::int32_t>::max() &&
        array.byteCount() > std::min(array.isBorrowed ? maxCopiedArrayBytes : maxWholeArrayBytes,
                                     array.byteCount() > 16e6 ? usableMemoryBytes() / 4 : HUGE_VAL))
        deferRows(dataset, array, progress);
    else
        dataset.features = share(array.read().numbers);
    if (!dataset.columns.empty() && std::ssize(dataset.columns) != dataset.width())
        throw InputError("{} is damaged: {} has {} column names. Save it again.", dataset.source, array.text(),
                         dataset.columns.size());
}

StoredArray moveLastAxisFirst(const StoredArray& array)
{
    StoredArray transposed{array.key, array.shape, array.type};
    std::ranges::rotate(transposed.shape, transposed.shape.end() - 1);
    transposed.read = [array] {
        Array values = array.read();
        if (const SparseMatrix* matrix = values.numbers.sparse())
            return Array{{chooseStorage(computeTranspose(*matrix))}};
        visitDense(
            [&](auto& matrix) {
                matrix.resize(matrix.size() / array.shape.back(), array.shape.back());
                matrix.transposeInPlace();
            },
            values.numbers.stored);
        return values;
    };
    return transposed;
}

/// Empty unless the file has a name for each of this many classes.
std::vector<std::string> findClassNames(const StoredArray& array, const Contents& contents, Index classes)
{
    const StoredArray* found = classNamesFor(array, contents);
    if (!found || found->rows() < classes || found->rows() == array.rows())
        return {};
    const Labels names = labelsIn(found->read());
    return std::ssize(names.names) == found->rows() ? pick(names.names, names.codes) : std::vector<std::string>();
}

Labels applyClassNames(Labels labels, const StoredArray& array, const Contents& contents)
{
    Indices numbers(labels.names.size());
    std::ranges::transform(labels.names, numbers.begin(),
                           [](const std::string& name) { return parseNumber<std::int32_t>(name).value_or(-2); });
    if (numbers.empty() || array.type.isText() || std::ranges::min(numbers) < -1)
        return labels;
    // MATLAB counts from 1.
    const std::int32_t maxNumber = std::ranges::max(numbers);
    std::vector<std::string> names = findClassNames(array, contents, Index{maxNumber} + 1);
    if (names.empty() && numbers.front() == 1) {
        names = findClassNames(array, contents, maxNumber);
        if (!names.empty())
            names.emplace(names.begin());
    }
    if (names.empty())
        return labels;
    for (auto& code : labels.codes)
        code = code == noLabel ? noLabel : numbers[code];
    return Labels::fromCodes(std::move(labels.codes), names);
}

std::string getLastKeyPart(const StoredArray& array)
{
    return array.key.substr(array.key.rfind('/') + 1);
}

/// As text, if the file has names for its values.
TableColumn readNamedColumn(const StoredArray& array, const Contents& contents)
{
    TableColumn column = readColumn(array);
    column.name = array.key == "array" ? "label" : getLastKeyPart(array);
    if (column.type == ColumnType::Number && classNamesFor(array, contents))
        return {.name = column.name,
                .type = ColumnType::Text,
                .texts = applyClassNames(column.toLabels(), array, contents),
                .storedType = column.storedType,
                .valueNames = findClassNames(array, contents, 0)};
    return column;
}

/// Appends the arrays with a value for each row as columns, and lists every other array of this split as unused.
void addOtherArrays(InputTable& input, const Layout& layout, const Contents& contents, bool isVerbatim)
{
    for (const StoredArray& array : contents.arrays) {
        const std::string name = getLastKeyPart(array);
        const bool isPerRow = !array.shape.empty() && array.rows() == input.rowCount();
        const std::string split = splitOfKey(array.key);
        if (&array == layout.features || &array == layout.labels || &array == layout.weights ||
            (!contents.hasColumns && !split.empty() && split != splitOfKey(layout.features->key)))
            continue;
        // File names and paths can take far longer to read than the features.
        const bool isRowName = roleOfKey(name) == Role::Other && !contents.hasColumns &&
                               !lowerCase(name).ends_with("id") && !lowerCase(name).ends_with("ids");
        const bool isColumn = isPerRow && !isRowName && std::ranges::contains(layout.others, &array);
        if (isVerbatim && isPerRow && (!isColumn || array.type.kind == ElementType::Kind::Unsupported))
            input.rowArrays.arrays.push_back(array);
        if (array.type.kind == ElementType::Kind::Unsupported)
            input.diagnostics.push_back(makeWarning(
                "unreadable-array", fmt::format("The array {} is not used: it {}.", array.key, array.type.problem),
                {{array.key}}));
        else if (isColumn)
            input.table.columns.push_back(readNamedColumn(array, contents));
        else if (isPerRow && array.rowSize() == 1)
            input.unusedArrays.push_back({array.key, isRowName ? ColumnRole::Identifier : ColumnRole::Ignored});
        else if (isPerRow)
            input.unusedArrays.push_back({array.key, ColumnRole::Ignored, "another array"});
    }
}

/// An array of one text for each row is a table of that one column.
void addTextArray(InputTable& input, const StoredArray& array, const ReadContext& reading)
{
    if (array.rows() == 0)
        throw InputError("{} holds no samples. Save at least one row.", input.source);
    input.array.reset();
    input.options.features.clear();
    input.table = {array.rows(), {readColumn(array)}};
    input.featureColumnCount = 1;
    if (!reading.isVerbatim)
        input.parsedColumns = parseTextColumns(input.table, reading.progress);
    TableColumn& column = input.table.columns.front();
    column.name = "text";
    if (column.type == ColumnType::Text)
        column.declaredRole = ColumnRole::Text;
}

/// "group/*": each array in the group is the rows of one class.
void addClassArrays(InputTable& input, const Contents& contents, std::string_view prefix)
{
    const std::string& source = input.source;
    std::vector<Features> parts;
    std::vector<std::string> names;
    Indices codes;
    Dataset& dataset = *input.array;
    for (const StoredArray& array : contents.arrays) {
        if (!array.key.starts_with(prefix) || !array.read)
            continue;
        requireNumbers(array, source);
        if (!parts.empty() && array.rowSize() != parts.front().width())
            throw InputError("{}: {} is not as wide as {}{}. Put only the classes in that group.", source, array.text(),
                             prefix, names.front());
        parts.push_back(array.read().numbers);
        codes.insert(codes.end(), array.rows(), static_cast<std::int32_t>(names.size()));
        names.push_back(array.key.substr(prefix.size()));
        dataset.image = toImageShape(array.shape);
    }
    if (parts.empty())
        throw InputError("{} has no array whose key starts with \"{}\".", source, prefix);
    dataset.features = share(stackRows(parts));
    input.arrayName = input.options.features;
    input.table = {dataset.rows(), {{"label", ColumnType::Text, {}, {std::move(codes), std::move(names)}}}};
    input.table.columns.front().declaredRole = ColumnRole::Label;
}

} // namespace

std::optional<ImageShape> toImageShape(const std::vector<Index>& shape)
{
    constexpr Index maxChannelCount = 4;
    std::optional<ImageShape> image;
    if (shape.size() == 3)
        image = {shape[1], shape[2]};
    else if (shape.size() == 4 && shape[3] <= maxChannelCount && (shape[1] > maxChannelCount || shape[3] <= shape[1]))
        image = {shape[1], shape[2], shape[3]};
    else if (shape.size() == 4 && shape[1] <= maxChannelCount)
        image = {shape[2], shape[3], shape[1], shape[1] > 1};
    return image && image->height > 1 && image->width > 1 ? image : std::nullopt;
}

Diagnostic makeSplitDiagnostic(const std::string& split)
{
    return makeInfo("split", fmt::format("the {} split", split));
}

void requireLabelCount(const InputTable& input, Index labelCount, const std::string& source)
{
    if (labelCount != input.rowCount())
        throw InputError("{} has {} but {}{}. Save one label for each row.", input.source,
                         counted(input.rowCount(), "row", "rows"), source == input.source ? "" : source + " has ",
                         counted(labelCount, "label", "labels"));
}

void addLabelArray(InputTable& input, const StoredArray& array, const Contents& contents, const std::string& source)
{
    requireSupported(array, source);
    StoredArray labels = array;
    if (array.rows() == 1 && array.rowSize() > 1 && array.rowSize() == input.rowCount()) {
        labels.shape = {array.rowSize()};
        labels.read = [&] {
            Array values = array.read();
            visitDense([](auto& matrix) { matrix.transposeInPlace(); }, values.numbers.stored);
            return values;
        };
    }
    if (labels.rowSize() != 1 && array.type.isText())
        throw InputError("{}: the labels, {}, have several texts a row. Save one of the columns.", source,
                         array.text());
    if (labels.rowSize() != 1 && (labels.rows() != input.rowCount() || labels.rowSize() > maxColumns))
        throw InputError("{} has {} but the labels are {}. Save one label for each row.", input.source,
                         counted(input.rowCount(), "row", "rows"), array.text());
    requireLabelCount(input, labels.rows(), source);
    TableColumn& column = input.table.columns.emplace_back(readNamedColumn(labels, contents));
    column.declaredRole = ColumnRole::Label;
    if (column.type == ColumnType::Vector)
        input.getLabelNames = findClassNames(labels, contents, labels.rowSize());
    if (column.type != ColumnType::Number || contents.hasColumns)
        return;
    const Vector values = column.toNumbers();
    if (const auto invalid = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
        invalid != values.end())
        input.diagnostics.push_back(
            makeInfo("non-finite-label", fmt::format("the label of row {} (counting from 0) is not a finite number",
                                                     invalid - values.begin())));
}

void addArrays(InputTable& input, Contents& contents, const ReadContext& reading)
{
    const ReadOptions& options = input.options;
    contents.hasColumns |= contents.table.has_value();
    input.hasArrayKeys = !contents.hasColumns;
    Dataset& dataset = input.array.emplace();
    dataset.source = input.source;
    dataset.imageOrigin.bitDepth = options.bitDepth;
    if (options.features.ends_with('*'))
        return addClassArrays(input, contents,
                              std::string_view(options.features).substr(0, options.features.size() - 1));

    const Layout layout = recogniseLayout(contents, options, input.source);
    const StoredArray& features = *layout.features;
    const bool areSamplesLast = layout.labels && features.shape.size() > 1 && layout.labels->rowSize() == 1 &&
                                !features.describe && layout.labels->rows() != features.rows() &&
                                layout.labels->rows() == features.shape.back() && features.shape.back() > 4;
    if (features.type.isText() && !features.shape.empty() && features.rowSize() == 1 && !contents.hasColumns) {
        addTextArray(input, features, reading);
    } else {
        const StoredArray rows = areSamplesLast ? moveLastAxisFirst(features) : features;
        if (reading.isVerbatim) {
            dataset.deferred = DeferredRows{.count = rows.rows(), .fingerprint = {}, .fetch = {}};
            input.rowArrays.arrays.push_back(rows);
        } else {
            readFeatures(dataset, rows, reading.progress);
        }
        input.arrayShape = rows.shape;
        input.arrayType = rows.type;
        input.arrayName = features.key;
        input.table.rowCount = dataset.rows();
    }
    if (areSamplesLast)
        input.diagnostics.push_back(
            makeInfo("samples-last", "samples along the last axis, which alone has as many as there are labels"));
    if (!layout.split.empty())
        input.diagnostics.push_back(makeSplitDiagnostic(contents.split = layout.split));
    addOtherArrays(input, layout, contents, reading.isVerbatim);
    if (!areSamplesLast && layout.weights && layout.weights->type.isNumber())
        input.table.columns.emplace_back(readNamedColumn(*layout.weights, contents)).declaredRole = ColumnRole::Weight;
    if (layout.labels)
        addLabelArray(input, *layout.labels, contents, input.source);
}

} // namespace taskscape
