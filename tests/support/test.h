#pragma once

#include "core/base/errors.h"
#include "core/base/matrix.h"

#include <QTest>

#include <functional>

namespace taskscape::test {

using Factory = std::function<std::unique_ptr<QObject>()>;
/// Makes a suite known to `main`, which runs the one that its first argument names.
bool registerSuite(const char* file, Factory factory);

/// The largest difference, as a share of the largest expected value.
[[nodiscard]] inline double relativeError(const Matrix& actual, const Matrix& expected)
{
    if (actual.rows() != expected.rows() || actual.cols() != expected.cols() || !actual.allFinite())
        return HUGE_VAL;
    return (actual - expected).cwiseAbs().maxCoeff() / std::max(expected.cwiseAbs().maxCoeff(), 1e-300);
}

[[nodiscard]] inline double relativeError(double actual, double expected)
{
    return relativeError(Matrix::Constant(1, 1, actual), Matrix::Constant(1, 1, expected));
}

/// The largest of the entries' own relative errors. Where 0 is expected, nothing else will do.
[[nodiscard]] inline double worstEntryError(const Matrix& actual, const Matrix& expected)
{
    if (!std::isfinite(relativeError(actual, expected)))
        return HUGE_VAL;
    return ((actual - expected).array().abs() / expected.array().abs().max(1e-300)).maxCoeff();
}

/// The message of the InputError that `work` throws, or "no error".
[[nodiscard]] inline QString getErrorMessage(const std::function<void()>& work)
{
    try {
        work();
    } catch (const InputError& error) {
        return QString::fromUtf8(error.what());
    }
    return "no error";
}

/// The message of the exception that `work` throws if that is not an InputError, and otherwise "no system error".
[[nodiscard]] inline QString getSystemErrorMessage(const std::function<void()>& work)
{
    try {
        std::ignore = getErrorMessage(work);
    } catch (const std::runtime_error& error) {
        return QString::fromUtf8(error.what());
    }
    return "no system error";
}

} // namespace taskscape::test

#define TASKSCAPE_SUITE(Suite)                                                                                         \
    const bool registered##Suite = ::taskscape::test::registerSuite(__FILE__, [] { return std::make_unique<Suite>(); });

#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const QString& shown = text;                                                                                   \
        QVERIFY2(shown.contains(part), qPrintable(shown));                                                             \
    } while (false)

#define VERIFY_REFUSED(statement, part)                                                                                \
    VERIFY_CONTAINS(::taskscape::test::getErrorMessage([&] { static_cast<void>(statement); }), part)
