#include "core/formats/read_options.h"

namespace taskscape {

const OptionTable<ReadOptions>& readOptionSpecs()
{
    using Binder = OptionBinder<ReadOptions>;
    static const OptionTable<ReadOptions> specs{
        Binder::bindText({.name = "features",
                          .title = "Features",
                          .help = "The array that holds the features, or a table's feature columns as a "
                                  "comma-separated list. GROUP/* reads one array for each class",
                          .valueName = "KEY"},
                         &ReadOptions::features),
        Binder::bindText({.name = "labels",
                          .title = "Labels",
                          .help = "The array or the file that holds the labels, or none to run without labels",
                          .valueName = "KEY|FILE"},
                         &ReadOptions::labels),
        Binder::bindText({.name = "label-column",
                          .title = "Label column",
                          .help = "The column that holds the labels, by name or by index (0 is the first, -1 the "
                                  "last). A comma-separated list makes a multi-label target",
                          .valueName = "NAME"},
                         &ReadOptions::labelColumn),
        Binder::bindChoice({"label-kind", "Label kind",
                            "Whether the label is classes, a regression target, or several tags in a cell"},
                           {"classes", "regression", "multi-label"}, &ReadOptions::labelKind),
        Binder::bindText({.name = "bins",
                          .title = "Regression bins",
                          .help = "The number of quantile bins of a regression target [up to 10]",
                          .valueName = "N"},
                         &ReadOptions::bins),
        Binder::bindText({.name = "exclude",
                          .title = "Exclude columns",
                          .help = "The columns to leave out of the features, as a comma-separated list",
                          .type = OptionType::List,
                          .valueName = "A,B"},
                         &ReadOptions::exclude),
        Binder::bindText({.name = "role",
                          .title = "Column roles",
                          .help = "Overrides a column's role: numeric, categorical, text, vector, image, label, "
                                  "weight, identifier, time or "
                                  "ignored",
                          .type = OptionType::List,
                          .valueName = "COLUMN=ROLE"},
                         &ReadOptions::role),
        Binder::bindText({.name = "split",
                          .title = "Split",
                          .help = "Which of several splits to read [train]",
                          .valueName = "train|val|test"},
                         &ReadOptions::split),
        Binder::bindText({.name = "member",
                          .title = "File within",
                          .help = "Which file of an archive or a directory to read",
                          .valueName = "NAME"},
                         &ReadOptions::member),
        Binder::bindText({.name = "shape",
                          .title = "Image shape",
                          .help = "Reads flat rows as images of this shape",
                          .valueName = "HxW[xC]"},
                         &ReadOptions::shape),
        Binder::bindChoice({"minus-one", "Label -1", "Whether a label of -1 is a class, or marks a row without one"},
                           {"class", "unlabelled"}, &ReadOptions::minusOne),
        Binder::bindChoice(
            {"text-columns", "Text columns",
             "Whether to skip the categorical and text columns, or to make a 0/1 feature of each category [one-hot]"},
            {"skip", "one-hot"}, &ReadOptions::textColumns),
        Binder::bindChoice(
            {"separator", "Separator", "The delimiter between a table's cells. By default it is detected"},
            {"comma", "semicolon", "tab", "bar", "space"}, &ReadOptions::separator),
        Binder::bindChoice(
            {"decimal", "Decimal mark", "The decimal mark in a table's numbers. By default it is detected"},
            {"point", "comma"}, &ReadOptions::decimal),
        Binder::bindChoice({"header", "Header", "Whether the table has a header row. By default it is detected"},
                           {"yes", "no"}, &ReadOptions::header),
        Binder::bindChoice(
            {"bit-depth", "Bit depth",
             "The number of significant bits in pixels that are stored in 16 bits or as floats. 'legacy' keeps only "
             "the high byte of each pixel, as projects of format version 1 do [auto]"},
            {"auto", "10", "12", "14", "16", "legacy"}, &ReadOptions::bitDepth),
    };
    return specs;
}

void setReadOption(ReadOptions& options, std::string_view name, const std::string& value)
{
    findOption(readOptionSpecs(), name).set(options, value);
}

} // namespace taskscape
