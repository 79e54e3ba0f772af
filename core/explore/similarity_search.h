#pragma once

#include "core/explore/row_query.h"

#include <mutex>

namespace taskscape {

class Encoder;

/// Ranks the text rows of a table by their similarity to a sentence. It needs no run, and keeps the encoder and the
/// rows' embeddings for the next search. Any thread may use it; searches run one at a time.
class SimilaritySearch {
public:
    /// The encoder is the one that a run with `options` would use.
    SimilaritySearch(SampleTablePtr table, Options options);

    /// Whether it would give the same results as a new search with these arguments.
    [[nodiscard]] bool isBuiltFor(const SampleTablePtr& table, const Options& options) const;

    /// Those of `rows` that have text, by descending cosine similarity of their embeddings to that of `sentence`.
    /// It encodes the rows that it has not seen, through `cache` if that is not null. Throws InputError or Cancelled.
    [[nodiscard]] RowOrder rankRows(Indices rows, const std::string& sentence, const StageCache* cache,
                                    const Progress& progress = {});

private:
    void ensureEncoderIsOpen(const StageCache* cache, const Progress& progress);

    SampleTablePtr m_table;
    Options m_options;
    std::mutex m_mutex;
    std::shared_ptr<const Encoder> m_encoder;
    /// By the table's row, with unit length. Empty for a row that is not yet encoded, or beyond the memory limit.
    std::vector<Eigen::RowVectorXf> m_embeddings;
    Index m_storedValueCount = 0;
};

} // namespace taskscape
