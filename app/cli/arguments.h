#pragma once

#include "core/persistence/project.h"

namespace taskscape {

enum class Command {
    Compare,
    Transfer,
    Run,
    Query,
    Correlate,
    Inspect,
    Embed,
    Fetch,
    Show,
    LibraryCreate,
    LibraryAdd,
    LibraryRank,
    LibraryCompare,
    LibraryInfo,
    LibraryRemove,
    LibraryRefit
};

/// How tasks are made of the files.
struct TaskArguments {
    std::vector<std::string> where;
    std::string labelBy;
    std::string classes;
    std::vector<std::string> renamed;
    std::string splitClasses;
    std::string splitSeed = "0";
    std::string splitBy;
    bool eachAttribute = false;
    std::vector<std::string> transposed;
    std::vector<std::string> mirrored;
    std::vector<std::string> flipped;
    std::vector<std::string> merged;
    bool keepsClassesApart = false;
};

struct Arguments {
    Command command = Command::Compare;
    std::vector<std::string> files;
    std::string library;
    std::string target;
    bool example = false;
    ReadOptions reading;
    std::vector<std::string> names;
    TaskArguments tasks;
    /// From an old path to a new one.
    NamePairs relinked;
    bool acceptsChanges = false;
    bool fetches = false;

    /// The question that a command answers.
    ViewSpec view;

    std::string preset;
    Settings settings;
    NamePairs exact;
    Index exactNearest = 0;

    int threads = 0;
    bool noCache = false;
    bool noMpi = false;
    bool quiet = false;

    bool json = false;
    std::string output;
    /// For the scores of an audit.
    std::string scores;
    bool wteVectors = false;
    std::string figures;
    bool noFigures = false;
    /// Empty for each figure's own.
    std::string format;
    ViewParameters page;
    std::string report;
    std::string savedProject;

    /// The options with the preset and the settings applied.
    [[nodiscard]] Options over(const Options& options) const
    {
        return withSettings(preset.empty() ? options : withPreset(options, preset), settings);
    }
    /// Whether the one file is a project, and the command takes one.
    [[nodiscard]] bool hasProject() const;
    [[nodiscard]] bool savesRows() const;
    [[nodiscard]] bool hasMethod() const
    {
        return std::ranges::contains(settings, "method", &Settings::value_type::first);
    }
};

/// Nothing if help or the version was asked for, and has been printed. Throws InputError.
[[nodiscard]] std::optional<Arguments> parseArguments(int count, const char* const* words);

} // namespace taskscape
