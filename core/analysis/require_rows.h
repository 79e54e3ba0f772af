#pragma once

#include "core/analysis/result.h"
#include "core/base/errors.h"

namespace taskscape {

/// Throws InputError unless the result has its tasks' rows, which one from a file has not.
inline void requireRows(const Result& result)
{
    if (result.inputs.tasks.empty())
        throw InputError("This needs the tasks' rows, which a saved result does not hold. Open its project or its "
                         "datasets, and run them.");
}

} // namespace taskscape
