#include "core/persistence/text_example.h"

#include "core/base/random.h"
#include "core/report/report.h"
#include "core/store/atomic_file.h"

namespace taskscape {
namespace {

/// In a pattern, "{a|b}" stands for one of its alternatives. Groups do not nest.
struct ExampleClass {
    std::string name;
    std::vector<std::string> patterns;
};

struct ExampleTask {
    std::string name;
    std::vector<ExampleClass> classes;
};

/// Each member is a list of alternatives with bars between them.
struct ReviewVocabulary {
    std::string_view subjects;
    std::string_view occasions;
    /// For negative reviews, and for positive ones.
    std::array<std::string_view, 2> adjectives;
    std::array<std::string_view, 2> details;
};

ExampleTask makeReviewTask(const std::string& name, const ReviewVocabulary& vocabulary)
{
    constexpr std::array verdicts{"Never again|Not worth the money|A real disappointment|Look elsewhere",
                                  "Highly recommended|Worth every penny|Better than expected|Five stars"};
    ExampleTask task{name, {{"negative", {}}, {"positive", {}}}};
    for (std::size_t label = 0; label < 2; ++label) {
        const std::string opinion =
            fmt::format("{{{}}} was {{|really |rather }}{{{}}}", vocabulary.subjects, vocabulary.adjectives.at(label));
        const std::string detail = fmt::format("{{{}}}", vocabulary.details.at(label));
        task.classes[label].patterns = {
            fmt::format("The {}, and {}.", opinion, detail),
            fmt::format("{{{}}}, and the {}.", vocabulary.occasions, opinion),
            fmt::format("{{{}}}: the {}.", verdicts.at(label), opinion),
            fmt::format("{{{}}}. The {}, and {}. {{{}}}.", vocabulary.occasions, opinion, detail, verdicts.at(label))};
    }
    return task;
}

std::vector<ExampleTask> listExampleTasks()
{
    const std::string opening = "{|Hello. |Urgent: |Quick question. }";
    const std::string closing = "{| Please advise.| Can you look into it?| This is my second ticket.}";
    return {
        makeReviewTask(
            "restaurants",
            {"pasta|soup|grilled fish|dessert|curry|pizza|salad|breakfast",
             "We came for lunch|We booked a table for dinner|I ordered the set menu|We ate on the terrace",
             {"cold|bland|greasy|overcooked|stale", "delicious|fresh|tasty|well seasoned|generous"},
             {"the staff ignored us|we waited an hour for a table|the plates were dirty|the bill was wrong",
              "the staff were friendly|our order came quickly|the tables were spotless|the prices were fair"}}),
        makeReviewTask("hotels",
                       {"room|bed|bathroom|lobby|pool|suite|balcony|breakfast room",
                        "We stayed for two nights|We booked a double room|I checked in late|We came for a weekend",
                        {"cold|cramped|noisy|dirty|shabby", "spacious|clean|quiet|comfortable|bright"},
                        {"the staff ignored us|we waited an hour for our key|the towels were damp|the bill was wrong",
                         "the staff were friendly|check-in took a minute|the view was lovely|the prices were fair"}}),
        makeReviewTask(
            "films", {"plot|acting|script|ending|soundtrack|dialogue|opening scene|camera work",
                      "I saw it at the cinema|I watched the sequel|I had read the novel first|We streamed the film",
                      {"dull|predictable|clumsy|confusing|lifeless", "gripping|moving|clever|original|hilarious"},
                      {"the characters are flat|every joke misses|the second act drags|the twist makes no sense",
                       "the cast is superb|every scene counts|the pacing never slips|the twist took me by surprise"}}),
        makeReviewTask(
            "electronics",
            {"battery|screen|charger|keyboard|speaker|webcam|touchpad|wireless adapter",
             "I bought this laptop for work|I have used the tablet for a month|I upgraded from an older model",
             {"faulty|flimsy|unreliable|sluggish|defective", "reliable|sturdy|responsive|efficient|flawless"},
             {"it overheats under load|the firmware keeps crashing|it died within a week|Bluetooth drops out",
              "it stays cool under load|setup took seconds|one charge lasts all day|it pairs instantly"}}),
        {"support tickets",
         {{"billing",
           {opening +
                "{Why was I|I think I was} charged {twice|in the wrong currency|after cancelling} for my "
                "{subscription|last order|annual plan}?" +
                closing,
            opening + "Please {resend|correct|refund} the invoice for {March|my renewal|the extra licence}." +
                closing}},
          {"delivery",
           {opening +
                "My {parcel|order|replacement} {has not arrived|went to the wrong address|is stuck at the depot}." +
                closing,
            opening + "How do I {track|redirect|reschedule} my {shipment|delivery|return}?" + closing}},
          {"account",
           {opening +
                "I cannot {log in|reset my password|verify my email address} {on the website|in the app|since "
                "the update}." +
                closing,
            opening + "How do I {delete|unlock|rename} my {account|profile|workspace}?" + closing}}}}};
}

std::string expandPattern(std::string_view pattern, Random& random)
{
    std::string text;
    while (pattern.contains('{')) {
        const std::size_t begin = pattern.find('{');
        const std::size_t end = pattern.find('}');
        std::string_view alternatives = pattern.substr(begin + 1, end - begin - 1);
        for (Index skipCount = random.below(std::ranges::count(alternatives, '|') + 1); skipCount > 0; --skipCount)
            alternatives.remove_prefix(alternatives.find('|') + 1);
        text.append(pattern.substr(0, begin)).append(alternatives.substr(0, alternatives.find('|')));
        pattern.remove_prefix(end + 1);
    }
    return text.append(pattern);
}

} // namespace

std::vector<TaskSpec> writeTextExample(const std::filesystem::path& outputDirectory)
{
    // The patterns of every class give more distinct texts than it needs.
    constexpr std::size_t rowCount = 300;
    createDirectories(outputDirectory);
    Random random(0);
    std::vector<TaskSpec> specs;
    for (const ExampleTask& task : listExampleTasks()) {
        ResultTable table{task.name, {{"text", {}}, {"label", {}}}};
        std::set<std::string> usedTexts;
        while (table.rows.size() < rowCount) {
            const auto& [label, patterns] = task.classes[table.rows.size() % task.classes.size()];
            const std::string text = expandPattern(patterns[random.below(std::ssize(patterns))], random);
            if (usedTexts.insert(text).second)
                table.rows.push_back({text, label});
        }
        specs.push_back({task.name, {outputDirectory / (task.name + ".csv")}});
        saveAtomically(specs.back().source.path, formatCsv(table));
    }
    return specs;
}

} // namespace taskscape
