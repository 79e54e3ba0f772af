#include "core/training/networks/rows.h"

namespace taskscape {

Rows::Rows(const Session& session, const std::string& name)
    : m_stored(makeTensor(session.request.at(name + "/x"), session.device)),
      m_scale(session.request.number(name + "/scale")), m_offset(session.request.number(name + "/offset")),
      m_side(session.request.count("side"))
{
    const Message own = session.request.inner(name);
    if (own.has("y"))
        labels = makeTensor(own.at("y"), session.device).to(at::kLong);
    if (own.has("head"))
        head = own.text("head");
    outputs = own.count("outputs");
}

Tensor Rows::prepared(const Tensor& stored) const
{
    Tensor x = stored.to(at::kFloat, false, true).mul_(m_scale);
    if (m_offset != 0)
        x.add_(m_offset);
    if (x.dim() == 4)
        x = x.permute({0, 3, 1, 2});
    if (m_side == 0)
        return x;
    if (x.size(2) != m_side || x.size(3) != m_side)
        x = at::upsample_bilinear2d(x, {m_side, m_side}, false);
    // ImageNet's means and deviations. They also make grey colour.
    const auto byChannel = [&](at::ArrayRef<float> values) {
        return at::tensor(values).to(x.device()).view({3, 1, 1});
    };
    return ((x - byChannel({0.485F, 0.456F, 0.406F})) / byChannel({0.229F, 0.224F, 0.225F}))
        .contiguous(at::MemoryFormat::ChannelsLast);
}

Tensor Rows::inPieces(const std::function<Tensor(const Tensor&)>& of) const
{
    const Index values = m_side > 0 ? 3 * m_side * m_side : m_stored.numel() / size();
    std::vector<Tensor> parts = m_stored.split(pieceSize(values, m_stored.device()));
    for (Tensor& part : parts)
        part = of(prepared(part));
    return at::cat(parts);
}

Index pieceSize(Index values, at::Device device)
{
    return std::clamp<Index>((Index{3} << 16) / values, 16, 512) * (device.is_cpu() ? 1 : 16);
}

Tensor augmented(const Tensor& images)
{
    constexpr Index border = 4;
    const auto [count, height, width] = std::array{images.size(0), images.size(2), images.size(3)};
    const Tensor padded = at::constant_pad_nd(images.permute({0, 2, 3, 1}), {0, 0, border, border, border, border});
    // One gather of pixels for the whole batch, since a GPU pays for each call.
    const Tensor corners = at::randint(2 * border + 1, {count, 2, 1, 1}, at::kLong);
    const Tensor across = at::arange(width);
    const Tensor columns = corners.select(1, 1) + at::where(at::rand({count, 1, 1}) < 0.5, across.flip({0}), across);
    const Tensor lines =
        at::arange(count).view({-1, 1, 1}) * padded.size(1) + corners.select(1, 0) + at::arange(height).view({-1, 1});
    const Tensor pixels = (lines * padded.size(2) + columns).flatten().to(images.device(), at::kLong, true);
    return padded.flatten(0, 2).index_select(0, pixels).view({count, height, width, -1}).permute({0, 3, 1, 2});
}

Tensor computeAccuracy(const Tensor& logits, const Tensor& labels)
{
    return logits.argmax(1).eq(labels).to(at::kDouble).mean();
}

} // namespace taskscape
