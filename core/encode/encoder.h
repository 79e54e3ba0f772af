#pragma once

#include "core/data/feature_space.h"
#include "core/encode/encoder_model.h"

namespace taskscape {

class EmbeddingCache;
class StageCache;

/// Streams the rows of datasets through a model, one batch at a time, and caches each row's features by its content.
class Encoder {
public:
    /// `options.name` is not "auto". `cache` may be null. Throws InputError or Cancelled.
    Encoder(const EncoderOptions& options, const std::string& device, const StageCache* cache,
            const Progress& progress);
    ~Encoder();
    Encoder(const Encoder&) = delete;
    Encoder& operator=(const Encoder&) = delete;

    /// The datasets' common space with this encoder, whose width is not yet set. Throws InputError if the model does
    /// not take what they hold.
    [[nodiscard]] FeatureSpace chooseSpace(std::vector<NamedDataset> datasets, SpaceOptions options) const;
    /// A space that this encoder was part of before. Throws InputError if the model has changed since.
    [[nodiscard]] FeatureSpace restoreSpace(FeatureSpace space, const SpaceOptions& options) const;

    /// The counterpart of `intoSpace`, for a space from one of the two functions above. The features of text follow
    /// those of the other columns. A row that cannot be read has NaN features.
    [[nodiscard]] FetchedRows encodeRows(const NamedDataset& named, const Indices& rows, const FeatureSpace& space,
                                         Diagnostics& diagnostics, const Progress& progress) const;
    /// Only the features of the texts, without other columns. The model must take text.
    [[nodiscard]] MatrixOf<float> encodeTexts(const std::vector<std::string_view>& texts,
                                              const Progress& progress) const;
    /// Warnings for texts that are empty, that the model truncates, or that are in a script it was not trained on.
    [[nodiscard]] Diagnostics diagnoseTexts(const std::vector<std::string_view>& texts, const Progress& progress) const;

private:
    /// Gives the inputs from `first` on. It appends the indices within the batch of those to skip to `skipped`.
    using BatchLoader = std::function<EncoderBatch(Index first, Index count, Indices& skipped)>;

    [[nodiscard]] MatrixOf<float> encodeStream(Index rowCount, const BatchLoader& loadBatch,
                                               const Progress& progress) const;
    [[nodiscard]] std::vector<Eigen::RowVectorXf> encodeBatch(const EncoderBatch& batch, const Indices& skipped,
                                                              const Progress& progress) const;
    /// The model's resizing, without its own crop if the user gave `crop`.
    [[nodiscard]] std::optional<ModelResize> getResize(double crop) const;

    std::string m_name;
    EncoderModelPtr m_model;
    std::unique_ptr<EmbeddingCache> m_cache;
};

} // namespace taskscape
