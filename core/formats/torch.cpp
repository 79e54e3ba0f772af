#include "core/base/errors.h"
#include "core/formats/collection.h"
#include "core/formats/little_endian.h"
#include "core/formats/named_types.h"
#include "core/formats/python_arrays.h"

namespace taskscape {

using namespace std::string_view_literals;

// Pickles of a magic number, a version, the system, the object and its storages' keys; then each storage, after its
// count of elements.
LegacyTorchFile::LegacyTorchFile(const Blob& file, const std::string& source, const Progress& progress)
{
    while (m_pickles.size() < 5)
        m_pickles.emplace_back(m_pickles.empty() ? file : m_pickles.back().rest(), source, progress);
    std::map<std::string_view, Index> elementBytes;
    for (const PythonValue* storage : getPickle().persistentIds())
        elementBytes[(*storage)[2].text] = getNamedType(getStorageDtype((*storage)[1].text)).bytes;
    Blob rest = m_pickles[4].rest();
    for (const PythonValue* key : m_pickles[4].root().items) {
        const std::uint64_t count = littleEndian(rest.bytes.substr(0, 8));
        const Index element = elementBytes[key->text];
        if (rest.bytes.size() < 8 || element == 0 || count > (rest.bytes.size() - 8) / element)
            throw InputError("{} is cut short, or holds tensors that are not real numbers. Save it again.", source);
        m_storages[key->text] = rest.slice(8, count * element);
        rest = rest.slice(8 + count * element, std::string_view::npos);
    }
}

Input LegacyTorchFile::openStorage(std::string_view key) const
{
    return Input::ofBlob(getPickle().source(), m_storages.contains(key) ? m_storages.at(key) : Blob());
}

std::optional<Contents> openPickle(const Input& input, std::string_view start, const ReadContext& reading)
{
    // Protocols 0 and 1 have no mark, but start with a dictionary, a list, an object or a NumPy array.
    const bool isMarked = start.size() > 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
    if (!isMarked &&
        std::ranges::none_of(std::array{"(dp0\n"sv, "(dp1\n"sv, "(lp0\n"sv, "}q\x00"sv, "}q\x01"sv, "]q\x00"sv,
                                        "cnumpy."sv, "(cnumpy."sv, "ccopy_reg\n"sv, "cposix\n"sv, "cos\n"sv},
                             [&](std::string_view opening) { return start.starts_with(opening); }))
        return std::nullopt;
    const Blob file = input.whole(reading.progress);
    if (start.substr(0, 24).contains("\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19")) {
        const LegacyTorchFile legacy(file, input.source, reading.progress);
        return pythonContents(
            legacy.getPickle(), [&](std::string_view key) { return legacy.openStorage(key); }, reading);
    }
    return withCifarImages(pythonContents(Pickle(file, input.source, reading.progress), {}, reading), input, reading);
}

// A zip archive of NAME/data.pkl, and NAME/data/KEY for each storage.
std::optional<Contents> openTorchArchive(const Collection& collection, const ReadContext& reading)
{
    const auto& members = collection.members;
    const auto pickled =
        std::ranges::find_if(members, [](const Member& member) { return member.name.ends_with("/data.pkl"); });
    if (pickled == members.end())
        return std::nullopt;
    const std::string directory = pickled->name.substr(0, pickled->name.size() - "data.pkl"sv.size());
    std::map<std::string_view, const Member*> byName;
    for (const Member& member : members)
        byName[member.name] = &member;
    if (!byName.contains(directory + "version"))
        return std::nullopt;
    if (const auto order = byName.find(directory + "byteorder");
        order != byName.end() && order->second->open().start(3) == "big")
        throw InputError("{} was saved on a big-endian machine. Load and save it again on this one.",
                         collection.source);
    const auto storage = [&](std::string_view key) {
        const auto found = byName.find(fmt::format("{}data/{}", directory, key));
        if (found == byName.end())
            throw InputError("{} is damaged: a tensor's values are missing. Save it again.", collection.source);
        return found->second->open();
    };
    return pythonContents(Pickle(pickled->open().whole(reading.progress), collection.source, reading.progress), storage,
                          reading);
}

} // namespace taskscape
