#include "core/encode/tokenizer.h"
#include "tests/support/files.h"
#include "tests/support/test.h"
#include "tests/support/tokenizer_definitions.h"

#include <QTemporaryDir>

#include <random>

namespace taskscape::test {

/// The expected ids are those of Transformers 5.27 with tokenizers 0.23 for the same files.
class TestTokenizer : public QObject {
    Q_OBJECT

    using Document = nlohmann::json;
    static constexpr Index unlimitedTokenCount = std::numeric_limits<Index>::max();

    std::filesystem::path saveDirectory(const Members& files)
    {
        const auto directory = std::filesystem::path(m_root.path().toStdString()) / std::to_string(m_directoryCount++);
        std::filesystem::create_directories(directory);
        for (const auto& [name, contents] : files)
            saveFile(directory / name, contents);
        return directory;
    }

    Tokenizer loadTokenizer(const Document& definition,
                            const Document& options = {{"tokenizer_class", "PreTrainedTokenizerFast"}})
    {
        return Tokenizer(
            saveDirectory({{"tokenizer.json", definition.dump()}, {"tokenizer_config.json", options.dump()}}));
    }

    Tokenizer loadModified(Document definition, const std::string& pointer, const Document& value)
    {
        definition[Document::json_pointer(pointer)] = value;
        return loadTokenizer(definition);
    }

    static std::string formatIds(const Tokenizer& tokenizer, std::string_view text, Index maxTokenCount = 512)
    {
        return fmt::format("{}", fmt::join(tokenizer.encode(text, maxTokenCount), " "));
    }

    QTemporaryDir m_root;
    int m_directoryCount = 0;

private slots:
    void testWordPiece_data()
    {
        QTest::addColumn<QByteArray>("text");
        QTest::addColumn<QByteArray>("expectedIds");
        const auto addRow = [](const char* name, const QByteArray& text, const QByteArray& expectedIds) {
            QTest::newRow(name) << text << expectedIds;
        };
        addRow("empty", "", "2 3");
        addRow("whitespace", " \t\n\u3000", "2 3");
        addRow("subwords and punctuation", "Unable!ab", "2 12 13 14 5 8 3");
        addRow("unknown suffix", "unablex a", "2 1 5 3");
        addRow("accents", "CAF\u00C9 cafe\u0301 \u0130", "2 9 9 24 3");
        addRow("no final sigma", "\u03A3\u03A3", "2 25 26 3");
        addRow("canonical order", "a\U0001D16D\u0301\U0001D165", "2 5 27 28 3");
        addRow("mark added after Unicode 8", "a\u1DFB", "2 1 3");
        addRow("CJK", "a\u4E2D\u6587b", "2 5 15 16 7 3");
        addRow("Hangul", "\uD55C", "2 17 18 19 3");
        addRow("emoji", "\U0001F600 a\U0001F600", "2 20 1 3");
        addRow("controls", QByteArray("a\0\v\u0085\u200B\uFFFDb", 12), "2 5 8 3");
        addRow("invalid UTF-8", "a\xFF\xE2\x82 b\xC3", "2 5 7 3");
        addRow("100 characters", QByteArray(100, 'a'), "2 5" + QByteArray(" 6").repeated(99) + " 3");
        addRow("101 characters", QByteArray(101, 'a'), "2 1 3");
        addRow("special token", "a[SEP]b [sep]", "2 5 3 7 21 23 22 3");
        addRow("normalised added token", "aNEWT\u00D6KENb", "2 5 30 7 3");
        addRow("single-word added token", "bb abb", "2 31 5 8 8 3");
    }

    void testWordPiece()
    {
        QFETCH(QByteArray, text);
        QFETCH(QByteArray, expectedIds);
        QCOMPARE(formatIds(loadTokenizer(makeWordPieceDefinition()), text.toStdString()), expectedIds.toStdString());
    }

    void testTokenizerClassTakesItsOptionsFromConfig()
    {
        const auto formatWithOptions = [&](Document options) {
            options["tokenizer_class"] = "BertTokenizerFast";
            return formatIds(loadTokenizer(makeWordPieceDefinition(), options), "Caf\u00E9 \u4E2D\u6587 [MASK]");
        };
        QCOMPARE(formatWithOptions({}), "2 9 15 16 4 3");
        QCOMPARE(formatWithOptions({{"do_lower_case", false}}), "2 10 15 16 4 3");
        QCOMPARE(formatWithOptions({{"strip_accents", false}}), "2 11 15 16 4 3");
        QCOMPARE(formatWithOptions({{"do_lower_case", false}, {"strip_accents", true}}), "2 29 15 16 4 3");
        QCOMPARE(formatWithOptions({{"tokenize_chinese_chars", false}}), "2 9 1 4 3");
        QCOMPARE(formatWithOptions({{"split_special_tokens", true}}), "2 9 15 16 21 1 22 3");
        QCOMPARE(formatWithOptions({{"cls_token", "[PAD]"}}), "0 9 15 16 4 3");
    }

    void testVocabularyFileWithModelTypeAndAddedTokens()
    {
        const Tokenizer tokenizer(
            saveDirectory({{"vocab.txt", fmt::format("{}\r\n", fmt::join(makeWordPieceTokens(), "\r\n"))},
                           {"config.json", R"({"model_type": "distilbert"})"},
                           {"added_tokens.json", R"({"second": 31, "first": 30})"}}));
        QCOMPARE(formatIds(tokenizer, "Unable [MASK] FIRST second"), "2 12 13 4 30 31 3");
    }

    void testUnigram()
    {
        for (const char* className : {"PreTrainedTokenizerFast", "XLMRobertaTokenizer"}) {
            const Tokenizer tokenizer = loadTokenizer(makeUnigramDefinition(), {{"tokenizer_class", className}});
            QCOMPARE(formatIds(tokenizer, ""), "0 2");
            // The best score wins over the longest match, and a tie goes to the longer last token.
            QCOMPARE(formatIds(tokenizer, "ab  bbb"), "0 7 6 4 6 9 2");
            QCOMPARE(formatIds(tokenizer, "A\u00A0b\1b"), "0 7 4 9 2");
            QCOMPARE(formatIds(tokenizer, "xy\xFF\u4E2Dz</s>a"), "0 4 3 10 3 2 7 2");
            // A grapheme cluster of up to 5 bytes is replaced as a unit.
            QCOMPARE(formatIds(tokenizer, "A\u0301\u0301 A\u0301\u0301\u0301"), "0 7 7 11 11 11 2");
        }
    }

    void testBytePairEncoding()
    {
        for (const char* className : {"PreTrainedTokenizerFast", "RobertaTokenizer"}) {
            const Tokenizer tokenizer = loadTokenizer(makeBytePairDefinition(), {{"tokenizer_class", className}});
            QCOMPARE(formatIds(tokenizer, ""), "0 2");
            QCOMPARE(formatIds(tokenizer, "aaa ab"), "0 14 5 4 12 2");
            QCOMPARE(formatIds(tokenizer, "a1'll\u00E9"), "0 5 9 16 17 2");
            QCOMPARE(formatIds(tokenizer, "a   a  "), "0 5 4 4 13 4 4 2");
            QCOMPARE(formatIds(tokenizer, "a  <mask> a <end>  a"), "0 5 19 13 4 20 5 2");
        }
    }

    void testTruncationKeepsSpecialTokens()
    {
        const Tokenizer tokenizer = loadTokenizer(makeWordPieceDefinition());
        QCOMPARE(formatIds(tokenizer, "a unable b", 4), "2 5 12 3");
        QCOMPARE(formatIds(tokenizer, "a unable b", 2), "2 3");
        VERIFY_REFUSED(tokenizer.encode("a", 1), "is 1, but the tokenizer adds 2 special tokens");
    }

    void testTruncatedIdsArePrefixOfAllIds()
    {
        // Long runs that yield few tokens move the ends of the encoded prefixes across the other fragments.
        const std::vector<std::string> fragments{"a",
                                                 "b",
                                                 "bb",
                                                 "A",
                                                 " ",
                                                 "  ",
                                                 "!",
                                                 "'ll",
                                                 "'l",
                                                 "1",
                                                 "[SEP]",
                                                 "</s>",
                                                 "<mask>",
                                                 "<end>",
                                                 "NewToken",
                                                 "\u00E9",
                                                 "\u0301",
                                                 "\u00A0",
                                                 "\u4E2D",
                                                 "\U0001D16D",
                                                 "\U0001D165",
                                                 "\xE2\x82",
                                                 "\x80",
                                                 "\r\n",
                                                 std::string(29, '\1'),
                                                 std::string(37, ' '),
                                                 std::string(41, 'x'),
                                                 std::string(67, '\1')};
        std::mt19937 generator(1);
        for (const Document& definition :
             {makeWordPieceDefinition(), makeUnigramDefinition(), makeBytePairDefinition()}) {
            const Tokenizer tokenizer = loadTokenizer(definition);
            for (int trial = 0; trial < 300; ++trial) {
                std::string text;
                while (text.size() < 400)
                    text += fragments[generator() % fragments.size()];
                const Indices allIds = tokenizer.encode(text, unlimitedTokenCount);
                for (Index count = 2; count <= std::min<Index>(std::ssize(allIds), 16); ++count) {
                    Indices expected(allIds.begin(), allIds.begin() + count);
                    expected.back() = allIds.back();
                    QCOMPARE(tokenizer.encode(text, count), expected);
                }
            }
        }
    }

    void testUnsupportedComponentsAreNamed()
    {
        const Document definition = makeWordPieceDefinition();
        VERIFY_REFUSED(loadModified(definition, "/normalizer/type", "NFKC"), "normalizer selects NFKC");
        VERIFY_REFUSED(loadModified(definition, "/model/type", "WordLevel"), "model selects WordLevel");
        VERIFY_REFUSED(loadModified(definition, "/post_processor/type", "Custom"), "post_processor selects Custom");
        VERIFY_REFUSED(loadModified(makeUnigramDefinition(), "/pre_tokenizer/pretokenizers/1/type", "Digits"),
                       "pre_tokenizer.pretokenizers[1] selects Digits");
        VERIFY_REFUSED(loadModified(makeUnigramDefinition(), "/model/byte_fallback", true), "byte_fallback");
        VERIFY_REFUSED(loadModified(makeBytePairDefinition(), "/model/dropout", 0.1), "dropout");
        const Members files{{"vocab.txt", "[UNK]"},
                            {"tokenizer_config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})"}};
        VERIFY_REFUSED(Tokenizer(saveDirectory(files)), "BertJapaneseTokenizer");
    }

    void testMalformedFilesAreRejected()
    {
        VERIFY_REFUSED(Tokenizer(saveDirectory({})), "neither tokenizer.json nor vocab.txt");
        VERIFY_REFUSED(Tokenizer(saveDirectory({{"tokenizer.json", "{\"model\": "}})), "tokenizer.json");
        VERIFY_REFUSED(Tokenizer(saveDirectory({{"tokenizer.json", ""}})), "tokenizer.json");
        VERIFY_REFUSED(Tokenizer(saveDirectory({{"tokenizer.json", "[]"}})), "must be an object");
        VERIFY_REFUSED(Tokenizer(saveDirectory({{"vocab.txt", "a\n"}})), "\"[UNK]\" is not in the vocabulary");
        VERIFY_REFUSED(Tokenizer(saveDirectory({{"vocab.txt", "\xFF"}})), "not valid UTF-8");
        VERIFY_REFUSED(Tokenizer(saveDirectory({{"vocab.txt", std::string(3000, 'a')}})), "a token has 3000 bytes");
        VERIFY_REFUSED(loadModified(makeWordPieceDefinition(), "/model/vocab/a", -1), "model.vocab.a must be");
        VERIFY_REFUSED(loadModified(makeUnigramDefinition(), "/model/unk_id", 12), "unknown token's id 12");
        VERIFY_REFUSED(loadModified(makeBytePairDefinition(), "/model/merges/0", "b a"), "\"ba\" is not in");
        const std::string map = makePrecompiledCharacterMap();
        VERIFY_REFUSED(loadTokenizer(makeUnigramDefinition(map.substr(0, 100))), "contains its trie");
        VERIFY_REFUSED(loadTokenizer(makeUnigramDefinition(map.substr(0, map.size() - 1))), "out of range");
    }

    /// Any exception other than InputError fails the test, and the sanitizers check the accesses.
    void testMutatedFilesLoadOrThrowInputError()
    {
        const auto loadAndEncode = [&](const Document& definition) {
            std::ignore = getErrorMessage(
                [&] { std::ignore = loadTokenizer(definition).encode("A\1ab \u00A0\u4E2D [SEP]<mask>", 32); });
        };
        std::mt19937 generator(2);
        const Document values = Document::parse(R"([null, true, -1, 2147483647, 1e300, "", "a", [], [[]], {}])");
        for (const Document& definition :
             {makeWordPieceDefinition(), makeUnigramDefinition(), makeBytePairDefinition()}) {
            const Document leaves = definition.flatten();
            for (const auto& leaf : leaves.items()) {
                const Document::json_pointer pointer(leaf.key());
                for (const auto& target : {pointer, pointer.parent_pointer()}) {
                    Document mutated = definition;
                    mutated[target] = values[generator() % values.size()];
                    loadAndEncode(mutated);
                }
            }
        }
        const std::string map = makePrecompiledCharacterMap();
        for (std::size_t offset = 0; offset < map.size(); ++offset) {
            for (int trial = 0; map[offset] != 0 && trial < 8; ++trial) {
                std::string mutated = map;
                mutated[std::min(offset + generator() % 3, map.size() - 1)] = static_cast<char>(generator());
                loadAndEncode(makeUnigramDefinition(mutated));
            }
        }
    }
};

TASKSCAPE_SUITE(TestTokenizer)

} // namespace taskscape::test

#include "tst_tokenizer.moc"
