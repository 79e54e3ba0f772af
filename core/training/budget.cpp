#include "core/training/budget.h"

#include "core/base/errors.h"

#include <numbers>

namespace taskscape {
namespace {

/// Gao and Chaudhari have one schedule for their tasks of 2,500 rows, and one for those of 20,000 and more.
constexpr Index maxRowsOfSmallTask = 10'000;
constexpr Index trajectoryBatch = 20;

Schedule makeSchedule(Index rowCount, Index batch, double epochs, const std::function<double(double time)>& getRate)
{
    Schedule schedule{std::min(batch, rowCount)};
    const Index stepsPerEpoch = rowCount / schedule.batch;
    schedule.rates.resize(static_cast<std::size_t>(std::ceil(epochs * static_cast<double>(stepsPerEpoch))));
    for (std::size_t step = 0; step < schedule.rates.size(); ++step)
        schedule.rates[step] = getRate((static_cast<double>(step) + 0.5) / static_cast<double>(schedule.rates.size()));
    return schedule;
}

/// A linear warm-up over a tenth of the steps, and cosine decay.
auto makeCosineRate(double peak)
{
    return
        [peak](double time) { return peak * std::min(1.0, 10 * time) * (1 + std::cos(std::numbers::pi * time)) / 2; };
}

/// Smith's one-cycle policy with PyTorch's defaults: from 4% of the peak up over 30% of the steps, and down to 0.
auto makeOneCycleRate(double peak)
{
    return [peak](double time) {
        const auto decay = [](double fraction) { return (1 + std::cos(std::numbers::pi * fraction)) / 2; };
        return peak * (time < 0.3 ? 1 - 0.96 * decay(time / 0.3) : decay((time - 0.3) / 0.7));
    };
}

double resolveEpochs(Index requested, double fallback)
{
    return requested >= 0 ? static_cast<double>(requested) : fallback;
}

Index resolveCount(Index requested, Index fallback)
{
    return requested > 0 ? requested : fallback;
}

/// The default length of a run: whichever limit comes first.
struct TrainingLimits {
    double epochs = 0;
    double rowCount = 0;
};

/// Small tasks get smaller batches, so that they too have at least a hundred steps.
Schedule makeLimitedSchedule(Budget budget, Index rowCount, Index requestedEpochs, TrainingLimits limits, double peak)
{
    const double epochs =
        resolveEpochs(requestedEpochs, std::min(limits.epochs, limits.rowCount / static_cast<double>(rowCount)));
    return budget == Budget::Quick
               ? makeSchedule(rowCount, std::clamp<Index>(rowCount / 16, 16, 64), epochs, makeCosineRate(peak))
               : makeSchedule(rowCount, std::clamp<Index>(rowCount / 25, 16, 256), epochs, makeOneCycleRate(peak));
}

} // namespace

TrainingConfig::TrainingConfig(LearnOptions options, std::optional<ImageShape> image)
    : m_options(std::move(options)), m_image(image)
{
    const Model model = m_options.model;
    if (!m_image && model != Model::Auto && model != Model::Mlp && model != Model::Linear)
        throw InputError("The model {} takes images, and these tasks are rows of features. Use the model mlp, or give "
                         "flat images their shape with {}.",
                         modelKeys.at(static_cast<std::size_t>(model)), citeOption("shape"));
}

Budget TrainingConfig::getBudget(Protocol protocol) const
{
    return m_options.budget == Budget::Short && (!m_image || protocol == Protocol::Trajectory) ? Budget::Quick
                                                                                               : m_options.budget;
}

Model TrainingConfig::getModel(Protocol protocol) const
{
    if (m_options.model != Model::Auto)
        return m_options.model;
    if (!m_image)
        return Model::Mlp;
    if (getBudget(protocol) == Budget::Quick)
        return Model::Small;
    if (protocol == Protocol::Trajectory)
        return Model::Cnn;
    // Liu et al. use the deeper network for Split-CIFAR100.
    return isPaper() && *m_image == ImageShape{32, 32, 3} ? Model::ResNet34 : Model::ResNet18;
}

Index TrainingConfig::getRepeatCount() const
{
    return resolveCount(m_options.repeats, isPaper() ? 5 : isQuick() ? 3 : 2);
}

Schedule TrainingConfig::makeTrainingSchedule(Protocol protocol, TrainingSetSize size) const
{
    if (const Budget budget = getBudget(protocol); budget != Budget::Paper)
        return makeLimitedSchedule(budget, size.rowCount, m_options.epochs,
                                   budget == Budget::Quick ? TrainingLimits{30, 80'000}
                                   : size.taskCount > 1    ? TrainingLimits{2, 64'000}
                                                           : TrainingLimits{4, 32'000},
                                   0.05);
    if (protocol == Protocol::Transfer)
        return makeSchedule(size.rowCount, 128, resolveEpochs(m_options.epochs, 60), makeCosineRate(0.1));
    const bool isWide = getModel(protocol) == Model::Wrn;
    const bool isSmall = isWide || size.rowCount < maxRowsOfSmallTask;
    const double epochs = isSmall ? 400 : size.classCount >= 100 ? 180 : 60;
    Schedule schedule =
        makeSchedule(size.rowCount, trajectoryBatch, resolveEpochs(m_options.epochs, epochs), [&](double time) {
            if (isWide)
                return time < 0.3 ? 0.1 : time < 0.6 ? 2e-2 : time < 0.8 ? 4e-3 : 8e-4;
            return time < (isSmall ? 0.6 : 2.0 / 3) ? 1e-3 : 8e-4;
        });
    schedule.augments = true;
    return schedule;
}

Schedule TrainingConfig::makeFineTuningSchedule(Index rowCount) const
{
    if (isPaper())
        return makeSchedule(rowCount, 128, resolveEpochs(m_options.transferEpochs, 20), makeCosineRate(0.01));
    return makeLimitedSchedule(getBudget(Protocol::Transfer), rowCount, m_options.transferEpochs,
                               isQuick() ? TrainingLimits{10, 30'000} : TrainingLimits{2, 16'000}, 0.01);
}

TrajectoryPlan TrainingConfig::planTrajectory(Index rowCount) const
{
    struct Defaults {
        Index rowCount;
        Index blockSize;
        Index checkpointCount;
        Index maxIterations;
        double epochs;
        double rate;
    };
    const Defaults defaults = !isPaper()                      ? Defaults{500, 10, 10, 3, 10, 5e-3}
                              : rowCount < maxRowsOfSmallTask ? Defaults{2400, 120, 100, 5, 240, 8e-4}
                                                              : Defaults{19'200, 30, 100, 5, 40, 8e-4};
    rowCount = std::min(rowCount, resolveCount(m_options.pathRows, defaults.rowCount));
    const Index blockSize = std::min(rowCount, resolveCount(m_options.block, defaults.blockSize));
    rowCount -= rowCount % blockSize;
    // With fewer steps, the trajectory of a small task ends before it reaches the target.
    constexpr Index minSteps = 400;
    const auto minEpochs = static_cast<double>(divideUp(minSteps, std::max<Index>(rowCount / trajectoryBatch, 1)));
    Schedule schedule =
        makeSchedule(rowCount, trajectoryBatch,
                     resolveEpochs(m_options.transferEpochs, std::max(defaults.epochs, isPaper() ? 0 : minEpochs)),
                     [&](double) { return defaults.rate; });
    schedule.augments = isPaper();
    return {
        rowCount, blockSize,
        std::clamp<Index>(std::ssize(schedule.rates), 1, resolveCount(m_options.checkpoints, defaults.checkpointCount)),
        resolveCount(m_options.couplingIterations, defaults.maxIterations), std::move(schedule)};
}

std::string TrainingConfig::getCouplingNetwork() const
{
    const std::string& name = m_options.couplingStart;
    return name == "pixels" ? "" : !name.empty() ? name : isPaper() && m_image ? "resnet50" : "";
}

std::string TrainingConfig::getProbeNetwork() const
{
    const std::string& name = m_options.probe;
    return name == "pooled" ? "" : !name.empty() ? name : isPaper() && m_image ? "resnet34.tv_in1k" : "";
}

} // namespace taskscape
