#include "core/formats/pickle.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/little_endian.h"

#include <unicode/unistr.h>

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

namespace taskscape {

// The opcodes are those of Python's pickletools.
class Pickle::Machine {
public:
    Machine(Pickle& pickle, const Progress& progress)
        : m_pickle(pickle), m_progress(progress), m_bytes(pickle.m_blob.bytes)
    {
    }

    const PythonValue* run()
    {
        for (std::size_t steps = 1;; ++steps) {
            const auto opcode = static_cast<std::uint8_t>(take(1)[0]);
            if (opcode == '.')
                return pop();
            if (!pushScalar(opcode) && !pushString(opcode) && !build(opcode) && !moveAbout(opcode))
                fail();
            if (steps % (1 << 18) == 0) {
                m_progress.throwIfCancelled();
                requireMemory(static_cast<double>(sizeof(PythonValue) * m_pickle.m_values.size()), m_pickle.m_source,
                              "Save NumPy arrays or tensors instead of Python lists.");
            }
        }
    }

private:
    using Kind = PythonValue::Kind;
    using Items = std::vector<const PythonValue*>;

    [[noreturn]] void fail() const
    {
        throw InputError("{} is cut short or damaged: its pickled data cannot be read. Save it again.",
                         m_pickle.m_source);
    }

    std::string_view take(std::uint64_t count)
    {
        if (count > m_bytes.size())
            fail();
        return std::exchange(m_bytes, m_bytes.substr(count)).substr(0, count);
    }

    std::uint64_t takeUnsigned(std::size_t bytes) { return littleEndian(take(bytes)); }
    std::string_view takeCounted(std::size_t countBytes) { return take(takeUnsigned(countBytes)); }

    std::string_view takeLine()
    {
        const std::string_view line = take(m_bytes.find('\n'));
        take(1);
        return line;
    }

    template <typename Number>
    Number takeWritten()
    {
        const auto number = parseNumber<Number>(trimmed(takeLine(), "L\r"));
        if (!number)
            fail();
        return *number;
    }

    bool push(PythonValue value)
    {
        m_stack.push_back(&m_pickle.m_values.emplace_back(std::move(value)));
        return true;
    }

    bool pushInteger(std::int64_t value) { return push({Kind::Integer, value}); }
    bool pushText(Kind kind, std::string_view text) { return push({kind, 0, 0, text}); }
    bool pushItems(Kind kind, Items items) { return push({kind, 0, 0, {}, std::move(items)}); }
    std::string_view stored(std::string text) { return m_pickle.m_storage->decoded.emplace_back(std::move(text)); }

    [[nodiscard]] PythonValue* top() const
    {
        if (m_stack.empty())
            fail();
        return m_stack.back();
    }

    PythonValue* pop()
    {
        PythonValue* value = top();
        m_stack.pop_back();
        return value;
    }

    Items popMany(std::size_t count)
    {
        if (count > m_stack.size())
            fail();
        Items items(m_stack.end() - static_cast<Index>(count), m_stack.end());
        m_stack.resize(m_stack.size() - count);
        return items;
    }

    Items popToMark()
    {
        if (m_marks.empty())
            fail();
        const std::size_t mark = m_marks.back();
        m_marks.pop_back();
        return popMany(m_stack.size() - mark);
    }

    bool pushSigned(std::string_view bytes)
    {
        // PyTorch's magic number is longer, and only its presence matters.
        if (bytes.size() > 8)
            return push({});
        const auto unused = static_cast<int>(64 - 8 * bytes.size());
        return pushInteger(bytes.empty() ? 0 : static_cast<std::int64_t>(littleEndian(bytes) << unused) >> unused);
    }

    bool pushScalar(std::uint8_t opcode)
    {
        switch (opcode) {
        case 'N':
            return push({});
        case 0x88:
        case 0x89:
            return pushInteger(opcode == 0x88 ? 1 : 0);
        case 'I':
        case 'L':
            return pushInteger(takeWritten<std::int64_t>());
        case 'K':
        case 'M':
            return pushInteger(static_cast<std::int64_t>(takeUnsigned(opcode == 'K' ? 1 : 2)));
        case 'J':
            return pushSigned(take(4));
        case 0x8A:
        case 0x8B:
            return pushSigned(takeCounted(opcode == 0x8A ? 1 : 4));
        case 'F':
            return push({Kind::Real, 0, takeWritten<double>()});
        case 'G':
            return push({Kind::Real, 0, std::bit_cast<double>(std::byteswap(takeUnsigned(8)))});
        default:
            return false;
        }
    }

    /// Protocol 0 writes each byte as the character of that number, or as an escape such as \x00.
    static icu::UnicodeString unescaped(std::string_view line)
    {
        return icu::UnicodeString(line.data(), static_cast<std::int32_t>(std::min<std::size_t>(line.size(), 1 << 30)),
                                  "latin1")
            .unescape();
    }

    static std::string latinBytes(const icu::UnicodeString& text)
    {
        return {text.getBuffer(), text.getBuffer() + text.length()};
    }

    bool pushString(std::uint8_t opcode)
    {
        std::string converted;
        switch (opcode) {
        case 'U':
        case 'C':
            return pushText(Kind::Bytes, takeCounted(1));
        case 'T':
        case 'B':
            return pushText(Kind::Bytes, takeCounted(4));
        case 0x8E:
        case 0x96:
            return pushText(Kind::Bytes, takeCounted(8));
        case 0x8C:
        case 'X':
        case 0x8D:
            return pushText(Kind::Text, takeCounted(opcode == 0x8C ? 1 : opcode == 'X' ? 4 : 8));
        case 'S':
            converted = latinBytes(unescaped(takeLine()));
            return converted.size() >= 2 && pushText(Kind::Bytes, stored(converted.substr(1, converted.size() - 2)));
        case 'V':
            return pushText(Kind::Text, stored(unescaped(takeLine()).toUTF8String(converted)));
        default:
            return false;
        }
    }

    bool pushGlobal(std::string_view module, std::string_view name)
    {
        constexpr std::size_t longestName = 200;
        return pushText(Kind::Global,
                        stored(fmt::format("{}.{}", module.substr(0, longestName), name.substr(0, longestName))));
    }

    bool pushCall(const PythonValue& callable, const PythonValue& arguments)
    {
        // Below protocol 3, bytes are written as text to be encoded.
        if (const std::string_view text = arguments[0].text; callable.text == "_codecs.encode") {
            spend(text.size());
            return pushText(
                Kind::Bytes,
                stored(latinBytes(icu::UnicodeString::fromUTF8(
                    {text.data(), static_cast<std::int32_t>(std::min<std::size_t>(text.size(), 1 << 30))}))));
        }
        // Some instances are written as a call of (class, base class, the base's contents).
        if (callable.text == "copy_reg._reconstructor" || callable.text == "copyreg._reconstructor") {
            spend(arguments[2].items.size());
            return push({Kind::Object, 0, 0, arguments[0].text, {}, nullptr, arguments[2].items});
        }
        spend(arguments.items.size());
        return push({Kind::Object, 0, 0, callable.text, arguments.items});
    }

    /// A remembered value can be used again and again, but what is copied from them stays within the file's size.
    void spend(std::size_t amount)
    {
        m_spent += amount;
        if (m_spent > 2 * m_size)
            fail();
    }

    bool addTo(const Items& items)
    {
        PythonValue& target = *top();
        Items& list = target.kind == Kind::Object ? target.entries : target.items;
        list.append_range(items);
        return true;
    }

    /// An array of objects is a pickle of its own, with its own stack and memo.
    const PythonValue* runNested()
    {
        if (std::exchange(m_isNested, true))
            fail();
        auto outer = std::tuple(std::exchange(m_stack, {}), std::exchange(m_marks, {}), std::exchange(m_memo, {}));
        const PythonValue* value = run();
        std::tie(m_stack, m_marks, m_memo) = std::move(outer);
        m_isNested = false;
        return value;
    }

    /// Replaces joblib's NumpyArrayWrapper by the array whose contents follow it.
    void inlineJoblibArray(PythonValue& wrapper)
    {
        // A dtype's state is (version, byte order, subarray, names, fields, item size or -1, alignment, flags).
        const PythonValue& dtype = wrapper.getMember("dtype");
        if (!dtype.state)
            fail();
        constexpr std::int64_t hasObjectsFlag = 1;
        if ((*dtype.state)[7].integer & hasObjectsFlag) {
            const PythonValue& array = *runNested();
            spend(array.items.size() + array.entries.size());
            wrapper = array;
            return;
        }
        const std::string_view code = dtype[0].text;
        const PythonValue& shape = wrapper.getMember("shape");
        double size = (*dtype.state)[5].number();
        if (size < 0)
            size = parseNumber<int>(code.substr(std::min<std::size_t>(code.size(), 1))).value_or(-1);
        spend(shape.items.size());
        for (const PythonValue* extent : shape.items)
            size *= extent->number();
        if (wrapper.hasMember("numpy_array_alignment_bytes"))
            takeCounted(1);
        if (!(size >= 0 && size <= static_cast<double>(m_bytes.size())))
            fail();
        pushInteger(wrapper.getMember("order").text == "F" ? 1 : 0);
        pushText(Kind::Bytes, take(static_cast<std::uint64_t>(size)));
        const Items contents = popMany(2);
        // The first item, a version number, is never read.
        pushItems(Kind::Tuple, {&dtype, &shape, &dtype, contents[0], contents[1]});
        wrapper = {Kind::Object, 0, 0, "numpy.core.multiarray._reconstruct", {}, pop()};
    }

    bool build(std::uint8_t opcode)
    {
        Items parts;
        switch (opcode) {
        case ']':
        case 0x8F:
            return pushItems(Kind::List, {});
        case '}':
            return pushItems(Kind::Dictionary, {});
        case ')':
        case 0x85:
        case 0x86:
        case 0x87:
            return pushItems(Kind::Tuple, popMany(opcode == ')' ? 0 : opcode - 0x84));
        case 't':
            return pushItems(Kind::Tuple, popToMark());
        case 'l':
        case 0x91:
            return pushItems(Kind::List, popToMark());
        case 'd':
            return pushItems(Kind::Dictionary, popToMark());
        case 'a':
        case 's':
            return addTo(popMany(opcode == 'a' ? 1 : 2));
        case 'e':
        case 'u':
        case 0x90:
            return addTo(popToMark());
        case 'c': {
            const std::string_view module = takeLine();
            return pushGlobal(module, takeLine());
        }
        case 0x93:
            parts = popMany(2);
            return pushGlobal(parts[0]->text, parts[1]->text);
        case 'R':
        case 0x81:
        case 0x92:
            parts = popMany(opcode == 0x92 ? 3 : 2);
            return pushCall(*parts[0], *parts[1]);
        case 'b':
            parts = popMany(1);
            top()->state = parts[0];
            if (top()->kind == Kind::Object && top()->text.ends_with("joblib.numpy_pickle.NumpyArrayWrapper"))
                inlineJoblibArray(*top());
            return true;
        case 'Q':
            return pushItems(Kind::Persistent, popMany(1));
        default:
            return false;
        }
    }

    bool recall(std::uint64_t key)
    {
        const auto found = m_memo.find(key);
        if (found == m_memo.end())
            fail();
        m_stack.push_back(found->second);
        return true;
    }

    bool remember(std::uint64_t key)
    {
        m_memo[key] = top();
        return true;
    }

    bool moveAbout(std::uint8_t opcode)
    {
        switch (opcode) {
        case 0x80:
            return takeUnsigned(1) <= 5;
        case 0x95:
            return !take(8).empty();
        case '(':
            m_marks.push_back(m_stack.size());
            return true;
        case '0':
            return pop() != nullptr;
        case '1':
            popToMark();
            return true;
        case '2':
            m_stack.push_back(top());
            return true;
        case 'g':
            return recall(takeWritten<std::uint64_t>());
        case 'h':
        case 'j':
            return recall(takeUnsigned(opcode == 'h' ? 1 : 4));
        case 'p':
            return remember(takeWritten<std::uint64_t>());
        case 'q':
        case 'r':
            return remember(takeUnsigned(opcode == 'q' ? 1 : 4));
        case 0x94:
            return remember(m_memo.size());
        default:
            return false;
        }
    }

    Pickle& m_pickle;
    const Progress& m_progress;
    std::string_view& m_bytes;
    std::size_t m_size = m_bytes.size();
    std::size_t m_spent = 0;
    bool m_isNested = false;
    std::vector<PythonValue*> m_stack;
    std::vector<std::size_t> m_marks;
    std::unordered_map<std::uint64_t, PythonValue*> m_memo;
};

const PythonValue& PythonValue::operator[](std::size_t index) const
{
    static const PythonValue none;
    return index < items.size() ? *items[index] : none;
}

const PythonValue& PythonValue::getMember(std::string_view name) const
{
    static const PythonValue none;
    const PythonValue& dictionary = kind == Kind::Object && state ? *state : *this;
    // No object that is looked into has more attributes, and the limit keeps repeated searches cheap.
    constexpr std::size_t maxItemCount = 256;
    const std::size_t itemCount =
        dictionary.kind == Kind::Dictionary ? std::min(dictionary.items.size(), maxItemCount) : 0;
    for (std::size_t index = 0; index < itemCount; index += 2) {
        if (dictionary[index].isString() && dictionary[index].text == name)
            return dictionary[index + 1];
    }
    return none;
}

std::vector<const PythonValue*> Pickle::persistentIds() const
{
    std::vector<const PythonValue*> ids;
    for (const PythonValue& value : m_values) {
        if (value.kind == PythonValue::Kind::Persistent)
            ids.push_back(&value[0]);
    }
    return ids;
}

Pickle::Pickle(Blob blob, std::string source, const Progress& progress)
    : m_blob(std::move(blob)), m_source(std::move(source)),
      m_storage(std::make_shared<Storage>(Storage{m_blob.owner, {}})), m_root(Machine(*this, progress).run())
{
}

} // namespace taskscape
