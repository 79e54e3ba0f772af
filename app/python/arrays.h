#pragma once

#include "core/analysis/options.h"
#include "core/import/input_table.h"

#include <pybind11/pybind11.h>

namespace taskscape {

namespace py = pybind11;

using GivenArray = StoredArray;

/// On the buffer's own memory, which it keeps alive. `bytes` are those of an array of this NumPy type and shape.
[[nodiscard]] GivenArray borrowedArray(const std::string& key, const py::buffer& bytes, const std::string& type,
                                       const std::vector<Index>& shape, bool isFortran);
/// `codes` has each row's place among the texts, as int32. Nothing stands for an empty cell.
[[nodiscard]] GivenArray textArray(const std::string& key, const std::vector<std::optional<std::string>>& texts,
                                   const py::buffer& codes);
/// From the parts of SciPy's CSR matrix.
[[nodiscard]] GivenArray compressedRows(const std::string& key, Index rows, Index columns, const GivenArray& data,
                                        const GivenArray& indices, const GivenArray& starts);

/// An array whose rows are read on demand. `readRows` takes a list of ascending row indices and returns a borrowed
/// array of those rows. Worker threads call it, with the GIL.
[[nodiscard]] GivenArray makeDeferredArray(const std::string& key, const std::string& type,
                                           const std::vector<Index>& shape, const py::function& readRows);
/// Image files of about these sizes in bytes. `readFile` takes a row index and returns bytes; it is called likewise.
[[nodiscard]] GivenArray makeImageArray(const std::string& key, const std::vector<std::uint64_t>& fileSizes,
                                        const py::function& readFile);
/// A column that is reported as unused. `problem` continues a sentence that starts with the key.
[[nodiscard]] GivenArray makeUnsupportedArray(const std::string& key, Index rowCount, const std::string& problem);

/// With uint8 as it is. Throws InputError unless it holds finite numbers.
[[nodiscard]] Features numbersIn(const GivenArray& array);

/// A file, or else arrays as a file might hold them, with or without a data frame's columns.
struct GivenTask {
    std::string name;
    std::string path;
    std::vector<GivenArray> arrays;
    std::vector<GivenArray> columns;
    Settings reading;
};

[[nodiscard]] InputPtr loadTaskInput(const GivenTask& task, const Progress& progress,
                                     const std::optional<Schema>& prior = {});

/// Under one schema for them all. `prior` is a library's.
[[nodiscard]] std::vector<NamedDataset> importTasks(const std::vector<GivenTask>& tasks, const Progress& progress,
                                                    const std::optional<Schema>& prior = {});

} // namespace taskscape
