#include "core/analysis/choose_encoder.h"
#include "core/analysis/embed_input.h"
#include "core/base/random.h"
#include "core/encode/embedding_cache.h"
#include "core/encode/encoder.h"
#include "core/encode/named_encoders.h"
#include "core/import/build_dataset.h"
#include "core/persistence/library_directory.h"
#include "tests/support/onnx_models.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// How text is read, weighted and encoded. tests/python/test_encoders.py checks the transformers themselves.
class TestTextInputs : public QObject {
    Q_OBJECT

    Scratch m_directory;

    static std::string makeSentence(int row, std::string_view topic = "film")
    {
        return fmt::format("This {} is the {}th of the {} ones", topic, row, row % 2 == 0 ? "good" : "bad");
    }

    static std::string makeReviews(std::string_view topic)
    {
        return makeTable("price,review,label", 40, [&](int row) {
            return fmt::format("{},{},{}", 1000 * makeMeasurement(row), makeSentence(row, topic), row % 2);
        });
    }

    static double computeTotalVariance(const Matrix& values)
    {
        return (values.rowwise() - values.colwise().mean()).squaredNorm() / static_cast<double>(values.rows());
    }

    static Matrix encodeAll(const NamedDataset& named, const std::filesystem::path& model)
    {
        const Encoder encoder({model.string()}, "cpu", nullptr, {});
        Diagnostics diagnostics;
        return encoder
            .encodeRows(named, firstIndices(named.dataset->rows()), encoder.chooseSpace({named}, {}), diagnostics, {})
            .features.values();
    }

private slots:
    void testOnlyContentIsEncoded()
    {
        const auto readRoles = [&](const std::string& header, const std::function<std::string(int)>& makeCells) {
            const auto makeLine = [&](int row) { return fmt::format("{},{}", makeCells(row), row % 2); };
            return listRoles(readTables(m_directory, {makeTable(header + ",label", 40, makeLine)}).front());
        };
        QCOMPARE(readRoles("title,body,author",
                           [](int row) { return fmt::format("Part {0},{1},Author {0}", row, makeSentence(row)); }),
                 "title:text|body:text|author:ignored|label:label");
        QCOMPARE(readRoles("age,name",
                           [](int row) { return fmt::format("{},{}", makeMeasurement(row), makeSentence(row)); }),
                 "age:numeric|name:ignored|label:label");
        QCOMPARE(readRoles("age,notes",
                           [](int row) {
                               return fmt::format("{},{}", makeMeasurement(row), row < 9 ? makeSentence(row) : "");
                           }),
                 "age:numeric|notes:ignored|label:label");
        QCOMPARE(
            readRoles("text,embedding",
                      [](int row) { return fmt::format("{},\"[{}, 0.5]\"", makeSentence(row), makeMeasurement(row)); }),
            "text:ignored|embedding:vector|label:label");
        QCOMPARE(readRoles("product name", [](int row) { return fmt::format("Lamp {}", row); }),
                 "product name:text|label:label");
    }

    void testFirstSentenceWithAMalformedLabelIsARow()
    {
        const auto countRows = [&](const std::string& firstLine, const std::array<std::string, 2>& labels) {
            const auto makeLine = [&](int row) { return makeSentence(row) + '\t' + labels.at(row % 2); };
            return loadInput(saveFile(m_directory / "first.tsv", makeTable(firstLine, 40, makeLine)))->rowCount();
        };
        for (const std::array<std::string, 2>& labels : {std::array<std::string, 2>{"0", "1"}, {"good", "bad"}}) {
            QCOMPARE(countRows(makeSentence(99) + "\t１", labels), 41);
            QCOMPARE(countRows(makeSentence(99) + "\tsee above", labels), 41);
            QCOMPARE(countRows("the text of the review as written\tlabel", labels), 40);
            QCOMPARE(countRows("What did you think of the film?\tverdict", labels), 40);
        }
    }

    void testEmbeddingNeedsNoLabel()
    {
        const InputPtr input =
            loadInput(saveFile(m_directory / "ambiguous.csv", makeTable("colour,text,mood", 40, [](int row) {
                                   return fmt::format("{},{},{}", row % 2 == 0 ? "red" : "blue", makeSentence(row),
                                                      row % 3 == 0 ? "calm" : "tense");
                               })));
        VERIFY_REFUSED(importDatasets({input}), "the label could be");
        const EmbeddedInput embedded = embedInput(input, withSettings({}, {{"encoder", "hashed"}}), {});
        QCOMPARE(embedded.arrays.size(), 2U);
        QVERIFY(findDiagnostic(embedded.diagnostics, "unsaved-labels"));
    }

    void testQuotesInTabSeparatedSentencesAreText()
    {
        Random random(1);
        for (int trial = 0; trial < 30; ++trial) {
            std::vector<std::string> expected;
            const std::string table = makeTable("", 40, [&](int row) {
                const std::array forms{"{}", "\"{}", "{}\"", "\"Well\" {}", "{} \"\" so"};
                expected.push_back(fmt::format(fmt::runtime(forms.at(row == 7 ? 1 : random.below(std::ssize(forms)))),
                                               makeSentence(row)));
                return fmt::format("{}\t{}", expected.back(), row % 2);
            });
            QCOMPARE(*readTables(m_directory, {table}).front().dataset->texts, expected);
        }
    }

    void testQuotedTabSeparatedCellsStayQuoted()
    {
        for (const std::string cell : {"say \"\"no\"\"", "two\nlines", "a\ttab"}) {
            const std::string table = makeTable("text\tlabel", 40, [&](int row) {
                return fmt::format("\"{} {}\"\t{}", makeSentence(row), row == 7 ? cell : "end", row % 2);
            });
            const DatasetPtr dataset = readTables(m_directory, {table}).front().dataset;
            QCOMPARE(dataset->rows(), 40);
            QCOMPARE(dataset->texts->at(7),
                     makeSentence(7) + ' ' + QString::fromStdString(cell).replace("\"\"", "\"").toStdString());
        }
    }

    void testUnrelatedLayoutsKeepTheirLabelsAndText()
    {
        constexpr int rowCount = 120;
        const std::vector<NamedDataset> datasets = readTables(
            m_directory,
            {makeTable("", rowCount,
                       [](int row) { return fmt::format("{},Part {},{}", row % 4, row, makeSentence(row)); }),
             makeTable("label,text", rowCount,
                       [](int row) { return fmt::format("c{},Part {} {}", row % 4, row, makeSentence(row)); }),
             makeTable("source,sentence,intent", rowCount, [](int row) {
                 return fmt::format("s{},Part {} {},i{}", row % 7, row, makeSentence(row), row % 4);
             })});
        for (const NamedDataset& named : datasets) {
            QCOMPARE(named.dataset->labels.names.size(), 4);
            QCOMPARE(named.dataset->texts->at(3), "Part 3 " + makeSentence(3));
        }
        const ResultPtr result = analyse(datasets, {{"encoder", "hashed"}, {"method", "otdd"}});
        QCOMPARE_LT(valuesFor(result, Method::Otdd).maxCoeff(), 1e-6);
        QCOMPARE(getDiagnostic(result->diagnostics, "unshared-columns").values.columns,
                 std::vector<std::string>{"source"});
    }

    void testOtherLayoutsGiveTheSameDataset()
    {
        constexpr int rowCount = 24;
        const auto getClass = [](int row) { return row < rowCount / 2 ? "neg" : "pos"; };
        const auto saveLines = [&](const std::string& name, const std::string& header, std::string_view pattern) {
            return saveFile(m_directory / name, makeTable(header, rowCount, [&](int row) {
                                return fmt::format(fmt::runtime(pattern), makeSentence(row), getClass(row));
                            }));
        };
        const DatasetPtr expected = readDataset(saveLines("plain.csv", "text,label", "{0},{1}"));
        for (int row = 0; row < rowCount; ++row) {
            saveFile(m_directory / fmt::format("corpus/train/{}/{}.txt", getClass(row), row),
                     makeSentence(row) + "\r\n");
            saveFile(m_directory / fmt::format("corpus/test/{}/{}.txt", getClass(row), row), "Another text");
        }
        saveFile(m_directory / "corpus/train/urls.txt", "links");
        QCOMPARE(readDataset(m_directory / "corpus")->hash, expected->hash);
        QCOMPARE(readDataset(saveLines("fasttext.txt", "", "__label__{1} {0}"))->hash, expected->hash);
        QCOMPARE(*readDataset(saveLines("column.csv", "Sentence", "{0}"))->texts, *expected->texts);
        QCOMPARE(*readDataset(saveLines("lines.txt", "", "{0}"))->texts, *expected->texts);
        const auto makeLine = [](int row) {
            return fmt::format("{}\t{}", makeSentence(row), row == 0 ? "NaN" : fmt::to_string(row % 2));
        };
        QCOMPARE(*readDataset(saveFile(m_directory / "first.tsv", makeTable("", rowCount, makeLine)))->texts,
                 *expected->texts);
    }

    void testTextHasItsStatedWeight()
    {
        const std::vector<NamedDataset> datasets = readTables(m_directory, {makeReviews("film"), makeReviews("phone")});
        for (const auto& [weight, scaling] :
             {std::pair{1.0, "auto"}, {4.0, "auto"}, {0.5, "none"}, {1.0, "standard"}}) {
            const ResultPtr result =
                analyse(datasets, {{"encoder", "hashed"}, {"scale", scaling}, {"text-weight", fmt::to_string(weight)}});
            const Matrix values =
                stackRows({*result->inputs.tasks[0]->features(), *result->inputs.tasks[1]->features()}).values();
            QCOMPARE(values.cols(), 1 + hashedFeatureCount);
            QCOMPARE_LT(relativeError(computeTotalVariance(values.rightCols(hashedFeatureCount)),
                                      10 * weight * computeTotalVariance(values.leftCols(1))),
                        1e-6);
        }
        const ResultPtr numbersOnly = analyse(datasets, {{"encoder", "none"}});
        QCOMPARE(numbersOnly->inputs.tasks[0]->features()->width(), 1);
        QCOMPARE(valuesFor(numbersOnly, Method::Otdd)(0, 1), 0.0);
        QVERIFY(findDiagnostic(numbersOnly->diagnostics, "unused-text"));
    }

    void testOneMetadataColumnDoesNotOverrideTheText()
    {
        const auto makeFile = [](std::string_view source, std::string_view pattern) {
            return makeTable("source,text,label", 40, [&](int row) {
                return fmt::format("{},{},{}", source, fmt::format(fmt::runtime(pattern), row), row % 2);
            });
        };
        const ResultPtr result =
            analyse(readTables(m_directory, {makeFile("web", "What a film {}"), makeFile("app", "What a film {}"),
                                             makeFile("web", "My phone broke {}")}),
                    {{"encoder", "hashed"}});
        QCOMPARE_LT(2 * valuesFor(result, Method::Otdd)(0, 1), valuesFor(result, Method::Otdd)(0, 2));
        QCOMPARE(getDiagnostic(result->diagnostics, "columns-beside-text").values.columns,
                 std::vector<std::string>{"source"});
    }

    void testLabelIsFoundInEveryCompany()
    {
        const auto makeFile = [](const std::string& header, std::string_view pattern) {
            return makeTable(header, 40, [&](int row) {
                return fmt::format(fmt::runtime(pattern), makeSentence(row), row % 2 == 0 ? "ham" : "spam", row,
                                   1 + row % 5, makeMeasurement(row));
            });
        };
        const std::vector<NamedDataset> datasets = readTables(
            m_directory, {makeFile("review,sentiment", "{0},{1}"), makeFile("id,review,rating", "{2},{0},{3}"),
                          makeFile("sentence1,sentence2,score", "{0},{0},{4}")});
        QCOMPARE(listRoles(datasets[1]), "id:identifier|review:text|rating:label");
        QCOMPARE(listRoles(datasets[2]), "sentence1:text|sentence2:text|score:label");
        const InputPtr swapped = loadInput(saveFile(m_directory / "swapped.tsv", makeFile("", "{1}\t{0}")));
        QCOMPARE(listRoles({"", importDatasets({swapped}, datasets[0].dataset->schema, {}).front()}), "0:label|1:text");
    }

    void testLibraryKeepsItsEncoderAndWeight()
    {
        const std::vector<NamedDataset> datasets = readTables(m_directory, {makeReviews("film"), makeReviews("phone")});
        const LibraryDirectory directory(m_directory / "library");
        std::ignore = directory.create(datasets, withSettings({}, {{"encoder", "hashed"}}), {});
        std::ignore = directory.add({{"copy", datasets[1].dataset}}, {});
        const Library library = directory.read({});
        QVERIFY(library.space.encodesText());
        QCOMPARE(library.embedding.tasks.at(library.find("copy").value()).task->hash(),
                 library.embedding.tasks.at(library.find(datasets[1].name).value()).task->hash());
        FeatureSpace published = library.space;
        published.encoding->name = "owner/model@main";
        published.encoding->revision = "abc";
        QCOMPARE(chooseEncoder(datasets, {}, published), "owner/model@abc");
    }

    void testShuffledCopyGetsTheSameSample()
    {
        const auto makeFile = [](int step) {
            return makeTable("text,label", 101, [=](int row) {
                return fmt::format("{},{}", makeSentence(row * step % 101), row * step % 101 % 2);
            });
        };
        const ResultPtr result =
            analyse(readTables(m_directory, {makeFile(1), makeFile(37)}), {{"encoder", "hashed"}, {"samples", "20"}});
        QCOMPARE_LT(valuesFor(result, Method::Otdd)(0, 1), 1e-6);
    }

    void testMismatchedInputsAreNamed()
    {
        const NamedDataset text =
            readTables(m_directory, {makeTable("text", 30, [](int row) { return makeSentence(row); })}).front();
        QCOMPARE(text.dataset->rows(), 30);
        VERIFY_REFUSED(analyse({text, blobDataset("numbers", {})}, {{"encoder", "hashed"}}), "holds text, but");
        VERIFY_REFUSED(analyse({text}, {{"encoder", "none"}}), "holds only text");
        VERIFY_REFUSED(analyse(blobDatasets(2), {{"encoder", "hashed"}}), "takes text");
        VERIFY_REFUSED(analyse({text}, {{"encoder", "hashd"}}), "Did you mean hashed?");
    }

    void testCacheFindsAnySubsetAndSurvivesDamage()
    {
        const StageCache store(m_directory / "cache", 1 << 30);
        const MatrixOf<float> rows = MatrixOf<float>::Random(600, 300);
        std::vector<Hash> keys;
        for (EmbeddingCache cache(store, computeHash("model")); const auto row : firstIndices(rows.rows()))
            cache.insert({keys.emplace_back(computeHash(row))}, rows.row(row));
        const auto countHits = [&](std::string_view model) {
            const Indices order = Random(2).permutation(rows.rows());
            const auto found = EmbeddingCache(store, computeHash(model)).find(pick(keys, order));
            Index hitCount = 0;
            for (std::size_t k = 0; k < order.size(); ++k)
                hitCount += found[k].size() == 0 ? 0 : found[k] == rows.row(order[k]) ? 1 : rows.size();
            return hitCount;
        };
        QCOMPARE(countHits("model"), 600);
        QCOMPARE(countHits("other"), 0);
        for (const auto& entry : std::filesystem::recursive_directory_iterator(m_directory / "cache")) {
            if (entry.is_regular_file() && entry.file_size() > 256 << 10)
                resize_file(entry.path(), entry.file_size() - 4);
        }
        // Only the last, shorter segment is intact. The others had 219 rows each.
        QCOMPARE(countHits("model"), 600 - 2 * 219);
    }

    void testOnnxTextModelIsPooledWithoutPadding()
    {
        saveFile(m_directory / "text/vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n");
        OnnxModelWriter model = makeOnnxTextModel({1000, 0, 1, 2, 0, 10, 100}, 1);
        model.addInput("attention_mask", OnnxType::Int64, {-1, -1});
        const NamedDataset named = readTables(m_directory, {"text,label\na b b b,x\na a,y\nB A a,x\n"}).front();
        const Matrix features = encodeAll(named, saveFile(m_directory / "text/model.onnx", model.serialize()));
        QCOMPARE_LT(relativeError(features, Matrix{{313.0 / 6}, {23.0 / 4}, {123.0 / 5}}), 1e-6);
    }

    void testOnnxImageModelGetsItsPreprocessing()
    {
        const MatrixOf<std::uint8_t> pixels = Eigen::RowVector3<std::uint8_t>(255, 51, 0).replicate(5, 12 * 9);
        const NamedDataset named = makeDataset("images", {pixels, 1.0 / 255}, {0, 0, 1, 1, 1}, ImageShape{12, 9, 3});
        const auto path = saveFile(m_directory / "image/model.onnx", makeOnnxImageModel(6, 4).serialize());
        const RowVector imageNet{{(1 - 0.485) / 0.229, (0.2 - 0.456) / 0.224, -0.406 / 0.225}};
        QCOMPARE_LT(relativeError(encodeAll(named, path), imageNet.replicate(5, 1)), 1e-5);
        saveFile(m_directory / "image/preprocessor_config.json", R"({"size": 8, "image_mean": 0.5, "image_std": 0.5})");
        QCOMPARE_LT(relativeError(encodeAll(named, path), RowVector{{1, -0.6, -1}}.replicate(5, 1)), 1e-5);
    }
};

TASKSCAPE_SUITE(TestTextInputs)

} // namespace taskscape::test

#include "tst_text_inputs.moc"
