#pragma once

#include <string>
#include <string_view>
#include <vector>

// One fuzzer input can hold several files, with no checksum to reject a mutation. Each starts with the line
// "\n==> NAME\n". make_seeds.py writes the same format.
namespace taskscape::test {

struct FuzzMember {
    /// Empty for the bytes before the first such line.
    std::string name;
    std::string bytes;
};

[[nodiscard]] std::vector<FuzzMember> splitMembers(std::string_view input);

} // namespace taskscape::test
