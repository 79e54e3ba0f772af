#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/collection.h"
#include "core/formats/missing_split.h"
#include "core/formats/text_lines.h"

namespace taskscape {
namespace {

/// A row is all the red, then the green, then the blue.
constexpr Index cifarSide = 32;
constexpr Index cifarBytes = 3 * cifarSide * cifarSide;

std::string_view withoutBin(std::string_view name)
{
    return name.substr(0, name.size() - (name.ends_with(".bin") ? 4 : 0));
}

/// "train", "test", or nothing if it is no batch's name.
std::string splitOfBatch(std::string_view fileName)
{
    const std::string_view name = withoutBin(fileName);
    return name.starts_with("data_batch_") || name == "train" ? "train"
           : name == "test_batch" || name == "test"           ? "test"
                                                              : "";
}

void appendArrays(Contents& contents, const Contents& more)
{
    contents.arrays.append_range(more.arrays);
}

void addClassNames(Contents& contents, const Member& member, const ReadContext& reading)
{
    const std::string_view name = member.fileName();
    if (name == "batches.meta" || name == "meta")
        appendArrays(contents, openContents(member.open(), {{}, reading.progress, reading.depth + 1}));
    if (name == "batches.meta.txt" || name == "fine_label_names.txt" || name == "coarse_label_names.txt") {
        std::vector<std::string> names = splitText(wholeText(member.open(), reading.progress).bytes, "\r\n");
        if (!names.empty())
            contents.arrays.push_back(
                heldTexts(name.starts_with("batches") ? "label_names" : std::string(name.substr(0, name.size() - 4)),
                          std::move(names)));
    }
}

/// The numeric arrays that all batches have, one batch after another.
void appendJoined(Contents& contents, const std::vector<Contents>& batches, const std::string& split)
{
    for (const StoredArray& first : batches.front().arrays) {
        std::vector<StoredArray> parts;
        StoredArray joined{split + "/" + first.key, first.shape, first.type};
        for (const Contents& batch : batches) {
            const auto part = std::ranges::find(batch.arrays, first.key, &StoredArray::key);
            if (part != batch.arrays.end() && part->type.isNumber() && !first.shape.empty() &&
                part->rowSize() == first.rowSize())
                parts.push_back(*part);
        }
        if (parts.size() < batches.size())
            continue;
        joined.shape.front() =
            std::transform_reduce(parts.begin(), parts.end(), Index{0}, std::plus(), std::mem_fn(&StoredArray::rows));
        joined.read = [parts] {
            std::vector<Features> rows(parts.size());
            std::ranges::transform(parts, rows.begin(), [](const StoredArray& part) { return part.read().numbers; });
            return Array{rows.size() == 1 ? std::move(rows.front()) : stackRows(rows)};
        };
        contents.arrays.push_back(std::move(joined));
    }
}

} // namespace

std::optional<Contents> openCifarRecords(const Input& input, const ReadContext& reading)
{
    const std::string name = std::filesystem::path(input.source).filename().string();
    const Index labelBytes = name.contains("batch") ? 1 : 2;
    const auto size = static_cast<Index>(input.size.value_or(1));
    if (!name.ends_with(".bin") || size == 0 || size % (labelBytes + cifarBytes) != 0)
        return std::nullopt;
    const Index rows = size / (labelBytes + cifarBytes);
    const StoredArray records =
        rawArray({"records", {rows, labelBytes + cifarBytes}, numpyType("u1")}, input, 0, reading.progress);
    const auto part = [&](std::string key, std::vector<Index> shape, std::int32_t first) {
        StoredArray array{std::move(key), std::move(shape), records.type};
        const Indices columns = indicesFrom(first, array.rowSize());
        array.read = [=] { return Array{records.read().numbers.selectColumns(columns)}; };
        return array;
    };
    const StoredArray images = part("data", {rows, 3, cifarSide, cifarSide}, static_cast<std::int32_t>(labelBytes));
    if (labelBytes == 1)
        return Contents{{images, part("labels", {rows}, 0)}};
    return Contents{{images, part("coarse_labels", {rows}, 0), part("fine_labels", {rows}, 1)}};
}

Contents withCifarImages(Contents contents, const Input& input, const ReadContext& reading)
{
    const auto data = std::ranges::find(contents.arrays, "data", &StoredArray::key);
    const bool isBatch = std::ranges::any_of(
        contents.arrays, [](const StoredArray& array) { return array.key == "labels" || array.key == "fine_labels"; });
    if (!isBatch || data == contents.arrays.end() || data->shape != std::vector{data->rows(), cifarBytes} ||
        data->type.bytes != 1)
        return contents;
    data->shape = {data->rows(), 3, cifarSide, cifarSide};
    for (const char* name : {"batches.meta", "meta"}) {
        const auto path = std::filesystem::path(input.path).replace_filename(name);
        if (std::error_code ignored; reading.depth == 0 && !input.path.empty() && is_regular_file(path, ignored))
            addClassNames(contents, {name, 0, [&] { return Input::ofFile(path); }}, reading);
    }
    return contents;
}

std::optional<Contents> openCifarBatches(const Collection& collection, const ReadContext& reading)
{
    const auto isTelling = [](const Member& member) {
        const std::string_view name = member.fileName();
        return withoutBin(name) == "data_batch_1" || name == "meta" || name == "fine_label_names.txt";
    };
    if (std::ranges::none_of(collection.members, isTelling))
        return std::nullopt;
    std::vector<Member> members = collection.members;
    std::ranges::sort(members, naturalLess, &Member::name);
    const std::string wanted = reading.options.split.empty() ? "train" : lowerCase(reading.options.split);
    std::vector<Contents> batches;
    for (const Member& member : members) {
        if (splitOfBatch(member.fileName()) == wanted)
            batches.push_back(openContents(member.open(), {{}, reading.progress, reading.depth + 1}));
    }
    if (batches.empty() && !reading.options.split.empty())
        throw MissingSplitError("{} has no split \"{}\". CIFAR has train and test.", collection.source, wanted);
    if (batches.empty())
        return std::nullopt;
    Contents contents;
    appendJoined(contents, batches, wanted);
    for (const Member& member : members)
        addClassNames(contents, member, reading);
    contents.split = wanted;
    return contents;
}

} // namespace taskscape
