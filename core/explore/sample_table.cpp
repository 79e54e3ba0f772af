#include "core/explore/sample_table.h"

#include "core/data/columns.h"
#include "core/data/image_sizes.h"

#include <fmt/chrono.h>

#include <unordered_map>

namespace taskscape {
namespace {

std::vector<ColumnRole> listAllowedRoles(const InputTable& input, Index index)
{
    using enum ColumnRole;
    const ColumnType type = input.table.columns[index].type;
    if (type == ColumnType::Unsupported)
        return {};
    // A column beside an array, or in a labels file, cannot be a feature.
    if (input.array || index >= input.featureColumnCount)
        return {Label};
    if (type == ColumnType::Vector)
        return {Vector, Label, Ignored};
    if (type == ColumnType::Number)
        return {Numeric, Categorical, Label, Weight, Identifier, Time, Ignored};
    return {Numeric, Categorical, Text, Label, Identifier, Time, Ignored};
}

SampleValue getStoredValue(const Features& features, Index row, Index column)
{
    return {nullptr, features.getStoredValue(row, column), features.valueBytes() == sizeof(float)};
}

SampleValue getLabelValue(const Labels& labels, Index row)
{
    return {labels.codes.empty() || labels.codes[row] == noLabel ? nullptr : &labels.names[labels.codes[row]]};
}

SampleValue getInputValue(const TableColumn& column, Index fileRow, Index entry)
{
    if (!column.numbers)
        return entry == 0 ? getLabelValue(column.texts, fileRow) : SampleValue();
    if (const auto stray = std::ranges::lower_bound(column.strayCells, fileRow, {}, &StrayCell::row);
        stray != column.strayCells.end() && stray->row == fileRow)
        return {&stray->text};
    return entry < column.numbers->width() ? getStoredValue(*column.numbers, fileRow, entry) : SampleValue();
}

} // namespace

void ColumnValues::sortCategories(const Progress& progress)
{
    Indices order = firstIndices(std::ssize(categories));
    std::uint16_t comparisonCount = 0;
    std::ranges::stable_sort(order, [&](auto left, auto right) {
        if (++comparisonCount == 0)
            progress.throwIfCancelled();
        return naturalLess(categories[left], categories[right]);
    });
    std::vector<double> ranks(order.size());
    for (std::size_t rank = 0; rank < order.size(); ++rank)
        ranks[order[rank]] = static_cast<double>(rank);
    for (double& number : numbers)
        number = !isCategorical || std::isnan(number) ? number : ranks[std::lround(number)];
    categories = pick(categories, order);
}

SampleTable::SampleTable(std::vector<LoadedTask> tasks, TaskAuditPtr audit)
    : m_tasks(std::move(tasks)), m_audit(std::move(audit)),
      m_fields{{.schema = {"Task", ColumnRole::Categorical}, .isCategorical = true},
               {.schema = {"Row", ColumnRole::Identifier}},
               {.schema = {"Class", ColumnRole::Label}, .isCategorical = true}}
{
    addAuditFields();
    std::map<std::string, Index> fieldByKey;
    for (Index task = 0; task < taskCount(); ++task) {
        const Dataset& dataset = getDataset(task);
        m_offsets.push_back(m_offsets.back() + dataset.rows());
        m_hasImages.push_back(shapeAsPicture(dataset).has_value());
        m_isLabelRepeated &= dataset.schema.target.kind != LabelKind::Regression &&
                             dataset.schema.target.kind != LabelKind::MultiLabel &&
                             std::ranges::none_of(m_tasks[task].spec.steps, [](const TaskStep& step) {
                                 return step.kind == TaskStep::Kind::LabelBy || step.kind == TaskStep::Kind::Rename ||
                                        step.kind == TaskStep::Kind::Relabel;
                             });
        addFields(task, fieldByKey);
    }
    nameTextFields();
    for (std::int32_t index = 0; index < std::ssize(m_fields); ++index) {
        SampleField& field = m_fields[index];
        field.firstColumn = columnCount();
        if (field.schema.role != ColumnRole::Image)
            m_columnFields.insert(m_columnFields.end(), field.entryCount, index);
    }
}

void SampleTable::addAuditFields()
{
    const auto audited =
        std::ranges::find_if(m_tasks, [&](const LoadedTask& task) { return m_audit && m_audit->appliesTo(task); });
    if (audited == m_tasks.end())
        return;
    for (const TableColumn& column : m_audit->columns) {
        m_fields.push_back({.schema = {column.name, ColumnRole::Ignored, std::string(auditColumnReason)},
                            .sources = std::vector<FieldSource>(m_tasks.size()),
                            .isCategorical = !column.numbers});
        m_fields.back().sources[audited - m_tasks.begin()].input = &column;
    }
}

void SampleTable::addFields(Index task, std::map<std::string, Index>& fieldByKey)
{
    Index textCount = 0;
    const auto addField = [&](const std::string& key, const ColumnSchema& schema, const FieldSource& source,
                              Index entryCount) -> SampleField& {
        const bool isText = schema.role == ColumnRole::Text;
        const auto [entry, isNew] =
            fieldByKey.try_emplace(isText ? fmt::format(" text {}", textCount++) : key, std::ssize(m_fields));
        if (isNew)
            m_fields.push_back({schema, std::vector<FieldSource>(m_tasks.size())});
        SampleField& field = m_fields[entry->second];
        field.sources[task] = source;
        field.entryCount = std::max(field.entryCount, entryCount);
        field.isCategorical |= schema.role == ColumnRole::Categorical || isText;
        return field;
    };
    const Dataset& dataset = getDataset(task);
    const InputPtr& input = m_tasks[task].spec.source.input;
    if (input) {
        std::vector<std::string> names(input->table.columnCount());
        std::ranges::transform(std::span(dataset.schema.columns).first(names.size()), names.begin(),
                               &ColumnSchema::name);
        const std::vector<std::string> keys = makeColumnKeys(names);
        for (Index index = 0; index < input->table.columnCount(); ++index) {
            const TableColumn& column = input->table.columns[index];
            const ColumnSchema& schema = dataset.schema.columns[index];
            SampleField& field = addField(keys[index], schema, {&column}, column.numbers ? column.numbers->width() : 1);
            const bool isClass = schema.role == ColumnRole::Label && dataset.schema.target.kind == LabelKind::Classes;
            field.isCategorical |= !column.numbers || (isClass && column.type == ColumnType::Number);
            field.isTimestamp |= column.numbers && column.declaredRole == ColumnRole::Time;
            field.unit = field.unit.empty() ? column.unit : field.unit;
            field.allowedRoles = listAllowedRoles(*input, index);
        }
        if (!input->array)
            return;
    } else {
        // A merged task has only its features and attributes.
        for (const Attribute& attribute : dataset.attributes)
            addField(looseName(attribute.name), {attribute.name, ColumnRole::Ignored},
                     {.attribute = attribute.values.get()}, 1)
                .isCategorical = true;
    }
    if (dataset.image || std::ssize(dataset.columns) != dataset.width()) {
        // Arrays are matched whatever their names. No loose name starts with a space, so the keys cannot collide.
        const ColumnRole role = dataset.image ? ColumnRole::Image : ColumnRole::Vector;
        addField(
            fmt::format(" {}", toString(role)),
            {input && !input->arrayName.empty() ? input->arrayName : "features", role, describeOriginalShape(dataset)},
            {.feature = 0, .featureCount = dataset.width()}, dataset.width());
        return;
    }
    std::vector<std::string> names(dataset.columns.size());
    std::ranges::transform(dataset.columns, names.begin(), &Column::name);
    const std::vector<std::string> keys = makeColumnKeys(names);
    for (Index index = 0; index < dataset.width(); ++index)
        addField(keys[index],
                 {names[index], dataset.columns[index].isText          ? ColumnRole::Text
                                : dataset.columns[index].isCategorical ? ColumnRole::Categorical
                                                                       : ColumnRole::Numeric},
                 {.feature = index, .featureCount = 1}, 1);
}

void SampleTable::nameTextFields()
{
    Index textCount = 0;
    for (SampleField& field : m_fields) {
        if (field.schema.role != ColumnRole::Text)
            continue;
        ++textCount;
        for (Index task = 0; task < taskCount(); ++task) {
            const TableColumn* column = field.sources[task].input;
            if (!column)
                continue;
            const Index index = column - m_tasks[task].spec.source.input->table.columns.data();
            if (looseName(getDataset(task).schema.columns[index].name) != looseName(field.schema.name)) {
                field.schema.name = textCount == 1 ? "text" : fmt::format("text {}", textCount);
                // A role is changed by the column's name, which these columns do not share.
                field.allowedRoles.clear();
                break;
            }
        }
    }
}

bool SampleTable::hasText() const
{
    return std::ranges::any_of(m_tasks, [](const LoadedTask& task) { return task.dataset->texts != nullptr; });
}

const std::string* SampleTable::findText(Index row) const
{
    const auto& texts = getDataset(getTask(row)).texts;
    return texts ? &(*texts)[getFileRow(row)] : nullptr;
}

Index SampleTable::getTask(Index row) const
{
    return std::ranges::upper_bound(m_offsets, row) - m_offsets.begin() - 1;
}

Index SampleTable::getFileRow(Index row) const
{
    const Index task = getTask(row);
    const Indices& kept = getDataset(task).kept;
    return kept.empty() ? row - m_offsets[task] : kept[row - m_offsets[task]];
}

std::optional<Index> SampleTable::findRow(Index task, Index fileRow) const
{
    const Dataset& dataset = getDataset(task);
    const Index index =
        dataset.kept.empty() ? fileRow : std::ranges::lower_bound(dataset.kept, fileRow) - dataset.kept.begin();
    if (index >= dataset.rows() || (!dataset.kept.empty() && dataset.kept[index] != fileRow))
        return std::nullopt;
    return m_offsets[task] + index;
}

std::string SampleTable::formatRowName(Index row) const
{
    const std::string* className = getValue(row, classColumn).text;
    return fmt::format("{}{} row {}", m_tasks[getTask(row)].spec.name, className ? "/" + *className : "",
                       getFileRow(row));
}

std::string SampleTable::getColumnName(Index column) const
{
    const SampleField& field = getField(column);
    return field.entryCount > 1 ? fmt::format("{}[{}]", field.schema.name, column - field.firstColumn)
                                : field.schema.name;
}

bool SampleTable::repeatsClass(Index column) const
{
    return column != classColumn && m_isLabelRepeated && getField(column).schema.role == ColumnRole::Label;
}

bool SampleTable::needsFetch(Index row, Index column) const
{
    const Index task = getTask(row);
    return column >= firstInputField && getDataset(task).deferred && getField(column).sources[task].feature >= 0;
}

SampleValue SampleTable::getValue(Index row, Index column, const Features* fetched, Index fetchedIndex) const
{
    const Index task = getTask(row);
    const Dataset& dataset = getDataset(task);
    if (column == taskColumn)
        return {&m_tasks[task].spec.name};
    if (column == classColumn)
        return getLabelValue(dataset.labels, row - m_offsets[task]);
    const Index fileRow = dataset.kept.empty() ? row - m_offsets[task] : dataset.kept[row - m_offsets[task]];
    if (column == rowColumn)
        return {nullptr, static_cast<double>(fileRow)};
    const SampleField& field = getField(column);
    const FieldSource& source = field.sources[task];
    const Index entry = column - field.firstColumn;
    if (source.input)
        return getInputValue(*source.input, fileRow, entry);
    if (source.attribute)
        return getLabelValue(*source.attribute, fileRow);
    if (entry >= source.featureCount)
        return {};
    if (field.schema.role == ColumnRole::Text)
        return {(*dataset.texts)[fileRow].empty() ? nullptr : &(*dataset.texts)[fileRow]};
    const Index feature = source.feature + entry;
    const SampleValue value = dataset.deferred ? getStoredValue(*fetched, fetchedIndex, feature)
                                               : getStoredValue(*dataset.features, fileRow, feature);
    if (feature >= std::ssize(dataset.columns) || !dataset.columns[feature].isCategorical)
        return value;
    return {value.number >= 1 ? &dataset.columns[feature].categories[std::lround(value.number) - 1] : nullptr};
}

std::string SampleTable::formatValue(const SampleValue& value, Index column) const
{
    constexpr double secondsPerDay = 86400;
    constexpr double maxTimestamp = 1e11;
    if (value.text || value.isMissing())
        return value.text ? *value.text : "";
    const double number = value.number;
    // A value within the first day is a time of day or a duration.
    if (getField(column).isTimestamp && std::abs(number) >= secondsPerDay && std::abs(number) < maxTimestamp) {
        const auto time = fmt::gmtime(static_cast<std::time_t>(std::floor(number)));
        return std::fmod(number, secondsPerDay) == 0 ? fmt::format("{:%F}", time) : fmt::format("{:%F %T}", time);
    }
    if (number == std::floor(number) && std::abs(number) < 0x1p63)
        return std::to_string(static_cast<std::int64_t>(number));
    return value.isSinglePrecision ? fmt::format("{}", static_cast<float>(number)) : fmt::format("{}", number);
}

ColumnValues SampleTable::readColumn(Index column, const Indices& rows, const Progress& progress) const
{
    constexpr Index blockValueCount = 1 << 22;
    constexpr Index maxBlockRowCount = 1 << 14;
    ColumnValues values{std::vector<double>(rows.size(), missing), {}, getField(column).isCategorical};
    std::unordered_map<std::string, double> codes;
    const auto encodeText = [&](const std::string& text) {
        const auto [entry, isNew] = codes.try_emplace(text, values.categories.size());
        if (isNew)
            values.categories.push_back(text);
        return entry->second;
    };
    for (auto begin = rows.begin(); begin != rows.end();) {
        progress.throwIfCancelled();
        const Index task = getTask(*begin);
        const Dataset& dataset = getDataset(task);
        const Index blockRowCount = std::min(maxBlockRowCount, divideUp(blockValueCount, dataset.width()));
        const auto end =
            std::lower_bound(begin, begin + std::min(blockRowCount, rows.end() - begin), m_offsets[task + 1]);
        FetchedRows fetched;
        if (needsFetch(*begin, column)) {
            Indices localRows(begin, end);
            std::ranges::for_each(localRows, [&](auto& row) { row -= m_offsets[task]; });
            fetched = dataset.fetch(localRows, progress.silent());
        }
        for (auto row = begin; row != end; ++row) {
            const SampleValue value = getValue(*row, column, &fetched.features, row - begin);
            if (value.isMissing())
                continue;
            values.numbers[row - rows.begin()] = !values.isCategorical ? value.number
                                                 : value.text          ? encodeText(*value.text)
                                                                       : encodeText(formatValue(value, column));
        }
        begin = end;
    }
    return values;
}

} // namespace taskscape
