#pragma once

#include "core/base/errors.h"

namespace taskscape {

/// The input has no split of the requested name, as opposed to one that cannot be read.
class MissingSplitError : public InputError {
public:
    using InputError::InputError;
};

} // namespace taskscape
