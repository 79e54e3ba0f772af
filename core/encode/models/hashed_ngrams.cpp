#include "core/data/words.h"
#include "core/encode/models/models.h"
#include "core/encode/named_encoders.h"

namespace taskscape {
namespace {

class HashedNgramModel : public EncoderModel {
public:
    HashedNgramModel()
    {
        m_info = {.title = "hashed n-grams", .hash = computeHash(hashedEncoder), .batchSize = 256, .isCached = false};
    }

    [[nodiscard]] MatrixOf<float> encode(const EncoderBatch& batch, const Progress& progress) const override
    {
        MatrixOf<float> features(batch.size(), hashedFeatureCount);
        for (Index row = 0; row < batch.size(); ++row) {
            progress.throwIfCancelled();
            features.row(row) = encodeWords(extractWords(batch.texts[row]));
        }
        return features;
    }

private:
    [[nodiscard]] static Eigen::RowVectorXf encodeWords(const std::vector<std::string>& words)
    {
        std::vector<std::uint64_t> grams;
        const auto add = [&](std::string_view gram) { grams.push_back(hashBytes(gram.data(), gram.size()).low); };
        for (std::size_t index = 0; index < words.size(); ++index) {
            // The spaces mark a word's ends, and keep it apart from a trigram of the same letters.
            const std::string padded = ' ' + words[index] + ' ';
            add(padded);
            if (index > 0)
                add(words[index - 1] + padded);
            std::vector<std::size_t> boundaries;
            for (std::size_t offset = 0; offset <= padded.size(); ++offset) {
                if (offset == padded.size() || !isContinuationByte(padded[offset]))
                    boundaries.push_back(offset);
            }
            for (std::size_t k = 3; k < boundaries.size(); ++k)
                add(std::string_view(padded).substr(boundaries[k - 3], boundaries[k] - boundaries[k - 3]));
        }
        std::ranges::sort(grams);
        Eigen::RowVectorXf features = Eigen::RowVectorXf::Zero(hashedFeatureCount);
        for (const auto run : grams | std::views::chunk_by(std::equal_to()))
            features[static_cast<Index>(run.front() % hashedFeatureCount)] +=
                (run.front() >> 63 == 0 ? 1.0F : -1.0F) * std::sqrt(static_cast<float>(run.size()));
        return features.normalized();
    }

    [[nodiscard]] static bool isContinuationByte(unsigned char byte) { return (byte & 0xC0) == 0x80; }
};

} // namespace

EncoderModelPtr makeHashedNgramModel()
{
    return std::make_shared<const HashedNgramModel>();
}

} // namespace taskscape
