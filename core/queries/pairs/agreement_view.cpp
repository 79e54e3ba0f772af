#include "core/figure/views.h"
#include "core/numerics/rank_correlation.h"
#include "core/queries/pairs/pair_views.h"
#include "core/queries/panel_text.h"

namespace taskscape {
namespace {

/// The 97.5% quantile of the normal distribution, which gives the 95% limits of agreement (Bland and Altman 1986).
constexpr double agreementQuantile = 1.96;

struct DifferenceOptions {
    std::optional<Method> method = {};
    std::optional<Method> baseline = {};
    bool isRelative = false;
};

/// The first two different methods with one unit that `options` allows. WTE and the leading method come first.
std::optional<std::pair<Method, Method>> findComparableMethods(const Result& result, const DifferenceOptions& options)
{
    if (result.matrices.empty())
        return std::nullopt;
    const auto methods = result.matrices | std::views::transform(&TaskMatrix::method);
    std::vector baselines{result.leading().method};
    baselines.append_range(methods | std::views::reverse);
    for (const Method baseline : baselines) {
        for (const Method method : methods) {
            if (options.method.value_or(method) == method && options.baseline.value_or(baseline) == baseline &&
                method != baseline && haveSameUnit(method, baseline, result.options))
                return std::pair(method, baseline);
        }
    }
    return std::nullopt;
}

/// One method's values less a baseline's, over the pairs that both have.
class DifferencePanels {
public:
    DifferencePanels(const Result& result, const TaskMatrix& matrix, const TaskMatrix& baseline, bool isRelative)
        : m_result(result), m_matrix(matrix), m_baseline(baseline), m_isRelative(isRelative), m_names(result),
          m_comparison(compareMatrices(baseline, matrix))
    {
        for (Index k = 0; k < m_comparison.x.size(); ++k) {
            m_errors.push_back(computeError(m_comparison.y[k], m_comparison.x[k]));
            if (!std::isnan(m_errors.back()))
                m_ranking.push_back(static_cast<std::int32_t>(k));
        }
        std::ranges::stable_sort(m_ranking, std::greater(), [&](auto k) { return std::abs(m_errors[k]); });
        m_spread = computeSpread(m_errors);
        // Fewer pairs say nothing about the spread.
        m_halfWidth = m_ranking.size() >= 3 ? agreementQuantile * m_spread.deviation : missing;
    }

    [[nodiscard]] bool hasPairs() const { return !m_ranking.empty(); }

    [[nodiscard]] Figure makeFigure() const
    {
        return {"agreement", {makeMatrixPanel(), makeBlandAltmanPanel(), makeRankingPanel()}, 0, makeReport()};
    }

private:
    /// `missing` for a relative error of a baseline of 0.
    [[nodiscard]] double computeError(double value, double baseline) const
    {
        return !m_isRelative   ? value - baseline
               : baseline == 0 ? missing
                               : 100 * (value - baseline) / std::abs(baseline);
    }

    [[nodiscard]] std::string formatError(double error) const
    {
        return formatSigned(error, 3) + (m_isRelative ? "%" : "");
    }

    [[nodiscard]] std::string_view getTitle() const { return getMethodInfo(m_matrix.method).title; }
    [[nodiscard]] std::string_view getBaselineTitle() const { return getMethodInfo(m_baseline.method).title; }
    [[nodiscard]] bool isDirected() const { return getMethodInfo(m_matrix.method).isDirected(); }

    [[nodiscard]] std::string formatQuantity() const
    {
        return fmt::format("{} − {}{}", getTitle(), getBaselineTitle(), m_isRelative ? " (%)" : "");
    }

    [[nodiscard]] Panel makeMatrixPanel() const
    {
        const Index taskCount = m_result.taskCount();
        Matrix errors = Matrix::Constant(taskCount, taskCount, missing);
        MatrixOf<std::uint8_t> cells = MatrixOf<std::uint8_t>::Zero(taskCount, taskCount);
        for (Index a = 0; a < taskCount; ++a) {
            for (Index b = 0; b < taskCount; ++b) {
                if (a != b && m_matrix.isUsable(a, b) && m_baseline.isUsable(a, b))
                    errors(a, b) = computeError(m_matrix.values(a, b), m_baseline.values(a, b));
                const bool isPending = m_matrix.cell(a, b) == Cell::Pending || m_baseline.cell(a, b) == Cell::Pending;
                cells(a, b) = std::to_underlying(!std::isnan(errors(a, b)) ? Cell::Done
                                                 : isPending               ? Cell::Pending
                                                                           : Cell::NotAsked);
            }
        }
        const Indices rows = m_result.getSourceTasks();
        const Indices columns = m_result.getTargetTasks();
        Heatmap heatmap{formatQuantity(),         errors(rows, columns),
                        taskSide(m_result, rows), taskSide(m_result, columns),
                        ColourMap::Diverging,     cells(rows, columns)};
        heatmap.isDirected = isDirected();
        heatmap.colourIn();
        return {"Difference", fmt::format("red: {} is higher", getTitle()), std::move(heatmap), 1.12};
    }

    [[nodiscard]] Panel makeBlandAltmanPanel() const
    {
        constexpr std::size_t maxNamedCount = 6;
        Scatter scatter{fmt::format("Mean of {} and {}", getTitle(), getBaselineTitle()), formatQuantity()};
        scatter.guide = LineFit{};
        for (const auto k : m_ranking) {
            const auto [a, b] = m_comparison.pairs[k];
            scatter.marks.push_back(
                {std::midpoint(m_comparison.x[k], m_comparison.y[k]),
                 m_errors[k],
                 m_ranking.size() <= maxNamedCount ? m_names.formatPair({a}, {b}, isDirected()) : "",
                 fmt::format("{} {} {}", m_result.tasks[a].name, isDirected() ? "→" : "×", m_result.tasks[b].name),
                 {{a}, {b}}});
        }
        if (std::isnan(m_halfWidth))
            return {"Bland–Altman plot", "limits of agreement need three pairs", std::move(scatter), 1.12};
        const auto [left, right] = std::ranges::minmax(scatter.marks | std::views::transform(&Mark::x));
        // The limits are drawn as lines, so that the axis includes them.
        scatter.legend = {"pair"};
        for (const auto& [name, offsets] :
             {std::pair("mean", std::vector{0.0}), std::pair("95% limits", std::vector{-m_halfWidth, m_halfWidth})}) {
            for (const double offset : offsets) {
                scatter.links.push_back({std::ssize(scatter.marks), std::ssize(scatter.marks) + 1, true});
                for (const double x : {left, right})
                    scatter.marks.push_back({x, m_spread.mean + offset, {}, name, {}, std::ssize(scatter.legend), 0});
            }
            scatter.legend.emplace_back(name);
        }
        return {"Bland–Altman plot",
                fmt::format("mean {}; limits {} to {}", formatError(m_spread.mean),
                            formatError(m_spread.mean - m_halfWidth), formatError(m_spread.mean + m_halfWidth)),
                std::move(scatter), 1.12};
    }

    [[nodiscard]] Panel makeRankingPanel() const
    {
        constexpr Index maxBarCount = 15;
        Bars bars{formatQuantity()};
        for (const auto k : m_ranking | std::views::take(maxBarCount)) {
            const auto [a, b] = m_comparison.pairs[k];
            bars.bars.push_back(
                {m_names.formatPair({a}, {b}, isDirected()), m_errors[k], formatError(m_errors[k]), {{a}, {b}}});
        }
        return {"Pairs by error", formatQuantity() + formatTruncation(maxBarCount, std::ssize(m_ranking)),
                std::move(bars), 0.9};
    }

    [[nodiscard]] Report makeReport() const
    {
        // The pairs are quadratic in the task count, and the matrix holds them all.
        constexpr Index maxRowCount = 1000;
        ResultTable table{.key = "errors",
                          .headings = {{"first", "Task"},
                                       {"second", "Other task"},
                                       {getGroupKey(m_matrix.method), std::string(getTitle())},
                                       {getGroupKey(m_baseline.method), std::string(getBaselineTitle())},
                                       {"difference", "Difference"},
                                       {"relative_difference", "Relative difference"}},
                          .maxPrintedRows = 15};
        for (const auto k : m_ranking | std::views::take(maxRowCount)) {
            const auto [a, b] = m_comparison.pairs[k];
            const double baseline = m_comparison.x[k];
            const double difference = m_comparison.y[k] - baseline;
            table.rows.push_back({m_result.tasks[a].name, m_result.tasks[b].name, m_comparison.y[k], baseline,
                                  difference, baseline == 0 ? missing : difference / std::abs(baseline)});
        }
        const Index pairCount = std::ssize(m_ranking);
        const auto [a, b] = m_comparison.pairs[m_ranking.front()];
        std::string summary = fmt::format("{} − {} is {}", getTitle(), getBaselineTitle(), formatError(m_spread.mean));
        if (pairCount > 1)
            summary += fmt::format(" on average over {} pairs", withCommas(pairCount));
        if (!std::isnan(m_halfWidth))
            summary += fmt::format(", with 95% limits of agreement from {} to {}",
                                   formatError(m_spread.mean - m_halfWidth), formatError(m_spread.mean + m_halfWidth));
        if (pairCount > 1)
            summary += fmt::format(". The largest error is {}, for {} and {}", formatError(m_errors[m_ranking.front()]),
                                   m_result.tasks[a].name, m_result.tasks[b].name);
        if (pairCount > maxRowCount)
            summary += fmt::format(". The table lists the largest {}", withCommas(maxRowCount));
        return {summary + ".",
                {{"pairs", pairCount},
                 {"mean_difference", m_spread.mean},
                 {"lower_limit", m_spread.mean - m_halfWidth},
                 {"upper_limit", m_spread.mean + m_halfWidth}},
                {std::move(table)}};
    }

    const Result& m_result;
    const TaskMatrix& m_matrix;
    const TaskMatrix& m_baseline;
    bool m_isRelative;
    CompactNames m_names;
    /// x is the baseline.
    Comparison m_comparison;
    std::vector<double> m_errors;
    /// Indices of the pairs that have an error, from the largest magnitude.
    Indices m_ranking;
    Spread m_spread;
    /// Half the distance between the limits of agreement.
    double m_halfWidth = missing;
};

Figure makeAgreementFigure(const Result& result, const DifferenceOptions& options)
{
    const auto makeNotice = [](std::string text) {
        return Figure{"agreement", {{"Difference", {}, Notice{std::move(text)}}}};
    };
    const auto methods = findComparableMethods(result, options);
    if (!methods)
        return makeNotice(options.method || options.baseline
                              ? "Choose two different methods with the same unit, such as WTE and OTDD. The "
                                "correlation compares any two."
                              : "Run two methods with the same unit, such as WTE and OTDD, to see their differences.");
    const DifferencePanels panels(result, *result.find(methods->first), *result.find(methods->second),
                                  options.isRelative);
    if (!panels.hasPairs())
        return makeNotice(result.report.finished ? "No pair of tasks has a difference to show." : "Not computed yet.");
    return panels.makeFigure();
}

} // namespace

bool haveSameUnit(Method first, Method second, const Options& options)
{
    // Each method maps to one representative of its unit.
    const auto getUnit = [&](Method method) {
        if (getMethodInfo(method).traits.usesLabelCost ||
            (method == Method::Wasserstein && options.costWeights().features == 1))
            return Method::Otdd;
        return method == Method::Uncoupled ? Method::Coupled : method == Method::Leep ? Method::Nce : method;
    };
    return getUnit(first) == getUnit(second);
}

ViewInfo defineAgreementView()
{
    const OptionTable<DifferenceOptions> table{
        bindMethod({"method", "Method", "The method whose error is shown; by default WTE."},
                   &DifferenceOptions::method),
        bindMethod({"baseline", "Baseline", "The method that is subtracted; by default OTDD."},
                   &DifferenceOptions::baseline),
        OptionBinder<DifferenceOptions>::bindChoice(
            {.name = "error",
             .title = "Error",
             .help = "The difference itself, or as a percentage of the baseline.",
             .isMain = true},
            {"absolute", "relative"}, &DifferenceOptions::isRelative),
    };
    return {"agreement",
            "Agreement",
            "WTE² − OTDD² for each pair of tasks, or the difference of two other methods with the same unit.",
            {table.begin(), table.end()},
            [table](const ViewArguments& arguments) {
                return makeAgreementFigure(arguments.result, parseOptions(table, arguments.getParameters()));
            }};
}

} // namespace taskscape
