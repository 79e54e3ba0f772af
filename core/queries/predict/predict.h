#pragma once

#include "core/queries/predict/agreement.h"
#include "core/queries/query.h"

namespace taskscape {

enum class BetterEnd { Auto, Lower, Higher };

struct AgreementOptions {
    bool showsResiduals = false;
    /// The good end of the second matrix, for the regret. Auto follows its method, and is Higher for a file.
    BetterEnd better = BetterEnd::Auto;
    /// The number of nearest sources whose best gives the top-k regret.
    Index topCount = 3;
};

struct PredictOptions {
    /// The path of a table of measured transfer, and its column of values if several could be.
    std::string resultsPath = {};
    std::string valueColumn = {};
    /// By default the result's leading one.
    std::optional<Method> method = {};
    AgreementOptions agreement = {};
};

struct PredictResult {
    AgreementOptions options;
    std::string xTitle;
    std::string yTitle;
    Agreement agreement;
};

/// Throws InputError if the matrices have no pair of different tasks in common.
[[nodiscard]] PredictResult correlateMatrices(const NamedMatrix& x, const NamedMatrix& y,
                                              const AgreementOptions& options, const Progress& progress);
/// A table in which higher is better. Throws InputError if `path` is empty or unreadable.
[[nodiscard]] NamedMatrix readMeasuredTransfer(const std::string& path, const std::string& valueColumn);
/// The result's distances against the file's values.
[[nodiscard]] PredictResult predictResults(const Result& result, const PredictOptions& options,
                                           const ExecutionContext& context = {});

/// The same for two files, with the parameters of the query "predict".
[[nodiscard]] Figure correlateFiles(const std::string& xPath, const std::string& yPath,
                                    const ViewParameters& parameters, const Progress& progress);
/// One of a result's methods against another.
[[nodiscard]] ViewInfo correlationView();

[[nodiscard]] Report makeReport(const Result& result, const PredictResult& predicted);
[[nodiscard]] Figure makeFigure(const Result& result, const PredictResult& predicted);
[[nodiscard]] QueryInfo definePredictQuery();

} // namespace taskscape
