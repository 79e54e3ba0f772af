#pragma once

#include "ui/explore/row_loader.h"

class QLabel;

namespace taskscape {

/// A few rows, as images if all are images and otherwise as names with any text. A click or the arrow keys and Enter
/// select one.
class SampleList final : public QWidget {
    Q_OBJECT

public:
    struct Entry {
        Index row = 0;
        /// NaN for none.
        double distance = missing;
    };

    explicit SampleList(ExploreModel& model, QWidget* parent = nullptr);

    [[nodiscard]] const std::vector<Entry>& getEntries() const { return m_entries; }
    void setEntries(std::vector<Entry> entries);
    [[nodiscard]] QRect getEntryRect(Index index) const;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    [[nodiscard]] const Entry* findEntry(const QPoint& point) const;
    void updateHeight();

    ExploreModel& m_model;
    RowLoader m_loader;
    std::vector<Entry> m_entries;
    bool m_showsImages = false;
    bool m_showsText = false;
    Index m_focusedIndex = 0;
};

/// The selected row and its nearest neighbours, or typical rows of the selected tasks or classes.
/// It is hidden when there is neither.
class SampleInspector final : public QWidget {
    Q_OBJECT

public:
    explicit SampleInspector(ExploreModel& model, QWidget* parent = nullptr);

protected:
    void showEvent(QShowEvent* event) override;

private:
    [[nodiscard]] std::optional<Index> getInspectedRow() const;
    /// At most two.
    [[nodiscard]] Selection getInspectedGroups() const;
    void updateVisibility();
    void startSearch();

    ExploreModel& m_model;
    QWidget* m_card;
    QLabel* m_heading;
    SampleList* m_list;
    JobRunner m_jobs{this};
};

} // namespace taskscape
