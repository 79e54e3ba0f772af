#pragma once

#include "core/formats/python_arrays.h"

namespace taskscape {

/// Turns one value of a pickle into an array. python_decoder.cpp has Python's and NumPy's types, python_tensors.cpp
/// PyTorch's, and python_sparse.cpp SciPy's.
class PythonArrayDecoder {
public:
    using Values = std::vector<const PythonValue*>;

    PythonArrayDecoder(const Pickle& pickle, const StorageFinder& storages, Progress progress);

    /// The array has no key. Returns nothing if `value` is not one array, and an unsupported type if it is an array
    /// of a kind that cannot be read. Throws InputError if it is damaged.
    [[nodiscard]] std::optional<StoredArray> decode(const PythonValue& value, int depth);
    /// The same for a value that must be an array.
    [[nodiscard]] StoredArray decodeRequired(const PythonValue& value, int depth);

    /// Throws InputError past the limits: shared values let a small file encode a huge tree, and a cycle an endless
    /// one.
    void countVisits(int depth, std::size_t count = 1);
    [[noreturn]] void throwMismatch() const;

    /// Of a list, a tuple, or a NumPy array of objects; otherwise null.
    [[nodiscard]] static const Values* findItems(const PythonValue& value);
    [[nodiscard]] const std::string& getSource() const { return m_pickle.source(); }

private:
    [[nodiscard]] std::vector<Index> readExtents(const PythonValue& tuple) const;
    [[nodiscard]] std::optional<StoredArray> decodeSequence(const PythonValue& value, int depth);
    [[nodiscard]] std::optional<StoredArray> stackItems(const Values& items, int depth);
    [[nodiscard]] StoredArray decodeRange(const PythonValue& call) const;
    /// `axisOrder` lists, for each axis of the result, its axis in `storedShape`, which is in C order.
    [[nodiscard]] StoredArray decodeBuffer(const std::vector<Index>& storedShape, const PythonValue& type,
                                           const PythonValue& bytes, bool isFortran,
                                           const std::vector<Index>& axisOrder = {}) const;
    [[nodiscard]] std::optional<StoredArray> decodeNumpy(const PythonValue& value) const;

    /// `call` holds the arguments of the PyTorch function `function`.
    [[nodiscard]] std::optional<StoredArray> decodeTensor(std::string_view function, const PythonValue& call,
                                                          int depth);
    [[nodiscard]] StoredArray decodeStridedTensor(const PythonValue& call, std::string_view dtype);
    [[nodiscard]] StoredArray decodeQuantizedTensor(const PythonValue& call, int depth);
    [[nodiscard]] StoredArray decodeSparseTensor(const PythonValue& call, int depth);

    [[nodiscard]] StoredArray decodeScipySparse(const PythonValue& object, int depth);
    [[nodiscard]] double decodeScalar(const PythonValue& value, int depth);

    const Pickle& m_pickle;
    const StorageFinder& m_storages;
    Progress m_progress;
    std::size_t m_remainingVisits;
};

} // namespace taskscape
