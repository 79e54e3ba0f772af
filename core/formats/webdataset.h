#pragma once

#include "core/formats/collection.h"

namespace taskscape {

/// The members of one tar archive, if most of its images have a .cls, .json or .txt member with the same key.
[[nodiscard]] std::optional<Contents> openWebDatasetShard(const Collection& shard, const ReadContext& reading);

} // namespace taskscape
