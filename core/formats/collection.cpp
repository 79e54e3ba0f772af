#include "core/formats/collection.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/key_words.h"
#include "core/formats/text_documents.h"
#include "core/formats/unsupported_formats.h"

namespace taskscape {
namespace {

bool isAboutTheData(const Member& member)
{
    const std::string name = lowerCase(member.fileName());
    return member.size == 0 || name.starts_with("readme") || name.starts_with("licen") || name.starts_with("index") ||
           std::ranges::any_of(std::array{".md", ".pdf", ".html", ".names", ".py", ".ipynb", ".yaml", ".part"},
                               [&](const char* ending) { return name.ends_with(ending); });
}

/// A .json file describes the data if it has one of the conventional names, or a file of another format is larger.
void removeJsonDescriptions(std::vector<Member>& members)
{
    const auto isJson = [](const Member& member) {
        return lowerCase(member.name).ends_with(".json") && !member.fileName().starts_with("part-");
    };
    std::uint64_t maxOtherSize = 0;
    for (const Member& member : members)
        maxOtherSize = std::max(maxOtherSize, isJson(member) ? 0 : member.size);
    std::erase_if(members, [&](const Member& member) {
        constexpr std::array conventionalNames{"config.json",           "croissant.json",    "datapackage.json",
                                               "dataset-metadata.json", "dataset_dict.json", "dataset_info.json",
                                               "dataset_infos.json",    "schema.json",       "state.json"};
        return isJson(member) &&
               (member.size < maxOtherSize || std::ranges::contains(conventionalNames, lowerCase(member.fileName())));
    });
}

std::vector<std::string> getNames(const std::vector<Member>& members)
{
    std::vector<std::string> names(members.size());
    std::ranges::transform(members, names.begin(), &Member::name);
    return names;
}

Contents openChosenMember(Collection collection, const ReadContext& reading)
{
    std::vector<Member>& members = collection.members;
    const std::string& requested = reading.options.member;
    const std::string all = listed(getNames(members));
    // In "book.xlsx/Sheet1", the part after the file's name chooses within that file.
    std::string innerMember;
    const auto isRequested = [&](const Member& member) {
        for (const std::string_view name : {std::string_view(member.name), member.fileName()}) {
            if (requested.starts_with(fmt::format("{}/", name))) {
                innerMember = requested.substr(name.size() + 1);
                return true;
            }
        }
        return member.name == requested || member.name.ends_with("/" + requested);
    };
    if (std::ranges::any_of(members, isRequested)) {
        std::erase_if(members, std::not_fn(isRequested));
    } else {
        std::erase_if(members, isAboutTheData);
        removeJsonDescriptions(members);
        if (auto contents = openJsonShards(collection, reading))
            return std::move(*contents);
        // A sheet or a key of the only file needs no file name before it.
        const std::string name = members.size() == 1 ? lowerCase(members.front().name) : "";
        if (name.ends_with(".xlsx") || name.ends_with(".json"))
            innerMember = requested;
        else if (!requested.empty())
            members.clear();
    }
    if (members.empty())
        throw InputError("{} holds no {}{}.", collection.source,
                         requested.empty() ? "images and no dataset" : fmt::format("file \"{}\"", requested),
                         all.empty() ? "" : ". It holds " + all);
    rejectUnsupportedMembers(members, reading.progress);
    const std::string split = reading.options.split.empty() ? "train" : splitOfWord(lowerCase(reading.options.split));
    const auto isOfSplit = [&](const Member& member) { return !split.empty() && splitOfKey(member.name) == split; };
    if (std::ranges::any_of(members, isOfSplit))
        std::erase_if(members, std::not_fn(isOfSplit));
    if (members.size() > 1)
        throw InputError("{} holds several files that could be datasets: {}. Give each by its own name, or choose one "
                         "with {}.",
                         collection.source, listed(getNames(members)), citeOption("member", "NAME"));
    ReadContext inner = makeMemberReading(reading, collection.source);
    inner.options.member = innerMember;
    Contents contents = openContents(members.front().open(), inner);
    contents.diagnostics.push_back(makeInfo("member", members.front().name));
    return contents;
}

} // namespace

ReadContext makeMemberReading(const ReadContext& outer, const std::string& source)
{
    constexpr int maxArchives = 3;
    if (outer.depth >= maxArchives)
        throw InputError("{} is within more than {} archives. Unpack it first.", source, maxArchives);
    ReadContext inner = outer;
    inner.options.member.clear();
    ++inner.depth;
    return inner;
}

Contents readContents(Collection collection, const ReadContext& reading)
{
    rejectUnsupportedCollection(collection);
    if (auto contents = openWorkbook(collection, reading))
        return std::move(*contents);
    if (!reading.options.member.empty()) {
        auto contents = openParquetShards(collection, reading);
        return contents ? std::move(*contents) : openChosenMember(std::move(collection), reading);
    }
    for (CollectionReader* reader : {openTorchArchive, openCifarBatches, openWebDataset, openImagesWithMetadata,
                                     openParquetShards, openImageDirectory, openArrayFiles, openDocumentDirectory}) {
        if (auto contents = reader(collection, reading))
            return std::move(*contents);
    }
    return openChosenMember(std::move(collection), reading);
}

} // namespace taskscape
