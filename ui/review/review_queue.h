#pragma once

#include "ui/review/review_model.h"

#include <QAbstractTableModel>

namespace taskscape {

/// The flagged rows of one kind, from the most suspect, each with its finding and the user's decision.
class ReviewQueue final : public QAbstractTableModel {
    Q_OBJECT

public:
    ReviewQueue(const ReviewModel& model, QObject* parent);

    /// Lists the rows of this kind in the model's audit.
    void setKind(IssueKind kind);
    [[nodiscard]] IssueKind getKind() const { return m_kind; }
    /// `noRow` for an invalid index.
    [[nodiscard]] std::int32_t getFileRow(const QModelIndex& index) const;
    [[nodiscard]] QModelIndex findIndex(std::int32_t fileRow) const;
    /// The rows of the file that await a decision.
    [[nodiscard]] Indices listPendingRows() const;

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    [[nodiscard]] QString describeDecision(std::int32_t fileRow) const;

    const ReviewModel& m_model;
    IssueKind m_kind = IssueKind::Label;
    Indices m_fileRows;
};

} // namespace taskscape
