// Splits an input into members, and mutates one of them. Nearly every change to the bytes of JSON is a syntax error, so
// JSON is mostly mutated as a tree.

#include "tests/fuzz/members.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t maxSize);

namespace taskscape::test {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view memberMarker = "\n==> ";

void mutateBytes(std::string& bytes, std::size_t maxGrowth)
{
    const std::size_t size = bytes.size();
    bytes.resize(size + maxGrowth + 1);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

/// A descendant of `root`. Each level is left at random, so that a long vocabulary does not take most mutations.
Json& chooseNode(Json& root, std::minstd_rand& random)
{
    if (!root.is_structured() || root.empty())
        return root;
    Json& child = *std::next(root.begin(), static_cast<std::ptrdiff_t>(random() % root.size()));
    return random() % 6 == 0 ? child : chooseNode(child, random);
}

void mutateJson(Json& root, std::minstd_rand& random)
{
    static const Json boundaryNumbers =
        Json::parse("[0, 1, -1, 2, 3, 255, 4096, 65536, 2147483647, -2147483648, 4294967296, 9223372036854775807, "
                    "-9223372036854775808, 18446744073709551615, 0.5, 1e-300, 1e300, -1e300]");
    static const Json emptyValues = Json::parse(R"([null, true, false, 0, "", [], {}, [[]], [null]])");
    Json& node = chooseNode(root, random);
    const auto choice = random() % 8;
    if (choice == 0)
        node = emptyValues[random() % emptyValues.size()];
    else if (choice == 1)
        node = Json(chooseNode(root, random));
    else if (node.is_number())
        node = boundaryNumbers[random() % boundaryNumbers.size()];
    else if (node.is_string())
        mutateBytes(node.get_ref<std::string&>(), 16);
    else if (node.is_structured() && !node.empty())
        node.erase(std::next(node.begin(), static_cast<std::ptrdiff_t>(random() % node.size())));
    else
        node = node != true;
}

} // namespace

std::vector<FuzzMember> splitMembers(std::string_view input)
{
    std::vector<FuzzMember> members;
    for (std::string name;;) {
        const std::size_t start = input.find(memberMarker);
        const std::size_t end = start == std::string_view::npos ? start : input.find('\n', start + 1);
        const std::string_view bytes = input.substr(0, end == std::string_view::npos ? end : start);
        if (!name.empty() || !bytes.empty())
            members.push_back({name, std::string(bytes)});
        if (end == std::string_view::npos)
            return members;
        name = input.substr(start, end - start).substr(memberMarker.size());
        input.remove_prefix(end + 1);
    }
}

} // namespace taskscape::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t maxSize, unsigned seed)
{
    using namespace taskscape::test;
    std::minstd_rand random(seed);
    std::vector<FuzzMember> members = splitMembers({reinterpret_cast<const char*>(data), size});
    if (members.empty() || random() % 10 == 0)
        return LLVMFuzzerMutate(data, size, maxSize);

    std::string& bytes = members[random() % members.size()].bytes;
    if (Json json = Json::parse(bytes, nullptr, false); json.is_structured() && random() % 8 != 0) {
        mutateJson(json, random);
        bytes = json.dump(-1, ' ', false, Json::error_handler_t::replace);
    } else {
        mutateBytes(bytes, 256);
    }
    std::string output;
    for (const FuzzMember& member : members)
        output += member.name.empty() ? member.bytes : std::string(memberMarker) + member.name + '\n' + member.bytes;
    return output.copy(reinterpret_cast<char*>(data), maxSize);
}
