#include "app/python/encoder_binding.h"

#include "app/python/arrays.h"
#include "app/python/conversions.h"
#include "app/python/keywords.h"
#include "app/python/running.h"
#include "core/analysis/embed_input.h"
#include "core/encode/encoder_model.h"

#include <pybind11/stl.h>

namespace taskscape {
namespace {

/// Calls a function that takes a list of texts, or a NumpyArray, and returns a borrowed array of features.
class FunctionModel : public EncoderModel {
public:
    FunctionModel(const std::string& title, const py::function& function) : m_function(shareAcrossThreads(function))
    {
        m_info = {.title = title, .input = EncoderInput::Any, .batchSize = 64, .maxConcurrency = 1, .isCached = false};
    }

    [[nodiscard]] MatrixOf<float> encode(const EncoderBatch& batch, const Progress& /*progress*/) const override
    {
        const GivenArray features = [&] {
            const py::gil_scoped_acquire gil;
            const py::object inputs = batch.texts.empty() ? py::cast(toNumpyArray(batch))
                                                          : getTexts({batch.texts.begin(), batch.texts.end()});
            return py::cast<GivenArray>((*m_function)(inputs));
        }();
        return numbersIn(features).values().cast<float>();
    }

private:
    [[nodiscard]] static NumpyArray toNumpyArray(const EncoderBatch& batch)
    {
        const Features& rows = batch.rows;
        const std::vector shape =
            batch.image ? std::vector{rows.rows(), batch.image->height, batch.image->width, batch.image->channels}
                        : std::vector{rows.rows(), rows.width()};
        if (batch.image && rows.bytes() && rows.scale == 1.0 / 255 && rows.offset == 0)
            return NumpyArray::fromValues({}, "u1", shape, *rows.bytes());
        return NumpyArray::fromValues({}, "<f4", shape, MatrixOf<float>(rows.values().cast<float>()));
    }

    std::shared_ptr<const py::function> m_function;
};

} // namespace

Options GivenOptions::parse() const
{
    Options options = withSettings(withPreset({}, preset), settings);
    if (encoder)
        options.encoder = {.name = encoder->getInfo().title, .model = encoder};
    return options;
}

void bindEncoders(py::module_& module)
{
    py::class_<GivenOptions>(module, "Options")
        .def(py::init<std::string, Settings>())
        .def("set_encoder", [](GivenOptions& options, const std::string& title, const py::function& function) {
            options.encoder = std::make_shared<const FunctionModel>(title, function);
        });
    py::class_<NumpyArray>(module, "NumpyArray", py::buffer_protocol())
        .def_readonly("key", &NumpyArray::key)
        .def_readonly("dtype", &NumpyArray::type)
        .def_readonly("shape", &NumpyArray::shape)
        .def_buffer([](const NumpyArray& array) {
            // Each array has one Python owner, which may write to it.
            return py::buffer_info(reinterpret_cast<std::uint8_t*>(const_cast<char*>(array.bytes.data())),
                                   std::ssize(array.bytes));
        });
    module.def("embed", [](const GivenTask& task, const GivenOptions& options, const ExecutionOptions& execution) {
        return execution([&](const ExecutionContext& context) {
            EmbeddedInput embedded = embedInput(loadTaskInput(task, context.progress), options.parse(), context);
            return std::pair(std::move(embedded.arrays), dumpDiagnostics(embedded.diagnostics));
        });
    });
}

} // namespace taskscape
