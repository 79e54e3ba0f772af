#pragma once

#include "ui/state/analysis_model.h"

class QLineEdit;

namespace taskscape {

/// Makes fields that show and edit the options of a run, and keeps all of them in step with the model.
class OptionFields : public QObject {
    Q_OBJECT

public:
    explicit OptionFields(AnalysisModel& analysis, QObject* parent = nullptr);

    /// Its editor has the option's name as its object name.
    [[nodiscard]] QWidget* createField(const OptionSpec<Options>& spec);
    [[nodiscard]] QWidget* createPresetField();
    [[nodiscard]] QWidget* createMethodBox(Method method);
    /// These options with their titles, in a row.
    [[nodiscard]] QWidget* createRow(const std::vector<std::string>& names);

    /// Applies what is being typed, as leaving the field would. Returns whether that was valid.
    bool commit();

signals:
    void rejected(const QString& message);

private:
    bool apply(const std::string& name, const QString& value);
    /// Calls `refresh` now, and whenever the fields are to show the options again.
    void addRefresher(const std::function<void(const Options&)>& refresh);
    void refreshAll();

    AnalysisModel& m_analysis;
    std::vector<QLineEdit*> m_editors;
    std::vector<std::function<void(const Options&)>> m_refreshers;
};

/// How the app shows a choice whose stored spelling is not the standard term.
[[nodiscard]] QString getChoiceLabel(const std::string& option, const std::string& choice);

} // namespace taskscape
