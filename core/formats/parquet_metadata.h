#pragma once

#include "core/formats/nested_column.h"

#include <nlohmann/json.hpp>

#include <set>

namespace taskscape {

/// What pandas and Hugging Face's datasets library record about the columns of Parquet or Arrow shards.
class ArrowMetadata {
public:
    /// Each is JSON text; one that is empty or malformed is ignored.
    void addShard(const std::string& pandas, const std::string& huggingFace);

    /// Marks an index as an identifier, and replaces the numbers of a ClassLabel by its names.
    /// `path` has the name of the field and of each struct member down to the column.
    void applyTo(NestedColumn& nested, const std::vector<std::string>& path) const;

private:
    std::set<std::string> m_indexNames;
    /// The distinct descriptions of the shards' features.
    std::vector<nlohmann::json> m_features;
};

} // namespace taskscape
