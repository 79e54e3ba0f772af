#pragma once

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

namespace taskscape {

/// Windows would otherwise rewrite the bytes that look like line ends.
inline void makeStandardStreamsBinary()
{
#ifdef _WIN32
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
#endif
}

} // namespace taskscape
