#pragma once

#include "core/kernels/isa.h"

/// The build of an exported kernel for the active instruction set, whose limit is applied on first use.
#define TASKSCAPE_KERNEL(name) (static_cast<void>(::taskscape::activeIsa()), HWY_DYNAMIC_DISPATCH(name))
