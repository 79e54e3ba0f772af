#pragma once

#include "core/analysis/result.h"

#include <pybind11/pybind11.h>

namespace taskscape {

namespace py = pybind11;

/// pybind11 holds no pointer to const.
struct HeldResult {
    ResultPtr result;
};

/// Takes ownership of `value`, and destroys it with the GIL, since the last reference may go on a worker's thread.
template <typename T>
std::shared_ptr<const T> shareAcrossThreads(T value)
{
    return {new T(std::move(value)), [](const T* owned) {
                const py::gil_scoped_acquire gil;
                delete owned;
            }};
}

/// Names come from files, and need not be UTF-8.
[[nodiscard]] inline py::object getText(const std::string& text)
{
    PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
    if (!decoded)
        throw py::error_already_set();
    return py::reinterpret_steal<py::object>(decoded);
}

template <typename Range, typename Convert>
[[nodiscard]] py::list toList(const Range& range, const Convert& convert)
{
    py::list list;
    for (const auto& element : range)
        list.append(convert(element));
    return list;
}

[[nodiscard]] inline py::list getTexts(const std::vector<std::string>& texts)
{
    return toList(texts, getText);
}

} // namespace taskscape
