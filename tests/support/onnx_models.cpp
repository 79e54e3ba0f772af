#include "tests/support/onnx_models.h"

#include <utility>

namespace taskscape::test {
namespace {

// The field numbers are those of onnx.proto.

std::string encodeProtobufVarint(std::uint64_t value)
{
    std::string bytes;
    for (; value >= 0x80; value >>= 7)
        bytes += static_cast<char>(value | 0x80);
    return bytes + static_cast<char>(value);
}

std::string encodeProtobufField(int number, std::int64_t value)
{
    return encodeProtobufVarint(number << 3) + encodeProtobufVarint(value);
}

std::string encodeProtobufField(int number, const std::string& bytes)
{
    return encodeProtobufVarint(number << 3 | 2) + encodeProtobufVarint(bytes.size()) + bytes;
}

std::string encodeOnnxValueInfo(const std::string& name, OnnxType type, const std::vector<Index>& shape)
{
    std::string dimensions;
    for (const Index length : shape)
        dimensions += encodeProtobufField(1, length < 0 ? std::string() : encodeProtobufField(1, length));
    const std::string tensorType =
        encodeProtobufField(1, std::to_underlying(type)) + encodeProtobufField(2, dimensions);
    return encodeProtobufField(1, name) + encodeProtobufField(2, encodeProtobufField(1, tensorType));
}

} // namespace

OnnxModelWriter& OnnxModelWriter::addInput(const std::string& name, OnnxType type, const std::vector<Index>& shape)
{
    m_graph += encodeProtobufField(11, encodeOnnxValueInfo(name, type, shape));
    return *this;
}

OnnxModelWriter& OnnxModelWriter::addOutput(const std::string& name, OnnxType type, const std::vector<Index>& shape)
{
    m_graph += encodeProtobufField(12, encodeOnnxValueInfo(name, type, shape));
    return *this;
}

OnnxModelWriter& OnnxModelWriter::addInitializer(const std::string& name, const std::vector<Index>& shape,
                                                 const std::vector<float>& values)
{
    std::string tensor;
    for (const Index length : shape)
        tensor += encodeProtobufField(1, length);
    const std::string bytes(reinterpret_cast<const char*>(values.data()), sizeof(float) * values.size());
    tensor += encodeProtobufField(2, std::to_underlying(OnnxType::Float)) + encodeProtobufField(8, name) +
              encodeProtobufField(9, bytes);
    m_graph += encodeProtobufField(5, tensor);
    return *this;
}

OnnxModelWriter& OnnxModelWriter::addNode(const std::string& operation, const std::vector<std::string>& inputs,
                                          const std::string& output, const Attributes& attributes)
{
    constexpr int integerAttribute = 2;
    constexpr int integerListAttribute = 7;
    std::string node;
    for (const std::string& input : inputs)
        node += encodeProtobufField(1, input);
    node += encodeProtobufField(2, output) + encodeProtobufField(4, operation);
    for (const auto& [name, value] : attributes) {
        std::string attribute = encodeProtobufField(1, name);
        if (const auto* integer = std::get_if<std::int64_t>(&value)) {
            attribute += encodeProtobufField(3, *integer) + encodeProtobufField(20, integerAttribute);
        } else {
            for (const std::int64_t element : std::get<std::vector<std::int64_t>>(value))
                attribute += encodeProtobufField(8, element);
            attribute += encodeProtobufField(20, integerListAttribute);
        }
        node += encodeProtobufField(5, attribute);
    }
    m_graph += encodeProtobufField(1, node);
    return *this;
}

std::string OnnxModelWriter::serialize() const
{
    constexpr int irVersion = 8;
    constexpr int opsetVersion = 17;
    return encodeProtobufField(1, irVersion) + encodeProtobufField(7, encodeProtobufField(2, "graph") + m_graph) +
           encodeProtobufField(8, encodeProtobufField(2, opsetVersion));
}

OnnxModelWriter makeOnnxTextModel(const std::vector<float>& table, Index width)
{
    return OnnxModelWriter()
        .addInput("input_ids", OnnxType::Int64, {-1, -1})
        .addInitializer("table", {std::ssize(table) / width, width}, table)
        .addNode("Gather", {"table", "input_ids"}, "last_hidden_state")
        .addOutput("last_hidden_state", OnnxType::Float, {-1, -1, width});
}

OnnxModelWriter makeOnnxImageModel(Index height, Index width)
{
    return OnnxModelWriter()
        .addInput("pixel_values", OnnxType::Float, {-1, 3, height, width})
        .addNode("ReduceMean", {"pixel_values"}, "pooler_output",
                 {{"axes", std::vector<std::int64_t>{2, 3}}, {"keepdims", 0}})
        .addOutput("pooler_output", OnnxType::Float, {-1, 3});
}

} // namespace taskscape::test
