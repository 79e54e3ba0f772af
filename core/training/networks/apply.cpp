#include "core/training/networks/requests.h"
#include "core/training/networks/rows.h"

#include <torch/csrc/jit/serialization/import.h>

#include <sstream>

namespace taskscape {
namespace {

Tensor mapRows(Session& session, const Rows& rows, const std::function<Tensor(const Tensor&)>& of)
{
    Index done = 0;
    return rows.inPieces([&](const Tensor& inputs) {
        session.report(static_cast<double>(done) / static_cast<double>(rows.size()));
        done += inputs.size(0);
        return of(inputs);
    });
}

} // namespace

Message answerApply(Session& session)
{
    const std::string output = session.request.text("output");
    const Rows rows(session, "rows");
    Network network(session, Network::Mode::Frozen);
    std::vector<Tensor> squares;
    if (output == "gram")
        network.observer = [&](const Tensor& x) {
            squares.push_back(x.dim() == 4 ? x.square().mean({2, 3}) : x.square());
        };
    const Tensor values = mapRows(session, rows, [&](const Tensor& inputs) {
        const Tensor features = network.features(inputs);
        return output == "gram"     ? at::cat(std::exchange(squares, {}), 1).to(at::kDouble).sum(0, true)
               : output == "logits" ? network.head(features, rows.head, rows.outputs)
                                    : features;
    });
    return makeMessage({{output, output == "gram" ? values.sum(0) / rows.size() : values}});
}

Message answerScript(Session& session)
{
    const at::NoGradGuard noGradients;
    std::istringstream stream(session.request.text("program"));
    torch::jit::Module program = torch::jit::load(stream, session.device);
    program.eval();
    return makeMessage({{"features", mapRows(session, Rows(session, "rows"), [&](const Tensor& inputs) {
                             const c10::IValue out = program.forward({inputs.contiguous()});
                             TORCH_CHECK(out.isTensor() && out.toTensor().dim() > 0 &&
                                             out.toTensor().size(0) == inputs.size(0),
                                         "it must return one tensor, with a row for each input");
                             return out.toTensor().reshape({inputs.size(0), -1}).to(at::kFloat);
                         })}});
}

} // namespace taskscape
