#pragma once

#include "core/base/progress.h"
#include "core/base/view.h"

#include <filesystem>
#include <variant>
#include <vector>

namespace taskscape {

struct OnnxTensor {
    std::string name;
    /// In a declaration, -1 is a dynamic axis.
    std::vector<Index> shape;
    /// Row-major. A declaration has no values, and the alternative tells integer from real inputs.
    std::variant<std::vector<float>, std::vector<std::int64_t>> values;
};

/// An ONNX model in ONNX Runtime, which is loaded on first use. Any thread may run it, and a run uses only that thread.
class OnnxSession {
public:
    /// Throws InputError if the runtime is not installed or rejects the file, or if an input is not a tensor of
    /// numbers.
    explicit OnnxSession(const std::filesystem::path& path);
    ~OnnxSession();
    OnnxSession(const OnnxSession&) = delete;
    OnnxSession& operator=(const OnnxSession&) = delete;

    [[nodiscard]] const std::vector<OnnxTensor>& getInputs() const;
    /// Only the outputs that are tensors of numbers. A shape is empty for a scalar, and where no rank is declared.
    [[nodiscard]] const std::vector<OnnxTensor>& getOutputs() const;

    /// Converts each input to its declared element type, and the output to float. Throws InputError or Cancelled.
    /// An integer input must hold its values exactly. A stop request takes effect between two of the graph's nodes.
    [[nodiscard]] OnnxTensor run(const std::vector<OnnxTensor>& inputs, const std::string& outputName,
                                 const Progress& progress) const;

private:
    struct State;
    std::unique_ptr<const State> m_state;
};

} // namespace taskscape
