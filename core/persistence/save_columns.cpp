#include "core/persistence/save_columns.h"

#include "core/base/text.h"
#include "core/formats/image_files.h"
#include "core/formats/original_cells.h"

namespace taskscape {
namespace {

/// Columns that a verbatim read gives in another type cannot be compared, and count as equal.
bool haveEqualCells(const TableColumn& loaded, const TableColumn& verbatim)
{
    if (loaded.type != verbatim.type)
        return true;
    if (loaded.numbers)
        return loaded.numbers->hash() == verbatim.numbers->hash();
    return std::ranges::equal(loaded.texts.codes, verbatim.texts.codes, [&](auto left, auto right) {
        const auto getText = [](const Labels& texts, auto code) {
            return code == noLabel ? std::string_view() : std::string_view(texts.names[code]);
        };
        return getText(loaded.texts, left) == getText(verbatim.texts, right);
    });
}

bool hasNan(const Features& features)
{
    return visitDense([](const auto& matrix) { return matrix.hasNaN(); }, features.stored);
}

/// For an array with several numbers in each row. `owner` keeps its file open.
SourceColumn makeArrayColumn(const StoredArray& array, const InputPtr& owner, const Progress& progress)
{
    SourceColumn column{.name = array.key,
                        .type = numpyType(formatNumpyType(array.type)),
                        .rowShape = {array.shape.begin() + 1, array.shape.end()}};
    if (array.readRows) {
        column.readArray = [readRows = array.readRows, owner](const Indices& rows, const Progress& readProgress) {
            return readRows(rows, readProgress);
        };
    } else {
        const FeaturesPtr values = share(array.read().numbers);
        column.hasMissingValues = !values->sparse() && hasNan(*values);
        column.readArray = [values](const Indices& rows, const Progress&) { return values->selectRows(rows); };
    }
    column.isSparse = column.readArray({0}, progress).sparse() != nullptr;
    return column;
}

/// The value of each class name, if `appendNumber` gives every name back.
std::optional<Vector> parseClassNumbers(const std::vector<std::string>& names)
{
    Vector numbers(std::ssize(names));
    for (Index code = 0; code < numbers.size(); ++code) {
        std::string text;
        appendNumber(text, numbers[code] = parseNumber<double>(names[code]).value_or(missing));
        if (text != names[code] || !std::isfinite(numbers[code]))
            return std::nullopt;
    }
    return numbers;
}

/// Classes that are numbers keep the type of `original`, if they fit, and its spellings, such as "True" for 1.
TableColumn makeLabelCells(const Labels& labels, const TableColumn* original, bool isTable)
{
    const std::optional<Vector> numbers = parseClassNumbers(labels.names);
    const bool isStoredAsText = original && !original->numbers && (isTable || !original->valueNames.empty());
    if (!numbers || isStoredAsText)
        return {.name = {},
                .type = ColumnType::Text,
                .texts = labels,
                .storedType = original ? original->storedType : "",
                .valueNames = original ? original->valueNames : std::vector<std::string>()};
    TableColumn cells;
    std::map<double, const std::string*> spellingByValue;
    if (original && original->numbers) {
        cells.storedType = fitsType(*numbers, numpyType(original->storedType)) ? original->storedType : "";
        for (const auto& [row, text] : original->spellings) {
            if (const double value = original->numbers->getStoredValue(row, 0); !std::isnan(value))
                spellingByValue.try_emplace(value, &text);
        }
    }
    Matrix values(std::ssize(labels.codes), 1);
    for (std::int32_t row = 0; row < values.rows(); ++row) {
        const double value = values(row, 0) = labels.codes[row] == noLabel ? missing : (*numbers)[labels.codes[row]];
        if (!std::isnan(value) && spellingByValue.contains(value))
            cells.spellings.push_back({row, *spellingByValue.at(value)});
    }
    cells.numbers = share({std::move(values)});
    return cells;
}

} // namespace

Index SourceColumn::getRowSize() const
{
    return std::ranges::fold_left(rowShape, Index{1}, std::multiplies());
}

bool SourceColumn::hasInexactIntegers() const
{
    return cells && type.bytes == 8 && type.kind != ElementType::Kind::Float &&
           (cells->toNumbers().array().abs() >= 0x1p53).any();
}

bool fitsType(const Vector& numbers, const ElementType& type)
{
    using Kind = ElementType::Kind;
    if (type.kind == Kind::Float)
        return type.bytes == 8 ||
               (isWhole(numbers) && numbers.cwiseAbs().maxCoeff() <= (type.bytes == 4 ? 0x1p24 : 0x1p11));
    const int bitCount = type.kind == Kind::Bool ? 1 : 8 * static_cast<int>(type.bytes) - (type.kind == Kind::Signed);
    const double limit = std::ldexp(1, bitCount);
    return type.isNumber() && isWhole(numbers) && numbers.maxCoeff() < limit &&
           numbers.minCoeff() >= (type.kind == Kind::Signed ? -limit : 0);
}

SourceColumn makeSourceColumn(std::shared_ptr<const TableColumn> cells, ColumnRole role)
{
    SourceColumn column{
        .name = cells->name, .role = role, .type = inferOriginalType(*cells), .parsedType = cells->type};
    column.hasMissingValues =
        cells->numbers ? hasNan(*cells->numbers) : std::ranges::contains(cells->texts.codes, noLabel);
    if (cells->type != ColumnType::Vector) {
        column.cells = std::move(cells);
        return column;
    }
    if (cells->numbers->bytes() && cells->numbers->scale != 1)
        column.type = numpyType("u1");
    column.rowShape = {cells->numbers->width()};
    column.readArray = [cells](const Indices& rows, const Progress&) { return cells->numbers->selectRows(rows); };
    return column;
}

const InputPtr& SourceReader::getVerbatimInput(const InputPtr& input)
{
    InputPtr& verbatim = m_verbatimInputs[input];
    if (verbatim)
        return verbatim;
    if (!input->loadVerbatim)
        return verbatim = input;
    verbatim = input->loadVerbatim(m_progress);
    if (verbatim->rowCount() != input->rowCount() || verbatim->arrayShape != input->arrayShape ||
        verbatim->table.getColumnNames() != input->table.getColumnNames() ||
        !std::ranges::equal(input->table.columns, verbatim->table.columns, haveEqualCells))
        throw InputError("{} has changed since it was loaded, so its rows cannot be saved. Load it again.",
                         input->source);
    return verbatim;
}

void SourceReader::reportOmission(const InputTable& input, const std::string& name, const std::string& problem)
{
    const Diagnostic warning =
        makeWarning("unsaved-column",
                    fmt::format("The column {} of {} is not saved: it {}.", name, input.source, problem), {{name}});
    if (!std::ranges::contains(m_warnings, warning))
        m_warnings.push_back(warning);
}

std::vector<SourceColumn> SourceReader::readColumns(const SavePart& part)
{
    if (!part.input)
        return {};
    const InputTable& input = *part.input;
    const InputPtr& verbatim = getVerbatimInput(part.input);
    std::vector<SourceColumn> columns;
    for (Index index = 0; index < input.table.columnCount(); ++index) {
        m_progress.throwIfCancelled();
        const TableColumn& loaded = input.table.columns[index];
        const TableColumn& original = verbatim->table.columns[index];
        const ColumnRole role = part.task.dataset->schema.columns[index].role;
        if (original.type == ColumnType::Unsupported) {
            reportOmission(input, original.name, original.problem);
            continue;
        }
        // A time that is used as a number must stay one.
        const bool usesParsed = (loaded.type == ColumnType::Vector && loaded.strayCells.empty()) ||
                                (loaded.declaredRole == ColumnRole::Time && isFeatureRole(role));
        columns.push_back(makeSourceColumn(usesParsed ? std::shared_ptr<const TableColumn>(part.input, &loaded)
                                                      : std::shared_ptr<const TableColumn>(verbatim, &original),
                                           role));
        columns.back().parsedType = loaded.type;
        if (role == ColumnRole::Label)
            columns.back().entryNames = input.getLabelNames;
    }
    for (const StoredArray& array : verbatim->rowArrays.arrays) {
        if ((input.array && array.key == input.arrayName) || array.shape.empty() || array.rows() != input.rowCount())
            continue;
        if (auto files = findImageFiles(array)) {
            columns.push_back({.name = array.key, .files = std::move(files)});
        } else if (array.type.isNumber() && array.rowSize() > 1) {
            columns.push_back(makeArrayColumn(array, verbatim, m_progress));
        } else if (auto cells = std::make_shared<const TableColumn>(readColumn(array));
                   cells->type == ColumnType::Unsupported) {
            reportOmission(input, array.key, cells->problem);
            continue;
        } else {
            columns.push_back(makeSourceColumn(std::move(cells), ColumnRole::Identifier));
        }
        columns.back().name = array.key.substr(array.key.rfind('/') + 1);
    }
    return columns;
}

std::shared_ptr<const std::vector<Member>> SourceReader::findFeatureFiles(const SavePart& part)
{
    if (!part.input || !part.input->array)
        return nullptr;
    const std::vector<StoredArray>& arrays = getVerbatimInput(part.input)->rowArrays.arrays;
    const auto found = std::ranges::find(arrays, part.input->arrayName, &StoredArray::key);
    return found == arrays.end() ? nullptr : findImageFiles(*found);
}

void applyCurrentLabels(std::vector<SourceColumn>& columns, const SavePart& part, bool needsScalar)
{
    const Dataset& dataset = *part.task.dataset;
    const LabelKind kind = dataset.schema.target.kind;
    const auto isLabel = [](const SourceColumn& column) { return column.role == ColumnRole::Label; };
    const auto first = std::ranges::find_if(columns, isLabel);
    const bool hasOriginal = first != columns.end();
    const bool isScalar = std::ranges::count_if(columns, isLabel) == 1 && first->cells;
    const bool isClasses = kind != LabelKind::Regression && kind != LabelKind::MultiLabel;
    if (hasOriginal && dataset.isLabelled() && !part.hasEditedLabels &&
        (isScalar ? !isClasses : !needsScalar && (!isClasses || first->entryNames.empty())))
        return;

    const bool isReplaced = hasOriginal && isClasses && dataset.isLabelled();
    const Index index = (isReplaced ? first : columns.end()) - columns.begin();
    SourceColumn label;
    if (dataset.isLabelled()) {
        const TableColumn* original = isReplaced && isScalar ? first->cells.get() : nullptr;
        label = makeSourceColumn(
            std::make_shared<const TableColumn>(makeLabelCells(dataset.labels, original, dataset.schema.isTable)),
            ColumnRole::Label);
        label.name = original ? first->name : "";
        label.usesFileRows = false;
    }
    if (isReplaced)
        std::erase_if(columns, isLabel);
    for (SourceColumn& column : columns)
        column.role = isLabel(column) ? ColumnRole::Ignored : column.role;
    if (label.exists())
        columns.insert(columns.begin() + index, std::move(label));
}

} // namespace taskscape
