#include "core/base/random.h"
#include "core/transport/basis_tree.h"
#include "tests/support/test.h"

#include <algorithm>

namespace taskscape::test {

class TestBasisTree : public QObject {
    Q_OBJECT

    /// From `node` up to the root, inclusive.
    static Indices listAncestors(const Indices& parents, std::int32_t node)
    {
        Indices path;
        for (; node != Forest::none; node = parents[node])
            path.push_back(node);
        return path;
    }

private slots:
    void testRandomPivotsMatchAnArrayOfParents_data()
    {
        QTest::addColumn<int>("leafCount");
        for (const int leafCount : {2, 9, 60, 400})
            QTest::addRow("%d", leafCount) << leafCount;
    }

    void testRandomPivotsMatchAnArrayOfParents()
    {
        QFETCH(int, leafCount);
        Random random(leafCount);
        Indices parents(leafCount, leafCount);
        parents.push_back(Forest::none);
        std::vector<FixedCost> potentials(leafCount);
        std::ranges::generate(potentials, [&] { return random.below(1000); });
        BasisTree tree(potentials);
        potentials.push_back(0);

        for (int step = 0; step < 3000; ++step) {
            const auto first = static_cast<std::int32_t>(random.below(leafCount));
            const auto second = static_cast<std::int32_t>(random.below(leafCount + 1));
            Indices firstPath = listAncestors(parents, first);
            Indices secondPath = listAncestors(parents, second);
            QCOMPARE(tree.isInSubtree(second, first), std::ranges::contains(secondPath, first));
            if (first == second)
                continue;
            while (!firstPath.empty() && !secondPath.empty() && firstPath.back() == secondPath.back()) {
                firstPath.pop_back();
                secondPath.pop_back();
            }
            const auto paths = tree.findPathsToAncestor(first, second);
            QVERIFY(std::ranges::equal(paths[0], firstPath) && std::ranges::equal(paths[1], secondPath));
            if (firstPath.empty())
                continue;

            const BasisTree::Path stem = paths[0].first(1 + random.below(std::ssize(firstPath)));
            const FixedCost shift = FixedCost{random.below(7) - 3} * (FixedCost{1} << 80);
            for (std::int32_t node = 0; node < leafCount; ++node)
                potentials[node] += std::ranges::contains(listAncestors(parents, node), stem.back()) ? shift : 0;
            for (std::int32_t parent = second; const std::int32_t node : stem)
                parents[node] = std::exchange(parent, node);
            tree.moveSubtree(stem, second, shift);
            for (std::int32_t node = 0; node <= leafCount; ++node)
                QVERIFY(tree.getParent(node) == parents[node] && tree.getPotential(node) == potentials[node]);
        }
    }
};

TASKSCAPE_SUITE(TestBasisTree)

} // namespace taskscape::test

#include "tst_basis_tree.moc"
