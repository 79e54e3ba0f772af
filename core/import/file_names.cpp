#include "core/import/file_names.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/contents.h"
#include "core/formats/key_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace taskscape {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// A file name's words, with those that differ between a features file and its labels file left out.
Words stemWords(const fs::path& path, Role role, bool& hasRole)
{
    static const std::set<std::string> formats{"npy",  "npz",  "h5",  "hdf5", "gz",  "ubyte", "idx", "idx1", "idx2",
                                               "idx3", "idx4", "csv", "tsv",  "txt", "pt",    "pth", "mat",  "pkl"};
    Words words = splitWords(path.filename().string());
    std::erase_if(words, [](const std::string& word) { return formats.contains(word); });
    const auto last = std::ranges::find_last(words, role, roleOfWord);
    hasRole = !last.empty();
    if (hasRole)
        words.erase(last.begin());
    return words;
}

/// Whether a file that is named like labels is a dataset of its own, as "clinic_target.csv" may be beside "clinic.csv".
bool holdsFeatures(const fs::path& path)
try {
    constexpr double maxLabelBytes = 256e6;
    const auto isFlag = [](const Features& values) {
        return visitDense([](const auto& matrix) { return (matrix.array() == 0 || matrix.array() == 1).all(); },
                          values.stored);
    };
    const Contents contents = openContents(path);
    if (!contents.table && contents.arrays.size() == 1) {
        const StoredArray& array = contents.arrays.front();
        if (!array.type.isNumber() || array.rowSize() == 1 || array.rows() == 1)
            return false;
        if (array.shape.size() > 2 || array.byteCount() > maxLabelBytes)
            return true;
        // Rows of labels are flags, or probabilities that sum to 1.
        const Matrix values = Features{array.read().numbers.stored}.values();
        return !(values.array().abs() == 1 || values.array() == 0 || values.array().isNaN()).all() &&
               !((values.rowwise().sum().array() - 1).abs() < 1e-3).all();
    }
    if (!contents.table || !contents.arrays.empty())
        return true;
    Index fractionalCount = 0;
    Index numericCount = 0;
    for (const TableColumn& column : contents.table->columns) {
        if (column.numbers && !isFlag(*column.numbers) && roleOfKey(column.name) != Role::Labels) {
            numericCount += column.numbers->width();
            fractionalCount += isWhole(column.numbers->column(0)) ? 0 : 1;
        }
    }
    // Beside an identifier and the label, a labels file may have a few attributes that are whole numbers.
    return numericCount > 3 || (fractionalCount > 0 && contents.table->columnCount() > 2);
} catch (const InputError&) {
    // Reading it as labels reports the cause.
    return false;
}

} // namespace

bool isNamedAsLabels(const fs::path& path)
{
    return roleOfKey(path.stem().string()) == Role::Labels || path.filename() == "metadata.tsv";
}

std::optional<fs::path> labelsFileFor(const fs::path& features)
{
    if (isNamedAsLabels(features))
        return std::nullopt;
    // The Embedding Projector's pair.
    std::error_code ignored;
    if (fs::path metadata = fs::path(features).replace_filename("metadata.tsv");
        features.extension() == ".tsv" && features != metadata && is_regular_file(metadata, ignored))
        return metadata;
    bool hasRole = false;
    const Words stem = stemWords(features, Role::Features, hasRole);
    const Words whole = stemWords(features, Role::Labels, hasRole);
    std::set<std::pair<bool, fs::path>> found;
    for (const auto& entry :
         fs::directory_iterator(features.has_parent_path() ? features.parent_path() : ".", ignored)) {
        const Words other = stemWords(entry.path(), Role::Labels, hasRole);
        if (hasRole && (other == stem || other == whole) && entry.is_regular_file(ignored) &&
            !holdsFeatures(entry.path()))
            found.emplace(entry.path().extension() != features.extension(),
                          features.parent_path() / entry.path().filename());
    }
    return found.empty() ? std::nullopt : std::optional(found.begin()->second);
}

std::string plainName(const fs::path& path)
{
    fs::path name = (fs::absolute(path) / "").lexically_normal().parent_path().filename();
    for (const auto* extension :
         {".gz",      ".bz2",    ".xz",  ".zst",  ".zip",    ".tgz",         ".tar",  ".csv",     ".tsv",
          ".txt",     ".pt",     ".pth", ".pkl",  ".pickle", ".safetensors", ".mat",  ".parquet", ".arrow",
          ".feather", ".libsvm", ".svm", ".json", ".jsonl",  ".ndjson",      ".xlsx", ".arff",    ".tab",
          ".joblib",  ".npz",    ".npy", ".h5",   ".hdf5",   ".hdf",         ".h5ad", ".idx"}) {
        if (lowerCase(name.extension().string()) == extension)
            name = name.stem();
    }
    std::string text = name.string();
    for (const std::string_view ending : {"ubyte", "idx3", "idx2", "images", "imgs", "features", "x"}) {
        const std::size_t kept = text.size() - std::min(text.size(), ending.size() + 1);
        if (kept > 0 && lowerCase(text).ends_with(ending) && std::string_view("-_.").contains(text[kept]) &&
            (ending.size() > 1 || labelsFileFor(path)))
            text.resize(kept);
    }
    return text;
}

std::vector<fs::path> withoutLabelFiles(std::vector<fs::path> paths)
{
    // Only a name that says "labels" is worth a look at the other files' folders.
    if (std::ranges::none_of(paths, isNamedAsLabels))
        return paths;
    std::set<fs::path> partners;
    for (const fs::path& path : paths) {
        if (const auto partner = labelsFileFor(path))
            partners.insert(partner->lexically_normal());
    }
    std::erase_if(paths, [&](const fs::path& path) { return partners.contains(path.lexically_normal()); });
    return paths;
}

std::string unusedName(const std::string& name, const std::function<bool(const std::string&)>& isUsed)
{
    std::string candidate = name;
    for (int copy = 2; isUsed(candidate); ++copy)
        candidate = fmt::format("{} ({})", name, copy);
    return candidate;
}

std::vector<std::string> taskNamesFor(const std::vector<fs::path>& paths, std::vector<std::string> taken)
{
    const std::set<std::string> vague{"train", "test", "t10k", "val", "x", "data", "images", "features"};
    std::vector<std::string> plain(paths.size());
    std::ranges::transform(paths, plain.begin(), plainName);
    const auto findDirectory = [](const fs::path& path) {
        return fs::absolute(path).lexically_normal().parent_path().filename().string();
    };
    std::vector<std::string> names;
    for (std::size_t k = 0; k < paths.size(); ++k) {
        bool needsDirectory = vague.contains(lowerCase(plain[k])) && labelsFileFor(paths[k]);
        for (std::size_t other = 0; other < paths.size(); ++other)
            needsDirectory |= plain[other] == plain[k] && findDirectory(paths[other]) != findDirectory(paths[k]);
        const std::string base = needsDirectory ? findDirectory(paths[k]) + "-" + plain[k] : plain[k];
        names.push_back(unusedName(base, [&](const std::string& name) { return std::ranges::contains(taken, name); }));
        taken.push_back(names.back());
    }
    return names;
}

} // namespace taskscape
