// Prints the other files from the nearest to the first, with their OTDD².

#include "core/analysis/analysis.h"
#include "core/io/read_dataset.h"

#include <iostream>

int main(int count, char** words)
{
    try {
        std::vector<taskscape::NamedDataset> datasets;
        for (int k = 1; k < count; ++k)
            datasets.push_back({words[k], taskscape::readDataset(words[k])});
        const taskscape::Options options = taskscape::withSettings({}, {{"method", "otdd"}});
        const taskscape::ResultPtr result = taskscape::runAnalysis(datasets, {options, 0});
        for (const auto task : taskscape::ranking(result->leading(), 0))
            std::cout << result->tasks[task].name << ' ' << result->leading().values(task, 0) << '\n';
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
