#pragma once

#include "core/data/image.h"
#include "core/distance/wte.h"

namespace taskscape {

/// `size` rows drawn from the distinct `tasks`, as evenly as their sizes allow, and from each task's classes in
/// proportion. With `avoidsSharedRows`, a row that several tasks share is drawn once if other rows can replace it,
/// since equal reference points make the optimal plans ambiguous.
[[nodiscard]] Reference drawReference(const std::vector<EmbeddedTask>& tasks, Index size, std::uint64_t seed,
                                      bool avoidsSharedRows);

/// The WTE paper's: 4 x 4 uniform noise enlarged bilinearly, or plain uniform noise for tables,
/// with standard normal label vectors.
[[nodiscard]] Reference makeNoiseReference(Index width, const std::optional<ImageShape>& image, Index labelWidth,
                                           Index size, std::uint64_t seed);

/// A strict order that depends on the tasks' values alone, and not on their scale or storage type.
[[nodiscard]] bool precedesByContent(const TaskPtr& a, const TaskPtr& b);

/// The index of one of each distinct task, sorted by `precedesByContent`.
[[nodiscard]] Indices getDistinctIndices(const std::vector<EmbeddedTask>& tasks);

/// `points`, which are on principal axes, with `fraction` of their variance replaced by Gaussian noise.
[[nodiscard]] FeaturesPtr mixWithNoise(const Features& points, double fraction, std::uint64_t seed);

/// `points`, which are on principal axes, with the axes shrunk on which a plan to `rowCount` rows cannot align them.
/// Such a plan carries about log(rowCount) nats, which reverse water-filling assigns to the axes of largest variance.
[[nodiscard]] FeaturesPtr shrinkMinorAxes(const Features& points, Index rowCount);

/// The mean of each reference point's images in some tasks: their barycentre, as far as their plans agree.
class MeanImages {
public:
    /// The reference must outlive it.
    MeanImages(const Reference& reference, const std::vector<EmbeddedTask>& tasks);

    /// Counts the tasks once more, or with a `sign` of -1 once less.
    void add(const std::vector<EmbeddedTask>& tasks, int sign = 1);
    /// The weighted mean of the images and, with the weight `inertia`, the reference's own features.
    [[nodiscard]] Reference toReference(double inertia) const;

private:
    const Reference& m_reference;
    /// No rows. How the tasks are stored, or double if they differ.
    Features m_model;
    Matrix m_sums;
    Index m_count = 0;
};

} // namespace taskscape
