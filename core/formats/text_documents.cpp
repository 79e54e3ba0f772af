#include "core/formats/text_documents.h"

#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/image_folder.h"
#include "core/formats/key_words.h"
#include "core/formats/text_lines.h"

#include <map>
#include <set>

namespace taskscape {
namespace {

TableColumn makeDocumentColumn(TextEncoder texts)
{
    return {
        .name = "text", .type = ColumnType::Text, .texts = std::move(texts).finish(), .declaredRole = ColumnRole::Text};
}

/// Whether most bytes are letters, as they are not in a table of numbers.
bool isProseFile(const Member& member, const Progress& progress)
{
    constexpr std::size_t examinedBytes = 4096;
    const Blob contents = member.open().whole(progress);
    const std::string_view start = contents.bytes.substr(0, examinedBytes);
    const auto isLetter = [](unsigned char byte) { return byte >= 0x80 || std::isalpha(byte) != 0; };
    return isText(start) && 2 * std::ranges::count_if(start, isLetter) > std::ssize(start);
}

/// The small files that are named *.txt or by a number, at the depth that most of those have.
std::vector<const Member*> listDocuments(const Collection& collection)
{
    constexpr std::uint64_t maxDocumentBytes = 16 << 20;
    std::map<Index, std::vector<const Member*>> filesByDepth;
    for (const Member& member : collection.members) {
        if (member.size <= maxDocumentBytes &&
            (lowerCase(member.name).ends_with(".txt") || parseNumber<Index>(member.fileName())))
            filesByDepth[std::ranges::count(member.name, '/')].push_back(&member);
    }
    if (filesByDepth.empty())
        return {};
    return std::ranges::max(filesByDepth | std::views::values, {}, &std::vector<const Member*>::size);
}

/// That of the directory above the class's, or empty.
std::string getDocumentSplit(const Member* document)
{
    const std::vector<std::string> path = listParentDirectories(*document);
    return path.size() < 2 ? "" : splitOfKey(path[path.size() - 2]);
}

} // namespace

std::optional<Contents> openDocumentDirectory(const Collection& collection, const ReadContext& reading)
{
    // Fewer files are more likely to be one dataset each.
    constexpr Index minDocumentCount = 20;
    constexpr Index probedCount = 9;
    std::vector<const Member*> documents = listDocuments(collection);
    if (std::ssize(documents) < minDocumentCount ||
        2 * std::ranges::count_if(spreadIndices(std::ssize(documents), probedCount), [&](auto index) {
            return isProseFile(*documents[index], reading.progress);
        }) < probedCount)
        return std::nullopt;
    Contents contents;
    if (const Index otherCount = std::ssize(collection.members) - std::ssize(documents); otherCount > 0)
        contents.diagnostics.push_back(makeInfo(
            "unused-files", counted(otherCount, "other file", "other files") + " not used", {.rowCount = otherCount}));
    const auto splits = documents | std::views::transform(getDocumentSplit) | std::ranges::to<std::set>();
    contents.split = chooseImageSplit({splits.begin(), splits.end()}, reading.options, collection.source);
    std::erase_if(documents, [&](const Member* document) { return getDocumentSplit(document) != contents.split; });
    std::ranges::sort(documents, naturalLess, &Member::name);

    std::vector<std::string> bodies(documents.size());
    parallelChunks(std::ssize(documents), 64, [&](Index first, Index count) {
        for (Index index = first; index < first + count; ++index)
            bodies[index] = trimmed(wholeText(documents[index]->open(), reading.progress).bytes, " \t\r\n");
    });
    TextEncoder texts;
    TextEncoder classes;
    for (std::size_t index = 0; index < documents.size(); ++index) {
        texts.append(std::exchange(bodies[index], {}));
        const std::vector<std::string> path = listParentDirectories(*documents[index]);
        if (path.empty() ||
            std::ranges::contains(std::array{"unsup", "unlabeled", "unlabelled"}, lowerCase(path.back())))
            classes.appendMissing();
        else
            classes.append(path.back());
    }
    contents.table = {std::ssize(documents), {makeDocumentColumn(std::move(texts))}};
    if (Labels labels = std::move(classes).finish(); labels.names.size() > 1)
        contents.table->columns.push_back(
            {.name = "label", .type = ColumnType::Text, .texts = std::move(labels), .declaredRole = ColumnRole::Label});
    return contents;
}

std::optional<Contents> openFastText(const Input& input, std::string_view start, const ReadContext& reading)
{
    constexpr std::string_view prefix = "__label__";
    if (!start.starts_with(prefix))
        return std::nullopt;
    const Blob file = wholeText(input, reading.progress);
    TextEncoder texts;
    TextEncoder labels;
    Index rowCount = 0;
    bool isMultiLabel = false;
    for (const auto range : std::views::split(file.bytes, '\n')) {
        std::string_view line = trimmed(std::string_view(range), " \t\r");
        if (line.empty())
            continue;
        std::vector<std::string_view> tags;
        while (line.starts_with(prefix)) {
            const std::size_t end = std::min(line.find_first_of(" \t,"), line.size());
            tags.push_back(line.substr(prefix.size(), end - prefix.size()));
            line.remove_prefix(std::min(line.find_first_not_of(" \t,", end), line.size()));
        }
        isMultiLabel |= tags.size() > 1;
        if (tags.empty())
            labels.appendMissing();
        else
            labels.append(fmt::format("{}", fmt::join(tags, std::string(1, tagSeparator))));
        texts.append(line);
        ++rowCount;
    }
    TableColumn label{.name = "label",
                      .type = isMultiLabel ? ColumnType::TagList : ColumnType::Text,
                      .texts = std::move(labels).finish(),
                      .declaredRole = ColumnRole::Label};
    return Contents{.table = Table{rowCount, {makeDocumentColumn(std::move(texts)), std::move(label)}}};
}

} // namespace taskscape
