#pragma once

#include "core/base/view.h"

#include <map>
#include <string>
#include <variant>
#include <vector>

namespace taskscape::test {

/// TensorProto.DataType
enum class OnnxType { Float = 1, UInt8 = 2, Int32 = 6, Int64 = 7, String = 8, Bool = 9, Float16 = 10, Double = 11 };

/// Writes the protobuf of an ONNX model, in opset 17.
class OnnxModelWriter {
public:
    using Attributes = std::map<std::string, std::variant<std::int64_t, std::vector<std::int64_t>>>;

    /// In `shape`, -1 is a dynamic axis.
    OnnxModelWriter& addInput(const std::string& name, OnnxType type, const std::vector<Index>& shape);
    OnnxModelWriter& addOutput(const std::string& name, OnnxType type, const std::vector<Index>& shape);
    OnnxModelWriter& addInitializer(const std::string& name, const std::vector<Index>& shape,
                                    const std::vector<float>& values);
    OnnxModelWriter& addNode(const std::string& operation, const std::vector<std::string>& inputs,
                             const std::string& output, const Attributes& attributes = {});

    [[nodiscard]] std::string serialize() const;

private:
    std::string m_graph;
};

/// input_ids [batch, tokens] to last_hidden_state [batch, tokens, width], by looking up rows of the row-major `table`.
[[nodiscard]] OnnxModelWriter makeOnnxTextModel(const std::vector<float>& table, Index width);

/// pixel_values [batch, 3, height, width] to pooler_output [batch, 3], the mean of each channel.
[[nodiscard]] OnnxModelWriter makeOnnxImageModel(Index height = -1, Index width = -1);

} // namespace taskscape::test
