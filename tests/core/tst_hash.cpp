#include "core/base/hash.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestHash : public QObject {
    Q_OBJECT

    struct Unhashable {
        std::string name;
    };
    struct Named {
        std::string name;

        [[nodiscard]] Hash hash() const { return computeHash(name); }
    };

private slots:
    void testTypesWithPointersOrStridesAreRejected()
    {
        static_assert(!Hashable<Unhashable> && !Hashable<std::vector<Unhashable>>);
        static_assert(!Hashable<std::pair<int, Unhashable>> && !Hashable<const int*> && !Hashable<std::vector<bool>>);
        static_assert(Hashable<Matrix> && !Hashable<Eigen::Block<Matrix>>);
    }

    void testDigestsOfReleasedVersionsAreUnchanged()
    {
        enum class Kind { First, Second };
        using IndexPair = std::pair<Index, Index>;
        QCOMPARE(computeHash(1, 2.5, true, Kind::Second).hex(), "0aedb62ea668ca311a623bfd2fbca329");
        QCOMPARE(computeHash("text", std::string("more"), Hash{1, 2}).hex(), "dcae5e4b825aeeed10014469ed638227");
        QCOMPARE(computeHash(Indices{1, 2}, Matrix{{1, 2}, {3, 4}}, std::vector<Hash>{{1, 2}}).hex(),
                 "6a2776a1dda4a4b9e391ea45e5af18b7");
        QCOMPARE(computeHash(IndexPair{1, 2}, std::vector<IndexPair>{{3, 4}}).hex(),
                 "8f0287048f9f22a76eed5cfda8b0d5b1");
    }

    void testCompositesAreHashedByValue()
    {
        const auto hashComposites = [](const std::string& text) {
            return std::array{computeHash(Named{text}), computeHash(std::vector{Named{text}}),
                              computeHash(std::vector{text, text}), computeHash(std::pair{'a', text})};
        };
        const auto first = hashComposites(std::string(100, 'a'));
        const auto other = hashComposites(std::string(100, 'b'));
        QVERIFY(first == hashComposites(std::string(100, 'a')));
        for (std::size_t index = 0; index < first.size(); ++index)
            QVERIFY(first.at(index) != other.at(index));
    }
};

TASKSCAPE_SUITE(TestHash)

} // namespace taskscape::test

#include "tst_hash.moc"
