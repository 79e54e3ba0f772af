#include "tests/support/test.h"

#include <QApplication>
#include <QTemporaryDir>

#include <filesystem>
#include <map>

namespace taskscape::test {
namespace {

std::map<std::string, Factory>& suites()
{
    static std::map<std::string, Factory> all;
    return all;
}

} // namespace

bool registerSuite(const char* file, Factory factory)
{
    return suites().emplace(std::filesystem::path(file).stem(), std::move(factory)).second;
}

} // namespace taskscape::test

int main(int count, char** words)
{
    const auto& suites = taskscape::test::suites();
    if (count < 2 || !suites.contains(words[1])) {
        std::fputs("Usage: taskscape-tests SUITE [Qt Test options]. The suites are:\n", stderr);
        for (const auto& suite : suites)
            fmt::print(stderr, "  {}\n", suite.first);
        return 2;
    }
    // A test touches neither the user's cache nor, unless asked to, their screen.
    const QTemporaryDir home;
    qputenv("TASKSCAPE_CACHE_DIR", home.filePath("cache").toLocal8Bit());
    qputenv("HF_HUB_CACHE", home.filePath("hub").toLocal8Bit());
    qputenv("HF_HUB_OFFLINE", "1");
    qputenv("XDG_RUNTIME_DIR", home.path().toLocal8Bit());
    qputenv("XDG_DATA_HOME", home.path().toLocal8Bit());
    qputenv("XDG_CONFIG_HOME", home.path().toLocal8Bit());
    if (!qEnvironmentVariableIsSet("QT_QPA_PLATFORM"))
        qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(count, words);
    return QTest::qExec(suites.at(words[1])().get(), count - 1, words + 1);
}
