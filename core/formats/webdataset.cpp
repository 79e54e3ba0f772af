#include "core/formats/webdataset.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/image_annotations.h"
#include "core/formats/image_folder.h"
#include "core/formats/image_formats.h"
#include "core/formats/key_words.h"
#include "core/formats/tar.h"
#include "core/store/compression.h"

#include <map>
#include <ranges>
#include <set>

namespace taskscape {
namespace {

/// The path without the extension of a tar archive; empty if it has none.
std::string_view removeTarExtension(std::string_view path)
{
    for (const std::string_view extension : {".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"}) {
        if (path.ends_with(extension))
            return path.substr(0, path.size() - extension.size());
    }
    return {};
}

/// The path without the shard's number: "a/cats" for "a/cats-003.tar" and "a/cats-003-of-128.tar"; "a" for "a/3.tar".
std::string_view getShardSeries(std::string_view path)
{
    std::string_view series = removeTarExtension(path);
    for (;;) {
        const std::size_t separator = series.find_last_of("-_./");
        const std::string_view word = series.substr(separator + 1);
        if (series.empty() || (word != "of" && !parseNumber<std::uint64_t>(word)))
            return series;
        series = series.substr(0, separator == std::string_view::npos ? 0 : separator);
    }
}

bool isAnyImageName(const std::string& path)
{
    return isImageName(path) || !findUnsupportedFormatByName(path).empty();
}

bool hasSampleSidecars(const Collection& collection)
{
    ImageSelection selection;
    for (const Member& member : collection.members)
        (isImageName(member.name) ? selection.images : selection.otherFiles).push_back(&member);
    return hasSidecars(selection);
}

/// The first members, which cannot be opened. Empty if the file is no tar archive.
Collection listShardStart(const Member& shard, const Progress& progress)
{
    constexpr Index memberCount = 64;
    Collection start;
    if (const Input input = unwrapped(shard.open()); isTarHeader(input.start(512))) {
        for (std::string& path : listFirstTarPaths(input, memberCount, progress))
            start.add({std::move(path), 0, {}});
    }
    return start;
}

/// The members of all `shards`, each named by its shard's path and then its own.
Collection mergeShards(const MemberList& shards, const std::string& source, const Progress& progress)
{
    // More shards than this are opened for each member, to stay within the limit on file descriptors.
    constexpr std::size_t maxOpenShardCount = 32;
    std::vector<Collection> parts(shards.size());
    parallelFor(std::ssize(shards), [&](Index k) {
        std::function<Input()> openShard = shards[k]->open;
        if (shards.size() <= maxOpenShardCount)
            openShard = [input = openShard()] { return input; };
        parts[k] = listTar(openShard, progress);
        for (Member& member : parts[k].members)
            member.name.insert(0, shards[k]->name + "/");
    });
    Collection merged{source};
    for (Collection& part : parts) {
        merged.members.append_range(part.members | std::views::as_rvalue);
        merged.hidden += part.hidden;
    }
    return merged;
}

/// A shard's number is never a directory level. Its series is one if the series differ, as with a tar for each class.
std::vector<std::string> listShardDirectories(const Member& member, bool includesSeries)
{
    std::vector<std::string> directories = listParentDirectories(member);
    const auto shard =
        std::ranges::find_if(directories, [](const std::string& name) { return !removeTarExtension(name).empty(); });
    if (shard == directories.end())
        return directories;
    if (!includesSeries)
        directories.erase(directories.begin(), shard + 1);
    else if (const std::string series(getShardSeries(*shard)); series.empty())
        directories.erase(shard);
    else
        *shard = series;
    return directories;
}

} // namespace

std::optional<Contents> openWebDatasetShard(const Collection& shard, const ReadContext& reading)
{
    if (!reading.options.member.empty() || reading.options.bitDepth == legacyBitDepth || !hasSampleSidecars(shard))
        return std::nullopt;
    return readImageCollection(shard, reading, SidecarUse::Always);
}

std::optional<Contents> openWebDataset(const Collection& collection, const ReadContext& reading)
{
    std::map<std::string, MemberList> splits;
    for (const Member& member : collection.members) {
        if (!removeTarExtension(member.name).empty())
            splits[splitOfKey(member.name)].push_back(&member);
    }
    // Images that were extracted beside their archives are read instead of them.
    if (splits.empty() || reading.options.bitDepth == legacyBitDepth ||
        std::ranges::count_if(collection.members, [](const Member& member) { return isImageName(member.name); }) >=
            minImageCount)
        return std::nullopt;
    const MemberList& largestSplit = *std::ranges::max_element(splits | std::views::values, {}, &MemberList::size);
    const Collection start = listShardStart(*largestSplit.front(), reading.progress);
    const bool isAnnotated = hasSampleSidecars(start);
    // A lone archive of images without annotations is read as any other member is.
    if (!isAnnotated &&
        (largestSplit.size() == 1 || std::ranges::none_of(start.members, isAnyImageName, &Member::name)))
        return std::nullopt;

    const std::string split =
        chooseImageSplit(std::views::keys(splits) | std::ranges::to<std::vector>(), reading.options, collection.source);
    Collection merged = mergeShards(splits[split], collection.source, reading.progress);
    merged.hidden += collection.hidden;
    // The files beside the shards may annotate the images, or else are reported as unused.
    std::ranges::copy_if(collection.members, std::back_inserter(merged.members), [&](const Member& member) {
        return removeTarExtension(member.name).empty() ? !isImageName(member.name)
                                                       : !split.empty() && splitOfKey(member.name).empty();
    });
    // Digits that follow a word are a shard's number in "shard001.tar", but a class in ImageNet's "n01440764.tar".
    std::set<std::string_view> series;
    for (const Member* shard : splits[split])
        series.insert(trimmed(getShardSeries(shard->name), isAnnotated ? "0123456789" : ""));
    auto contents =
        readImageCollection(merged, makeMemberReading(reading, collection.source), SidecarUse::Always,
                            [&](const Member& member) { return listShardDirectories(member, series.size() > 1); });
    if (!contents)
        return std::nullopt;
    contents->diagnostics.push_back(makeInfo("shards", counted(std::ssize(splits[split]), "shard", "shards")));
    if (splits.size() > 1)
        contents->split = split;
    return contents;
}

} // namespace taskscape
