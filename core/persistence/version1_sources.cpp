#include "core/persistence/version1_sources.h"

#include "core/base/text.h"
#include "core/data/table_encoding.h"
#include "core/formats/key_words.h"
#include "core/import/build_dataset.h"
#include "core/import/column_groups.h"
#include "core/import/column_names.h"
#include "core/import/schema_inference.h"

#include <map>

namespace taskscape {
namespace {

/// The rules by which version 1 read one input's columns.
class Version1Table {
public:
    explicit Version1Table(const InputTable& input) : m_input(input), m_table(input.table) {}

    [[nodiscard]] bool isText(Index index) const
    {
        const TableColumn& column = m_table.columns[index];
        const Index strayCount = std::ssize(column.strayCells);
        return column.type != ColumnType::Number || std::ranges::contains(m_input.parsedColumns, index) ||
               (strayCount > 2 && 5 * strayCount > profileColumn(column).numberCount);
    }

    [[nodiscard]] bool isVector(Index index) const
    {
        return m_table.columns[index].type == ColumnType::Vector &&
               !std::ranges::contains(m_input.parsedColumns, index);
    }

    /// Whether the features were one array or one vector column, beside which other columns were only attributes.
    [[nodiscard]] bool hasArray() const
    {
        return m_input.array || std::ranges::any_of(firstIndices(m_input.featureColumnCount),
                                                    [&](auto index) { return isVector(index); });
    }

    [[nodiscard]] std::optional<Labels> getClasses(Index index) const
    {
        const TableColumn& column = m_table.columns[index];
        if (column.type == ColumnType::Vector || column.type == ColumnType::Unsupported ||
            (!isText(index) && !isWhole(column.toNumbers())))
            return std::nullopt;
        Labels labels = isText(index) ? column.toLabels() : Labels::fromNumbers(column.toNumbers());
        return labels.isLikeClasses() ? std::optional(std::move(labels)) : std::nullopt;
    }

    /// Empty if the options, the file's keys or a labels file settle it, or if there was none.
    [[nodiscard]] Indices findLabelColumns() const
    {
        const ReadOptions& options = m_input.options;
        std::vector<std::string> unknownNames;
        if (m_input.array || options.labels == "none" || m_input.featureColumnCount < m_table.columnCount())
            return {};
        if (const std::string& name = options.labelColumn.empty() ? options.labels : options.labelColumn; !name.empty())
            return findColumns(m_table, name, unknownNames);
        Indices candidates = findByName();
        if (candidates.empty())
            candidates = findByValues();
        prefer(candidates, [&](auto index) { return isText(index); });
        candidates.resize(std::min<std::size_t>(candidates.size(), 1));
        return candidates;
    }

    /// For each column that can be a feature. Ignored stands for every role that was not used.
    [[nodiscard]] std::vector<ColumnRole> getRoles(const Indices& labels) const
    {
        const ReadOptions& options = m_input.options;
        const bool isLabelled = !labels.empty();
        const bool usesArray = hasArray();
        const Indices selected = m_input.array ? Indices() : requireColumns(m_table, options.features, m_input.source);
        std::vector<ColumnRole> roles(m_input.featureColumnCount, ColumnRole::Ignored);
        for (std::int32_t index = 0; index < std::ssize(roles); ++index) {
            const TableColumn& column = m_table.columns[index];
            const bool isOtherLabel =
                isLabelled && m_table.hasHeader && (labelRank(column.name) == 4 || column.name.ends_with("label"));
            if (std::ranges::contains(labels, index))
                roles[index] = ColumnRole::Label;
            else if (selected.empty() && !isText(index) && looseName(column.name) == "sampleweight")
                roles[index] = ColumnRole::Weight;
            else if (usesArray)
                roles[index] = isVector(index) && (selected.empty() || std::ranges::contains(selected, index))
                                   ? ColumnRole::Vector
                                   : ColumnRole::Ignored;
            else if (selected.empty() ? !isIdentifier(index) && !isOtherLabel && !isMostlyEmpty(index)
                                      : std::ranges::contains(selected, index))
                roles[index] = isText(index) ? ColumnRole::Categorical : ColumnRole::Numeric;
        }
        const bool encodesText = options.textColumns.empty()
                                     ? !std::ranges::contains(roles, ColumnRole::Numeric) || !selected.empty()
                                     : options.textColumns == "one-hot";
        for (Index index = 0; index < std::ssize(roles); ++index) {
            if (roles[index] == ColumnRole::Categorical &&
                (!encodesText || (!getClasses(index) && profileColumn(m_table.columns[index]).countDistinct(1) != 1)))
                roles[index] = ColumnRole::Ignored;
        }
        if (std::ranges::count(roles, ColumnRole::Vector) > 1) {
            for (Index index = 0; index < std::ssize(roles); ++index) {
                if (roles[index] == ColumnRole::Vector && roleOfKey(m_table.columns[index].name) != Role::Features)
                    roles[index] = ColumnRole::Ignored;
            }
        }
        return roles;
    }

private:
    using Predicate = std::function<bool(std::int32_t)>;

    [[nodiscard]] static Indices filter(Indices columns, const Predicate& predicate)
    {
        std::erase_if(columns, std::not_fn(predicate));
        return columns;
    }

    static void prefer(Indices& columns, const Predicate& predicate)
    {
        if (Indices kept = filter(columns, predicate); !kept.empty())
            columns = std::move(kept);
    }

    [[nodiscard]] bool isMostlyEmpty(Index index) const
    {
        const ProfiledColumn profile = profileColumn(m_table.columns[index]);
        return isText(index) ? profile.valueCount() == 0 : 2 * profile.numberCount < m_table.rowCount;
    }

    [[nodiscard]] bool isIdentifier(Index index) const
    {
        const std::string& name = m_table.columns[index].name;
        const bool isNamedSo = m_table.hasHeader && isIdentifierName(name) && labelRank(name) == 0;
        if (isText(index) || (!isNamedSo && index > 0))
            return isNamedSo && (index == 0 || !name.empty());
        const Vector numbers = m_table.columns[index].toNumbers();
        if (isNamedSo)
            return isWhole(numbers) && (index == 0 || !name.empty());
        const Index count = numbers.size();
        return count >= (m_table.hasHeader ? 50 : 8) && m_table.columnCount() > 2 &&
               (numbers[0] == 0 || numbers[0] == 1) &&
               ((numbers.tail(count - 1) - numbers.head(count - 1)).array() == 1).all();
    }

    [[nodiscard]] bool isNumberedLikeClasses(Index index) const
    {
        const std::optional<Labels> labels = getClasses(index);
        if (!labels || isText(index))
            return labels.has_value();
        const ProfiledColumn profile = profileColumn(m_table.columns[index]);
        const double range = profile.maximum - profile.minimum;
        return ((range + 1 == static_cast<double>(labels->names.size()) && std::abs(profile.minimum) < 10) ||
                (profile.minimum == -1 && range == 2)) &&
               50 * std::ranges::max(labels->counts()) < 49 * m_table.rowCount;
    }

    [[nodiscard]] Indices findByName() const
    {
        const bool hasX = findName(m_table.getColumnNames(), "x").has_value();
        const bool usesArray = hasArray();
        std::map<int, Indices> columnsByRank;
        for (std::int32_t index = 0; m_table.hasHeader && index < m_table.columnCount(); ++index) {
            if (const int rank = labelRank(m_table.columns[index].name);
                rank == 4 || (rank > 0 && (usesArray || getClasses(index))))
                columnsByRank[rank == 2 && !hasX ? 3 : rank].push_back(index);
        }
        return columnsByRank.empty() ? Indices() : columnsByRank.rbegin()->second;
    }

    [[nodiscard]] Indices findByValues() const
    {
        const auto isLikeClasses = [&](auto index) { return getClasses(index).has_value(); };
        const Indices columns = filter(firstIndices(m_table.columnCount()), [&](auto index) {
            return !isIdentifier(index) &&
                   (index + 1 < m_table.columnCount() || profileColumn(m_table.columns[index]).valueCount() > 0);
        });
        if (columns.size() < 2 || hasArray())
            return columns.size() < 2 ? Indices() : filter(columns, isLikeClasses);
        if (columns.size() > 2) {
            const auto getPattern = [&](auto index) { return stripDigits(m_table.columns[index].name); };
            const std::string series = getPattern(columns[getPattern(columns[0]) == getPattern(columns[1]) ? 0 : 2]);
            if (Indices outside = filter(columns, [&](auto index) { return getPattern(index) != series; });
                outside.size() == 1 && isLikeClasses(outside.front()))
                return outside;
        }
        Indices texts = filter(columns, [&](auto index) { return isText(index); });
        const Indices numbers = filter(columns, [&](auto index) { return !isText(index); });
        Indices edges = filter(numbers, [&](auto index) {
            return (index == columns.front() || index == columns.back()) && isLikeClasses(index);
        });
        if (Indices classes = filter(texts, isLikeClasses); !classes.empty())
            return classes;
        if (texts.size() == 1 && edges.empty() &&
            (m_table.rowCount < 20 || m_table.columns[texts.front()].texts.names.size() == 1))
            return texts;
        const Indices examined = pick(numbers, spreadIndices(std::ssize(numbers), 16));
        if (2 * filter(examined, isLikeClasses).size() <= std::max<std::size_t>(examined.size(), 2) &&
            (m_table.hasHeader || edges.empty()))
            edges = filter(numbers, isLikeClasses);
        prefer(edges, [&](auto index) { return isNumberedLikeClasses(index); });
        return edges;
    }

    const InputTable& m_input;
    const Table& m_table;
};

/// Its name, or its index if the name would select anything else.
std::string referToColumn(const Table& table, std::int32_t index)
{
    std::vector<std::string> unknownNames;
    const std::string& name = table.columns[index].name;
    return findColumns(table, name, unknownNames) == Indices{index} ? name
                                                                    : std::to_string(index - table.columnCount());
}

} // namespace

ReadOptions toVersion1Decoding(ReadOptions options)
{
    options.bitDepth = options.bitDepth.empty() ? std::string(legacyBitDepth) : options.bitDepth;
    options.labelKind = options.labelKind.empty() ? "classes" : options.labelKind;
    return options;
}

void migrateVersion1Roles(std::vector<InputPtr>& inputs, const Progress& progress)
{
    std::vector<std::shared_ptr<InputTable>> migrated;
    std::vector<std::vector<ColumnRole>> expectedRoles;
    for (InputPtr& input : inputs) {
        const Version1Table version1(*input);
        const Indices labels = version1.findLabelColumns();
        expectedRoles.push_back(version1.getRoles(labels));
        ReadOptions& options = migrated.emplace_back(std::make_shared<InputTable>(*input))->options;
        if (labels.size() == 1 && options.labelColumn.empty() && options.labels.empty())
            options.labelColumn = referToColumn(input->table, labels.front());
        if (labels.empty() && !input->array && input->featureColumnCount == input->table.columnCount())
            options.labels = "none";
        input = migrated.back();
    }
    const std::vector<Schema> schemas = inferSchemas(inputs, {}, progress);
    for (std::size_t k = 0; k < inputs.size(); ++k) {
        std::string& option = migrated[k]->options.role;
        for (std::int32_t index = 0; index < std::ssize(expectedRoles[k]); ++index) {
            const ColumnRole inferred = schemas[k].columns[index].role;
            const ColumnRole expected = expectedRoles[k][index];
            const bool isUsed = isFeatureRole(inferred) || inferred == ColumnRole::Weight;
            if (inferred != expected && (isUsed || expected != ColumnRole::Ignored))
                option += fmt::format("{}{}={}", option.empty() ? "" : ",", referToColumn(inputs[k]->table, index),
                                      toString(expected));
        }
    }
}

std::string computeVersion1Hash(const InputPtr& input, const Progress& progress)
{
    constexpr Index maxExaminedColumnCount = 64;
    const Version1Table version1(*input);
    Dataset dataset = buildDataset(*input, inferSchemas({input}, {}, progress).front());
    // The one-hot features were stored, and followed the numeric ones.
    const bool hasCategories = std::ranges::any_of(dataset.columns, &Column::isCategorical);
    if (hasCategories) {
        const std::vector<NamedDataset> alone{{{}, std::make_shared<const Dataset>(dataset)}};
        const TableEncoding encoding = fitTableEncoding(alone, matchColumns(alone, ColumnMatch::Names, false), false);
        const Features encoded = encodeColumns(*dataset.features, encoding);
        dataset.features = share(narrowed(encoded.values()));
        dataset.columns.clear();
        for (const EncodedFeature& feature : encoding.features) {
            const Column& column = encoding.columns[feature.column];
            dataset.columns.push_back(
                {column.isCategorical ? column.name + "=" + column.categories[feature.parameter - 1] : column.name});
        }
    } else if (!input->array && (version1.hasArray() || !input->table.hasHeader)) {
        dataset.columns.clear();
    } else if (!input->array) {
        dataset.features = share(narrowed(dataset.features->values()));
    }

    std::vector<Attribute> attributes;
    const bool usesArray = version1.hasArray();
    for (Index index = 0; index < input->table.columnCount(); ++index) {
        const std::string& name = input->table.columns[index].name;
        const ColumnRole role = dataset.schema.columns[index].role;
        const bool isRowName =
            roleOfKey(name) == Role::Other && !lowerCase(name).ends_with("id") && !lowerCase(name).ends_with("ids");
        const bool isExamined = usesArray ? !isRowName && role != ColumnRole::Weight
                                          : version1.isText(index) || index >= input->featureColumnCount ||
                                                input->featureColumnCount <= maxExaminedColumnCount;
        if (auto values = role != ColumnRole::Label && isExamined ? version1.getClasses(index) : std::nullopt)
            attributes.push_back({name, std::make_shared<const Labels>(std::move(*values))});
    }
    std::ranges::copy_if(dataset.attributes, std::back_inserter(attributes), &Attribute::isTarget);

    const DatasetPtr finished = finishDataset(std::move(dataset));
    Hash hash = computeHash(finished->hash, finished->shapeText());
    for (const Attribute& attribute : attributes)
        hash = computeHash(hash, attribute.name, attribute.values->codes,
                           fmt::format("{}", fmt::join(attribute.values->names, "\n")));
    return hash.hex();
}

} // namespace taskscape
