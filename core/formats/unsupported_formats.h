#pragma once

#include "core/formats/collection.h"

namespace taskscape {

// Formats that are recognised only to be rejected. Each function throws InputError with the format's name and a
// remedy, or else does nothing.

/// It stands among the readers, before those that would accept almost any bytes.
FormatReader rejectUnsupportedFile;

/// For a format that is a directory or a zip archive, such as Zarr or .ods.
void rejectUnsupportedCollection(const Collection& collection);

/// Rejects the files if most have the extension of one unsupported format, as in a directory of recordings.
void rejectUnsupportedMembers(const std::vector<Member>& members, const Progress& progress);

} // namespace taskscape
