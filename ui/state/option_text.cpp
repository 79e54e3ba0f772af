#include "ui/state/option_text.h"

#include "core/analysis/options.h"
#include "core/base/option_reference.h"
#include "core/formats/read_options.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

std::string formatAppOption(const OptionReference& option)
{
    if (option.name == "role")
        return option.value.empty() ? "Data → Columns" : fmt::format("Data → Columns ({})", option.value);
    const auto reading = std::ranges::find(readOptionSpecs(), option.name, &OptionInfo::name);
    const auto setting = std::ranges::find(optionSpecs(), option.name, &OptionInfo::name);
    const bool isReading = reading != readOptionSpecs().end();
    if (!isReading && setting == optionSpecs().end())
        return formatCommandLineOption(option);
    return fmt::format("the {}option “{}{}{}”", isReading ? "import " : "", isReading ? reading->title : setting->title,
                       option.value.empty() ? "" : ": ", option.value);
}

} // namespace

QString toAppText(std::string_view message)
{
    return QString::fromStdString(formatMessage(message, formatAppOption));
}

QStringList toAppTexts(const Diagnostics& diagnostics)
{
    QStringList texts;
    for (const std::string& text : formatDiagnostics(diagnostics, formatAppOption))
        texts << QString::fromStdString(text);
    return texts;
}

} // namespace taskscape
