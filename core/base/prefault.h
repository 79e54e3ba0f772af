#pragma once

#include <cstddef>

namespace taskscape {

/// Maps the pages of a buffer that is about to be filled in one system call, rather than in one fault each.
/// It changes no byte, and does nothing for a small buffer or on a system without that call.
void prefaultPages(void* data, std::size_t byteCount);

} // namespace taskscape
