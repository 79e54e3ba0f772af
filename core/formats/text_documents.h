#pragma once

#include "core/formats/collection.h"

namespace taskscape {

/// One document in each file, in a directory for each class.
CollectionReader openDocumentDirectory;

/// One text on each line, after its labels, as in "__label__spam Win a prize".
FormatReader openFastText;

} // namespace taskscape
