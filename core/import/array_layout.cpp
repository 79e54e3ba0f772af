#include "core/import/array_layout.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/key_words.h"
#include "core/formats/missing_split.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Arrays = std::vector<const StoredArray*>;

Role getArrayRole(const StoredArray& array)
{
    return roleOfKey(array.key);
}

std::string selectSplit(const StoredArray& array)
{
    return splitOfKey(array.key);
}

Arrays keep(const Arrays& arrays, const std::function<bool(const StoredArray&)>& wanted)
{
    Arrays kept;
    std::ranges::copy_if(arrays, std::back_inserter(kept), [&](const StoredArray* array) { return wanted(*array); });
    return kept;
}

/// Narrows the choice, unless that would leave none.
void prefer(Arrays& arrays, const std::function<bool(const StoredArray&)>& better)
{
    if (Arrays kept = keep(arrays, better); !kept.empty())
        arrays = std::move(kept);
}

std::string describeAll(const Arrays& arrays)
{
    Words texts(arrays.size());
    std::ranges::transform(arrays, texts.begin(), &StoredArray::text);
    return listed(texts);
}

/// "y" beats "y_coarse".
bool hasPlainKey(const StoredArray& array)
{
    return std::ranges::all_of(splitWords(fs::path(array.key).filename().string()), [](const std::string& word) {
        return roleOfWord(word) != Role::Unknown || !splitOfWord(word).empty() || word == "fine";
    });
}

/// By its whole key or, failing that, by its last part.
const StoredArray* findNamed(const Arrays& arrays, std::string_view key)
{
    const std::string wanted = lowerCase(trimmed(key, "/"));
    Arrays found =
        keep(arrays, [&](const StoredArray& array) { return lowerCase("/" + array.key).ends_with("/" + wanted); });
    prefer(found, [&](const StoredArray& array) { return array.key.size() == wanted.size(); });
    prefer(found, [&](const StoredArray& array) { return array.key == key; });
    return found.size() == 1 || (!found.empty() && found.front()->key.size() == wanted.size()) ? found.front()
                                                                                               : nullptr;
}

const StoredArray* named(const Arrays& arrays, std::string_view key, const std::string& source)
{
    const StoredArray* found = findNamed(arrays, key);
    if (!found)
        throw InputError("{} has no array \"{}\". It holds {}.", source, key, describeAll(arrays));
    return found;
}

const StoredArray* theOnly(const Arrays& candidates, std::string_view what, const std::string& source)
{
    if (candidates.size() > 1)
        throw InputError("{}: the {} could be any of {}. Name them with {}.", source, what, describeAll(candidates),
                         citeOption(what));
    return candidates.empty() ? nullptr : candidates.front();
}

const StoredArray* findFeatures(const Arrays& arrays, const ReadOptions& options, const std::string& source)
{
    Arrays candidates = keep(arrays, [](const StoredArray& array) {
        // An array that cannot be opened has no shape, and choosing it reports why.
        if (array.shape.empty())
            return array.type.kind == ElementType::Kind::Unsupported && getArrayRole(array) == Role::Features;
        return !array.type.isText() && (getArrayRole(array) == Role::Features || getArrayRole(array) == Role::Unknown);
    });
    prefer(candidates, [](const StoredArray& array) { return getArrayRole(array) == Role::Features; });
    prefer(candidates, [](const StoredArray& array) { return array.rowSize() != 1; });
    const Arrays texts = keep(arrays, [&](const StoredArray& array) {
        // The last word may be the split, as in "sentences_train".
        const bool isNamedText = std::ranges::any_of(splitWords(array.key), namesTextContent);
        return array.type.isText() && !array.shape.empty() && array.rowSize() == 1 &&
               (getArrayRole(array) == Role::Features || arrays.size() == 1 ||
                (getArrayRole(array) == Role::Unknown && isNamedText));
    });
    if (!texts.empty() && std::ranges::none_of(candidates, [](const StoredArray* array) {
            return getArrayRole(*array) == Role::Features || array->rowSize() != 1;
        }))
        candidates = texts;
    if (candidates.empty())
        throw InputError("{} has no array of features. It holds {}. Save them as \"x\", or name them with {}.", source,
                         arrays.empty() ? "no arrays" : describeAll(arrays), citeOption("features"));
    const std::string wanted = options.split.empty() ? "train" : splitOfWord(lowerCase(options.split));
    const auto isWanted = [&](const StoredArray& array) { return !wanted.empty() && selectSplit(array) == wanted; };
    const bool hasSplits =
        std::ranges::any_of(candidates, [](const StoredArray* array) { return !selectSplit(*array).empty(); });
    if (!options.split.empty() && hasSplits && keep(candidates, isWanted).empty())
        throw MissingSplitError("{} has no split \"{}\". Its features are {}.", source, options.split,
                                describeAll(candidates));
    prefer(candidates, isWanted);
    prefer(candidates, [](const StoredArray& array) { return selectSplit(array).empty(); });
    prefer(candidates, hasPlainKey);
    // AnnData's X beside raw/X, and numpy.savez(file, x, y)
    prefer(candidates, [&](const StoredArray& array) { return array.key == "X" && findNamed(arrays, "raw/X"); });
    prefer(candidates, [&](const StoredArray& array) { return array.key.ends_with("arr_0") && arrays.size() == 2; });
    return theOnly(candidates, "features", source);
}

const StoredArray* findBeside(const Arrays& arrays, const StoredArray& features, Role role, const std::string& source)
{
    const Arrays others = keep(arrays, [&](const StoredArray& array) {
        const bool isUnreadableLabel =
            array.type.kind == ElementType::Kind::Unsupported && getArrayRole(array) == Role::Labels;
        return &array != &features && (!array.shape.empty() || isUnreadableLabel) &&
               selectSplit(array) == selectSplit(features);
    });
    const auto hasEveryRow = [&](const StoredArray& array) { return array.rows() == features.rows(); };
    Arrays candidates = keep(others, [&](const StoredArray& array) {
        return getArrayRole(array) == role && !(array.key == "classes" && array.type.isText() && !hasEveryRow(array));
    });
    if (candidates.empty() && role == Role::Labels)
        candidates = keep(others, [&](const StoredArray& array) {
            return getArrayRole(array) == Role::Unknown && hasEveryRow(array) &&
                   (array.rowSize() == 1 || others.size() == 1);
        });
    prefer(candidates, hasEveryRow);
    prefer(candidates, [&](const StoredArray& array) {
        return fs::path(array.key).parent_path() == fs::path(features.key).parent_path();
    });
    prefer(candidates, hasPlainKey);
    if (role == Role::Weights)
        return candidates.size() == 1 && hasEveryRow(*candidates.front()) && candidates.front()->rowSize() == 1
                   ? candidates.front()
                   : nullptr;
    return theOnly(candidates, "labels", source);
}

/// What tells one kind of labels from another: "coarse" in "y_coarse" and in "coarse_label_names".
Words getQualifiers(const StoredArray& array)
{
    Words words = splitWords(array.key);
    std::erase_if(
        words, [](const std::string& word) { return roleOfWord(word) != Role::Unknown || !splitOfWord(word).empty(); });
    return words;
}

} // namespace

Layout recogniseLayout(const Contents& contents, const ReadOptions& options, const std::string& source)
{
    Arrays arrays(contents.arrays.size());
    std::ranges::transform(contents.arrays, arrays.begin(), [](const StoredArray& array) { return &array; });
    Layout layout{options.features.empty() ? findFeatures(arrays, options, source)
                                           : named(arrays, options.features, source)};
    const std::string split = selectSplit(*layout.features);
    layout.others = keep(arrays, [&](const StoredArray& array) {
        return &array != layout.features && !array.shape.empty() && array.rows() == layout.features->rows() &&
               array.rowSize() == 1 && (selectSplit(array) == split || contents.hasColumns);
    });
    // The label and the weight among a table's columns are inferred with those of the other inputs.
    if (contents.hasColumns)
        return layout;
    if (!options.labels.empty() && options.labels != "none")
        layout.labels = named(arrays, options.labels, source);
    else if (options.labels.empty() && !options.labelColumn.contains(','))
        layout.labels = findNamed(layout.others, options.labelColumn);
    if (!layout.labels && options.labels.empty() && !options.role.contains("=label") &&
        !findNamed(layout.others, options.labelColumn.substr(0, options.labelColumn.find(','))))
        layout.labels = findBeside(arrays, *layout.features, Role::Labels, source);
    layout.weights = findBeside(arrays, *layout.features, Role::Weights, source);
    std::erase_if(layout.others,
                  [&](const StoredArray* array) { return array == layout.labels || array == layout.weights; });
    if (std::ranges::any_of(contents.arrays, [&](const StoredArray& array) {
            return !selectSplit(array).empty() && selectSplit(array) != split;
        }))
        layout.split = split;
    return layout;
}

const StoredArray* classNamesFor(const StoredArray& labels, const Contents& contents)
{
    const auto found = std::ranges::find_if(contents.arrays, [&](const StoredArray& array) {
        const Words words = splitWords(array.key);
        const bool isNames =
            !words.empty() && (words.back() == "classes" || (words.back() == "names" && words.size() > 1));
        return isNames && array.type.isText() && array.rowSize() == 1 &&
               getQualifiers(array) == getQualifiers(labels) &&
               std::ranges::none_of(words, [](const std::string& word) { return roleOfWord(word) == Role::Features; });
    });
    return found == contents.arrays.end() ? nullptr : &*found;
}

} // namespace taskscape
