#pragma once

#include "core/formats/collection.h"

namespace taskscape {

/// Files that are shards of one table.
struct ShardedTable {
    Contents contents;
    /// The number of rows that each file gave, in order.
    std::vector<Index> shardRowCounts = {};
};

/// Columns are matched by name, and are missing where a file lacks them. Throws InputError if a file is damaged or the
/// table has no rows.
using ShardReader = ShardedTable(const std::vector<Member>& shards, const std::string& source,
                                 const Progress& progress);
/// Parquet and Arrow files, through taskscape-parquet.
ShardReader readArrowShards;
/// The same, with times and decimals as exact text, as `ReadContext::isVerbatim` asks.
ShardReader readVerbatimArrowShards;
/// Files of JSON Lines, or of an array of records each.
ShardReader readJsonShards;

} // namespace taskscape
