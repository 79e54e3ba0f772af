#include "core/training/networks/requests.h"
#include "core/training/networks/session.h"

#include <ATen/Parallel.h>
#include <torch/version.h>

namespace taskscape {
namespace {

at::Device deviceNamed(const std::string& name)
{
    const auto count = at::hasCUDA() ? static_cast<Index>(at::getNumGPUs()) : 0;
    const at::Device device(name != "auto" ? name : count > 0 ? "cuda" : "cpu");
    TORCH_CHECK(device.is_cpu() || std::max<Index>(device.index(), 0) < count, "its libtorch, ", TORCH_VERSION,
                ", finds no device ", name, ". Use --device cpu, or build with a PyTorch that has CUDA");
    return device;
}

Message answerHello(Session& session)
{
    return Message().put("version", TORCH_VERSION).put("device", session.device.str());
}

Message answer(Message request, const std::function<void(const Message&)>& send)
{
    static const std::map<std::string, Handler*> handlers{
        {"hello", answerHello},   {"train", answerTrain}, {"apply", answerApply}, {"probe", answerProbe},
        {"fisher", answerFisher}, {"walk", answerWalk},   {"cost", answerCost},   {"script", answerScript}};
    const at::Device device = deviceNamed(request.text("run/device"));
    at::set_num_threads(static_cast<int>(std::max<Index>(request.count("threads"), 1)));
    Session session(std::move(request), device, send);
    Message reply;
    try {
        reply = handlers.at(session.request.text("kind"))(session);
    } catch (const NonFiniteError&) {
        reply.put("diverged", 1.0);
    }
    return reply.put("steps-skipped", static_cast<double>(session.request.count("resume/done")))
        .put("seconds", session.seconds());
}

} // namespace

void serve(const std::function<bool(void*, std::size_t)>& in, const std::function<void(const Message&)>& send)
{
    // A GPU then repeats itself, and computes in float32 as a processor does.
    at::globalContext().setDeterministicCuDNN(true);
    at::globalContext().setAllowTF32CuDNN(false);
    // Decayed weights pass through the denormals, where arithmetic is many times slower.
    at::Context::setFlushDenormal(true);
    while (auto request = Message::read(in)) {
        try {
            send(answer(std::move(*request), send));
        } catch (const c10::Error& error) {
            send(Message().put("problem", error.what_without_backtrace()));
        } catch (const std::exception& error) {
            send(Message().put("problem", error.what()));
        }
    }
}

} // namespace taskscape
