#pragma once

#include "core/base/matrix.h"
#include "core/base/progress.h"

namespace taskscape {

struct MantelTest {
    /// Pearson's, over the cells that both matrices have.
    double r = missing;
    /// Two-sided: the share of permutations whose |r| is at least this one's.
    double p = missing;
    /// With the identity, so that p is at least one over this.
    Index permutations = 0;
    bool isExact = false;
};

/// With `sameTasks`, rows and columns are the same tasks and move together; otherwise each is permuted on its own.
/// Every permutation is tried if there are at most 8!; otherwise 9,999 seeded ones. A missing cell is passed over.
[[nodiscard]] MantelTest mantelTest(const Matrix& a, const Matrix& b, bool sameTasks, const Progress& progress = {});

} // namespace taskscape
