#include "core/analysis/overview.h"

#include "core/analysis/choose_encoder.h"
#include "core/analysis/peak_memory.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/data/image_sizes.h"
#include "core/data/sparse_rows.h"

namespace taskscape {

std::string Overview::verdict() const
{
    if (!space)
        return problem;
    return fmt::format("Common feature space: {}. A run takes up to {} of memory.", space->text(),
                       shortBytes(peakBytes));
}

Overview makeOverview(const std::vector<NamedDataset>& datasets, const Options& options)
{
    constexpr std::array types{"bytes", "float32", "float64"};
    Overview overview;
    for (const NamedDataset& named : datasets) {
        const Dataset& dataset = *named.dataset;
        Overview::Entry entry{named.name,
                              dataset.rows(),
                              describeOriginalShape(dataset),
                              dataset.texts ? ""
                                            : fmt::format("{:.4g} to {:.4g}, {}", dataset.minimum, dataset.maximum,
                                                          types.at(getDenseTypeIndex(*dataset.features))),
                              dataset.labels.names,
                              {},
                              {},
                              dataset.schema,
                              dataset.diagnostics};
        std::ranges::transform(dataset.columns, std::back_inserter(entry.columns), &Column::name);
        std::ranges::transform(dataset.attributes, std::back_inserter(entry.attributes), &Attribute::name);
        if (dataset.schema.target.kind == LabelKind::MultiLabel) {
            entry.classes.clear();
            for (const Attribute& attribute : dataset.attributes) {
                if (attribute.isTarget)
                    entry.classes.push_back(attribute.name);
            }
        }
        if (!dataset.isLabelled())
            entry.diagnostics.push_back(makeInfo("no-labels", "no labels"));
        if (dataset.hasGaps) {
            DiagnosticValues values;
            for (const Column& column : dataset.columns) {
                const std::string& name = column.vectorName.empty() ? column.name : column.vectorName;
                if (column.missingCount > 0 && (values.columns.empty() || values.columns.back() != name))
                    values.columns.push_back(name);
            }
            entry.diagnostics.push_back(makeInfo(
                "missing-values",
                "has missing values" + (values.columns.empty() ? "" : " in " + listed(values.columns, 6)), values));
        }
        overview.entries.push_back(std::move(entry));
    }
    try {
        if (!datasets.empty()) {
            const FeatureSpace& space = overview.space.emplace(predictSpace(datasets, options));
            overview.peakBytes =
                estimatePeakBytes(datasets, space, options, estimateTaskBytes(datasets, space, options));
        }
    } catch (const InputError& error) {
        overview.problem = error.getMessage();
    }
    return overview;
}

} // namespace taskscape
