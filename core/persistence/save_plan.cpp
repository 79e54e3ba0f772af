#include "core/persistence/save_plan.h"

#include "core/base/text.h"
#include "core/data/columns.h"
#include "core/formats/original_cells.h"

#include <unicode/unistr.h>

namespace taskscape {
namespace {

ElementType findCommonType(const SavedColumn& column)
{
    using Kind = ElementType::Kind;
    auto sources = column.sources | std::views::filter(&SourceColumn::exists);
    const auto anySource = [&](const auto& predicate) { return std::ranges::any_of(sources, predicate); };
    const ElementType& first = column.getFirstSource().type;
    const bool isArray = column.getFirstSource().readArray != nullptr;
    if (isArray && first.kind != Kind::Float && column.hasMissingValues())
        return numpyType("f8");
    if (!anySource([&](const SourceColumn& source) {
            return source.type.kind != first.kind || source.type.bytes != first.bytes;
        }))
        return first;
    if (anySource([](const SourceColumn& source) { return source.type.isText(); }))
        return {Kind::Utf8};
    const bool fitsInt64 = !anySource([](const SourceColumn& source) {
        return source.type.kind == Kind::Float || (source.type.kind == Kind::Unsigned && source.type.bytes == 8);
    });
    return fitsInt64                                      ? numpyType("i8")
           : anySource(&SourceColumn::hasInexactIntegers) ? ElementType{Kind::Utf8}
                                                          : numpyType("f8");
}

/// Columns of different parts with equal keys become one. Labels and texts are matched whatever their names.
std::vector<std::string> makeAlignmentKeys(const std::vector<SourceColumn>& columns)
{
    std::vector<std::string> keys =
        makeColumnKeys(columns | std::views::transform(&SourceColumn::name) | std::ranges::to<std::vector>());
    const bool hasOneLabel = std::ranges::count(columns, ColumnRole::Label, &SourceColumn::role) == 1;
    for (Index textCount = 0; auto [key, column] : std::views::zip(keys, columns)) {
        key = column.isFeatureArray                             ? "features"
              : column.role == ColumnRole::Label && hasOneLabel ? "label"
              : column.role == ColumnRole::Text                 ? fmt::format("text {}", textCount++)
                                                                : fmt::format("name {}", key);
    }
    return keys;
}

void alignColumns(SavePlan& plan, std::vector<std::vector<SourceColumn>> columnsByPart)
{
    const std::vector<std::string> firstKeys = makeAlignmentKeys(columnsByPart.front());
    const auto hasHeader = [&](std::size_t part) { return plan.parts[part].task.dataset->schema.hasHeader; };
    std::map<std::string, std::size_t> indexByKey;
    for (std::size_t part = 0; part < plan.parts.size(); ++part) {
        std::vector<std::string> keys = makeAlignmentKeys(columnsByPart[part]);
        if (hasHeader(part) != hasHeader(0)) {
            auto names =
                firstKeys | std::views::filter([](const std::string& key) { return key.starts_with("name "); });
            for (auto name = names.begin(); std::string& key : keys) {
                if (key.starts_with("name ") && name != names.end())
                    key = *name++;
            }
        }
        for (auto [key, source] : std::views::zip(keys, columnsByPart[part])) {
            const auto [entry, isNew] = indexByKey.try_emplace(key, plan.columns.size());
            if (isNew)
                plan.columns.push_back({source.name, source.role, {}, std::vector<SourceColumn>(plan.parts.size())});
            plan.columns[entry->second].sources[part] = std::move(source);
        }
    }
}

void resolveColumn(SavedColumn& column, SaveFormat format)
{
    const SourceColumn& first = column.getFirstSource();
    for (const SourceColumn& source : column.sources) {
        if (source.exists() && !(source.isFeatureArray && format == SaveFormat::ImageDirectory) &&
            (source.rowShape != first.rowShape || !source.cells != !first.cells || !source.files != !first.files))
            throw InputError("The column {} has different shapes in the tasks, so they cannot be saved together.",
                             column.name);
        // No run could use a column that only some of the tasks use.
        if (column.role != ColumnRole::Label && source.role == ColumnRole::Ignored)
            column.role = ColumnRole::Ignored;
    }
    column.type = findCommonType(column);
}

/// Gives the feature array and the label their conventional names, and renames the source columns of an earlier save.
void nameColumns(SavePlan& plan, SaveFormat format)
{
    const bool hasFeatureArray = plan.columns.front().getFirstSource().isFeatureArray;
    const InputPtr& input = plan.parts.front().input;
    const bool isArrayFile = hasFeatureArray && format == SaveFormat::Npz;
    const bool hasOneLabel = std::ranges::count(plan.columns, ColumnRole::Label, &SavedColumn::role) == 1;
    const auto isUsed = [&](const std::string& name) {
        return name == sourceRowName || name == sourceTaskName ||
               std::ranges::contains(plan.columns, name, &SavedColumn::name);
    };
    const auto rename = [&](SavedColumn& column, const std::string& stem) {
        column.name.clear();
        std::string name = stem;
        for (int suffix = 2; isUsed(name); ++suffix)
            name = fmt::format("{}_{}", stem, suffix);
        column.name = name;
    };
    for (SavedColumn& column : plan.columns) {
        const std::string labelName = isArrayFile ? "y" : "label";
        const bool hasArrayKey = isArrayFile || !input || input->hasArrayKeys;
        if (column.getFirstSource().isFeatureArray)
            rename(column, column.getFirstSource().files ? "image" : "x");
        else if (column.role == ColumnRole::Label && hasOneLabel &&
                 (column.name.empty() || (hasArrayKey && !isUsed(labelName))))
            rename(column, labelName);
        else if (column.name == sourceRowName || column.name == sourceTaskName)
            rename(column, std::string(column.name));
    }
}

void addSourceColumns(SavePlan& plan)
{
    SavedColumn tasks{std::string(sourceTaskName), ColumnRole::Identifier, {ElementType::Kind::Utf8}};
    SavedColumn rows{std::string(sourceRowName), ColumnRole::Identifier, numpyType("i8")};
    const auto addSource = [](SavedColumn& column, TableColumn cells) {
        column.sources.push_back(makeSourceColumn(std::make_shared<const TableColumn>(std::move(cells)), column.role));
        column.sources.back().usesFileRows = false;
    };
    for (const SavePart& part : plan.parts) {
        const Index count = part.task.dataset->rows();
        const Indices fileRows = part.task.dataset->fileRows(firstIndices(count));
        addSource(tasks, {{}, ColumnType::Text, {}, {Indices(count), {part.task.name}}});
        addSource(rows, {.name = {},
                         .numbers = share({Matrix(Eigen::VectorXi::Map(fileRows.data(), count).cast<double>())}),
                         .storedType = "i8"});
        plan.rowCount += count;
    }
    if (plan.parts.size() > 1)
        plan.columns.push_back(std::move(tasks));
    plan.columns.push_back(std::move(rows));
}

SavedSchema describeTarget(const SavePlan& plan)
{
    SavedSchema schema;
    const auto labelled =
        std::ranges::find_if(plan.parts, [](const SavePart& part) { return part.task.dataset->isLabelled(); });
    if (labelled != plan.parts.end()) {
        const LabelKind kind = labelled->task.dataset->schema.target.kind;
        schema.labelKind = toString(labelled->hasEditedLabels || kind == LabelKind::None ? LabelKind::Classes : kind);
    }
    const SourceColumn& first = plan.columns.front().getFirstSource();
    if (const auto& image = first.isFeatureArray ? first.image : plan.parts.front().task.dataset->image)
        schema.shape = fmt::format("{}", fmt::join(getImageAxes(*image), "x"));
    return schema;
}

} // namespace

bool SavedColumn::hasMissingValues() const
{
    return std::ranges::any_of(sources,
                               [](const SourceColumn& source) { return !source.exists() || source.hasMissingValues; });
}

SavedSchema::Entry SavedColumn::makeSchemaEntry() const
{
    SavedSchema::Entry entry{name, role};
    const auto areAllParsedAs = [&](ColumnType parsedType) {
        return std::ranges::all_of(sources, [&](const SourceColumn& source) {
            return !source.exists() || (source.cells && source.parsedType == parsedType);
        });
    };
    if (areAllParsedAs(ColumnType::Text))
        entry.type = ColumnType::Text;
    else if (areAllParsedAs(ColumnType::Number) && (isFeatureRole(role) || role == ColumnRole::Label))
        entry.type = ColumnType::Number;
    return entry;
}

Index SavePlan::countRowCells() const
{
    constexpr Index cellsPerImageFile = 16 << 10;
    Index count = 0;
    for (const SavedColumn& column : columns) {
        count += std::ranges::max(column.sources | std::views::transform([](const SourceColumn& source) {
                                      return source.files ? cellsPerImageFile : source.getRowSize();
                                  }));
    }
    return count;
}

std::vector<RowBatch> SavePlan::makeBatches(Index rowSize) const
{
    constexpr Index cellsPerBatch = 4 << 20;
    constexpr Index maxBatchRows = 128 << 10;
    const Index batchRows = std::clamp<Index>(cellsPerBatch / std::max<Index>(rowSize, 1), 1, maxBatchRows);
    std::vector<RowBatch> batches;
    for (Index part = 0; part < std::ssize(parts); ++part) {
        const Dataset& dataset = *parts[part].task.dataset;
        for (Index first = 0; first < dataset.rows(); first += batchRows) {
            const Indices rows = indicesFrom(first, std::min(batchRows, dataset.rows() - first));
            batches.push_back({part, rows, dataset.fileRows(rows)});
        }
    }
    return batches;
}

SavePlan makeSavePlan(std::vector<SavePart> parts, SaveFormat format, const Progress& progress)
{
    SavePlan plan{std::move(parts)};
    SourceReader reader(plan.warnings, progress);
    std::vector<SourceColumn> features = makeFeatureColumns(plan.parts, format, reader, plan.warnings);
    std::vector<std::vector<SourceColumn>> columnsByPart;
    for (const SavePart& part : plan.parts) {
        std::vector<SourceColumn> columns = reader.readColumns(part);
        applyCurrentLabels(columns, part, format == SaveFormat::ImageDirectory || plan.parts.size() > 1);
        std::erase_if(columns, [&](const SourceColumn& column) {
            const bool isOmitted = column.files && format != SaveFormat::Parquet;
            if (isOmitted)
                plan.warnings.push_back(makeWarning(
                    "unsaved-column",
                    fmt::format("The column {} of {} is not saved: only Parquet holds a second column of images.",
                                column.name, part.task.name),
                    {{column.name}}));
            return isOmitted || (!features.empty() && isFeatureRole(column.role));
        });
        // Only an .npz file has weights that a run uses on request.
        for (SourceColumn& column : columns) {
            if (column.role == ColumnRole::Weight && part.task.dataset->areWeightsOptional && format != SaveFormat::Npz)
                column.role = ColumnRole::Ignored;
        }
        if (!features.empty())
            columns.insert(columns.begin(), std::move(features[columnsByPart.size()]));
        columnsByPart.push_back(std::move(columns));
    }
    alignColumns(plan, std::move(columnsByPart));
    nameColumns(plan, format);
    for (SavedColumn& column : plan.columns)
        resolveColumn(column, format);
    addSourceColumns(plan);
    plan.schema = describeTarget(plan);
    return plan;
}

std::string UniqueNames::add(const std::string& stem, const std::string& extension)
{
    const auto foldCase = [](const std::string& name) {
        std::string folded;
        return icu::UnicodeString::fromUTF8(name).foldCase().toUTF8String(folded);
    };
    std::string name = stem + extension;
    const auto [entry, isNew] = m_lastSuffixes.try_emplace(foldCase(name), 1);
    for (bool isUnused = isNew; !isUnused;) {
        name = fmt::format("{}_{}{}", stem, ++entry->second, extension);
        isUnused = m_lastSuffixes.try_emplace(foldCase(name), 1).second;
    }
    return name;
}

std::string makeSafeFileName(std::string_view name)
{
    constexpr std::size_t maxByteCount = 100;
    std::size_t size = std::min(name.size(), maxByteCount);
    while (size > 0 && size < name.size() && U8_IS_TRAIL(name[size]))
        --size;
    std::string safe(size == 0 ? "_" : name.substr(0, size));
    std::ranges::replace_if(
        safe,
        [](unsigned char byte) {
            return byte < ' ' || std::string_view(R"(/\:*?"<>|)").contains(static_cast<char>(byte));
        },
        '_');
    for (char* edge : {&safe.front(), &safe.back()})
        *edge = *edge == '.' || *edge == ' ' ? '_' : *edge;
    const std::string stem = lowerCase(safe.substr(0, safe.find('.')));
    const bool isReserved =
        std::ranges::contains(std::array{"con", "prn", "aux", "nul", "__macosx", "thumbs"}, stem) ||
        (stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) && parseNumber<int>(stem.substr(3)));
    return isReserved ? "_" + safe : safe;
}

} // namespace taskscape
