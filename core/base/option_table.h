#pragma once

#include "core/base/errors.h"
#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace taskscape {

enum class OptionType {
    Text,
    /// One of `OptionInfo::choices`.
    Choice,
    Integer,
    Number,
    /// Values with commas, to which a repeated flag adds.
    List,
    File,
    /// A published network's name, or a file.
    Network,
    /// The name of one of a result's methods, tasks or attributes.
    Method,
    Task,
    Attribute,
    /// Set by the app's selection, and never shown.
    Hidden,
};

/// The description of an option. The command line, the app's fields, Python's keywords and saved settings are all made
/// from these, whether the option concerns reading, a run, a query or a view.
struct OptionInfo {
    std::string name;
    std::string title;
    std::string help;
    OptionType type = OptionType::Text;
    std::vector<std::string> choices = {};
    /// Whether the app always shows its field.
    bool isMain = false;
    std::string defaultValue = {};
    /// The closed range of an integer or a number.
    double minimum = -HUGE_VAL;
    double maximum = HUGE_VAL;
    /// A word such as "auto" that is accepted besides the values of its type.
    std::string keyword = {};
    std::string group = {};
    /// Stands for the value in the command line's help.
    std::string valueName = "VALUE";

    /// The index of `text` in `choices`, in any letter case. Throws InputError if it is not among them.
    [[nodiscard]] std::size_t parseChoice(std::string_view text) const;
    /// Throws InputError unless `text` is a number of this type within the range.
    template <typename Number>
    [[nodiscard]] Number parseValue(std::string_view text) const
    {
        const std::optional<Number> value = parseNumber<Number>(trimmed(text));
        if (!value || !std::isfinite(static_cast<double>(*value)) || static_cast<double>(*value) < minimum ||
            static_cast<double>(*value) > maximum)
            rejectNumber(text);
        return *value;
    }

private:
    [[noreturn]] void rejectNumber(std::string_view text) const;
};

/// An option that is bound to a member of `Target`.
template <typename Target>
struct OptionSpec : OptionInfo {
    std::function<std::string(const Target&)> get = {};
    /// Throws InputError that says which values are allowed.
    std::function<void(Target&, std::string_view)> set = {};
};

template <typename Target>
using OptionTable = std::vector<OptionSpec<Target>>;

/// " Did you mean seed?" for the one of `names` that `name` is a misspelling of; otherwise empty.
[[nodiscard]] std::string suggestName(std::string_view name, const std::vector<std::string>& names);

/// Throws InputError if `table` has no option with this name.
template <typename Spec>
[[nodiscard]] const Spec& findOption(const std::vector<Spec>& table, std::string_view name)
{
    std::vector<std::string> names;
    for (const Spec& spec : table) {
        if (spec.name == name)
            return spec;
        names.push_back(spec.name);
    }
    throw InputError("There is no option \"{}\" in this version of Taskscape.{}", name, suggestName(name, names));
}

/// Binds options to members of `Target`. A `field` is a pointer to a member, or a function that gives the member's
/// address in a const or mutable `Target`. An option's default is that member's initial value.
template <typename Target>
struct OptionBinder {
    /// The member is an enumeration or a bool, whose value indexes `choices`; or a string, which may also be empty.
    template <typename Field>
    [[nodiscard]] static OptionSpec<Target> bindChoice(OptionInfo info, std::vector<std::string> choices, Field field)
    {
        using Value = std::remove_cvref_t<decltype(getMember(std::declval<Target&>(), field))>;
        info.type = OptionType::Choice;
        info.choices = std::move(choices);
        if constexpr (std::is_same_v<Value, std::string>)
            return bind(info, field, std::identity(), [info](std::string_view text) {
                return text.empty() ? std::string() : info.choices[info.parseChoice(text)];
            });
        else
            return bind(
                info, field,
                [choices = info.choices](Value value) { return choices.at(static_cast<std::size_t>(value)); },
                [info](std::string_view text) { return static_cast<Value>(info.parseChoice(text)); });
    }

    /// `keyword`, if there is one, stands for `keywordValue`.
    template <typename Field>
    [[nodiscard]] static OptionSpec<Target> bindNumber(OptionInfo info, double minimum, double maximum, Field field,
                                                       std::string keyword = {}, int keywordValue = 0)
    {
        using Value = std::remove_cvref_t<decltype(getMember(std::declval<Target&>(), field))>;
        info.type = std::is_integral_v<Value> ? OptionType::Integer : OptionType::Number;
        info.minimum = minimum;
        info.maximum = maximum;
        info.keyword = std::move(keyword);
        const auto special = static_cast<Value>(keywordValue);
        return bind(
            info, field,
            [keyword = info.keyword, special](Value value) {
                return value == special && !keyword.empty() ? keyword : fmt::format("{}", value);
            },
            [info, special](std::string_view text) {
                return !info.keyword.empty() && lowerCase(text) == info.keyword ? special
                                                                                : info.parseValue<Value>(text);
            });
    }

    /// `keyword` stands for the empty string.
    template <typename Field>
    [[nodiscard]] static OptionSpec<Target> bindText(OptionInfo info, Field field, const std::string& keyword = {})
    {
        info.keyword = keyword;
        return bind(
            info, field, [keyword](const std::string& value) { return value.empty() ? keyword : value; },
            [keyword](std::string_view text) { return std::string(lowerCase(text) == keyword ? "" : text); });
    }

    /// `format` takes the member's value to text, and `parse` takes it back.
    template <typename Field, typename Format, typename Parse>
    [[nodiscard]] static OptionSpec<Target> bind(const OptionInfo& info, Field field, const Format& format,
                                                 const Parse& parse)
    {
        OptionSpec<Target> spec{info,
                                [=](const Target& target) -> std::string { return format(getMember(target, field)); },
                                [=](Target& target, std::string_view text) { getMember(target, field) = parse(text); }};
        spec.defaultValue = spec.get(Target());
        return spec;
    }

private:
    template <typename Object, typename Field>
    static auto& getMember(Object& object, Field field)
    {
        if constexpr (std::is_member_object_pointer_v<Field>)
            return object.*field;
        else
            return *field(object);
    }
};

} // namespace taskscape
