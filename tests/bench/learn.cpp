// Times the learner for tests/bench/learning.py: MODEL THREADS BATCH STEPS ROWS BLOCK [DEVICE]. Prints the seconds of a
// training step, and of one stretch of the ground cost.

#include "core/base/stopwatch.h"
#include "core/training/transfer_experiment.h"

#include <fmt/format.h>

namespace {

using namespace taskscape;

Message randomRows(Index count, Random& random)
{
    constexpr ImageShape image{32, 32, 3};
    const MatrixOf<std::uint8_t> pixels = MatrixOf<std::uint8_t>::NullaryExpr(
        count, image.size(), [&] { return static_cast<std::uint8_t>(random.below(256)); });
    Indices labels(count);
    std::ranges::generate(labels, [&] { return random.below(10); });
    return rowsMessage({pixels, 1.0 / 255}, image).put("y", labels).put("head", "head").put("outputs", 10.0);
}

void run(const std::vector<std::string>& words)
{
    const Index batch = std::stol(words.at(3));
    const Index steps = std::stol(words.at(4));
    const Index rows = std::stol(words.at(5));
    Learner learner(words.size() > 7 ? words[7] : "cpu", nullptr, {});
    Random random(0);
    Message network = Message().put("model", words.at(1)).put("threads", std::stod(words.at(2)));
    const auto train = [&](Index count) {
        Message request = network;
        putSchedule(request, {batch, std::vector(count, 1e-3)})
            .put("tasks", 1.0)
            .put("0", randomRows(8 * batch, random));
        return learner.ask(request.put("kind", "train"), {}).values;
    };
    network.put("weights", train(2).inner("weights"));
    Stopwatch clock;
    train(1);
    const double starting = clock.lap();
    const Message trained = train(steps + 1);
    const double step = (clock.lap() - starting) / static_cast<double>(steps);
    network.put("later", trained.inner("weights"))
        .put("source", randomRows(rows, random))
        .put("target", randomRows(rows, random));
    network.put("kind", "cost").put("block", std::stod(words.at(6))).put("time", 0.3);
    clock.lap();
    std::ignore = learner.ask(network, {});
    fmt::print("{} {}\n", step, clock.lap());
}

} // namespace

int main(int count, char** words)
{
    try {
        run({words, words + count});
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
