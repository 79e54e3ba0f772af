#include "core/import/label_inference.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/import/column_names.h"

#include <map>
#include <set>

namespace taskscape {
namespace {

constexpr Index maxExaminedCount = 64;

class LabelFinder {
public:
    LabelFinder(const TableFamily& family, const std::vector<InputPtr>& inputs,
                const std::function<bool(const ColumnGroup&)>& isCandidate)
        : m_family(family), m_inputs(inputs), m_edges(inputs.size(), {std::numeric_limits<Index>::max(), -1})
    {
        for (std::int32_t index = 0; index < std::ssize(family.groups); ++index) {
            const ColumnGroup& group = family.groups[index];
            if (!isCandidate(group))
                continue;
            m_all.push_back(index);
            if (!isFeatureRole(group.role) || group.role == ColumnRole::Text)
                continue;
            m_usable.push_back(index);
            for (const ProfiledColumn& member : group.members)
                m_edges[member.input] = {std::min(m_edges[member.input].first, member.index),
                                         std::max(m_edges[member.input].second, member.index)};
        }
        m_isBesideFeatures = !m_all.empty() && std::ranges::all_of(m_all, [&](auto index) {
            const ProfiledColumn& member = getGroup(index).members.front();
            return member.index >= inputs[member.input]->featureColumnCount;
        });
    }

    [[nodiscard]] Indices find(bool byNameOnly) const
    {
        if (Indices tags = findTagColumns(); !tags.empty())
            return tags;
        if (const Indices named = findByName(); !named.empty())
            return choose(named);
        // Free text is no candidate, but a single column beside it can be its label.
        const Indices freeTexts = filter(m_all, [&](auto index) { return getGroup(index).role == ColumnRole::Text; });
        if (byNameOnly || m_usable.size() < (m_isBesideFeatures || !freeTexts.empty() ? 1 : 2))
            return {};
        if (m_isBesideFeatures || m_usable.size() == 1) {
            const Indices classes = filter(m_usable, [&](auto index) {
                // Beside text, such a number is what people judged it to be.
                return isLikeClasses(index) ||
                       (!freeTexts.empty() &&
                        std::ranges::contains(std::array{"score", "rating", "similarity", "stars"},
                                              lowerCase(getGroup(index).name)));
            });
            return choose(prefer(classes, [&](auto index) { return getGroup(index).isText; }));
        }
        if (Indices held = findHeldOutColumn(); !held.empty())
            return held;
        const Indices last = filter(m_usable, [&](auto index) {
            const LabelName name = classifyLabelName(getGroup(index).name);
            return isLast(index, false) &&
                   (name == LabelName::TargetIfLast || (name == LabelName::ClassesIfLast && isLikeClasses(index)));
        });
        return last.empty() ? findByValues() : choose(last);
    }

private:
    using Predicate = std::function<bool(std::int32_t)>;

    [[nodiscard]] const ColumnGroup& getGroup(Index index) const { return m_family.groups[index]; }

    [[nodiscard]] static Indices filter(Indices groups, const Predicate& predicate)
    {
        std::erase_if(groups, std::not_fn(predicate));
        return groups;
    }

    /// Filters, unless that would leave none.
    [[nodiscard]] static Indices prefer(const Indices& groups, const Predicate& predicate)
    {
        const Indices kept = filter(groups, predicate);
        return kept.empty() ? groups : kept;
    }

    /// Among the usable columns, in every input or in any.
    [[nodiscard]] bool isLast(Index index, bool inEveryInput) const
    {
        const auto count = std::ranges::count_if(getGroup(index).members, [&](const ProfiledColumn& member) {
            return member.index == m_edges[member.input].second;
        });
        return count >= (inEveryInput ? std::ssize(getGroup(index).members) : 1);
    }

    [[nodiscard]] bool isAtEdge(Index index) const
    {
        return std::ranges::all_of(getGroup(index).members, [&](const ProfiledColumn& member) {
            return member.index == m_edges[member.input].first || member.index == m_edges[member.input].second;
        });
    }

    [[nodiscard]] Index countDistinct(Index index, Index limit) const
    {
        Index count = 0;
        for (const ProfiledColumn& member : getGroup(index).members)
            count = std::max(count, member.countDistinct(limit));
        return count;
    }

    /// Class numbers have no holes, or are -1 and 1. Text needs only to repeat.
    [[nodiscard]] bool isNumberedLikeClasses(Index index) const
    {
        const ColumnGroup& group = getGroup(index);
        const double range = group.getMaximum() - group.getMinimum();
        if (group.isText || !group.isWhole() || !(std::abs(group.getMinimum()) < 10 && range < 1e6))
            return group.isText && group.role == ColumnRole::Categorical;
        return static_cast<double>(countDistinct(index, static_cast<Index>(range) + 1)) == range + 1 ||
               (group.getMinimum() == -1 && range == 2);
    }

    [[nodiscard]] bool isLikeClasses(Index index) const
    {
        constexpr Index maxSparseClassCount = 20;
        const ColumnGroup& group = getGroup(index);
        // Each file may hold one class, and a tiny file may have no two rows of one.
        if (group.isText && group.role == ColumnRole::Categorical)
            return std::ranges::any_of(group.members, &ProfiledColumn::hasRepeatedValues) || isAtEdge(index);
        return group.role != ColumnRole::Vector && (group.isText || group.isWhole()) &&
               std::ranges::any_of(group.members, &ProfiledColumn::hasRepeatedValues) &&
               (group.isText || isNumberedLikeClasses(index) ||
                countDistinct(index, maxSparseClassCount) <= maxSparseClassCount);
    }

    /// A multi-label or one-hot target has a 0/1 column for each tag: "label_cat", "label_dog", or all of a labels
    /// file.
    [[nodiscard]] Indices findTagColumns() const
    {
        const auto isFlag = [&](auto index) {
            return std::ranges::all_of(getGroup(index).members, [](const ProfiledColumn& member) {
                if (member.column->type == ColumnType::Vector || member.countDistinct(2) > 2)
                    return false;
                const Vector values = member.column->toNumbers();
                return (values.array() == 0 || values.array() == 1).all();
            });
        };
        const auto isNamedSo = [&](auto index) { return namesTag(getGroup(index).name); };
        if (std::ranges::any_of(m_all, [&](auto index) {
                return classifyLabelName(getGroup(index).name) >=
                           (m_isBesideFeatures ? LabelName::Likely : LabelName::Certain) &&
                       !isNamedSo(index);
            }))
            return {};
        const Indices tags = m_isBesideFeatures ? m_usable : filter(m_usable, isNamedSo);
        // Beside features, two flags may be attributes. In a table, "class_1" may be a one-hot feature before the
        // label.
        const bool isPlausible = m_isBesideFeatures
                                     ? tags.size() > 2 || std::ranges::all_of(tags, isNamedSo)
                                     : std::ranges::any_of(tags, [&](auto index) { return isAtEdge(index); });
        return tags.size() > 1 && isPlausible && std::ranges::all_of(tags, isFlag) ? tags : Indices();
    }

    [[nodiscard]] Indices findByName() const
    {
        const auto findNamed = [&](LabelName name) {
            return filter(m_all, [&](auto index) { return classifyLabelName(getGroup(index).name) == name; });
        };
        const auto isUsable = [&](auto index) { return getGroup(index).role != ColumnRole::Ignored; };
        if (const Indices certain = findNamed(LabelName::Certain); !certain.empty())
            return prefer(certain, isUsable);
        // Beside an x, a y is a coordinate.
        const bool hasX =
            std::ranges::any_of(m_all, [&](auto index) { return lowerCase(getGroup(index).name) == "x"; });
        Indices likely = filter(findNamed(LabelName::Likely), [&](auto index) {
            const ColumnGroup& group = getGroup(index);
            if (lowerCase(group.name) == "y" && hasX)
                return isLikeClasses(index) && isLast(index, false) && countDistinct(index, 20) <= 20;
            return isLikeClasses(index) || lowerCase(group.name) == "class" ||
                   (isFeatureRole(group.role) && group.role != ColumnRole::Text &&
                    (m_isBesideFeatures || isLast(index, false) || lowerCase(group.name) == "y"));
        });
        if (m_isBesideFeatures || likely.empty())
            return likely;
        likely = prefer(likely, [&](auto index) { return isLast(index, false); });
        // A name such as "category" in the middle of a table competes with a last column that could be the target.
        if (likely.size() == 1 && !isAtEdge(likely.front()) && !isLast(likely.front(), false)) {
            const bool isGeneric =
                std::ranges::contains(std::array{"class", "y"}, lowerCase(getGroup(likely.front()).name));
            likely.append_range(filter(m_usable, [&](auto index) {
                const LabelName name = classifyLabelName(getGroup(index).name);
                return isLast(index, false) && (name == LabelName::TargetIfLast ||
                                                (isLikeClasses(index) && (!isGeneric || name != LabelName::None)));
            }));
        }
        return likely;
    }

    /// The one column that some inputs lack, as a competition's test set lacks the target.
    [[nodiscard]] Indices findHeldOutColumn() const
    {
        Indices partial =
            filter(m_usable, [&](auto index) { return getGroup(index).members.size() < m_family.inputs.size(); });
        if (partial.size() != 1)
            return {};
        // It is rather one more feature if the other inputs end with a column of class names.
        const bool hasRival = std::ranges::any_of(m_usable, [&](auto index) {
            return index != partial.front() && isLast(index, false) && getGroup(index).isText && isLikeClasses(index);
        });
        if ((isLikeClasses(partial.front()) && isAtEdge(partial.front())) ||
            (isLast(partial.front(), true) && !hasRival) ||
            classifyLabelName(getGroup(partial.front()).name) != LabelName::None)
            return partial;
        return {};
    }

    [[nodiscard]] std::size_t countNamePatterns() const
    {
        std::set<std::string> patterns;
        for (const auto index : m_usable)
            patterns.insert(stripDigits(getGroup(index).name));
        return patterns.size();
    }

    /// The columns whose names are not of the series that all others form, as "digit" among "pixel0", "pixel1".
    [[nodiscard]] Indices findOutsideSeries() const
    {
        std::map<std::string, Index> counts;
        for (const auto index : m_usable)
            ++counts[stripDigits(getGroup(index).name)];
        const Indices outside = filter(m_usable, [&](auto index) {
            return counts[stripDigits(getGroup(index).name)] == 1 && getGroup(index).role != ColumnRole::Vector;
        });
        return outside.size() == 1 && m_usable.size() > 2 ? outside : Indices();
    }

    /// Of at most `maxExaminedCount` of these columns.
    [[nodiscard]] bool areMostLikeClasses(const Indices& groups) const
    {
        const Indices examined = pick(groups, spreadIndices(std::ssize(groups), maxExaminedCount));
        return 2 * filter(examined, [&](auto index) { return isLikeClasses(index); }).size() >
               std::max<std::size_t>(examined.size(), 2);
    }

    /// Where names say nothing, the convention that the label is the first or the last column is all there is to go by.
    [[nodiscard]] Indices findCandidatesAtEdges() const
    {
        const auto isText = [&](auto index) { return getGroup(index).isText; };
        Indices edges = prefer(filter(m_usable, [&](auto index) { return isAtEdge(index) && isLikeClasses(index); }),
                               [&](auto index) { return isText(index) || !isRareFlag(index); });
        Indices texts = filter(m_usable, isText);
        if (edges.size() != 2)
            return edges;
        const auto [first, last] =
            isLast(edges[0], false) ? std::pair(edges[1], edges[0]) : std::pair(edges[0], edges[1]);
        // Small whole numbers are unremarkable among pixels or ratings, and so the only text stands out.
        if (texts == Indices{first} && areMostLikeClasses(filter(m_usable, std::not_fn(isText))))
            return texts;
        return countDistinct(last, 2) == 2 && countDistinct(first, 2) > 2 && texts != Indices{first} ? Indices{last}
                                                                                                     : edges;
    }

    [[nodiscard]] Indices findByValues() const
    {
        const auto likeClasses = [&](auto index) { return isLikeClasses(index); };
        const auto atEdge = [&](auto index) { return isAtEdge(index); };
        const auto last = [&](auto index) { return isLast(index, false); };
        Indices outside = findOutsideSeries();
        if (!filter(outside, likeClasses).empty())
            return outside;
        Indices texts = filter(m_usable, [&](auto index) { return getGroup(index).isText && isLikeClasses(index); });
        const auto isCovariate = [&](auto index) { return namesCovariate(getGroup(index).name); };
        if (texts.size() == 1 && isLast(texts.front(), true) && !isCovariate(texts.front()))
            return texts;

        const Indices numbers = filter(m_usable, [&](auto index) { return !getGroup(index).isText; });
        const bool areNamed = m_family.hasHeader && countNamePatterns() > 2;
        // Where most of many columns hold small whole numbers, as pixels or ratings do, that says nothing of any one.
        const bool areNumbersTelling =
            (areNamed && std::ssize(numbers) <= maxExaminedCount) || !areMostLikeClasses(numbers);
        Indices candidates = m_family.hasHeader && areNumbersTelling ? Indices() : findCandidatesAtEdges();
        if (candidates.empty() || (areNamed && texts.size() > 1)) {
            candidates = texts;
            candidates.append_range(
                prefer(filter(numbers,
                              [&](auto index) {
                                  return areNumbersTelling && (texts.empty() || last(index)) && isLikeClasses(index);
                              }),
                       [&](auto index) { return isNumberedLikeClasses(index) && !isRareFlag(index); }));
        }

        // The label may instead be a regression target: a last column of measurements, or one that is named like a
        // target.
        const auto isMeasurement = [&](auto index) {
            return getGroup(index).role == ColumnRole::Numeric && !isLikeClasses(index);
        };
        const Indices namedTargets = filter(numbers, [&](auto index) {
            return classifyLabelName(getGroup(index).name) == LabelName::TargetIfLast && isMeasurement(index);
        });
        const Indices lastMeasurement =
            filter(numbers, [&](auto index) { return last(index) && isMeasurement(index); });
        const bool isSoleText = candidates == texts && (!m_family.hasHeader || lastMeasurement.empty());
        // Without names, a last column of counts stands out among fractions.
        const bool hasLastCount =
            !m_family.hasHeader && !lastMeasurement.empty() && numbers.size() > 2 &&
            filter(numbers, [&](auto index) { return getGroup(index).isWhole(); }) == lastMeasurement;
        if (candidates.size() == 1 && (atEdge(candidates.front()) || isSoleText) && namedTargets.empty() &&
            !hasLastCount && !isCovariate(candidates.front()))
            return candidates;
        if (candidates.empty())
            return filter(outside, atEdge).empty() ? Indices() : askForLabel(outside);
        candidates.append_range(namedTargets);
        if (std::ranges::none_of(candidates, last))
            candidates.append_range(lastMeasurement);
        return candidates.size() > 1 && areEquivalent(candidates) ? choose(candidates) : askForLabel(candidates);
    }

    /// Whether one value has nearly all of the rows, as in a corner pixel.
    [[nodiscard]] bool isRareFlag(Index index) const
    {
        const Labels labels = getGroup(index).members.front().column->toLabels();
        return labels.names.empty() || 50 * std::ranges::max(labels.counts()) >= 49 * std::ssize(labels.codes);
    }

    /// Whether they all divide the rows alike, as a class's number and its name do.
    [[nodiscard]] bool areEquivalent(const Indices& candidates) const
    {
        return std::ranges::all_of(candidates, [&](auto index) {
            const ProfiledColumn& first = getGroup(candidates.front()).members.front();
            const ProfiledColumn* other = getGroup(index).findMember(first.input);
            return other && determines(*first.column, *other->column) && determines(*other->column, *first.column);
        });
    }

    [[nodiscard]] Indices choose(const Indices& candidates) const
    {
        if (candidates.size() < 2)
            return candidates;
        if (areEquivalent(candidates))
            return {prefer(candidates, [&](auto index) { return getGroup(index).isText; }).front()};
        // Inputs may each have their own name for the label.
        const auto getInputCount = [&](auto index) { return getGroup(index).members.size(); };
        const bool areDisjoint = std::ranges::all_of(m_family.inputs, [&](auto input) {
            return std::ranges::count_if(candidates, [&](auto index) { return getGroup(index).findMember(input); }) <=
                   1;
        });
        return areDisjoint ? Indices{std::ranges::max(candidates, {}, getInputCount)} : askForLabel(candidates);
    }

    [[noreturn]] Indices askForLabel(Indices candidates) const
    {
        constexpr std::size_t maxListedCount = 30;
        std::ranges::sort(candidates);
        std::vector<std::string> names;
        for (const auto index : candidates)
            names.push_back(m_family.hasHeader ? getGroup(index).name : getGroup(index).members.front().column->name);
        // The last column is the likeliest, so it is listed however many there are.
        if (names.size() > maxListedCount)
            std::ranges::rotate(names, names.end() - 1);
        std::vector<std::string> sources;
        for (const auto input : m_family.inputs)
            sources.push_back(m_inputs[input]->source);
        throw InputError("{}: the label could be {} {}{}. Name it with {}, or use {} to run without labels.",
                         listed(sources, 3), names.size() == 1 ? "the column" : "any of the columns",
                         listed(names, maxListedCount), m_family.hasHeader ? "" : " (counting from 0)",
                         citeOption("label-column"), citeOption("labels", "none"));
    }

    const TableFamily& m_family;
    const std::vector<InputPtr>& m_inputs;
    Indices m_all;
    /// Those that would otherwise be features.
    Indices m_usable;
    /// For each input, the index of its first and its last usable column.
    std::vector<std::pair<Index, Index>> m_edges;
    /// Whether the columns lie beside an array of features or in a labels file, so that none is a feature.
    bool m_isBesideFeatures = false;
};

} // namespace

Indices findLabelGroups(const TableFamily& family, const std::vector<InputPtr>& inputs,
                        const std::function<bool(const ColumnGroup&)>& isCandidate, bool byNameOnly)
{
    return LabelFinder(family, inputs, isCandidate).find(byNameOnly);
}

bool determines(const TableColumn& left, const TableColumn& right)
{
    const auto isScalar = [](const TableColumn& column) {
        return column.type != ColumnType::Vector && column.type != ColumnType::Unsupported;
    };
    if (!isScalar(left) || !isScalar(right))
        return false;
    const Labels keys = left.toLabels();
    const Indices values = right.toLabels().codes;
    std::vector<std::optional<std::int32_t>> valueByKey(keys.names.size() + 1);
    for (std::size_t row = 0; row < values.size(); ++row) {
        auto& value = valueByKey[keys.codes[row] + 1];
        if (value.value_or(values[row]) != values[row])
            return false;
        value = values[row];
    }
    return true;
}

} // namespace taskscape
