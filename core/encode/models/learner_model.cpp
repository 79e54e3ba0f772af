#include "core/encode/models/models.h"
#include "core/encode/pretrained.h"

namespace taskscape {
namespace {

class LearnerModel : public EncoderModel {
public:
    LearnerModel(const EncoderOptions& options, const std::string& device, const Progress& progress)
        : m_learner(device, nullptr, progress),
          m_network(loadPretrained(options.name, options.getImageSize(), options.isTrusted, progress))
    {
        const Index size = options.getImageSize();
        m_info = {.title = m_network.title,
                  .input = m_network.isProgram() ? EncoderInput::Rows : EncoderInput::Images,
                  .hash = m_network.hash,
                  .image = ImageShape{size, size, 3},
                  // Each request carries the weights.
                  .batchSize = m_learner.isOnProcessor() ? 128 : 1024,
                  .maxConcurrency = m_learner.atOnce()};
        if (!options.stretchesImages)
            m_info.resize = m_network.resize;
    }

    [[nodiscard]] MatrixOf<float> encode(const EncoderBatch& batch, const Progress& progress) const override
    {
        return std::get<MatrixOf<float>>(
            taskscape::encode(m_learner, m_network, batch.rows, batch.image, progress).stored);
    }

private:
    mutable Learner m_learner;
    Pretrained m_network;
};

} // namespace

EncoderModelPtr loadLearnerModel(const EncoderOptions& options, const std::string& device, const Progress& progress)
{
    return std::make_shared<const LearnerModel>(options, device, progress);
}

} // namespace taskscape
