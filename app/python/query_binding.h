#pragma once

#include "app/python/conversions.h"

namespace taskscape {

/// Binds the option tables, the query registry and the figures. The classes Result, Task and Running must be bound.
void bindQueries(py::module_& module);

} // namespace taskscape
