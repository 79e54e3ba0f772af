#pragma once

#include "core/base/stopwatch.h"
#include "core/training/message.h"

// First, or with libtorch 1.13 Clang makes a constexpr vector of IValue before that type is complete.
#include <ATen/core/ivalue.h>
// The rest.
#include <ATen/ATen.h>

#include <ctime>

namespace taskscape {

using at::Tensor;
using Tensors = std::map<std::string, Tensor>;

[[nodiscard]] Tensor makeTensor(const Message::Block& block, at::Device device);
[[nodiscard]] Tensors makeTensors(const Message& message, at::Device device);
[[nodiscard]] Message makeMessage(const Tensors& tensors);

/// Draws that depend on nothing but these two numbers, so that a resumed run repeats an uninterrupted one.
[[nodiscard]] std::uint64_t seedFor(Index seed, Index purpose);
[[nodiscard]] at::Generator generatorFor(Index seed, Index purpose);

/// Ends a request with the reply "diverged".
struct NonFiniteError : std::exception {};

/// Throws NonFiniteError unless all of `values` are finite.
void requireFinite(const Tensor& values);

/// One request, and the way to say how it goes.
class Session {
public:
    Session(Message asked, at::Device on, std::function<void(const Message&)> send);

    /// Passed on a few times a second. Each is also how a learner finds that Taskscape has gone.
    void report(double fraction, const Tensor& losses = {});
    [[nodiscard]] bool isReportDue() const { return m_sinceReported.seconds() >= 0.15; }
    [[nodiscard]] bool isTimeToSave() const { return m_sinceSaved.seconds() >= request.number("run/save-seconds"); }
    void save(const Message& state);

    /// Of processor time, which other programs do not add to, with that before any interruption.
    [[nodiscard]] double seconds() const;

    const Message request;
    const at::Device device;

private:
    std::function<void(const Message&)> m_send;
    std::clock_t m_start = std::clock();
    Stopwatch m_sinceReported;
    Stopwatch m_sinceSaved;
};

} // namespace taskscape
