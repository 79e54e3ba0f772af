// libFuzzer's entry point: any bytes must be read or give an InputError. scripts/sanitize runs it once for each reader,
// which TASKSCAPE_FUZZ_READER names, in an empty working directory.

#include "core/base/parallel.h"
#include "core/encode/encoder_model.h"
#include "core/encode/tokenizer.h"
#include "core/formats/collection.h"
#include "core/formats/parquet_metadata.h"
#include "core/formats/saved_schema.h"
#include "core/import/build_dataset.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/project_file.h"
#include "core/persistence/result_file.h"
#include "tests/fuzz/members.h"

#include <fstream>
#include <map>

namespace taskscape::test {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> sampleTexts{"", "A  ab'll [SEP] <mask> a1\x01 </s>",
                                                      "Caf\u00E9\u00A0\u4E2D\U0001F600\xFF unable bb"};

void importContents(Contents contents)
{
    const DatasetPtr dataset = importDatasets({loadInput(std::move(contents), "input", {})}).front();
    std::ignore = dataset->fetch(spreadIndices(dataset->rows(), 4));
}

const std::string& findMember(const std::vector<FuzzMember>& members, std::string_view name)
{
    const auto found = std::ranges::find(members, name, &FuzzMember::name);
    return found != members.end() ? found->bytes : throw InputError("The input has no member {}.", name);
}

/// Saves the members in a new directory, and returns its path. A name that could be outside it is refused.
fs::path saveMembers(std::string_view input)
{
    const fs::path directory = fs::absolute("fuzz-members");
    remove_all(directory);
    create_directory(directory);
    for (const auto& [name, bytes] : splitMembers(input)) {
        if (name.starts_with('/') || name.contains("..") || name.contains('\0'))
            throw InputError("A member's name is not a relative path.");
        std::error_code ignored;
        create_directories((directory / name).parent_path(), ignored);
        std::ofstream(directory / name, std::ios::binary) << bytes;
    }
    return directory;
}

void readDatasetBytes(std::string_view input)
{
    importContents(openContents(Input::ofBlob("input", {input}), {}));
}

/// As the members of an archive or a directory.
void readCollection(std::string_view input)
{
    Collection collection{"input"};
    for (const auto& [name, bytes] : splitMembers(input))
        collection.add({name, bytes.size(), [name, blob = Blob::of(bytes)] { return Input::ofBlob(name, blob); }});
    importContents(readContents(std::move(collection), {}));
}

void readSavedRows(std::string_view input)
{
    const std::vector<FuzzMember> members = splitMembers(input);
    const std::string& schema = findMember(members, "schema");
    if (!parseSavedSchema(schema))
        throw InputError("The schema is malformed.");
    Contents contents = openContents(Input::ofBlob("input", {findMember(members, "rows")}), {});
    contents.savedSchema = schema;
    importContents(std::move(contents));
}

void readArrowMetadata(std::string_view input)
{
    const std::vector<FuzzMember> members = splitMembers(input);
    ArrowMetadata metadata;
    metadata.addShard(findMember(members, "pandas"), findMember(members, "huggingface"));
    for (const std::vector<std::string>& path : {std::vector<std::string>{"label"}, {"objects", "kind"}}) {
        NestedColumn nested;
        nested.isInteger = true;
        nested.column = {.name = path.back(), .type = ColumnType::Number};
        nested.numbers = {Matrix{{-1}, {0}, {1}}};
        metadata.applyTo(nested, path);
    }
}

void readProject(std::string_view input)
{
    std::ignore = projectText(parseProject(input, "project", "."), "project");
}

void readTokenizer(std::string_view input)
{
    const Tokenizer tokenizer(saveMembers(input));
    for (const std::string_view text : sampleTexts)
        std::ignore = tokenizer.encode(text, 24);
}

void readModel(std::string_view input)
{
    const EncoderModelPtr model = loadEncoderModel({saveMembers(input).string()}, "cpu", {});
    // A larger image is valid, but attention over its patches takes too long without optimisation.
    constexpr Index maxImageSize = 3 * 32 * 32;
    if (const auto& shape = model->getInfo().image; !shape)
        std::ignore = model->encode({{sampleTexts.begin(), sampleTexts.end()}}, {});
    else if (shape->size() <= maxImageSize)
        std::ignore = model->encode({{}, {Matrix(Matrix::Ones(1, shape->size()))}, shape}, {});
}

/// What libhdf5 and matio read from a path: a dataset, a result or a library.
void readSavedFiles(std::string_view input)
{
    const fs::path directory = saveMembers(input);
    if (const LibraryDirectory library(directory); library.exists())
        std::ignore = library.read();
    else if (exists(directory / "result.h5"))
        std::ignore = readResultFile(directory / "result.h5");
    else
        importContents(openContents(directory / "dataset"));
}

using Reader = void (*)(std::string_view);

Reader selectReader()
{
    const std::map<std::string_view, Reader> readers{{"dataset", readDatasetBytes}, {"collection", readCollection},
                                                     {"schema", readSavedRows},     {"arrow", readArrowMetadata},
                                                     {"project", readProject},      {"tokenizer", readTokenizer},
                                                     {"model", readModel},          {"hdf5", readSavedFiles}};
    const char* name = std::getenv("TASKSCAPE_FUZZ_READER");
    const auto found = readers.find(name ? name : "dataset");
    if (found == readers.end())
        throw std::invalid_argument(
            fmt::format("TASKSCAPE_FUZZ_READER must be one of {}.", fmt::join(std::views::keys(readers), ", ")));
    return found->second;
}

} // namespace
} // namespace taskscape::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    using namespace taskscape;
    static const test::Reader read = test::selectReader();
    // scripts/sanitize sets it for the seeds, which test little once a format has changed and they are refused.
    static const bool requiresValidInput = std::getenv("TASKSCAPE_FUZZ_REQUIRE_VALID") != nullptr;
    const ThreadBudget budget(1);
    try {
        read({reinterpret_cast<const char*>(data), size});
    } catch (const InputError&) {
        if (requiresValidInput)
            throw;
    }
    return 0;
}
