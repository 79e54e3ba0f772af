#pragma once

#include "core/base/option_reference.h"

#include <fmt/format.h>

#include <memory>
#include <stdexcept>

namespace taskscape {

/// An error that the user can correct. The message names the location, the cause and the remedy.
/// `what` spells the options from `citeOption` as the command line does.
class InputError : public std::runtime_error {
public:
    template <typename... Args>
    explicit InputError(fmt::format_string<Args...> format, Args&&... args)
        : InputError(std::make_shared<const std::string>(fmt::format(format, std::forward<Args>(args)...)))
    {
    }

    /// With its option tokens, for `formatMessage` or for embedding in another message.
    [[nodiscard]] const std::string& getMessage() const { return *m_message; }

private:
    explicit InputError(std::shared_ptr<const std::string> message)
        : std::runtime_error(formatMessage(*message)), m_message(std::move(message))
    {
    }

    /// Shared, so that copying the exception cannot throw.
    std::shared_ptr<const std::string> m_message;
};

/// Unwinds a computation whose stop was requested.
class Cancelled : public std::runtime_error {
public:
    Cancelled() : std::runtime_error("Cancelled.") {}
};

} // namespace taskscape
