#include "core/data/columns.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace taskscape {
namespace {

using Names = std::vector<std::string>;
using IndexByKey = std::unordered_map<std::string, std::int32_t>;

/// The columns of one dataset that can be compared.
struct AvailableColumns {
    const Dataset* dataset;
    Indices indices;
    /// All three are empty if the columns have no names.
    Names names;
    Names keys;
    IndexByKey indexByKey;

    AvailableColumns(const Dataset& source, const Names& excludedNames)
        : dataset(&source), indices(firstIndices(source.width()))
    {
        if (source.columns.empty())
            return;
        if (!excludedNames.empty())
            std::erase_if(indices, [&](auto index) {
                return std::ranges::contains(excludedNames, looseName(source.columns[index].name));
            });
        if (!source.schema.hasHeader)
            return;
        for (const auto index : indices)
            names.push_back(source.columns[index].name);
        keys = makeColumnKeys(names);
        for (std::size_t k = 0; k < keys.size(); ++k)
            indexByKey.emplace(keys[k], indices[k]);
    }

    [[nodiscard]] Index count() const { return std::ssize(indices); }
    [[nodiscard]] bool isSparse() const
    {
        return !names.empty() && std::ranges::all_of(dataset->columns, &Column::isZeroIfAbsent);
    }
    [[nodiscard]] bool hasAnyKey(const Names& others) const
    {
        return std::ranges::any_of(others, [&](const std::string& key) { return indexByKey.contains(key); });
    }
};

void requireWidth(const AvailableColumns& columns, Index width, const std::string& otherSource)
{
    if (columns.count() > width || (columns.count() < width && !columns.isSparse()))
        throw InputError("{} has {} but {} has {}. Tables must have the same columns; to compare tasks from different "
                         "spaces, use the Gromov–Wasserstein method alone.",
                         otherSource, counted(width, "feature", "features"), columns.dataset->source,
                         counted(columns.count(), "feature", "features"));
}

void matchColumnsByPosition(SharedColumns& shared, const std::vector<AvailableColumns>& tables)
{
    const auto dense = std::ranges::find_if_not(tables, &AvailableColumns::isSparse);
    const AvailableColumns& first =
        dense == tables.end() ? *std::ranges::max_element(tables, {}, &AvailableColumns::count) : *dense;
    for (const AvailableColumns& table : tables)
        requireWidth(table, first.count(), first.dataset->source);
    shared.count = first.count();
}

[[noreturn]] void rejectUnmatchedColumns(const AvailableColumns& first, const AvailableColumns& second)
{
    const auto listUnmatched = [](const AvailableColumns& table, const AvailableColumns& other) {
        Names names;
        for (std::size_t k = 0; k < table.keys.size(); ++k) {
            if (!other.indexByKey.contains(table.keys[k]))
                names.push_back(table.names[k]);
        }
        return names.empty() ? "none" : listed(names, 6);
    };
    throw InputError("{} has {} but {} has {}, and their names differ. Only in the first: {}. Only in the second: {}. "
                     "Use {} for those in common, {} if they are the same in order, or the Gromov–Wasserstein method "
                     "alone.",
                     first.dataset->source, counted(first.count(), "feature", "features"), second.dataset->source,
                     withCommas(second.count()), listUnmatched(first, second), listUnmatched(second, first),
                     citeOption("columns", "shared"), citeOption("columns", "position"));
}

Diagnostic makeUnsharedWarning(const Names& names)
{
    return makeWarning("unshared-columns",
                       fmt::format("Left out the columns that some tasks lack: {}.", listed(names, 6)), {names});
}

void matchColumnsByName(SharedColumns& shared, const std::vector<const AvailableColumns*>& tables, ColumnMatch match)
{
    std::unordered_set<std::string> visitedKeys;
    Names unshared;
    for (const AvailableColumns* table : tables) {
        const bool isSparse = table->isSparse();
        std::vector<const AvailableColumns*> others = tables;
        std::erase_if(others, [&](const AvailableColumns* other) { return isSparse && other->isSparse(); });
        for (std::size_t k = 0; k < table->keys.size(); ++k) {
            if (!visitedKeys.insert(table->keys[k]).second)
                continue;
            const auto lacking = std::ranges::find_if(
                others, [&](const AvailableColumns* other) { return !other->indexByKey.contains(table->keys[k]); });
            if (lacking != others.end() && match == ColumnMatch::Names)
                rejectUnmatchedColumns(*table, **lacking);
            (lacking == others.end() ? shared.names : unshared).push_back(table->names[k]);
        }
    }
    shared.count = std::ssize(shared.names);
    if (shared.count == 0)
        throw InputError("The tables have no column in common. Rename them, or use {}.",
                         citeOption("columns", "position"));
    if (!unshared.empty())
        shared.diagnostics.push_back(makeUnsharedWarning(unshared));
}

void excludeColumns(SharedColumns& shared, const std::vector<NamedDataset>& datasets, bool excludesSparseColumns)
{
    Names sparseNames;
    for (const NamedDataset& named : datasets) {
        for (const Column& column : named.dataset->columns) {
            const bool isSparse = excludesSparseColumns && !column.isCategorical && column.vectorName.empty() &&
                                  2 * column.missingCount > named.dataset->fileRowCount();
            if ((!column.isExcluded && !isSparse) ||
                std::ranges::contains(shared.excludedNames, looseName(column.name)))
                continue;
            shared.excludedNames.push_back(looseName(column.name));
            if (!column.isExcluded)
                sparseNames.push_back(column.name);
        }
    }
    if (!sparseNames.empty())
        shared.diagnostics.push_back(
            makeWarning("sparse-columns",
                        fmt::format("Left out, as empty in most rows: the column {}. To keep it, use {}.",
                                    listed(sparseNames, 6), citeOption("missing", "auto")),
                        {sparseNames}));
}

/// Text datasets from different sources have different metadata, so only the columns that all of them have are kept.
void excludeUnsharedMetadata(SharedColumns& shared, const std::vector<NamedDataset>& datasets)
{
    if (!std::ranges::all_of(datasets, [](const NamedDataset& named) { return named.dataset->texts != nullptr; }))
        return;
    std::map<std::string, std::pair<std::string, std::set<const NamedDataset*>>> ownersByKey;
    for (const NamedDataset& named : datasets) {
        for (const Column& column : named.dataset->columns) {
            auto& [name, owners] = ownersByKey[looseName(column.name)];
            name = column.name;
            owners.insert(&named);
        }
    }
    Names unshared;
    for (const auto& [key, entry] : ownersByKey) {
        if (entry.second.size() < datasets.size()) {
            shared.excludedNames.push_back(key);
            unshared.push_back(entry.first);
        }
    }
    if (!unshared.empty())
        shared.diagnostics.push_back(makeUnsharedWarning(unshared));
}

} // namespace

std::string looseName(std::string_view name)
{
    const auto folded = icu::UnicodeString::fromUTF8({name.data(), static_cast<std::int32_t>(name.size())}).foldCase();
    icu::UnicodeString letters;
    for (std::int32_t k = 0; k < folded.length(); k = folded.moveIndex32(k, 1)) {
        if (u_isalnum(folded.char32At(k)))
            letters += folded.char32At(k);
    }
    std::string loose;
    return letters.isEmpty() ? std::string(name) : letters.toUTF8String(loose);
}

std::vector<std::string> makeColumnKeys(const std::vector<std::string>& names)
{
    Names keys(names.size());
    std::ranges::transform(names, keys.begin(), looseName);
    IndexByKey keyCounts;
    for (const std::string& key : keys)
        ++keyCounts[key];
    IndexByKey nameCounts;
    for (std::size_t k = 0; k < keys.size(); ++k) {
        if (keyCounts[keys[k]] > 1)
            keys[k] = fmt::format("{}\n{}", names[k], nameCounts[names[k]]++);
    }
    return keys;
}

std::string makeValueKey(std::string_view value)
{
    if (value.size() > 1 && value.ends_with('.'))
        value.remove_suffix(1);
    std::string key;
    UErrorCode status = U_ZERO_ERROR;
    icu::StringByteSink<std::string> sink(&key);
    icu::Normalizer2::getNFKCCasefoldInstance(status)->normalizeUTF8(
        0, {value.data(), static_cast<std::int32_t>(value.size())}, sink, nullptr, status);
    return key;
}

std::optional<Index> findName(const std::vector<std::string>& names, std::string_view name)
{
    auto found = std::ranges::find(names, name);
    if (found == names.end())
        found = std::ranges::find(names, makeValueKey(name), makeValueKey);
    if (found == names.end())
        found = std::ranges::find(names, looseName(name), looseName);
    return found == names.end() ? std::nullopt : std::optional(found - names.begin());
}

SharedColumns matchColumns(const std::vector<NamedDataset>& datasets, ColumnMatch match, bool excludesSparseColumns)
{
    SharedColumns shared;
    excludeColumns(shared, datasets, excludesSparseColumns);
    if (match != ColumnMatch::Position)
        excludeUnsharedMetadata(shared, datasets);
    std::vector<AvailableColumns> tables;
    tables.reserve(datasets.size());
    std::vector<const AvailableColumns*> named;
    for (const NamedDataset& each : datasets) {
        if (tables.emplace_back(*each.dataset, shared.excludedNames).count() == 0)
            throw InputError("{} has no column of features left: {} are excluded.", each.dataset->source,
                             listed(shared.excludedNames));
        if (!tables.back().names.empty())
            named.push_back(&tables.back());
    }
    if (match == ColumnMatch::Position || named.empty() ||
        (named.size() < tables.size() && named.front()->isSparse())) {
        matchColumnsByPosition(shared, tables);
        return shared;
    }
    const AvailableColumns& first = *named.front();
    const auto isRelated = [&](const AvailableColumns* table) { return table->hasAnyKey(first.keys); };
    const auto hasOtherKeys = [&](const AvailableColumns* table) { return table->keys != first.keys; };
    // Files whose names have nothing in common were not named by the same rule, so the names say nothing.
    if (const auto unrelated = std::ranges::find_if_not(named, isRelated); unrelated != named.end()) {
        if (std::ranges::any_of(named, [&](const auto* table) { return isRelated(table) && hasOtherKeys(table); }))
            rejectUnmatchedColumns(first, **unrelated);
        matchColumnsByPosition(shared, tables);
        shared.diagnostics.push_back(
            makeWarning("columns-by-position",
                        fmt::format("{} and {} share no column name, so their columns are matched by position.",
                                    first.dataset->source, (*unrelated)->dataset->source)));
        return shared;
    }
    matchColumnsByName(shared, named, match);
    if (named.size() < tables.size() && std::ranges::any_of(named, hasOtherKeys))
        shared.diagnostics.push_back(makeWarning(
            "columns-by-position", fmt::format("Tasks whose columns have no names are taken to be in the order of {}.",
                                               first.dataset->source)));
    for (const AvailableColumns& table : tables) {
        if (table.names.empty())
            requireWidth(table, shared.count, first.dataset->source);
    }
    return shared;
}

Indices locateColumns(const SharedColumns& shared, const Dataset& dataset)
{
    const AvailableColumns available(dataset, shared.excludedNames);
    const Names keys = makeColumnKeys(shared.names);
    if (!available.hasAnyKey(keys)) {
        requireWidth(available, shared.count, "Each other task");
        Indices indices = available.indices;
        indices.resize(shared.count, -1);
        return indices;
    }
    const bool isSparse = available.isSparse();
    Indices indices(keys.size(), -1);
    for (std::size_t k = 0; k < keys.size(); ++k) {
        if (const auto found = available.indexByKey.find(keys[k]); found != available.indexByKey.end())
            indices[k] = found->second;
        else if (!isSparse)
            throw InputError("{} lacks the column \"{}\", which the other tasks have. Add it.", dataset.source,
                             shared.names[k]);
    }
    return indices;
}

} // namespace taskscape
