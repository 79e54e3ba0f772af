#include "core/encode/onnx_session.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/onnx_runtime.h"

#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace taskscape {
namespace {

template <typename Object>
using OnnxHandle = std::unique_ptr<Object, OnnxRuntimeApi::Function<void(Object*)>>;

/// Calls `visit` with a value of the C++ type of a TensorProto.DataType. Returns false if there is none.
bool visitOnnxElementType(int elementType, const auto& visit)
{
    const auto visitIf = [&](int code, auto value) {
        if (code == elementType)
            visit(value);
        return code == elementType;
    };
    return visitIf(1, float{}) || visitIf(2, std::uint8_t{}) || visitIf(3, std::int8_t{}) ||
           visitIf(4, std::uint16_t{}) || visitIf(5, std::int16_t{}) || visitIf(6, std::int32_t{}) ||
           visitIf(7, std::int64_t{}) || visitIf(9, bool{}) || visitIf(10, Eigen::half{}) || visitIf(11, double{}) ||
           visitIf(12, std::uint32_t{}) || visitIf(13, std::uint64_t{}) || visitIf(16, Eigen::bfloat16{});
}

/// Nothing if `Element` is an integer type that cannot hold `value`.
template <typename Element, typename Source>
std::optional<Element> convertOnnxElement(Source value)
{
    if constexpr (std::is_same_v<Element, bool>) {
        return value != 0;
    } else if constexpr (std::is_class_v<Element>) {
        return Element(static_cast<float>(value));
    } else if constexpr (std::is_floating_point_v<Element>) {
        return static_cast<Element>(value);
    } else if constexpr (std::is_integral_v<Source>) {
        return std::in_range<Element>(value) ? std::optional(static_cast<Element>(value)) : std::nullopt;
    } else {
        if (!(std::abs(value) < 0x1p63F && std::trunc(value) == value))
            return std::nullopt;
        return convertOnnxElement<Element>(static_cast<std::int64_t>(value));
    }
}

/// In double, which cannot overflow into a plausible count. It is -1 if an axis is negative.
double countOnnxElements(const std::vector<Index>& shape)
{
    if (std::ranges::any_of(shape, [](Index length) { return length < 0; }))
        return -1;
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
}

} // namespace

struct OnnxSession::State {
    using Api = OnnxRuntimeApi;

    std::string path;
    const OnnxRuntime& runtime = getOnnxRuntime();
    const Api& api = runtime.api;
    OnnxHandle<Api::Session> session{nullptr, api.releaseSession};
    std::vector<OnnxTensor> inputs;
    std::vector<OnnxTensor> outputs;
    /// The TensorProto.DataType of each of `inputs`.
    std::vector<int> inputTypes;

    explicit State(const std::filesystem::path& file) : path(file.string())
    {
        const auto options = createObject(api.releaseSessionOptions, api.createSessionOptions);
        // The caller runs batches in parallel.
        checkStatus(api.setIntraOpNumThreads(options.get(), 1));
        // It would keep an allocation plan for every distinct input shape.
        checkStatus(api.disableMemPattern(options.get()));
        session = createObject(api.releaseSession, api.createSession, runtime.environment, file.c_str(), options.get());

        std::size_t count = 0;
        checkStatus(api.sessionGetInputCount(session.get(), &count));
        for (std::size_t index = 0; index < count; ++index) {
            OnnxTensor& input = inputs.emplace_back();
            input.name = readName(api.sessionGetInputName, index);
            const std::optional<int> elementType = readDeclaration(api.sessionGetInputTypeInfo, index, input);
            if (!elementType)
                throw InputError("The input \"{}\" of {} is not a tensor of numbers. Export the model without its "
                                 "tokenizer or image decoder.",
                                 printable(input.name), path);
            inputTypes.push_back(*elementType);
        }
        checkStatus(api.sessionGetOutputCount(session.get(), &count));
        for (std::size_t index = 0; index < count; ++index) {
            OnnxTensor output{readName(api.sessionGetOutputName, index), {}, {}};
            if (readDeclaration(api.sessionGetOutputTypeInfo, index, output))
                outputs.push_back(std::move(output));
        }
    }

    void checkStatus(Api::Status* status) const
    {
        if (!status)
            return;
        const OnnxHandle<Api::Status> owner(status, api.releaseStatus);
        std::string message = api.getErrorMessage(status);
        std::ranges::replace(message, '\n', ' ');
        throw InputError("ONNX Runtime cannot {} {}: {}", session ? "run" : "load", path, printable(trimmed(message)));
    }

    /// Calls `create`, whose last parameter receives the object.
    template <typename Object>
    OnnxHandle<Object> createObject(Api::Function<void(Object*)> release, const auto& create, auto... arguments) const
    {
        Object* object = nullptr;
        checkStatus(create(arguments..., &object));
        return {object, release};
    }

    std::string readName(decltype(Api::sessionGetInputName) getName, std::size_t index) const
    {
        char* text = nullptr;
        checkStatus(getName(session.get(), index, runtime.allocator, &text));
        std::string name = text;
        checkStatus(api.allocatorFree(runtime.allocator, text));
        return name;
    }

    std::vector<Index> readShape(const Api::TensorInfo* info) const
    {
        std::size_t rank = 0;
        checkStatus(api.getDimensionsCount(info, &rank));
        std::vector<std::int64_t> shape(rank);
        checkStatus(api.getDimensions(info, shape.data(), rank));
        return {shape.begin(), shape.end()};
    }

    int readElementType(const Api::TensorInfo* info) const
    {
        int elementType = 0;
        checkStatus(api.getTensorElementType(info, &elementType));
        return elementType;
    }

    /// Sets the shape and the alternative of `tensor`. Returns its element type, unless it is not a tensor of numbers.
    std::optional<int> readDeclaration(decltype(Api::sessionGetInputTypeInfo) getTypeInfo, std::size_t index,
                                       OnnxTensor& tensor) const
    {
        const auto type = createObject(api.releaseTypeInfo, getTypeInfo, session.get(), index);
        const Api::TensorInfo* info = nullptr;
        checkStatus(api.castTypeInfoToTensorInfo(type.get(), &info));
        if (!info)
            return std::nullopt;
        tensor.shape = readShape(info);
        const int elementType = readElementType(info);
        const bool isNumeric = visitOnnxElementType(elementType, [&]<typename Element>(Element) {
            if constexpr (std::is_integral_v<Element>)
                tensor.values = std::vector<std::int64_t>();
        });
        return isNumeric ? std::optional(elementType) : std::nullopt;
    }

    /// Throws InputError if `declarations` has no `name`.
    std::size_t findDeclaration(const std::vector<OnnxTensor>& declarations, const std::string& name,
                                std::string_view kind) const
    {
        const auto found = std::ranges::find(declarations, name, &OnnxTensor::name);
        if (found != declarations.end())
            return found - declarations.begin();
        const auto names = declarations | std::views::transform(&OnnxTensor::name) | std::ranges::to<std::vector>();
        throw InputError("{} has no numeric {} \"{}\". It has: {}.", path, kind, printable(name),
                         names.empty() ? "none" : printable(listed(names)));
    }

    void* getData(Api::Value* value) const
    {
        void* data = nullptr;
        checkStatus(api.getTensorMutableData(value, &data));
        return data;
    }

    OnnxHandle<Api::Value> makeValue(const OnnxTensor& input) const
    {
        const int elementType = inputTypes[findDeclaration(inputs, input.name, "input")];
        const std::size_t valueCount = std::visit([](const auto& values) { return values.size(); }, input.values);
        if (countOnnxElements(input.shape) != static_cast<double>(valueCount))
            throw InputError("The input \"{}\" of {} has {} values, which does not match its shape [{}].",
                             printable(input.name), path, valueCount, fmt::join(input.shape, ", "));
        const std::vector<std::int64_t> shape(input.shape.begin(), input.shape.end());
        auto value = createObject(api.releaseValue, api.createTensorAsOrtValue, runtime.allocator, shape.data(),
                                  shape.size(), elementType);
        visitOnnxElementType(elementType, [&]<typename Element>(Element) {
            const auto copyValues = [&](const auto& values) {
                auto* destination = static_cast<Element*>(getData(value.get()));
                for (const auto source : values) {
                    const std::optional<Element> element = convertOnnxElement<Element>(source);
                    if (!element)
                        throw InputError("The input \"{}\" of {} has an integer type that cannot hold {}.",
                                         printable(input.name), path, source);
                    *destination++ = *element;
                }
            };
            std::visit(copyValues, input.values);
        });
        return value;
    }

    OnnxTensor readValue(const std::string& name, Api::Value* value) const
    {
        const auto info = createObject(api.releaseTensorTypeAndShapeInfo, api.getTensorTypeAndShape, value);
        std::vector<Index> shape = readShape(info.get());
        std::vector<float> values(static_cast<std::size_t>(countOnnxElements(shape)));
        visitOnnxElementType(readElementType(info.get()), [&]<typename Element>(Element) {
            const auto* source = static_cast<const Element*>(getData(value));
            std::transform(source, source + values.size(), values.begin(),
                           [](Element element) { return static_cast<float>(element); });
        });
        return {name, std::move(shape), std::move(values)};
    }
};

OnnxSession::OnnxSession(const std::filesystem::path& path)
{
    if (std::error_code ignored; !is_regular_file(path, ignored))
        throw InputError("Cannot load the ONNX model {}: there is no such file.", path.string());
    m_state = std::make_unique<const State>(path);
}

OnnxSession::~OnnxSession() = default;

const std::vector<OnnxTensor>& OnnxSession::getInputs() const
{
    return m_state->inputs;
}

const std::vector<OnnxTensor>& OnnxSession::getOutputs() const
{
    return m_state->outputs;
}

OnnxTensor OnnxSession::run(const std::vector<OnnxTensor>& inputs, const std::string& outputName,
                            const Progress& progress) const
{
    progress.throwIfCancelled();
    const State& state = *m_state;
    const OnnxRuntimeApi& api = state.api;
    const char* output = state.outputs[state.findDeclaration(state.outputs, outputName, "output")].name.c_str();
    std::vector<OnnxHandle<OnnxRuntimeApi::Value>> owners;
    std::vector<const OnnxRuntimeApi::Value*> values;
    std::vector<const char*> names;
    for (const OnnxTensor& input : inputs) {
        values.push_back(owners.emplace_back(state.makeValue(input)).get());
        names.push_back(input.name.c_str());
    }

    const auto options = state.createObject(api.releaseRunOptions, api.createRunOptions);
    // Setting the flag cannot fail.
    const std::stop_callback onStop(progress.stopToken(), [&] { api.runOptionsSetTerminate(options.get()); });
    try {
        const auto result = state.createObject(api.releaseValue, api.run, state.session.get(), options.get(),
                                               names.data(), values.data(), values.size(), &output, std::size_t{1});
        return state.readValue(outputName, result.get());
    } catch (const InputError&) {
        progress.throwIfCancelled();
        throw;
    }
}

} // namespace taskscape
