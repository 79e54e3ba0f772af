#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/contents.h"
#include "core/formats/sparse.h"
#include "core/formats/text_lines.h"

#include <fast_float/fast_float.h>

namespace taskscape {
namespace {

/// Lines of "label index:value index:value ... # comment". The label may be a list, or be left out.
struct SvmRows {
    std::vector<std::string> labels;
    SparseMatrix matrix{0, 0, {0}, {}, {}};
    /// Where reading stopped, if it did.
    const char* fault = nullptr;

    explicit SvmRows(std::string_view text)
    {
        const char* end = text.data() + text.size();
        const auto isBreak = [](char letter) { return letter == '\n' || letter == '\r'; };
        for (const char* line = text.data(); line != end && !fault;) {
            const char* lineEnd = std::find_if(line, end, isBreak);
            const std::string_view whole(line, lineEnd);
            if (const std::string_view content = trimmed(whole.substr(0, whole.find('#'))); !content.empty())
                readLine(content);
            line = std::find_if_not(lineEnd, end, isBreak);
        }
    }

    void readLine(std::string_view line)
    {
        std::string_view label = line.substr(0, line.find_first_of(" \t"));
        if (label.contains(':'))
            label = {};
        labels.emplace_back(label);
        const char* end = line.data() + line.size();
        const auto isBlank = [](char letter) { return letter == ' ' || letter == '\t'; };
        for (const char* place = line.data() + label.size(); (place = std::find_if_not(place, end, isBlank)) != end;) {
            if (std::string_view(place, end).starts_with("qid:")) {
                place = std::find_if(place, end, isBlank);
                continue;
            }
            std::int32_t index = -1;
            double value = 0;
            const char* colon = std::from_chars(place, end, index).ptr;
            const bool hasIndex = index >= 0 && index < maxColumns && end - colon > 1 && *colon == ':';
            const auto number = hasIndex ? fast_float::from_chars(colon + (colon[1] == '+' ? 2 : 1), end, value)
                                         : fast_float::from_chars_result{place, std::errc::invalid_argument};
            if (number.ec != std::errc() || (number.ptr != end && !isBlank(*number.ptr))) {
                fault = place;
                return;
            }
            matrix.indices.push_back(index);
            matrix.values.push_back(value);
            place = number.ptr;
        }
        matrix.starts.push_back(std::ssize(matrix.indices));
    }
};

/// "+1" and "1.0" are the class "1".
std::string className(std::string_view label)
{
    const auto number = parseNumber<double>(trimmed(label, "+"));
    return number ? fmt::format("{}", *number + 0.0) : std::string(label);
}

void addLabels(Contents& contents, const std::vector<std::string>& texts, const std::string& source)
{
    Labels labels = Labels::fromTexts(texts);
    if (std::ranges::none_of(labels.names, [](const std::string& name) { return name.contains(','); })) {
        for (auto& code : labels.codes)
            code = labels.names[code].empty() ? noLabel : code;
        std::ranges::transform(labels.names, labels.names.begin(), className);
        if (std::ranges::count(labels.codes, noLabel) < std::ssize(texts))
            contents.arrays.push_back(heldLabels("y", Labels::fromCodes(std::move(labels.codes), labels.names)));
        return;
    }
    std::vector<std::string> all;
    Indices rows;
    for (std::int32_t row = 0; row < std::ssize(texts); ++row) {
        std::ranges::transform(splitText(texts[row], ","), std::back_inserter(all), className);
        rows.resize(all.size(), row);
    }
    Labels each = Labels::fromTexts(all);
    const std::vector shape{std::ssize(texts), std::ssize(each.names)};
    requireRoomFor({"y", shape, numpyType("u1")}, source);
    MatrixOf<std::uint8_t> marks = MatrixOf<std::uint8_t>::Zero(shape[0], shape[1]);
    for (std::size_t k = 0; k < rows.size(); ++k)
        marks(rows[k], each.codes[k]) = 1;
    contents.arrays.push_back(heldArray("y", shape, {{std::move(marks)}}));
    contents.arrays.push_back(heldTexts("label_names", std::move(each.names)));
}

} // namespace

std::optional<Contents> openLibsvm(const Input& input, std::string_view start, const ReadContext& reading)
{
    // The last entry may be cut off. A time of day looks like an entry, but not with a label and no separator around.
    const SvmRows first(
        trimmed(start.substr(0, start.size() < 4096 ? start.size() : start.find_last_of(" \t\n")), "\xEF\xBB\xBF"));
    const auto isLabel = [](const std::string& label) {
        return label.find_first_not_of("0123456789+-.,eE") == std::string::npos;
    };
    if (!isText(start) || first.matrix.indices.empty() || (first.fault && first.labels.size() < 2) ||
        !std::ranges::all_of(first.labels, isLabel) || !reading.options.separator.empty())
        return std::nullopt;

    const Blob text = wholeText(input, reading.progress);
    const std::vector<std::string_view> pieces = makePieces(text.bytes);
    std::vector<std::optional<SvmRows>> parts(pieces.size());
    parallelFor(std::ssize(pieces), [&](Index k) {
        reading.progress.throwIfCancelled();
        if (const char* fault = parts[k].emplace(pieces[k]).fault) {
            const std::string_view rest(fault, pieces[k].data() + pieces[k].size());
            throw InputError("{}, line {}: \"{}\" is not index:value with an index below {}. Correct it.", input.source,
                             getLineNumber(text.bytes, fault),
                             rest.substr(0, std::min<std::size_t>(rest.find_first_of(" \t\r\n"), 40)),
                             withCommas(maxColumns));
        }
    });
    const auto matrix = std::make_shared<SparseMatrix>(SparseMatrix{0, 0, {0}, {}, {}});
    const auto entries = std::transform_reduce(parts.begin(), parts.end(), std::size_t{0}, std::plus(),
                                               [](const auto& part) { return part->matrix.indices.size(); });
    matrix->indices.reserve(entries);
    matrix->values.reserve(entries);
    std::vector<std::string> labels;
    for (auto& part : parts) {
        for (std::size_t row = 1; row < part->matrix.starts.size(); ++row)
            matrix->starts.push_back(std::ssize(matrix->indices) + part->matrix.starts[row]);
        matrix->indices.append_range(part->matrix.indices);
        matrix->values.append_range(part->matrix.values);
        std::ranges::move(part->labels, std::back_inserter(labels));
        part.reset();
    }
    if (matrix->indices.empty())
        input.failAsCutShort();
    const auto [least, most] = std::ranges::minmax(matrix->indices);
    const std::int32_t firstIndex = std::min(least, 1);
    for (auto& place : matrix->indices)
        place -= firstIndex;
    matrix->rows = std::ssize(labels);
    matrix->columns = most - firstIndex + 1;

    StoredArray features =
        sparseArray("x", matrix->rows, matrix->columns, false, [matrix] { return std::move(*matrix); }, input.source);
    // Named by their indices, so that files which end at different ones, or start from 0 and 1, still line up.
    features.describe = [firstIndex, last = most](Dataset& dataset) {
        for (std::int32_t index = firstIndex; index <= last; ++index)
            dataset.columns.push_back({fmt::format("index {}", index), true});
    };
    Contents contents{{std::move(features)}};
    addLabels(contents, labels, input.source);
    return contents;
}

} // namespace taskscape
