#include "core/queries/predict/predict.h"

#include "core/queries/predict/read_matrix.h"

namespace taskscape {

PredictResult correlateMatrices(const NamedMatrix& x, const NamedMatrix& y, const AgreementOptions& options,
                                const Progress& progress)
{
    const bool isHigherBetter = options.better == BetterEnd::Auto ? y.isScore : options.better == BetterEnd::Higher;
    Agreement agreement = computeAgreement(x, y, isHigherBetter, options.topCount, progress);
    if (agreement.points.empty())
        throw InputError(
            "{} and {} have no pair of different tasks in common. Check that sources are the rows in both.", x.title,
            y.title);
    return {options, x.title, y.title, std::move(agreement)};
}

NamedMatrix readMeasuredTransfer(const std::string& path, const std::string& valueColumn)
{
    if (path.empty())
        throw InputError(
            "Give a file of your results: a matrix with sources as rows, or rows of source, target and value.");
    NamedMatrix matrix = readMatrix(path, valueColumn);
    matrix.isScore = true;
    return matrix;
}

PredictResult predictResults(const Result& result, const PredictOptions& options, const ExecutionContext& context)
{
    return correlateMatrices(NamedMatrix::of(result, requireMatrix(result, options.method)),
                             readMeasuredTransfer(options.resultsPath, options.valueColumn), options.agreement,
                             context.progress);
}

} // namespace taskscape
