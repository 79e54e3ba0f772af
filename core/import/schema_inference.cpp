#include "core/import/schema_inference.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/columns.h"
#include "core/formats/key_words.h"
#include "core/import/column_names.h"
#include "core/import/label_inference.h"
#include "core/import/role_inference.h"
#include "core/import/target_inference.h"
#include "core/import/text_inference.h"

#include <map>
#include <set>
#include <unordered_map>

namespace taskscape {
namespace {

/// The roles that one input's options state, by column index.
using RoleOverrides = std::map<Index, ColumnRole>;

/// Splits "a=numeric,b,c=time" into (column list, role) pairs. A name may itself hold commas or equals signs.
std::vector<std::pair<std::string, ColumnRole>> parseRoleOption(std::string_view text)
{
    std::vector<std::pair<std::string, ColumnRole>> entries;
    for (std::size_t equals = text.find('='); !text.empty(); equals = text.find('=', equals + 1)) {
        if (equals == std::string_view::npos)
            throw InputError("{} cannot be \"{}\". Give COLUMN=ROLE, where ROLE is one of {}.", citeOption("role"),
                             text, fmt::join(roleNames, ", "));
        const std::size_t end = std::min(text.find(',', equals), text.size());
        if (const auto role =
                parseEnum<ColumnRole>(roleNames, lowerCase(trimmed(text.substr(equals + 1, end - equals - 1))))) {
            entries.emplace_back(text.substr(0, equals), *role);
            text.remove_prefix(std::min(end + 1, text.size()));
            equals = 0;
        }
    }
    return entries;
}

/// The options apply to every input, so a name need only be in one of them.
std::vector<RoleOverrides> collectOverrides(const std::vector<InputPtr>& inputs)
{
    std::vector<RoleOverrides> overrides(inputs.size());
    std::map<std::string, Index> inputByUnknownName;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const InputTable& input = *inputs[index];
        const ReadOptions& options = input.options;
        overrides[index] = input.savedRoles;
        auto entries = parseRoleOption(options.role);
        entries.emplace(entries.begin(), options.exclude, ColumnRole::Ignored);
        if (options.labels != "none")
            entries.emplace_back(options.labelColumn.empty() && !input.hasArrayKeys ? options.labels
                                                                                    : options.labelColumn,
                                 ColumnRole::Label);
        for (const auto& [list, role] : entries) {
            std::vector<std::string> unknownNames;
            for (const auto column : findColumns(input.table, list, unknownNames))
                overrides[index][column] = role;
            // A label column for the run's tables says nothing of a file of named arrays.
            if (input.hasArrayKeys && role == ColumnRole::Label)
                continue;
            for (const std::string& name : unknownNames) {
                if (name != input.arrayName && !std::ranges::contains(input.unusedArrays, name, &ColumnSchema::name))
                    inputByUnknownName.try_emplace(name, index);
            }
        }
    }
    for (const auto& [name, index] : inputByUnknownName) {
        if (std::ranges::all_of(inputs, [&](const InputPtr& input) {
                std::vector<std::string> unknownNames;
                return findColumns(input->table, name, unknownNames).empty();
            }))
            std::ignore = requireColumns(inputs[index]->table, name, inputs[index]->source);
    }
    return overrides;
}

/// Empty names and repeated names are spelt as pandas spells them.
std::vector<std::string> makeUniqueNames(std::vector<std::string> names)
{
    std::unordered_map<std::string, Index> counts;
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (names[index].empty())
            names[index] = fmt::format("Unnamed: {}", index);
        for (const std::string base = names[index]; counts.contains(names[index]);)
            names[index] = fmt::format("{}.{}", base, ++counts[base]);
        counts.emplace(names[index], 0);
    }
    return names;
}

class FamilyInference {
public:
    FamilyInference(TableFamily& family, const std::vector<InputPtr>& inputs,
                    const std::vector<RoleOverrides>& overrides, const std::optional<Schema>& prior,
                    std::vector<Indices>& labelColumns)
        : m_family(family), m_inputs(inputs), m_overrides(overrides), m_prior(prior), m_labelColumns(labelColumns)
    {
    }

    void run(std::vector<Schema>& schemas)
    {
        std::vector<ColumnGroup>& groups = m_family.groups;
        parallelChunks(std::ssize(groups), 1 + std::ssize(groups) / 64, [&](Index first, Index count) {
            std::ranges::for_each(std::span(groups).subspan(first, count), inferRole);
        });
        collectStatedRoles();
        chooseLabels();
        for (const auto& [index, role] : m_statedRoles) {
            if (role != ColumnRole::Label)
                applyStatedRole(groups[index], role);
        }
        keepOneFeature();
        for (ColumnGroup& group : groups) {
            if (isLabelEverywhere(group))
                group.role = ColumnRole::Label;
        }
        markSharedUnits(m_family);
        chooseTexts();
        for (const auto input : m_family.inputs)
            schemas[input] = makeSchema(input);
    }

private:
    [[nodiscard]] bool isLabelEverywhere(const ColumnGroup& group) const
    {
        return std::ranges::all_of(group.members, [&](const ProfiledColumn& member) {
            return std::ranges::contains(m_labelColumns[member.input], member.index);
        });
    }

    [[nodiscard]] std::optional<ColumnRole> findOverride(const ProfiledColumn& member) const
    {
        const auto found = m_overrides[member.input].find(member.index);
        return found == m_overrides[member.input].end() ? std::nullopt : std::optional(found->second);
    }

    /// Whether a column of text is elsewhere than in the prior, which has as many columns.
    [[nodiscard]] bool movesText() const
    {
        return std::ranges::any_of(std::views::zip(m_prior->columns, m_family.groups), [](const auto& pair) {
            const auto& [column, group] = pair;
            return column.role == ColumnRole::Text && group.role != ColumnRole::Text &&
                   group.role != ColumnRole::Identifier;
        });
    }

    /// A role that the options state for one input holds for all. Failing that, the prior's does.
    void collectStatedRoles()
    {
        const bool hasPrior = m_prior && m_prior->isTable == !m_inputs[m_family.inputs.front()]->array;
        const bool isPriorByName = hasPrior && m_prior->hasHeader && m_family.hasHeader;
        // An earlier format version's prior lists only the features.
        const bool isPriorByPosition =
            hasPrior && !isPriorByName && m_prior->columns.size() == m_family.groups.size() && !movesText() &&
            (m_prior->target.kind == LabelKind::None ||
             std::ranges::contains(m_prior->columns, ColumnRole::Label, &ColumnSchema::role));
        std::unordered_map<std::string, ColumnRole> priorRoles;
        for (std::size_t index = 0; isPriorByName && index < m_prior->columns.size(); ++index)
            priorRoles.emplace(looseName(m_prior->columns[index].name), m_prior->columns[index].role);
        for (Index index = 0; index < std::ssize(m_family.groups); ++index) {
            const ColumnGroup& group = m_family.groups[index];
            for (const ProfiledColumn& member : group.members) {
                if (const auto role = findOverride(member))
                    m_statedRoles.try_emplace(index, *role);
            }
            if (isPriorByPosition)
                m_statedRoles.try_emplace(index, m_prior->columns[index].role);
            if (priorRoles.empty())
                continue;
            if (const auto found = priorRoles.find(looseName(group.members.front().column->name));
                found != priorRoles.end())
                m_statedRoles.try_emplace(index, found->second);
        }
    }

    void applyStatedRole(ColumnGroup& group, ColumnRole role) const
    {
        if (role == group.role)
            return;
        for (const ProfiledColumn& member : group.members) {
            const ColumnType type = member.column->type;
            const bool needsNumbers = role == ColumnRole::Numeric || role == ColumnRole::Weight;
            if ((isFeatureRole(role) || role == ColumnRole::Weight) &&
                (type == ColumnType::Unsupported || role == ColumnRole::Image ||
                 (role == ColumnRole::Vector) != (type == ColumnType::Vector) ||
                 (needsNumbers && member.textCount > 0 && !member.column->toNumbers().array().isFinite().any())))
                throw InputError("{}: the column \"{}\" cannot have the role {}, since it {}.",
                                 m_inputs[member.input]->source, member.column->name, toString(role),
                                 type == ColumnType::Unsupported ? member.column->problem
                                 : type == ColumnType::Vector    ? "holds vectors"
                                 : type == ColumnType::Number    ? "holds one number in each row"
                                                                 : "holds text");
        }
        group.role = role;
        group.reason = role == ColumnRole::Ignored ? "excluded" : "";
    }

    /// The options come first, then what the file states, then the label of the other inputs, and then the evidence.
    void chooseLabels()
    {
        const std::vector<ColumnGroup>& groups = m_family.groups;
        Indices unresolved;
        std::set<Index> labelGroups;
        for (const auto input : m_family.inputs) {
            Indices& columns = m_labelColumns[input];
            const auto collect = [&](const std::function<bool(Index, const ProfiledColumn&)>& isLabel) {
                for (Index index = 0; index < std::ssize(groups); ++index) {
                    if (const ProfiledColumn* member = groups[index].findMember(input);
                        member && isLabel(index, *member)) {
                        columns.push_back(static_cast<std::int32_t>(member->index));
                        labelGroups.insert(index);
                    }
                }
                return !columns.empty();
            };
            const bool isResolved =
                collect([&](Index, const auto& member) { return findOverride(member) == ColumnRole::Label; }) ||
                m_inputs[input]->options.labels == "none" || collect([&](Index, const auto& member) {
                    return member.column->declaredRole == ColumnRole::Label && !findOverride(member);
                }) ||
                collect([&](Index index, const auto& member) {
                    return m_statedRoles.contains(index) && m_statedRoles.at(index) == ColumnRole::Label &&
                           !findOverride(member);
                }) ||
                m_inputs[input]->hasArrayKeys;
            if (!isResolved)
                unresolved.push_back(input);
        }
        const auto isFree = [&](const ColumnGroup& group) {
            const ProfiledColumn& member = group.members.front();
            const InputTable& input = *m_inputs[member.input];
            // With a labels file, the label is one of its columns.
            return !m_statedRoles.contains(&group - groups.data()) && !isSelectedAsFeature(member) &&
                   (member.index >= input.featureColumnCount || input.featureColumnCount == input.table.columnCount());
        };
        const bool isPriorUnlabelled = m_prior && m_prior->target.kind == LabelKind::None;
        if (!unresolved.empty() && labelGroups.empty())
            labelGroups.insert_range(findLabelGroups(m_family, m_inputs, isFree, isPriorUnlabelled));
        for (const auto input : unresolved) {
            const auto addLabel = [&](Index index) {
                if (const ProfiledColumn* member = groups[index].findMember(input); member && !findOverride(*member))
                    m_labelColumns[input].push_back(static_cast<std::int32_t>(member->index));
            };
            std::ranges::for_each(labelGroups, addLabel);
            if (!m_labelColumns[input].empty() || labelGroups.empty())
                continue;
            // It lacks the others' label, but may have its own under another name.
            const auto isOwn = [&](const ColumnGroup& group) {
                return isFree(group) && group.findMember(input) &&
                       std::ranges::all_of(group.members, [&](const auto& member) {
                           return !groups[*labelGroups.begin()].findMember(member.input);
                       });
            };
            // Text datasets from different sources differ in their metadata too.
            const bool hasText = std::ranges::contains(groups, ColumnRole::Text, &ColumnGroup::role);
            const auto isOwnFeature = [&](const ColumnGroup& group) {
                return isOwn(group) && (!hasText || isFeatureRole(group.role));
            };
            const auto own = std::ranges::find_if(groups, isOwnFeature);
            if (std::ranges::count_if(groups, isOwnFeature) == 1 && own->members.front().hasRepeatedValues())
                addLabel(own - groups.begin());
            else
                std::ranges::for_each(findLabelGroups(m_family, m_inputs, isOwn, !hasText), addLabel);
        }
    }

    [[nodiscard]] const std::set<Index>& getSelectedFeatures(Index input) const
    {
        const InputTable& table = *m_inputs[input];
        const auto [entry, isNew] = m_selectedFeatures.try_emplace(input);
        if (isNew && !table.array)
            entry->second.insert_range(requireColumns(table.table, table.options.features, table.source));
        return entry->second;
    }

    [[nodiscard]] bool isSelectedAsFeature(const ProfiledColumn& member) const
    {
        return getSelectedFeatures(member.input).contains(member.index);
    }

    /// A table whose only other columns look like counters is compared by those.
    void keepOneFeature()
    {
        if (std::ranges::any_of(m_family.groups, [&](const ColumnGroup& group) {
                return isFeatureRole(group.role) && !isLabelEverywhere(group);
            }))
            return;
        for (ColumnGroup& group : m_family.groups) {
            if (group.role == ColumnRole::Identifier && !group.isText &&
                getIdentifierEvidence(group.name) == NameEvidence::None &&
                !m_statedRoles.contains(&group - m_family.groups.data()))
                group.role = ColumnRole::Numeric;
        }
    }

    void chooseTexts()
    {
        std::vector<ColumnGroup*> candidates;
        std::vector<ColumnGroup*> otherFeatures;
        bool hasStatedText = false;
        for (ColumnGroup& group : m_family.groups) {
            const bool isSelected = isSelectedAsFeature(group.members.front());
            const bool isStated = isSelected || m_statedRoles.contains(&group - m_family.groups.data());
            if (!isStated)
                candidates.push_back(&group);
            if (group.role == ColumnRole::Text)
                hasStatedText |= isStated;
            else if (isFeatureRole(group.role) && (isStated || !isOtherLabel(group)))
                otherFeatures.push_back(&group);
        }
        chooseTextColumns(candidates, otherFeatures, hasStatedText);
    }

    /// A second label, such as a class's name beside its number, would give the answer away as a feature.
    [[nodiscard]] bool isOtherLabel(const ColumnGroup& group) const
    {
        const std::string name = lowerCase(group.name);
        if (classifyLabelName(group.name) == LabelName::Certain || name.ends_with("label"))
            return true;
        return labelRank(group.name) > 0 && std::ranges::any_of(group.members, [&](const ProfiledColumn& member) {
                   const Indices& labels = m_labelColumns[member.input];
                   return labels.size() == 1 && member.hasRepeatedValues() &&
                          determines(*member.column, m_inputs[member.input]->table.columns[labels.front()]);
               });
    }

    [[nodiscard]] ColumnSchema makeColumnSchema(const ColumnGroup& group, const ProfiledColumn& member,
                                                bool isLabel) const
    {
        const InputTable& input = *m_inputs[member.input];
        const bool isStated = m_statedRoles.contains(&group - m_family.groups.data());
        if (isLabel)
            return {{}, ColumnRole::Label};
        if (const auto role = findOverride(member); role && role != group.role)
            return {{}, *role};
        if (!getSelectedFeatures(member.input).empty() && group.role != ColumnRole::Weight && !findOverride(member)) {
            if (!isSelectedAsFeature(member))
                return {{}, ColumnRole::Ignored, "not selected"};
            if (!isFeatureRole(group.role) && !group.isText && member.column->type == ColumnType::Number)
                return {{}, ColumnRole::Numeric};
            return {{}, group.role, group.reason, group.sharesUnit};
        }
        if (isFeatureRole(group.role) && member.index >= input.featureColumnCount)
            return {
                {}, ColumnRole::Ignored, input.array ? "the features are " + input.arrayName : "in the labels file"};
        if ((group.role == ColumnRole::Categorical || group.role == ColumnRole::Text) &&
            input.options.textColumns == "skip" && !isStated)
            return {{}, ColumnRole::Ignored, "text columns are skipped"};
        if (isFeatureRole(group.role) && !isStated && isOtherLabel(group))
            return {{}, ColumnRole::Ignored, "another label"};
        return {{}, group.role, group.reason, group.sharesUnit};
    }

    [[nodiscard]] Schema makeSchema(Index index) const
    {
        const Indices& labels = m_labelColumns[index];
        const InputTable& input = *m_inputs[index];
        Schema schema{std::vector<ColumnSchema>(input.table.columnCount()), {}, !input.array, input.table.hasHeader};
        for (const ColumnGroup& group : m_family.groups) {
            if (const ProfiledColumn* member = group.findMember(index))
                schema.columns[member->index] =
                    makeColumnSchema(group, *member, std::ranges::contains(labels, member->index));
        }
        std::vector<std::string> names = input.table.getColumnNames();
        if (input.array) {
            names.push_back(input.arrayName);
            schema.columns.push_back({{}, input.array->image ? ColumnRole::Image : ColumnRole::Vector});
        }
        std::ranges::transform(input.unusedArrays, std::back_inserter(names), &ColumnSchema::name);
        schema.columns.append_range(input.unusedArrays);
        names = makeUniqueNames(std::move(names));
        for (std::size_t column = 0; column < names.size(); ++column)
            schema.columns[column].name = names[column];
        schema.target.columns = pick(names, labels);
        return schema;
    }

    TableFamily& m_family;
    const std::vector<InputPtr>& m_inputs;
    const std::vector<RoleOverrides>& m_overrides;
    const std::optional<Schema>& m_prior;
    /// By input.
    std::vector<Indices>& m_labelColumns;
    /// By group.
    std::map<Index, ColumnRole> m_statedRoles;
    /// By input, the columns that its option `features` names.
    mutable std::map<Index, std::set<Index>> m_selectedFeatures;
};

} // namespace

std::vector<Schema> inferSchemas(const std::vector<InputPtr>& inputs, const std::optional<Schema>& prior,
                                 const Progress& progress)
{
    const std::vector<RoleOverrides> overrides = collectOverrides(inputs);
    std::vector<Schema> schemas(inputs.size());
    std::vector<Indices> labelColumns(inputs.size());
    for (TableFamily& family : groupColumns(inputs, progress))
        FamilyInference(family, inputs, overrides, prior, labelColumns).run(schemas);
    inferTargets(inputs, labelColumns, prior, schemas);
    return schemas;
}

} // namespace taskscape
