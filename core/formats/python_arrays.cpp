#include "core/formats/python_arrays.h"

#include "core/base/errors.h"
#include "core/formats/python_decoder.h"
#include "core/store/array_views.h"

#include <map>

namespace taskscape {
namespace {

using PythonValues = PythonArrayDecoder::Values;
using StoredArrays = std::vector<StoredArray>;

/// The length of a dataset object: the row count of most of its arrays, or in a tie of the largest. The others hold
/// such things as class names.
Index inferDatasetLength(const StoredArrays& arrays, Index minLength)
{
    std::map<Index, std::pair<int, double>> votes;
    for (const StoredArray& array : arrays) {
        if (array.shape.empty() || array.rows() < minLength)
            continue;
        ++votes[array.rows()].first;
        votes[array.rows()].second += array.byteCount();
    }
    const auto best = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
    return best == votes.end() ? 0 : best->first;
}

bool hasRowCount(const StoredArray& array, Index rowCount)
{
    return !array.shape.empty() && array.rows() == rowCount;
}

class ArrayFinder {
public:
    ArrayFinder(const Pickle& pickle, const StorageFinder& storages, const Progress& progress)
        : m_decoder(pickle, storages, progress)
    {
    }

    /// The arrays in `value`, with keys that start with `key`.
    StoredArrays find(const PythonValue& value, const std::string& key, int depth)
    {
        StoredArrays outer = std::exchange(m_found, {});
        collect(value, key, depth);
        return std::exchange(m_found, std::move(outer));
    }

private:
    static std::string joinKey(const std::string& key, std::string_view name)
    {
        return fmt::format("{}{}{}", key, key.empty() ? "" : "/", name.substr(0, 200));
    }

    void add(const std::string& key, StoredArray array)
    {
        array.key = key.empty() ? "array" : key;
        m_found.push_back(std::move(array));
    }

    void collect(const PythonValue& value, const std::string& key, int depth)
    {
        const std::size_t previousCount = m_found.size();
        const bool isObject = value.kind == PythonValue::Kind::Object;
        if (auto array = m_decoder.decode(value, depth)) {
            add(key, std::move(*array));
        } else if (const PythonValues* items = PythonArrayDecoder::findItems(value)) {
            collectItems(*items, key, depth);
            if (m_found.size() == previousCount && items->size() > 1)
                add(key,
                    {{},
                     {std::ssize(*items)},
                     ElementType::unsupported("is a list of mixed or unknown values. Save it as numbers or as text")});
        } else if (isObject && value.hasMember("dataset") && value.hasMember("indices")) {
            collectSubset(value, key, depth);
        } else if (isObject && value.hasMember("datasets") && value.hasMember("cumulative_sizes")) {
            collectConcatenation(value, key, depth);
        } else if (isObject || value.kind == PythonValue::Kind::Dictionary) {
            const PythonValues& entries = isObject ? value.entries : value.items;
            for (std::size_t index = 0; index + 1 < entries.size(); index += 2) {
                const PythonValue& name = *entries[index];
                collect(*entries[index + 1],
                        name.isString() ? joinKey(key, name.text) : joinKey(key, std::to_string(name.integer)),
                        depth + 1);
            }
            if (value.state)
                collect(*value.state, key, depth + 1);
            if (isObject && m_found.size() == previousCount && !key.empty())
                add(key, {{},
                          {},
                          ElementType::unsupported(fmt::format(
                              "is a pickled {:.100}, which is never run. Save it as an array", value.text))});
        }
    }

    void collectItems(const PythonValues& items, const std::string& key, int depth)
    {
        // A list of (image, label) pairs, or of dictionaries, is its columns.
        const auto isLikeFirst = [&](const PythonValue* item) {
            return item->kind == items.front()->kind && item->items.size() == items.front()->items.size();
        };
        constexpr std::size_t maxSplitCount = 3;
        if (items.size() > maxSplitCount && std::ranges::all_of(items, isLikeFirst) &&
            items.front()->items.size() <= 64 &&
            (items.front()->isSequence() || items.front()->kind == PythonValue::Kind::Dictionary)) {
            PythonValue columns = *items.front();
            std::deque<PythonValue> lists;
            const std::size_t step = columns.kind == PythonValue::Kind::Dictionary ? 2 : 1;
            for (std::size_t k = step - 1; k < columns.items.size(); k += step) {
                m_decoder.countVisits(depth, items.size());
                columns.items[k] = &lists.emplace_back(PythonValue{PythonValue::Kind::List});
                for (const PythonValue* item : items)
                    lists.back().items.push_back(item->items[k]);
            }
            return step == 1 ? collectEach(columns.items, key, depth) : collect(columns, key, depth + 1);
        }
        if (items.size() == 1)
            return collect(*items.front(), key, depth + 1);
        collectEach(items, key, depth);
    }

    void collectEach(const PythonValues& items, const std::string& key, int depth)
    {
        for (std::size_t k = 0; k < items.size(); ++k)
            collect(*items[k], joinKey(key, fmt::format("arr_{}", k)), depth + 1);
    }

    /// torch.utils.data.Subset: the parent's arrays, cut to the rows at `indices`.
    void collectSubset(const PythonValue& subset, const std::string& key, int depth)
    {
        const StoredArray stored = m_decoder.decodeRequired(subset.getMember("indices"), depth);
        if (!stored.type.isNumber() || stored.type.kind == ElementType::Kind::Bool || stored.rowSize() != 1)
            return add(key, makeUnreadableArray({}, "is a Subset whose indices are not a list of integers"));
        const Matrix indices = readArrayValues(stored);
        // As in Python, a negative index counts from the end.
        const double minLength = indices.size() == 0 ? 1 : std::max(indices.maxCoeff() + 1, -indices.minCoeff());
        if (!indices.allFinite() || minLength > std::numeric_limits<std::int32_t>::max())
            m_decoder.throwMismatch();
        const StoredArrays arrays = find(subset.getMember("dataset"), key, depth + 1);
        const Index length = inferDatasetLength(arrays, static_cast<Index>(std::ceil(minLength)));
        if (length == 0 || length > std::numeric_limits<std::int32_t>::max())
            return add(
                key,
                makeUnreadableArray(
                    {}, "is a Subset whose dataset does not hold the rows that it selects. Save the rows as tensors"));
        Indices rows(indices.size());
        std::ranges::transform(indices.reshaped(), rows.begin(), [&](double index) {
            return static_cast<std::int32_t>(static_cast<Index>(index) + (index <= -1 ? length : 0));
        });
        for (const StoredArray& array : arrays)
            m_found.push_back(hasRowCount(array, length) ? selectArrayRows(array, rows, m_decoder.getSource()) : array);
    }

    /// torch.utils.data.ConcatDataset: for each key, the rows of every part in turn.
    void collectConcatenation(const PythonValue& concatenation, const std::string& key, int depth)
    {
        const PythonValues& datasets = concatenation.getMember("datasets").items;
        const PythonValue& ends = concatenation.getMember("cumulative_sizes");
        std::map<std::string, StoredArrays> partsByKey;
        std::map<std::string, StoredArray> metadata;
        for (std::size_t part = 0; part < datasets.size(); ++part) {
            const Index start = part == 0 ? 0 : ends[part - 1].integer;
            if (ends[part].integer < start)
                m_decoder.throwMismatch();
            for (StoredArray& array : find(*datasets[part], key, depth + 1)) {
                const std::string arrayKey = array.key;
                if (hasRowCount(array, ends[part].integer - start))
                    partsByKey[arrayKey].push_back(std::move(array));
                else
                    metadata.try_emplace(arrayKey, std::move(array));
            }
        }
        for (const auto& [arrayKey, parts] : partsByKey) {
            metadata.erase(arrayKey);
            m_found.push_back(
                parts.size() == datasets.size()
                    ? concatenateArrays(parts, m_decoder.getSource())
                    : makeUnreadableArray(arrayKey,
                                          "is in only some parts of a ConcatDataset. Save each part in its own file"));
        }
        for (auto& [arrayKey, array] : metadata)
            m_found.push_back(std::move(array));
    }

    PythonArrayDecoder m_decoder;
    StoredArrays m_found;
};

} // namespace

std::vector<StoredArray> findPythonArrays(const Pickle& pickle, const StorageFinder& storages, const Progress& progress)
{
    return ArrayFinder(pickle, storages, progress).find(pickle.root(), {}, 0);
}

Contents pythonContents(const Pickle& pickle, const StorageFinder& storages, const ReadContext& reading)
{
    StoredArrays arrays = findPythonArrays(pickle, storages, reading.progress);
    if (arrays.empty())
        throw InputError("{} is pickled, and holds no array or tensor{}. Save the features and labels as arrays.",
                         pickle.source(),
                         pickle.root().kind == PythonValue::Kind::Object
                             ? fmt::format(", only a call of {}, which is never run", pickle.root().text.substr(0, 100))
                             : "");
    if (std::ranges::all_of(arrays,
                            [](const StoredArray& array) { return array.type.kind == ElementType::Kind::Unsupported; }))
        throw InputError("{}: {} {}.", pickle.source(), arrays.front().text(), arrays.front().type.problem);
    return {std::move(arrays)};
}

} // namespace taskscape
