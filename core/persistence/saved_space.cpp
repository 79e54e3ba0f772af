#include "core/persistence/saved_space.h"

#include "core/persistence/saved_parts.h"

namespace taskscape {
namespace {

constexpr std::array<std::pair<const char*, RowVector Transform::*>, 4> fittedRows{
    {{"space/fill", &Transform::fill},
     {"space/shift", &Transform::shift},
     {"space/divisor", &Transform::divisor},
     {"space/centre", &Transform::centre}}};

void readFitted(const Hdf5File& file, FeatureSpace& space)
{
    space.crop = file.number("space/crop");
    space.columns.names = file.texts("space/columns");
    if (file.has("space/byte_scale"))
        space.byteScale = file.number("space/byte_scale");
    if (file.has("space/encoding/width")) {
        space.encoding = {file.text("space/encoding/title"), file.text("space/encoding/hash"),
                          readIndex(file, "space/encoding/width")};
        if (file.has("space/encoding/name")) {
            space.encoding->name = file.text("space/encoding/name");
            space.encoding->revision = file.text("space/encoding/revision");
        }
        space.pixels = space.image ? Pixels::Unit : space.pixels;
    }
    Transform& transform = space.transform;
    for (const auto& [name, member] : fittedRows) {
        transform.*member = file.matrix(name).reshaped().transpose();
        if ((transform.*member).size() != 0 && (transform.*member).size() != space.encodedWidth())
            file.failAsDamaged(name);
    }
    transform.components = file.matrix("space/components");
    transform.steps = file.texts("space/steps");
    if (transform.components.cols() != transform.centre.size() || transform.shift.size() != transform.divisor.size() ||
        !(space.crop >= 0 && space.crop <= 1))
        file.failAsDamaged("space");
}

void writeSchema(Hdf5File& file, const Schema& schema)
{
    std::vector<std::string> names;
    std::vector<std::string> roles;
    for (const ColumnSchema& column : schema.columns) {
        names.push_back(column.name);
        roles.emplace_back(toString(column.role));
    }
    file.write("space/schema/names", names);
    file.write("space/schema/roles", roles);
    file.write("space/schema/label_kind", std::string(toString(schema.target.kind)));
    file.write("space/schema/bin_edges", schema.target.binEdges);
    file.write("space/schema/read_defaults", schema.readDefaults);
    file.write("space/schema/is_table", Index{schema.isTable});
    file.write("space/schema/has_header", Index{schema.hasHeader});
}

Schema readSchema(const Hdf5File& file)
{
    const std::vector<std::string> names = file.texts("space/schema/names");
    const std::vector<std::string> roles = file.texts("space/schema/roles");
    const auto kind = parseEnum<LabelKind>(labelKindNames, file.text("space/schema/label_kind"));
    if (!kind || names.size() != roles.size())
        file.failAsDamaged("space/schema");
    Schema schema{{},
                  {*kind, {}, file.list<double>("space/schema/bin_edges")},
                  readIndex(file, "space/schema/is_table") > 0,
                  readIndex(file, "space/schema/has_header") > 0,
                  file.texts("space/schema/read_defaults")};
    for (std::size_t index = 0; index < names.size(); ++index) {
        const auto role = parseEnum<ColumnRole>(roleNames, roles[index]);
        if (!role)
            file.failAsDamaged("space/schema/roles");
        schema.columns.push_back({names[index], *role});
    }
    return schema;
}

void writeTableEncoding(Hdf5File& file, const TableEncoding& encoding)
{
    std::vector<std::string> names;
    std::vector<std::string> categories;
    Indices categoryCounts;
    for (const Column& column : encoding.columns) {
        names.push_back(column.name);
        categories.append_range(column.categories);
        categoryCounts.push_back(static_cast<std::int32_t>(column.categories.size()));
    }
    Indices features;
    for (const EncodedFeature& feature : encoding.features)
        features.append_range(std::array{static_cast<std::int32_t>(feature.kind), feature.column, feature.parameter});
    file.write("space/table/columns", names);
    if (const auto text = std::ranges::find_if(encoding.columns, &Column::isText); text != encoding.columns.end())
        file.write("space/table/text_column", Index{text - encoding.columns.begin()});
    file.write("space/table/categories", categories);
    file.write("space/table/category_counts", categoryCounts);
    file.write("space/table/features", features.data(), {std::ssize(encoding.features), 3});
}

TableEncoding readTableEncoding(const Hdf5File& file, Index width)
{
    using Kind = EncodedFeature::Kind;
    const std::vector<std::string> names = file.texts("space/table/columns");
    const std::vector<std::string> categories = file.texts("space/table/categories");
    const Indices counts = readIndices(file, "space/table/category_counts", std::ssize(categories) + 1);
    const Indices features = readIndices(file, "space/table/features", width + 3);
    if (counts.size() != names.size() ||
        std::reduce(counts.begin(), counts.end(), Index{0}) != std::ssize(categories) ||
        std::ssize(features) != 3 * width)
        file.failAsDamaged("space/table");
    TableEncoding encoding;
    auto next = categories.begin();
    for (std::size_t index = 0; index < names.size(); next += counts[index++])
        encoding.columns.push_back({names[index], false, counts[index] > 0, {next, next + counts[index]}});
    if (file.has("space/table/text_column")) {
        const Index index = readIndex(file, "space/table/text_column");
        if (index >= std::ssize(names))
            file.failAsDamaged("space/table/text_column");
        encoding.columns[index].isText = true;
    }
    for (Index index = 0; index < width; ++index) {
        const EncodedFeature feature{static_cast<Kind>(features[3 * index]), features[3 * index + 1],
                                     features[3 * index + 2]};
        if (feature.kind > Kind::MissingIndicator ||
            feature.column + (feature.kind == Kind::MissingIndicator ? feature.parameter : 1) > std::ssize(names))
            file.failAsDamaged("space/table/features");
        encoding.features.push_back(feature);
    }
    return encoding;
}

/// Up to format version 3, the columns were the features, with one named "COLUMN=VALUE" for each category.
void migrateColumns(FeatureSpace& space)
{
    space.schema = {{}, {LabelKind::Classes}, true};
    if (space.image)
        space.schema.readDefaults.push_back("bit-depth=" + std::string(legacyBitDepth));
    if (space.columns.names.empty())
        space.schema.readDefaults.emplace_back("text-columns=skip");
    const std::vector<std::string> featureNames = std::exchange(space.columns.names, {});
    TableEncoding& encoding = space.tableEncoding;
    for (const std::string& name : featureNames) {
        const std::size_t equals = name.find('=', 1);
        const bool isCategory = equals != std::string::npos && !std::string_view("<>!").contains(name[equals - 1]);
        const std::string columnName = isCategory ? name.substr(0, equals) : name;
        auto column =
            isCategory ? std::ranges::find(encoding.columns, columnName, &Column::name) : encoding.columns.end();
        if (column == encoding.columns.end()) {
            column = encoding.columns.insert(column, {columnName, false, isCategory});
            space.columns.names.push_back(columnName);
            space.schema.columns.push_back({columnName, isCategory ? ColumnRole::Categorical : ColumnRole::Numeric});
        }
        if (isCategory)
            column->categories.push_back(name.substr(equals + 1));
        encoding.features.push_back({isCategory ? EncodedFeature::Kind::Category : EncodedFeature::Kind::Value,
                                     static_cast<std::int32_t>(column - encoding.columns.begin()),
                                     static_cast<std::int32_t>(column->categories.size())});
    }
}

} // namespace

void writeSpace(Hdf5File& file, const FeatureSpace& space)
{
    file.write("space/width", space.width);
    if (space.image)
        file.write("space/image", std::vector{space.image->height, space.image->width, space.image->channels});
    if (space.sharedRange)
        file.write("space/shared_range", std::vector{space.sharedRange->low, space.sharedRange->high});
    file.write("space/channel_means", space.channelMeans);
    file.write("space/channel_deviations", space.channelDeviations);
    file.write("space/crop", space.crop);
    file.write("space/columns", space.columns.names);
    file.write("space/excluded_columns", space.columns.excludedNames);
    writeSchema(file, space.schema);
    if (!space.tableEncoding.columns.empty())
        writeTableEncoding(file, space.tableEncoding);
    if (space.byteScale)
        file.write("space/byte_scale", *space.byteScale);
    if (space.encoding) {
        file.write("space/encoding/title", space.encoding->title);
        file.write("space/encoding/hash", space.encoding->hash);
        file.write("space/encoding/width", space.encoding->width);
        file.write("space/encoding/name", space.encoding->name);
        file.write("space/encoding/revision", space.encoding->revision);
    }
    const Transform& transform = space.transform;
    for (const auto& [name, member] : fittedRows)
        file.write(name, (transform.*member).data(), {(transform.*member).size()});
    file.write("space/components", transform.components);
    file.write("space/steps", transform.steps);
}

FeatureSpace readSpace(const Hdf5File& file, const Options& options)
{
    FeatureSpace space;
    space.width = readIndex(file, "space/width");
    space.pixels = options.space.pixels;
    if (file.has("space/image")) {
        const Indices sides = readIndices(file, "space/image", space.width + 1);
        if (sides.size() != 3 || Index{sides[0]} * sides[1] * sides[2] != space.width)
            file.failAsDamaged("space/image");
        space.image = ImageShape{sides[0], sides[1], sides[2]};
    }
    if (file.has("space/shared_range")) {
        const Matrix range = readShaped(file, "space/shared_range", 2, 1);
        space.sharedRange = PixelRange{range(0, 0), range(1, 0)};
    }
    space.channelMeans = file.list<double>("space/channel_means");
    space.channelDeviations = file.list<double>("space/channel_deviations");
    if (space.channelMeans.size() != space.channelDeviations.size())
        file.failAsDamaged("space/channel_means");
    space.keepsStoredOrientation = options.space.keepsStoredOrientation;
    space.missing = options.space.missing;
    space.transform.unitLength = options.preprocess.unitLength;
    const Index version = readIndex(file, "taskscape/format_version");
    if (version >= 4 && file.has("space/table/columns"))
        space.tableEncoding = readTableEncoding(file, space.width);
    if (version >= 2 && (space.width > 0 || space.hasTextColumn()))
        readFitted(file, space);
    if (version < 4) {
        migrateColumns(space);
    } else {
        space.columns.excludedNames = file.texts("space/excluded_columns");
        space.schema = readSchema(file);
    }
    space.columns.count = space.tableEncoding.columns.empty() ? space.width : std::ssize(space.tableEncoding.columns);
    if ((!space.columns.names.empty() && std::ssize(space.columns.names) != space.columns.count) ||
        (!space.tableEncoding.features.empty() && std::ssize(space.tableEncoding.features) != space.width))
        file.failAsDamaged("space/columns");
    // A library of arrays has no means with which to fill a later table.
    if (space.missing == MissingPolicy::Auto && space.transform.fill.size() == 0)
        space.missing = MissingPolicy::Refuse;
    return space;
}

} // namespace taskscape
