#pragma once

#include <string>
#include <vector>

namespace taskscape {

/// The processes that share one analysis. Each runs all of it, and computes only its own part of every stage.
class Communicator {
public:
    virtual ~Communicator() = default;
    [[nodiscard]] virtual int rank() const = 0;
    [[nodiscard]] virtual int size() const = 0;
    /// How many of them run on this machine.
    [[nodiscard]] virtual int neighbours() const = 0;
    /// Every rank calls it, and gets every rank's bytes in the order of the ranks.
    [[nodiscard]] virtual std::vector<std::string> exchange(const std::string& bytes) = 0;
};

} // namespace taskscape
