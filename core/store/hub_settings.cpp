#include "core/store/hub_settings.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/user_directories.h"

#include <fstream>

namespace taskscape {
namespace {

std::string getFirstSetting(std::initializer_list<const char*> names)
{
    for (const char* name : names) {
        if (std::string value = environmentSetting(name); !value.empty())
            return value;
    }
    return {};
}

bool isTrueSetting(std::initializer_list<const char*> names)
{
    const std::string value = lowerCase(getFirstSetting(names));
    return value == "1" || value == "on" || value == "yes" || value == "true";
}

/// Expands a leading ~, and $NAME and ${NAME} where that variable is set.
std::filesystem::path expandPathSetting(std::string text)
{
    if (const std::string home = getFirstSetting({"HOME", "USERPROFILE"});
        !home.empty() && (text == "~" || text.starts_with("~/")))
        text.replace(0, 1, home);
    for (std::size_t start = 0; (start = text.find('$', start)) != std::string::npos;) {
        const bool hasBraces = text[start + 1] == '{';
        const std::size_t nameStart = start + (hasBraces ? 2 : 1);
        std::size_t nameEnd = nameStart;
        while (std::isalnum(static_cast<unsigned char>(text[nameEnd])) || text[nameEnd] == '_')
            ++nameEnd;
        const char* value = std::getenv(text.substr(nameStart, nameEnd - nameStart).c_str());
        if (value && (!hasBraces || text[nameEnd] == '}')) {
            text.replace(start, nameEnd + (hasBraces ? 1 : 0) - start, value);
            start += std::string_view(value).size();
        } else {
            ++start;
        }
    }
    return text;
}

/// The first of the variables `names` that is set, or else `defaultName` in HF_HOME.
std::filesystem::path getHubPath(std::initializer_list<const char*> names, const char* defaultName)
{
    if (const std::string path = getFirstSetting(names); !path.empty())
        return expandPathSetting(path);
    const auto home = userDirectory({{"HF_HOME", ""},
                                     {"XDG_CACHE_HOME", "huggingface"},
                                     {"HOME", ".cache/huggingface"},
                                     {"USERPROFILE", ".cache/huggingface"}});
    return expandPathSetting(home.value_or(".cache/huggingface").string()) / defaultName;
}

std::string getHubToken()
{
    const auto cleanToken = [](std::string token) {
        std::erase_if(token, [](unsigned char character) { return character < ' '; });
        return std::string(trimmed(token));
    };
    if (isTrueSetting({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}))
        return {};
    if (std::string token = cleanToken(getFirstSetting({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"})); !token.empty())
        return token;
    std::string contents;
    std::ifstream file(getHubPath({"HF_TOKEN_PATH"}, "token"));
    std::getline(file, contents, '\0');
    return cleanToken(contents);
}

} // namespace

std::filesystem::path getHubCacheDirectory()
{
    return absolute(getHubPath({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, "hub"));
}

bool isHubOffline()
{
    return isTrueSetting({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
}

std::chrono::seconds getHubMetadataTimeout()
{
    constexpr std::int64_t defaultSeconds = 10;
    // libcurl rejects a timeout whose milliseconds overflow an int.
    constexpr std::int64_t maxSeconds = 86'400;
    const auto seconds = parseNumber<std::int64_t>(environmentSetting("HF_HUB_ETAG_TIMEOUT")).value_or(0);
    return std::chrono::seconds(seconds > 0 ? std::min(seconds, maxSeconds) : defaultSeconds);
}

HttpEndpoint getHubEndpoint()
{
    const std::string url = environmentSetting("HF_ENDPOINT");
    std::optional<HttpEndpoint> endpoint = parseEndpoint(url.empty() ? "https://huggingface.co" : url);
    if (!endpoint)
        throw InputError("HF_ENDPOINT is not a URL of the form http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH]. "
                         "Percent-encode any special characters in USER and PASSWORD.");
    if (const std::string token = getHubToken(); endpoint->authorization.empty() && !token.empty())
        endpoint->authorization = "Bearer " + token;
    return *endpoint;
}

} // namespace taskscape
