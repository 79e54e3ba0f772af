#pragma once

#include <pybind11/pybind11.h>

namespace taskscape {

/// Defines `transport` and `transport_matrix`, which taskscape/_transport.py calls.
void bindTransport(pybind11::module_& module);

} // namespace taskscape
