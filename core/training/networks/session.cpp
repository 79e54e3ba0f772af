#include "core/training/networks/session.h"

#include <ATen/CPUGeneratorImpl.h>

#include <random>

namespace taskscape {
namespace {

/// In the order of Message::Type.
constexpr std::array scalarTypes{at::kByte, at::kInt, at::kFloat, at::kDouble};

} // namespace

Tensor makeTensor(const Message::Block& block, at::Device device)
{
    const Tensor tensor = at::empty(block.shape, scalarTypes.at(static_cast<std::size_t>(block.type)));
    std::ranges::copy(*block.bytes, static_cast<char*>(tensor.data_ptr()));
    return tensor.to(device);
}

Tensors makeTensors(const Message& message, at::Device device)
{
    Tensors tensors;
    for (const auto& [name, block] : message.blocks())
        tensors[name] = makeTensor(block, device);
    return tensors;
}

Message makeMessage(const Tensors& tensors)
{
    Message message;
    for (const auto& [name, tensor] : tensors) {
        const Tensor plain = tensor.detach().cpu().contiguous();
        const auto type = std::ranges::find(scalarTypes, plain.scalar_type()) - scalarTypes.begin();
        message.putRaw(name, static_cast<Message::Type>(type), plain.data_ptr(), plain.sizes().vec());
    }
    return message;
}

std::uint64_t seedFor(Index seed, Index purpose)
{
    std::seed_seq mixed{seed, purpose};
    std::array<std::uint32_t, 1> word{};
    mixed.generate(word.begin(), word.end());
    return word[0];
}

at::Generator generatorFor(Index seed, Index purpose)
{
    return at::detail::createCPUGenerator(seedFor(seed, purpose));
}

void requireFinite(const Tensor& values)
{
    if (!values.isfinite().all().item<bool>())
        throw NonFiniteError();
}

Session::Session(Message asked, at::Device on, std::function<void(const Message&)> send)
    : request(std::move(asked)), device(on), m_send(std::move(send))
{
}

void Session::report(double fraction, const Tensor& losses)
{
    if (!isReportDue())
        return;
    m_sinceReported.lap();
    m_send((losses.defined() ? makeMessage({{"losses", losses}}) : Message()).put("fraction", fraction));
}

void Session::save(const Message& state)
{
    m_send(Message().put("checkpoint", state).put("checkpoint/seconds", seconds()));
    m_sinceSaved.lap();
}

double Session::seconds() const
{
    return static_cast<double>(std::clock() - m_start) / CLOCKS_PER_SEC +
           (request.has("resume/seconds") ? request.number("resume/seconds") : 0);
}

} // namespace taskscape
