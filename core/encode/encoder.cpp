#include "core/encode/encoder.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/encode/embedding_cache.h"
#include "core/encode/named_encoders.h"
#include "core/import/concatenate_columns.h"

#include <unordered_map>

namespace taskscape {
namespace {

std::vector<Hash> hashInputs(const EncoderBatch& batch)
{
    const ImageShape image = batch.image.value_or(ImageShape());
    std::vector<Hash> keys(batch.size());
    for (Index row = 0; row < batch.size(); ++row)
        keys[row] = !batch.texts.empty() ? computeHash(batch.texts[row])
                                         : computeHash(batch.rows.rowHash(row), batch.rows.valueBytes(),
                                                       batch.rows.scale, batch.rows.offset, image.height, image.width);
    return keys;
}

/// The rows that could not be read or that have a missing value.
Indices findUnusableRows(const FetchedRows& fetched)
{
    Indices rows = fetched.unreadable;
    for (std::int32_t row = 0; row < fetched.features.rows() && !fetched.features.bytes(); ++row) {
        if (!(fetched.features.values(row, 1).array().abs() <= largestValue).all())
            rows.push_back(row);
    }
    std::ranges::sort(rows);
    return rows;
}

} // namespace

Encoder::Encoder(const EncoderOptions& options, const std::string& device, const StageCache* cache,
                 const Progress& progress)
    : m_name(options.name), m_model(loadEncoderModel(options, device, progress))
{
    if (cache && m_model->getInfo().isCached)
        m_cache = std::make_unique<EmbeddingCache>(cache->forNetworks(), m_model->getInfo().hash);
}

Encoder::~Encoder() = default;

std::optional<ModelResize> Encoder::getResize(double crop) const
{
    const EncoderInfo& info = m_model->getInfo();
    std::optional<ModelResize> resize = info.resize;
    if (resize && crop > 0)
        std::tie(resize->height, resize->width) = std::pair(info.image.value().height, info.image.value().width);
    return resize;
}

FeatureSpace Encoder::chooseSpace(std::vector<NamedDataset> datasets, SpaceOptions options) const
{
    const EncoderInfo& info = m_model->getInfo();
    // Image files are decoded straight to the common size, so it follows from the files and not from the reduced size
    // at which their dataset presents them.
    for (NamedDataset& named : datasets) {
        if (const auto fileShape = named.dataset->imageOrigin.fileShape) {
            auto resized = std::make_shared<Dataset>(*named.dataset);
            resized->image = fileShape;
            named.dataset = std::move(resized);
        }
    }
    FeatureSpace space = taskscape::chooseSpace(datasets, options);
    const bool takesText = info.input == EncoderInput::Text;
    if (info.input != EncoderInput::Any &&
        (takesText != space.hasTextColumn() || (info.input == EncoderInput::Images && !space.image)))
        throw InputError("{} takes {}, but {} holds {}. {}", info.title,
                         takesText                            ? "text"
                         : info.input == EncoderInput::Images ? "images"
                                                              : "numbers",
                         datasets.front().dataset->source,
                         space.image ? "images" : datasets.front().dataset->shapeText(),
                         space.image || space.hasTextColumn()
                             ? fmt::format("Choose another, or use {}.", citeOption("encoder", "auto"))
                         : takesText ? fmt::format("Name its text with {}.", citeOption("role", "COLUMN=text"))
                                     : fmt::format("Give flat images their shape with {}.", citeOption("shape")));
    space.encoding = {info.title, info.hash.hex(), 0, m_name, info.revision};
    if (!space.image)
        return space;
    space.pixels = Pixels::Unit;
    if (options.imageSize > 0)
        return space;
    // A function takes images of any size, but a batch has one.
    constexpr Index maxUnknownSize = 224;
    const ImageShape input = info.image.value_or(ImageShape{maxUnknownSize, maxUnknownSize, 3});
    if (info.resize)
        space.image = {input.height, input.width, options.grey ? 1 : input.channels};
    else if (std::max(space.image->height, space.image->width) > input.height &&
             (info.image || info.input == EncoderInput::Any))
        space.image = {input.height, input.width, space.image->channels};
    space.width = space.image->size();
    space.modelResize = getResize(space.crop);
    return space;
}

FeatureSpace Encoder::restoreSpace(FeatureSpace space, const SpaceOptions& options) const
{
    const EncoderInfo& info = m_model->getInfo();
    if (!space.encoding || space.encoding->hash != info.hash.hex())
        throw InputError("{} has changed since the other tasks went through it. Put back the files that they used.",
                         info.title);
    if (space.image && options.imageSize == 0)
        space.modelResize = getResize(space.crop);
    return space;
}

std::vector<Eigen::RowVectorXf> Encoder::encodeBatch(const EncoderBatch& batch, const Indices& skipped,
                                                     const Progress& progress) const
{
    const std::vector<Hash> keys = m_cache ? hashInputs(batch) : std::vector<Hash>();
    std::vector<Eigen::RowVectorXf> rows =
        m_cache ? m_cache->find(keys) : std::vector<Eigen::RowVectorXf>(batch.size());
    Indices pending = indicesBesides(batch.size(), skipped);
    std::erase_if(pending, [&](auto row) { return rows[row].size() > 0; });
    if (pending.empty())
        return rows;
    const MatrixOf<float> features =
        m_model->encode(batch.texts.empty() ? EncoderBatch{{}, batch.rows.selectRows(pending), batch.image}
                                            : EncoderBatch{pick(batch.texts, pending)},
                        progress);
    const std::string& title = m_model->getInfo().title;
    if (features.rows() != std::ssize(pending) || features.cols() == 0)
        throw InputError("{} gives {} × {} features for {}; it must give one row for each.", title, features.rows(),
                         features.cols(), counted(std::ssize(pending), "input", "inputs"));
    if (!features.allFinite())
        throw InputError("{} gives features that are not finite. Check its weights.", title);
    if (m_cache)
        m_cache->insert(pick(keys, pending), features);
    for (Index k = 0; k < features.rows(); ++k)
        rows[pending[k]] = features.row(k);
    return rows;
}

MatrixOf<float> Encoder::encodeStream(Index rowCount, const BatchLoader& loadBatch, const Progress& progress) const
{
    const EncoderInfo& info = m_model->getInfo();
    MatrixOf<float> features(rowCount, 0);
    std::mutex mutex;
    const auto encodeRange = [&](Index first, Index count) {
        Indices skipped;
        const EncoderBatch batch = loadBatch(first, count, skipped);
        const std::vector<Eigen::RowVectorXf> rows = encodeBatch(batch, skipped, progress.silent());
        const std::scoped_lock lock(mutex);
        for (const auto row : indicesBesides(count, skipped)) {
            const Index width = rows[row].size();
            if (features.cols() == 0) {
                requireMemory(static_cast<double>(rowCount * width) * sizeof(float),
                              fmt::format("Encoding {} rows as {} features", withCommas(rowCount), withCommas(width)),
                              fmt::format("Use fewer rows ({}).", citeOption("samples")));
                features.setConstant(rowCount, width, std::numeric_limits<float>::quiet_NaN());
            }
            if (width != features.cols())
                throw InputError("{} gives {} features for one row and {} for another.", info.title, features.cols(),
                                 width);
            features.row(first + row) = rows[row];
        }
    };
    parallelFor(
        divideUp(rowCount, info.batchSize),
        [&](Index batch) {
            progress.throwIfCancelled();
            const Index count = std::min(info.batchSize, rowCount - batch * info.batchSize);
            encodeRange(batch * info.batchSize, count);
            progress.advance(static_cast<double>(count) / static_cast<double>(rowCount));
        },
        info.maxConcurrency);
    return features;
}

MatrixOf<float> Encoder::encodeTexts(const std::vector<std::string_view>& texts, const Progress& progress) const
{
    // Repeated texts are encoded once.
    std::unordered_map<std::string_view, std::int32_t> indexByText;
    std::vector<std::string_view> distinct;
    Indices indices;
    for (const std::string_view text : texts) {
        const auto [entry, isNew] = indexByText.try_emplace(text, distinct.size());
        if (isNew)
            distinct.push_back(text);
        indices.push_back(entry->second);
    }
    const auto loadBatch = [&](Index first, Index count, Indices& /*skipped*/) {
        return EncoderBatch{pick(distinct, indicesFrom(first, count))};
    };
    MatrixOf<float> features = encodeStream(std::ssize(distinct), loadBatch, progress);
    if (distinct.size() < texts.size())
        features = features(indices, Eigen::all).eval();
    return features;
}

Diagnostics Encoder::diagnoseTexts(const std::vector<std::string_view>& texts, const Progress& progress) const
{
    std::atomic<Index> truncatedCount = 0;
    std::atomic<Index> nonLatinCount = 0;
    parallelChunks(std::ssize(texts), 256, [&](Index first, Index count) {
        progress.throwIfCancelled();
        for (const std::string_view text : std::span(texts).subspan(first, count)) {
            truncatedCount += m_model->truncates(text) ? 1 : 0;
            // Accents are a small part of a text in the Latin script.
            const Index nonAsciiCount = std::ranges::count_if(text, [](unsigned char byte) { return byte >= 0x80; });
            nonLatinCount += 2 * nonAsciiCount > std::ssize(text) ? 1 : 0;
        }
    });
    Diagnostics diagnostics;
    // One row in twenty hardly moves a distance, so fewer are only noted.
    const auto report = [&](const char* code, Index count, const std::string& problem) {
        if (count > 0)
            diagnostics.push_back(
                {code,
                 20 * count > std::ssize(texts) ? Severity::Warning : Severity::Info,
                 fmt::format("In {} of {}, {}.", withCommas(count), counted(std::ssize(texts), "row", "rows"), problem),
                 {.rowCount = count}});
    };
    const std::string& title = m_model->getInfo().title;
    report("empty-text", std::ranges::count(texts, ""), "the text is empty, and all of those get the same features");
    report(
        "truncated-text", truncatedCount,
        fmt::format(
            "the text exceeds the token limit of {}, which reads only its start. To compare all of its words, use {}",
            title, citeOption("encoder", "hashed")));
    if (const NamedEncoder* named = findNamedEncoder(title); named && named->name != hashedEncoder)
        report("text-script", nonLatinCount,
               fmt::format("the text is not in the Latin script, but {} is trained on English. Use a model such as {}",
                           title,
                           citeOption("encoder", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")));
    return diagnostics;
}

FetchedRows Encoder::encodeRows(const NamedDataset& named, const Indices& rows, const FeatureSpace& space,
                                Diagnostics& diagnostics, const Progress& progress) const
{
    const EncoderInfo& info = m_model->getInfo();
    const Dataset& dataset = *named.dataset;
    progress.setStage(fmt::format("Encoding {} with {}", named.name, info.title));
    if (space.hasTextColumn()) {
        Features columns = intoSpace(named, rows, space, diagnostics, progress.silent()).features;
        std::vector<std::string_view> texts;
        for (const auto row : dataset.fileRows(rows))
            texts.emplace_back((*dataset.texts)[row]);
        diagnostics.append_range(diagnoseTexts(texts, progress));
        Features encoded{encodeTexts(texts, progress)};
        if (columns.width() == 0)
            return {std::move(encoded)};
        return {toDense(concatenateColumns({share({columns.values()}), share(std::move(encoded))}, dataset.source))};
    }

    FetchedRows result;
    std::mutex mutex;
    const auto loadBatch = [&](Index first, Index count, Indices& skipped) {
        Diagnostics local;
        FetchedRows fetched = intoSpace(named, pick(rows, indicesFrom(first, count)), space, local, progress.silent());
        EncoderBatch batch{{}, toDense(std::move(fetched.features)), space.image};
        skipped = findUnusableRows({batch.rows, fetched.unreadable});
        // The option image-size sets a size of its own, from which the model's resizing starts.
        if (space.image && info.resize && !space.modelResize) {
            batch.image = {info.image->height, info.image->width,
                           std::min(space.image->channels, info.image->channels)};
            batch.rows =
                redrawImages(batch.rows, *space.image, {.to = *batch.image, .modelResize = getResize(space.crop)});
        }
        const std::scoped_lock lock(mutex);
        if (first == 0)
            diagnostics.append_range(local);
        if (!fetched.unreadable.empty() && (result.unreadable.empty() || first < result.unreadable.front()))
            result.problem = fetched.problem;
        for (const auto row : fetched.unreadable)
            result.unreadable.insert(std::ranges::upper_bound(result.unreadable, first + row),
                                     static_cast<std::int32_t>(first + row));
        return batch;
    };
    MatrixOf<float> features = encodeStream(std::ssize(rows), loadBatch, progress);
    if (features.cols() == 0)
        throw InputError("{}: no row can be encoded; {}.", dataset.source,
                         result.problem.empty() ? "each has a missing value" : result.problem);
    result.features = {std::move(features)};
    return result;
}

} // namespace taskscape
