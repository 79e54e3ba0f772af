#include "core/formats/xml_reader.h"

#include "core/base/errors.h"

#include <expat.h>

namespace taskscape {
namespace {

std::string_view getLocalName(std::string_view name)
{
    return name.substr(name.rfind(':') + 1);
}

struct XmlParseState {
    const XmlHandlers& handlers;
    XML_Parser parser;
    std::string text = {};
    std::exception_ptr failure = {};
};

/// Runs `handle` on the state, and keeps an exception from unwinding through Expat.
void handleXmlEvent(void* userData, const auto& handle)
{
    auto& state = *static_cast<XmlParseState*>(userData);
    try {
        if (!state.failure)
            handle(state);
    } catch (...) {
        state.failure = std::current_exception();
        XML_StopParser(state.parser, XML_FALSE);
    }
}

void handleXmlStart(void* userData, const char* name, const char** attributes)
{
    handleXmlEvent(userData, [&](XmlParseState& state) {
        if (state.handlers.startElement)
            state.handlers.startElement(getLocalName(name), {attributes});
        state.text.clear();
    });
}

void handleXmlEnd(void* userData, const char* name)
{
    handleXmlEvent(userData, [&](XmlParseState& state) {
        if (state.handlers.endElement)
            state.handlers.endElement(getLocalName(name), state.text);
        state.text.clear();
    });
}

void handleXmlText(void* userData, const char* text, int size)
{
    handleXmlEvent(userData, [&](XmlParseState& state) { state.text.append(text, size); });
}

} // namespace

std::string_view XmlAttributes::getValue(std::string_view name) const
{
    for (const char** pair = pairs; *pair; pair += 2) {
        if (getLocalName(pair[0]) == name)
            return pair[1];
    }
    return {};
}

void readXml(const Input& input, const XmlHandlers& handlers, const Progress& progress)
{
    constexpr int blockBytes = 64 << 10;
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate(nullptr),
                                                                              XML_ParserFree);
    if (!parser)
        throw std::bad_alloc();
    XmlParseState state{handlers, parser.get()};
    XML_SetUserData(parser.get(), &state);
    XML_SetElementHandler(parser.get(), handleXmlStart, handleXmlEnd);
    XML_SetCharacterDataHandler(parser.get(), handleXmlText);

    const Stream stream = input.open();
    for (int size = blockBytes; size == blockBytes && !(handlers.isDone && handlers.isDone());) {
        progress.throwIfCancelled();
        void* buffer = XML_GetBuffer(parser.get(), blockBytes);
        if (!buffer)
            throw std::bad_alloc();
        size = static_cast<int>(stream(buffer, blockBytes));
        const XML_Status status = XML_ParseBuffer(parser.get(), size, size < blockBytes);
        if (state.failure)
            std::rethrow_exception(state.failure);
        if (status != XML_STATUS_OK)
            throw InputError("{} is damaged: {}. Download or save it again.", input.source,
                             XML_ErrorString(XML_GetErrorCode(parser.get())));
    }
}

} // namespace taskscape
