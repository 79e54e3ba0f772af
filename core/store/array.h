#pragma once

#include "core/data/dataset.h"
#include "core/store/input.h"

namespace taskscape {

struct ElementType {
    enum class Kind { Bool, Unsigned, Signed, Float, BrainFloat, Utf8, Utf32, Unsupported };
    Kind kind = Kind::Unsupported;
    Index bytes = 0;
    bool bigEndian = false;
    /// For an unsupported type: what it is and what to do about it.
    std::string problem = {};

    [[nodiscard]] bool isText() const { return kind == Kind::Utf8 || kind == Kind::Utf32; }
    [[nodiscard]] bool isNumber() const { return !isText() && kind != Kind::Unsupported; }
    [[nodiscard]] static ElementType unsupported(std::string problem)
    {
        return {Kind::Unsupported, 0, false, std::move(problem)};
    }
};

/// A numeric type, or an unsupported one if it has no usual size.
[[nodiscard]] ElementType numberType(ElementType::Kind kind, Index bytes, bool bigEndian = false);
/// From NumPy's name for it, such as "<f4" or "U10".
[[nodiscard]] ElementType numpyType(std::string_view code);

/// An array's contents, with its first axis as the rows and the others flattened in C order.
struct Array {
    /// In the narrowest type that holds them exactly. uint8 has a scale of 1 / 255.
    Features numbers;
    /// For text, and for single integers a row that are too large for a double.
    std::vector<std::string> texts = {};
    /// If there are any, each row's index into `texts`, or `noLabel`.
    Indices codes = {};
};

/// An array in a file, whose contents are read on demand.
struct StoredArray {
    std::string key;
    std::vector<Index> shape;
    ElementType type;
    std::function<Array()> read = {};
    /// Null unless some rows can be had without the rest. It is given them ascending, and outlives the file's handle.
    std::function<Features(const Indices&, const Progress&)> readRows = {};
    /// Adds what else the format knows of these as features, such as their columns. If it sets them, `read` is unused.
    std::function<void(Dataset&)> describe = {};
    /// Whether it is in the caller's memory, where a copy would gain nothing.
    bool isBorrowed = false;

    [[nodiscard]] Index rows() const { return shape.empty() ? 1 : shape.front(); }
    /// Stops growing at 2^62, so that no header can make it overflow.
    [[nodiscard]] Index rowSize() const;
    [[nodiscard]] double byteCount() const;
    /// "x (60000 × 28 × 28)"
    [[nodiscard]] std::string text() const;
};

/// An array that is in memory already.
[[nodiscard]] StoredArray heldArray(std::string key, std::vector<Index> shape, Array contents);
[[nodiscard]] StoredArray heldTexts(std::string key, std::vector<std::string> texts);
[[nodiscard]] StoredArray heldLabels(std::string key, Labels labels);

/// An array that cannot be opened, so that not even its shape is known. It has the shape 0 × 0, which keeps it a
/// candidate for any role. `problem` continues a sentence that starts with the key.
[[nodiscard]] StoredArray makeUnreadableArray(std::string key, std::string problem);

/// Throws InputError, naming `source`, if the array does not fit in memory or has an axis past 2^31.
void requireRoomFor(const StoredArray& array, const std::string& source);

enum class ElementOrder {
    C,
    Fortran,
    /// Each row is contiguous, and in Fortran order within: a MATLAB array whose samples were its last axis.
    FortranRows
};

/// Fills the buffer with all of an array's bytes, or throws InputError.
using ByteReader = std::function<void(void* buffer, std::size_t size)>;

/// Reads raw elements. The array's size must have been checked.
[[nodiscard]] Array decodeArray(const StoredArray& array, const ByteReader& read, ElementOrder order = ElementOrder::C);

/// The array, with its readers set to the raw elements at `offset`.
[[nodiscard]] StoredArray rawArray(const StoredArray& array, const Input& input, std::uint64_t offset,
                                   const Progress& progress, ElementOrder order = ElementOrder::C);

} // namespace taskscape
