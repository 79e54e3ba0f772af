#pragma once

#include "core/store/input.h"

#include <deque>
#include <vector>

namespace taskscape {

/// A value in a pickle. What Python would make by calling something is only a record of that call.
struct PythonValue {
    enum class Kind { None, Integer, Real, Text, Bytes, List, Tuple, Dictionary, Global, Object, Persistent };
    Kind kind = Kind::None;
    std::int64_t integer = 0;
    double real = 0;
    /// Of a Text or Bytes; "module.name" for a Global, and for the callable of an Object.
    std::string_view text = {};
    /// Of a List or Tuple; keys and values in turn for a Dictionary; the arguments of an Object or a Persistent.
    std::vector<const PythonValue*> items = {};
    /// What was put in an Object afterwards: its state, and entries as for a List or a Dictionary.
    const PythonValue* state = nullptr;
    std::vector<const PythonValue*> entries = {};

    [[nodiscard]] bool isSequence() const { return kind == Kind::List || kind == Kind::Tuple; }
    [[nodiscard]] bool isString() const { return kind == Kind::Text || kind == Kind::Bytes; }
    [[nodiscard]] bool isNumber() const { return kind == Kind::Integer || kind == Kind::Real; }
    [[nodiscard]] double number() const { return kind == Kind::Real ? real : static_cast<double>(integer); }
    /// None if there is no such item.
    [[nodiscard]] const PythonValue& operator[](std::size_t index) const;
    /// A Dictionary's value for this key, or an Object's attribute. None if there is none.
    [[nodiscard]] const PythonValue& getMember(std::string_view name) const;
    [[nodiscard]] bool hasMember(std::string_view name) const { return getMember(name).kind != Kind::None; }
};

/// Reads one pickle, of protocol 0 to 5, as data: nothing is imported and nothing is called.
/// joblib's arrays, whose bytes lie between the opcodes, become the values that NumPy itself would have pickled.
/// The values may refer to each other in cycles. Throws InputError if it is damaged.
class Pickle {
public:
    Pickle(Blob blob, std::string source, const Progress& progress);
    Pickle(const Pickle&) = delete;
    Pickle& operator=(const Pickle&) = delete;
    ~Pickle() = default;

    [[nodiscard]] const PythonValue& root() const { return *m_root; }
    [[nodiscard]] const std::string& source() const { return m_source; }
    /// The bytes after it.
    [[nodiscard]] const Blob& rest() const { return m_blob; }
    /// What each Persistent names.
    [[nodiscard]] std::vector<const PythonValue*> persistentIds() const;
    /// In bytes.
    [[nodiscard]] std::size_t size() const { return m_blob.bytes.data() - m_start; }
    /// The bytes of a value, in a form that outlives this.
    [[nodiscard]] Blob keep(std::string_view bytes) const { return {bytes, m_storage}; }

private:
    class Machine;
    struct Storage {
        std::shared_ptr<const void> file;
        std::deque<std::string> decoded;
    };

    Blob m_blob;
    const char* m_start = m_blob.bytes.data();
    std::string m_source;
    std::shared_ptr<Storage> m_storage;
    std::deque<PythonValue> m_values;
    const PythonValue* m_root = nullptr;
};

} // namespace taskscape
