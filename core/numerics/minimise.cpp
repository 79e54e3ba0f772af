#include "core/numerics/minimise.h"

#include <LBFGS.h>

namespace taskscape {

Vector minimise(const std::function<Slope(const Vector&)>& function, Vector point, double tolerance)
{
    LBFGSpp::LBFGSParam<double> parameters;
    parameters.m = 12;
    parameters.epsilon = 0;
    parameters.epsilon_rel = 0;
    // Stop when an iteration leaves the value unchanged. The line search may halve its step until that happens.
    parameters.past = 1;
    parameters.delta = 0;
    parameters.linesearch = LBFGSpp::LBFGS_LINESEARCH_BACKTRACKING_ARMIJO;
    parameters.max_linesearch = std::numeric_limits<double>::max_exponent;
    parameters.min_step = 0;

    auto evaluate = [&](const Vector& argument, Vector& gradient) {
        Slope slope = function(argument);
        gradient = std::move(slope.gradient);
        // LBFGS++ tests the Euclidean norm, and `tolerance` bounds the maximum norm, so signal convergence with a 0.
        if (gradient.lpNorm<Eigen::Infinity>() <= tolerance)
            gradient.setZero();
        return slope.value;
    };
    double minimum = 0;
    LBFGSpp::LBFGSSolver<double, LBFGSpp::LineSearchBacktracking>(parameters).minimize(evaluate, point, minimum);
    return point;
}

} // namespace taskscape
