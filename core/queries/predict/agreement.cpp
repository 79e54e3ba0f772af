#include "core/queries/predict/agreement.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace taskscape {
namespace {

using Names = std::vector<std::string>;

/// The positions in each list of the names that both have.
std::pair<Indices, Indices> joinNames(const Names& own, const Names& other)
{
    std::pair<Indices, Indices> places;
    for (std::int32_t k = 0; k < std::ssize(own); ++k) {
        const auto found = findName(other, own[k]);
        if (found && (other[*found] == own[k] ||
                      (!std::ranges::contains(own, other[*found]) && !std::ranges::contains(places.second, *found)))) {
            places.first.push_back(k);
            places.second.push_back(static_cast<std::int32_t>(*found));
        }
    }
    return places;
}

Names unmatched(const NamedMatrix& matrix, const Indices& rows, const Indices& columns)
{
    std::set<std::string, decltype(&naturalLess)> left(naturalLess);
    left.insert(matrix.rows.begin(), matrix.rows.end());
    left.insert(matrix.columns.begin(), matrix.columns.end());
    for (const Names& used : {pick(matrix.rows, rows), pick(matrix.columns, columns)})
        std::ranges::for_each(used, [&](const std::string& name) { left.erase(name); });
    return {left.begin(), left.end()};
}

void nameByPosition(NamedMatrix& matrix, const NamedMatrix& other)
{
    if (!matrix.rows.empty())
        return;
    if (matrix.values.rows() != other.values.rows() || matrix.values.cols() != other.values.cols())
        throw InputError("{} has no names, and is not of the size of {}. Name its rows and columns.", matrix.title,
                         other.title);
    std::tie(matrix.rows, matrix.columns) = std::tie(other.rows, other.columns);
    for (Index k = 0; other.rows.empty() && k < std::max(matrix.values.rows(), matrix.values.cols()); ++k) {
        if (k < matrix.values.rows())
            matrix.rows.push_back(std::to_string(k));
        if (k < matrix.values.cols())
            matrix.columns.push_back(matrix.values.rows() == matrix.values.cols() ? std::to_string(k)
                                                                                  : fmt::format("target {}", k));
    }
}

bool isSymmetric(const Matrix& values)
{
    return (values.array() == values.transpose().array() ||
            (values.array().isNaN() && values.transpose().array().isNaN()))
        .all();
}

std::pair<Vector, Vector> getCoordinates(const std::vector<Agreement::Point>& points,
                                         const std::function<bool(const Agreement::Point&)>& wanted)
{
    std::pair<Vector, Vector> both(Vector(points.size()), Vector(points.size()));
    Index count = 0;
    for (const Agreement::Point& point : points) {
        if (wanted(point)) {
            both.first[count] = point.x;
            both.second[count++] = point.y;
        }
    }
    return {both.first.head(count), both.second.head(count)};
}

void scoreTargets(Agreement& agreement, bool higherIsBetter, Index topK)
{
    for (Index column = 0; column < std::ssize(agreement.columns); ++column) {
        const std::pair<Vector, Vector> both =
            getCoordinates(agreement.points, [&](const auto& point) { return point.column == column; });
        Indices order = firstIndices(both.first.size());
        std::ranges::stable_sort(order, {},
                                 [&](auto source) { return (agreement.xIsScore ? -1 : 1) * both.first[source]; });
        const Vector merit = (higherIsBetter ? 1 : -1) * both.second(order);
        if (!order.empty())
            agreement.targets.push_back({column, merit.size(), computeCorrelations(both.first, both.second),
                                         merit.maxCoeff() - merit[0],
                                         merit.maxCoeff() - merit.head(std::min(topK, merit.size())).maxCoeff()});
    }
}

void fitPoints(Agreement& agreement)
{
    const auto [x, y] = getCoordinates(agreement.points, [](const auto&) { return true; });
    agreement.pooled = computeCorrelations(x, y);
    agreement.pearsonP = computePearsonP(agreement.pooled.pearson, x.size());
    agreement.fit = fitLine(x, y);
    for (const std::string& name : agreement.rows) {
        const auto [restX, restY] = getCoordinates(agreement.points, [&](const auto& point) {
            return agreement.rows[point.row] != name && agreement.columns[point.column] != name;
        });
        if (const auto fit = fitLine(restX, restY))
            agreement.fitsWithoutOne.push_back(*fit);
    }
}

/// A row or a column without any point, such as a single target's own row, takes no part in the permutations.
MantelTest testRectangle(const Agreement& agreement, const Matrix& x, const Matrix& y, const Progress& progress)
{
    const auto listUsed = [&](Index Agreement::Point::* axis) {
        return std::set(std::from_range, agreement.points | std::views::transform(axis)) |
               std::ranges::to<std::vector>();
    };
    const std::vector<Index> rows = listUsed(&Agreement::Point::row);
    const std::vector<Index> columns = listUsed(&Agreement::Point::column);
    return mantelTest(x(rows, columns), y(rows, columns), false, progress);
}

void testBlocks(Agreement& agreement, const Matrix& x, const Matrix& y, const Progress& progress)
{
    const Index side = std::min(x.rows(), x.cols());
    std::vector<double> rs;
    std::vector<double> ps;
    for (Index start = 0;
         side >= 3 && side <= 8 && x.rows() != x.cols() && start + side <= std::max(x.rows(), x.cols()); ++start) {
        const Index row = x.rows() > side ? start : 0;
        const MantelTest test =
            mantelTest(x.block(row, start - row, side, side), y.block(row, start - row, side, side), true, progress);
        rs.push_back(test.r);
        ps.push_back(test.p);
    }
    agreement.blockMeanR = computeSpread(rs).mean;
    agreement.blockMeanP = computeSpread(ps).mean;
}

/// The standard error of the line's height at `x`, if the points were independent.
double computeIndependentError(const std::vector<Agreement::Point>& points, const LineFit& fit, double x)
{
    const auto count = static_cast<double>(points.size());
    const double meanX =
        std::ranges::fold_left(points | std::views::transform(&Agreement::Point::x), 0.0, std::plus()) / count;
    double squaredDeviations = 0;
    double squaredResiduals = 0;
    for (const Agreement::Point& point : points) {
        squaredDeviations += std::pow(point.x - meanX, 2);
        squaredResiduals += std::pow(point.y - fit.at(point.x), 2);
    }
    return std::sqrt(squaredResiduals / (count - 2) * (1 / count + std::pow(x - meanX, 2) / squaredDeviations));
}

} // namespace

NamedMatrix NamedMatrix::of(const Result& result, const TaskMatrix& matrix)
{
    Names names(result.tasks.size());
    std::ranges::transform(result.tasks, names.begin(), &TaskInfo::name);
    const MethodInfo& info = getMethodInfo(matrix.method);
    const Indices rows = result.getTarget() ? firstIndices(result.taskCount()) : result.getSourceTasks();
    const Indices columns = result.getTargetTasks();
    return {std::string(info.title),
            pick(names, rows),
            pick(names, columns),
            matrix.usableValues()(rows, columns),
            info.isScore(),
            matrix.details.contains("deviation") ? Matrix(matrix.details.at("deviation")(rows, columns)) : Matrix(),
            info.needsNetwork() ? std::optional(computeReliability(matrix)) : std::nullopt};
}

double Agreement::bandAt(double x) const
{
    const Index count = std::ssize(fitsWithoutOne);
    std::vector<double> heights(count);
    std::ranges::transform(fitsWithoutOne, heights.begin(), [&](const LineFit& line) { return line.at(x); });
    if (count < 4 || !fit)
        return missing;
    // With few tasks, the jackknife's lines can cross at one point by chance, which would leave no band there.
    return studentQuantile(count - 1) *
           std::max(computeJackknifeError(heights), computeIndependentError(points, *fit, x));
}

Agreement computeAgreement(NamedMatrix x, NamedMatrix y, bool higherIsBetter, Index topK, const Progress& progress)
{
    nameByPosition(x, y);
    nameByPosition(y, x);
    auto [rowsX, rowsY] = joinNames(x.rows, y.rows);
    auto [columnsX, columnsY] = joinNames(x.columns, y.columns);
    Agreement agreement;
    agreement.xIsScore = x.isScore;
    agreement.xReliability = x.reliability;
    agreement.yReliability = y.reliability;
    agreement.rows = pick(x.rows, rowsX);
    agreement.columns = pick(x.columns, columnsX);
    if (rowsX.empty() || columnsX.empty())
        throw InputError("{} and {} have no source and target in common. The first names {}, and the second {}.",
                         x.title, y.title, listed(x.rows), listed(y.rows));
    agreement.onlyInX = unmatched(x, rowsX, columnsX);
    agreement.onlyInY = unmatched(y, rowsY, columnsY);
    agreement.sameTasks = std::ranges::is_permutation(agreement.rows, agreement.columns);
    if (agreement.sameTasks) {
        const Indices order = joinNames(agreement.rows, agreement.columns).second;
        std::tie(columnsX, columnsY, agreement.columns) =
            std::tuple(pick(columnsX, order), pick(columnsY, order), agreement.rows);
    }
    Matrix a = x.values(rowsX, columnsX);
    Matrix b = y.values(rowsY, columnsY);
    // A distance is often given as one triangle.
    if (agreement.sameTasks && (a.array().isFinite() && a.transpose().array().isFinite()).count() <= a.rows())
        a = Matrix(a.array().isNaN().select(a.transpose(), a));
    for (Index row = 0; row < a.rows(); ++row) {
        for (Index column = 0; column < a.cols(); ++column) {
            if (agreement.rows[row] == agreement.columns[column])
                a(row, column) = b(row, column) = missing;
            else if (std::isfinite(a(row, column) + b(row, column)))
                agreement.points.push_back({row, column, a(row, column), b(row, column),
                                            y.deviations.size() > 0 ? y.deviations(rowsY[row], columnsY[column]) : 0});
        }
    }
    scoreTargets(agreement, higherIsBetter, topK);
    agreement.isSymmetric = agreement.sameTasks && isSymmetric(a) && isSymmetric(b);
    if (agreement.isSymmetric)
        std::erase_if(agreement.points, [](const Agreement::Point& point) { return point.row > point.column; });
    fitPoints(agreement);
    if (agreement.fit) {
        agreement.mantel =
            agreement.sameTasks ? mantelTest(a, b, true, progress) : testRectangle(agreement, a, b, progress);
        testBlocks(agreement, a, b, progress);
    }
    return agreement;
}

} // namespace taskscape
