#pragma once

#include "core/store/input.h"

namespace taskscape {

/// The attributes of one element. They are valid during `startElement`.
struct XmlAttributes {
    /// Names and values in turn, then null.
    const char** pairs;

    /// By its name without a namespace prefix; empty if it is absent.
    [[nodiscard]] std::string_view getValue(std::string_view name) const;
};

/// Receives the elements of a document in order, by their names without a namespace prefix. Any may be null.
struct XmlHandlers {
    std::function<void(std::string_view name, XmlAttributes attributes)> startElement = {};
    /// `text` is the character data since the last tag, which for an element without children is its content.
    std::function<void(std::string_view name, std::string_view text)> endElement = {};
    /// Polled between blocks of input; true skips the rest.
    std::function<bool()> isDone = {};
};

/// Streams the document through Expat, which loads no external entity. Throws InputError if it is malformed.
void readXml(const Input& input, const XmlHandlers& handlers, const Progress& progress);

} // namespace taskscape
