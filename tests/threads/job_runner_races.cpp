// Starts, cancels and destroys job runners in a seeded order, for ThreadSanitizer to watch. scripts/sanitize runs it.

#include "core/base/errors.h"
#include "ui/state/job_runner.h"
#include "ui/state/option_text.h"

#include <QCoreApplication>

#include <numeric>
#include <random>

// The real one needs the option tables of the core, which is not built with this sanitizer.
QString taskscape::toAppText(std::string_view message)
{
    return QString::fromStdString(formatMessage(message));
}

int main(int count, char** words)
{
    using taskscape::JobRunner;
    const QCoreApplication application(count, words);
    std::mt19937 random(1);
    int delivered = 0;
    int failures = 0;
    int outdated = 0;
    for (int round = 0; round < 200; ++round) {
        JobRunner runner;
        int generation = 0;
        QObject::connect(&runner, &JobRunner::failed, [&] { ++failures; });
        for (int step = 0; step < 12; ++step) {
            if (random() % 4 == 0) {
                runner.cancel();
                ++generation;
            }
            runner.start([&, own = generation, fails = random() % 5 == 0](const JobRunner::Link& link) {
                const auto made = std::make_shared<std::vector<int>>(100);
                std::iota(made->begin(), made->end(), 0);
                {
                    const std::jthread helper([part = link.progress.part(0.5)] {
                        try {
                            part.setStage("helping");
                        } catch (const taskscape::Cancelled&) {
                            return;
                        }
                    });
                    link.progress.part(0.5).finish();
                }
                if (fails)
                    throw taskscape::InputError("It was meant to.");
                link.post([&, own, made] {
                    delivered += made->back() == 99 ? 1 : 0;
                    outdated += own != generation ? 1 : 0;
                });
            });
            QCoreApplication::processEvents();
        }
        // Every other runner is destroyed with its jobs under way.
        while (round % 2 == 0 && runner.isBusy())
            QCoreApplication::processEvents();
    }
    fmt::print("{} answers and {} failures arrived; {} were outdated.\n", delivered, failures, outdated);
    return delivered > 0 && failures > 0 && outdated == 0 ? 0 : 1;
}
