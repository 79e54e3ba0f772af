#include "core/analysis/embed_input.h"

#include "core/analysis/choose_encoder.h"
#include "core/encode/encoder.h"
#include "core/encode/named_encoders.h"
#include "core/import/build_dataset.h"

namespace taskscape {
namespace {

/// A missing label is NaN or an empty text.
std::optional<NumpyArray> makeLabelArray(const InputTable& input, const Dataset& dataset)
{
    std::vector<const TableColumn*> columns;
    for (Index index = 0; index < input.table.columnCount(); ++index) {
        if (dataset.schema.columns[index].role == ColumnRole::Label)
            columns.push_back(&input.table.columns[index]);
    }
    if (columns.empty())
        return std::nullopt;
    const TableColumn& first = *columns.front();
    const bool hasTextClasses = dataset.schema.target.kind == LabelKind::Classes && !first.strayCells.empty();
    if (columns.size() == 1 && (!first.numbers || hasTextClasses)) {
        std::vector<std::string> names(input.rowCount());
        for (Index row = 0; row < std::ssize(dataset.labels.codes); ++row)
            names[dataset.kept.empty() ? row : dataset.kept[row]] = dataset.labels.names[dataset.labels.codes[row]];
        return NumpyArray::fromTexts("y", names);
    }
    const bool isVector = first.type == ColumnType::Vector;
    Matrix values(input.rowCount(), isVector ? first.numbers->width() : std::ssize(columns));
    for (Index index = 0; index < values.cols(); ++index)
        values.col(index) = isVector ? first.numbers->column(index) : columns[index]->toNumbers();
    std::vector<Index> shape{values.rows(), values.cols()};
    shape.resize(values.cols() == 1 ? 1 : 2);
    constexpr double maxExactInteger = 0x1p53;
    if ((values.array().abs() <= maxExactInteger).all() && isWhole(values.reshaped()))
        return NumpyArray::fromValues("y", "<i8", shape, MatrixOf<std::int64_t>(values.cast<std::int64_t>()));
    return NumpyArray::fromValues("y", "<f8", shape, std::move(values));
}

/// The features need no label, so an input whose label cannot be inferred is imported without one, with a warning.
DatasetPtr importWithOptionalLabel(const InputPtr& input, const Progress& progress)
{
    try {
        return importDatasets({input}, {}, progress).front();
    } catch (const InputError& error) {
        if (!input->options.labels.empty() || !input->options.labelColumn.empty())
            throw;
        auto unlabelled = std::make_shared<InputTable>(*input);
        unlabelled->options.labels = "none";
        // An error that does not concern the label is thrown again here.
        Dataset dataset = *importDatasets({unlabelled}, {}, progress).front();
        dataset.diagnostics.push_back(
            makeWarning("unsaved-labels", fmt::format("The output has no labels. {}", error.getMessage())));
        return std::make_shared<const Dataset>(std::move(dataset));
    }
}

} // namespace

bool affectsEmbedding(const OptionInfo& option)
{
    return option.name.starts_with("encoder") ||
           std::ranges::contains(std::array{"image-size", "crop", "colour", "emnist", "device"}, option.name);
}

EmbeddedInput embedInput(const InputPtr& input, Options options, const ExecutionContext& context)
{
    const DatasetPtr dataset = importWithOptionalLabel(input, context.progress.silent());
    Dataset allRows = *dataset;
    allRows.kept.clear();
    allRows.labels = {};
    const NamedDataset named{std::filesystem::path(input->source).filename().string(),
                             std::make_shared<const Dataset>(std::move(allRows))};
    if (options.encoder.name == "auto" && dataset->image)
        options.encoder.name = defaultImageEncoder;
    if (options.encoder.precision == EncoderPrecision::Auto)
        options.encoder.precision = EncoderPrecision::Float32;
    const auto encoder = openEncoder({named}, options, {}, context.cache, context.progress.part(0));
    if (!encoder)
        throw InputError("{} has {}, and no encoder. Name one with {}, or a column of text with {}.", input->source,
                         dataset->shapeText(), citeOption("encoder"), citeOption("role", "COLUMN=text"));
    const FeatureSpace space = encoder->chooseSpace({named}, options.space);
    EmbeddedInput embedded{{}, space.encoding.value(), dataset->diagnostics};
    std::erase_if(embedded.diagnostics, [](const Diagnostic& diagnostic) {
        return diagnostic.severity == Severity::Info || diagnostic.code == "unlabelled-rows" ||
               diagnostic.code == "regression-target";
    });

    MatrixOf<float> features;
    if (dataset->texts) {
        context.progress.setStage(fmt::format("Encoding {} with {}", named.name, embedded.encoding.title));
        const std::vector<std::string_view> texts(dataset->texts->begin(), dataset->texts->end());
        embedded.diagnostics.append_range(encoder->diagnoseTexts(texts, context.progress));
        features = encoder->encodeTexts(texts, context.progress);
        if (space.width > 0)
            embedded.diagnostics.push_back(
                makeWarning("unused-columns", "Only the text is embedded, without the other columns of features."));
    } else {
        Diagnostics notes;
        features = std::get<MatrixOf<float>>(
            encoder->encodeRows(named, firstIndices(named.dataset->rows()), space, notes, context.progress)
                .features.stored);
    }
    if (const Index count = features.col(0).array().isNaN().count(); count > 0)
        embedded.diagnostics.push_back(
            makeWarning("unencoded-rows",
                        fmt::format("The features are NaN for {} with an unreadable image or a missing value.",
                                    counted(count, "row", "rows")),
                        {.rowCount = count}));
    const std::string& title = embedded.encoding.title;
    const std::string& revision = embedded.encoding.revision;
    embedded.encoding.width = features.cols();
    const std::vector shape{features.rows(), features.cols()};
    embedded.arrays.push_back(NumpyArray::fromValues("x", "<f4", shape, std::move(features)));
    if (auto labels = makeLabelArray(*input, *dataset))
        embedded.arrays.push_back(std::move(*labels));
    embedded.arrays.push_back(NumpyArray::fromTexts("encoder", {revision.empty() ? title : title + '@' + revision}));
    return embedded;
}

} // namespace taskscape
