#include "ui/plot/svg_fonts.h"

#include <QFont>
#include <QRawFont>
#include <QXmlStreamReader>

#include <hb-subset.h>
#include <memory>

namespace taskscape {
namespace {

using FontBlob = std::unique_ptr<hb_blob_t, decltype(&hb_blob_destroy)>;
using FontFace = std::unique_ptr<hb_face_t, decltype(&hb_face_destroy)>;

/// Qt gives a font's tables, but not its file.
FontFace getFace(const QRawFont& font)
{
    const FontFace builder(hb_face_builder_create(), hb_face_destroy);
    for (const char* tag : {"cmap", "head", "hhea", "hmtx", "maxp", "name", "OS/2", "post", "glyf", "loca", "CFF "}) {
        const QByteArray table = font.fontTable(tag);
        const FontBlob blob(hb_blob_create(table.data(), table.size(), HB_MEMORY_MODE_DUPLICATE, nullptr, nullptr),
                            hb_blob_destroy);
        if (!table.isEmpty())
            hb_face_builder_add_table(builder.get(), hb_tag_from_string(tag, 4), blob.get());
    }
    const FontBlob file(hb_face_reference_blob(builder.get()), hb_blob_destroy);
    return {hb_face_create(file.get(), 0), hb_face_destroy};
}

/// Empty for a font that is not OpenType.
QByteArray getSubset(const QRawFont& font, const QString& text)
{
    const std::unique_ptr<hb_subset_input_t, decltype(&hb_subset_input_destroy)> input(hb_subset_input_create_or_fail(),
                                                                                       hb_subset_input_destroy);
    hb_subset_input_set_flags(input.get(), HB_SUBSET_FLAGS_NO_HINTING);
    for (const auto letter : text.toUcs4())
        hb_set_add(hb_subset_input_unicode_set(input.get()), letter);
    const FontFace subset(hb_subset_or_fail(getFace(font).get(), input.get()), hb_face_destroy);
    if (!subset || hb_face_get_glyph_count(subset.get()) == 0)
        return {};
    const FontBlob file(hb_face_reference_blob(subset.get()), hb_blob_destroy);
    unsigned size = 0;
    const char* bytes = hb_blob_get_data(file.get(), &size);
    return {bytes, size};
}

} // namespace

QByteArray withEmbeddedFonts(QByteArray svg, const QString& family)
{
    QString text;
    for (QXmlStreamReader reader(svg); !reader.atEnd();) {
        if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
            text += reader.readElementText();
    }
    QString faces;
    for (const QFont::Weight weight : {QFont::Normal, QFont::Bold}) {
        if (const QByteArray font = getSubset(QRawFont::fromFont(QFont(family, 12, weight)), text); !font.isEmpty())
            faces += QString("@font-face { font-family: '%1'; font-weight: %2; src: url(data:font/otf;base64,%3) }\n")
                         .arg(family, QString::number(weight), font.toBase64());
    }
    return svg.insert(svg.indexOf("</defs>"), ("<style type=\"text/css\">\n" + faces + "</style>\n").toUtf8());
}

} // namespace taskscape
