#include "core/figure/view.h"

#include "core/report/methods_text.h"

namespace taskscape {

std::vector<std::string> listOptionValues(const OptionInfo& option, const Result& result)
{
    std::vector<std::string> values = option.type == OptionType::Task ? result.getTaskNames() : option.choices;
    for (std::size_t k = 0; option.type == OptionType::Method && k < result.matrices.size(); ++k)
        values.emplace_back(getMethodInfo(result.matrices[k].method).key);
    for (std::size_t k = 0; option.type == OptionType::Attribute && k < result.inputs.datasets.size(); ++k) {
        for (const Attribute& attribute : result.inputs.datasets[k].dataset->attributes) {
            if (!std::ranges::contains(values, attribute.name))
                values.push_back(attribute.name);
        }
    }
    return values;
}

const TaskMatrix& requireMatrix(const Result& result, std::optional<Method> method)
{
    if (result.matrices.empty())
        throw InputError("This needs a matrix of distances, and the result has none. Run it with {}.",
                         citeOption("method", "otdd"));
    if (const TaskMatrix* matrix = method ? result.find(*method) : &result.leading())
        return *matrix;
    throw InputError("The method {} was not computed for this result, which has {}. Use one of those, or run the "
                     "tasks again with it.",
                     getMethodInfo(*method).key, listed(listOptionValues({{}, {}, {}, OptionType::Method}, result)));
}

ViewArguments::ViewArguments(const Result& input, const std::vector<OptionInfo>& options, ViewParameters parameters,
                             ExecutionContext execution)
    : result(input), context(std::move(execution)), m_options(options), m_parameters(std::move(parameters))
{
    std::erase_if(m_parameters, [](const auto& entry) { return entry.second.empty(); });
    for (auto& [name, value] : m_parameters) {
        if (const OptionInfo& option = findOption(options, name); option.type == OptionType::Choice)
            value = option.choices[option.parseChoice(value)];
        else if (option.type == OptionType::Method)
            std::ignore = requireMatrix(result, parseMethod(value));
    }
}

std::string ViewArguments::getText(const std::string& name) const
{
    const OptionInfo& option = findOption(m_options, name);
    return m_parameters.contains(name) ? m_parameters.at(name)
           : option.choices.empty()    ? option.defaultValue
                                       : option.choices.front();
}

std::optional<double> ViewArguments::getNumber(const std::string& name) const
{
    const std::string text = getText(name);
    return text.empty() ? std::nullopt : std::optional(findOption(m_options, name).parseValue<double>(text));
}

std::optional<Index> ViewArguments::getTask(const std::string& name) const
{
    const std::string text = getText(name);
    return text.empty() ? std::nullopt : std::optional(findTask(result, text));
}

Method ViewArguments::getMethod(const std::string& name, Method defaultMethod) const
{
    const std::string text = getText(name);
    return text.empty() ? defaultMethod : parseMethod(text);
}

Figure ViewInfo::makeFigure(const Result& result, const ViewParameters& parameters,
                            const ExecutionContext& context) const
{
    Figure figure = build(ViewArguments(result, options, parameters, context));
    figure.provenance = getProvenance(result);
    figure.isAnswer = isQuery;
    return figure;
}

} // namespace taskscape
