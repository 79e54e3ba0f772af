#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/formats/contents.h"
#include "core/formats/little_endian.h"
#include "core/formats/named_types.h"

#include <nlohmann/json.hpp>

namespace taskscape {
namespace {

/// PyTorch's name for a safetensors type.
std::string toDtypeName(const std::string& name)
{
    static const std::map<std::string, const char*> dtypes{{"BOOL", "bool"},
                                                           {"U8", "uint8"},
                                                           {"I8", "int8"},
                                                           {"U16", "uint16"},
                                                           {"I16", "int16"},
                                                           {"U32", "uint32"},
                                                           {"I32", "int32"},
                                                           {"U64", "uint64"},
                                                           {"I64", "int64"},
                                                           {"F16", "float16"},
                                                           {"BF16", "bfloat16"},
                                                           {"F32", "float32"},
                                                           {"F64", "float64"},
                                                           {"F8_E4M3", "float8_e4m3fn"},
                                                           {"F8_E4M3FNUZ", "float8_e4m3fnuz"},
                                                           {"F8_E5M2", "float8_e5m2"},
                                                           {"F8_E5M2FNUZ", "float8_e5m2fnuz"},
                                                           {"F8_E8M0", "float8_e8m0fnu"}};
    return dtypes.contains(name) ? dtypes.at(name) : name;
}

nlohmann::json parsedShallow(std::string_view text)
{
    const auto isShallow = [](int depth, auto, nlohmann::json& value) {
        // Every number here is a count, so a fraction is made unreadable rather than rounded.
        if (value.is_number_float())
            value = nullptr;
        return depth <= maxNesting;
    };
    return nlohmann::json::parse(text, isShallow, false);
}

} // namespace

// The header's length, the header as JSON, then the values.
std::optional<Contents> openSafetensors(const Input& input, std::string_view start, const ReadContext& reading)
{
    constexpr std::uint64_t maxHeaderBytes = 100'000'000; // The format's own limit.
    if (start.size() < 10 || start[8] != '{' || littleEndian(start.substr(0, 8)) > maxHeaderBytes)
        return std::nullopt;
    const std::uint64_t offset = 8 + littleEndian(start.substr(0, 8));
    if (offset > input.size.value_or(offset))
        input.failAsCutShort();
    Contents contents;
    try {
        const nlohmann::json header = parsedShallow(std::string_view(input.start(offset)).substr(8));
        for (const auto& [key, entry] : header.get_ref<const nlohmann::json::object_t&>()) {
            if (key == "__metadata__") {
                // Its values are strings, so a list of class names is JSON once more.
                for (const auto& [name, text] : entry.get<std::map<std::string, std::string>>()) {
                    const nlohmann::json list = parsedShallow(text);
                    if (list.is_array() && !list.empty() && std::ranges::all_of(list, &nlohmann::json::is_string))
                        contents.arrays.push_back(heldTexts(name, list.get<std::vector<std::string>>()));
                }
                continue;
            }
            const std::string dtype = toDtypeName(entry.at("dtype").get<std::string>());
            const StoredArray array{key, entry.at("shape").get<std::vector<Index>>(), getNamedType(dtype)};
            const auto [begin, end] = entry.at("data_offsets").get<std::pair<Index, Index>>();
            if (std::ranges::any_of(array.shape, [](Index extent) { return extent < 0; }) || begin < 0 || end < begin ||
                (array.type.isNumber() && array.byteCount() != static_cast<double>(end - begin)))
                throw InputError("{} is damaged: the shape and the size of {} disagree. Save it again.", input.source,
                                 key);
            contents.arrays.push_back(
                decodeNamedType(rawArray(array, input, offset + begin, reading.progress), dtype, input.source));
        }
    } catch (const nlohmann::json::exception&) {
        throw InputError("{} is cut short or damaged: its safetensors header cannot be read. Save it again.",
                         input.source);
    }
    return contents;
}

} // namespace taskscape
