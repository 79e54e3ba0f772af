#include "core/explore/similarity_search.h"

#include "core/analysis/choose_encoder.h"
#include "core/encode/encoder.h"

namespace taskscape {

SimilaritySearch::SimilaritySearch(SampleTablePtr table, Options options)
    : m_table(std::move(table)), m_options(std::move(options))
{
}

bool SimilaritySearch::isBuiltFor(const SampleTablePtr& table, const Options& options) const
{
    return table == m_table && options.encoder.name == m_options.encoder.name &&
           options.encoder.precision == m_options.encoder.precision;
}

void SimilaritySearch::ensureEncoderIsOpen(const StageCache* cache, const Progress& progress)
{
    if (m_encoder)
        return;
    std::vector<NamedDataset> datasets;
    for (const LoadedTask& task : m_table->getTasks()) {
        if (task.dataset->texts)
            datasets.push_back(task.named());
    }
    progress.setStage("Loading the encoder");
    auto encoder = datasets.empty() ? nullptr : openEncoder(datasets, m_options, {}, cache, progress);
    if (!encoder)
        throw InputError("A similarity search needs text and an encoder. Choose one with {}.", citeOption("encoder"));
    // It throws if the model does not take text.
    std::ignore = encoder->chooseSpace({datasets.front()}, m_options.space);
    m_encoder = std::move(encoder);
    m_embeddings.resize(m_table->rowCount());
}

RowOrder SimilaritySearch::rankRows(Indices rows, const std::string& sentence, const StageCache* cache,
                                    const Progress& progress)
{
    constexpr Index blockRowCount = 2048;
    // 256 MB. Further rows come from `cache` in each search.
    constexpr Index maxStoredValueCount = 1 << 26;
    const std::scoped_lock lock(m_mutex);
    ensureEncoderIsOpen(cache, progress.part(0));
    const Eigen::RowVectorXf query = m_encoder->encodeTexts({sentence}, progress.silent()).row(0).normalized();
    std::erase_if(rows, [&](auto row) { return !m_table->findText(row); });
    RowOrder order{std::move(rows), Indices(m_table->rowCount(), -1), std::vector<float>(m_table->rowCount())};
    Indices pending;
    for (const auto row : order.rows) {
        if (m_embeddings[row].size() == 0)
            pending.push_back(row);
        else
            order.similarities[row] = m_embeddings[row].dot(query);
    }
    progress.setStage("Encoding " + counted(std::ssize(pending), "row", "rows"));
    for (Index first = 0; first < std::ssize(pending); first += blockRowCount) {
        std::vector<std::string_view> texts;
        for (Index index = first; index < std::min(first + blockRowCount, std::ssize(pending)); ++index)
            texts.emplace_back(*m_table->findText(pending[index]));
        const MatrixOf<float> block = m_encoder->encodeTexts(
            texts, progress.part(static_cast<double>(texts.size()) / static_cast<double>(pending.size())));
        for (Index index = 0; index < block.rows(); ++index) {
            Eigen::RowVectorXf embedding = block.row(index).normalized();
            order.similarities[pending[first + index]] = embedding.dot(query);
            if (m_storedValueCount < maxStoredValueCount) {
                m_storedValueCount += embedding.size();
                m_embeddings[pending[first + index]] = std::move(embedding);
            }
        }
    }
    std::ranges::stable_sort(order.rows, std::greater(), [&](auto row) { return order.similarities[row]; });
    for (std::int32_t position = 0; position < std::ssize(order.rows); ++position)
        order.positions[order.rows[position]] = position;
    return order;
}

} // namespace taskscape
