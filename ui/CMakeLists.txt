find_package(QCustomPlotQt6 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(subsetter REQUIRED IMPORTED_TARGET harfbuzz-subset)

sources_in(plot_sources plot)
add_library(taskscape_plot STATIC ${plot_sources})
target_link_libraries(taskscape_plot
    PUBLIC taskscape_core Qt6::Widgets
    PRIVATE Qt6::Svg Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6 PkgConfig::subsetter)
target_compile_options(taskscape_plot PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(taskscape_plot PROPERTIES AUTOMOC ON)

find_path(BOOTSTRAP_ICONS play-fill.svg PATH_SUFFIXES share/bootstrap-icons/svg REQUIRED)
set(icon_files
    arrow-clockwise
    arrow-counterclockwise
    arrow-left-right
    arrow-repeat
    arrows-angle-contract
    arrows-angle-expand
    book
    box-arrow-up
    bullseye
    chat-left-text
    check
    check2
    chevron-down
    chevron-right
    chevron-up
    clipboard
    command
    cpu
    dash
    diagram-3
    exclamation-triangle
    file-earmark-image
    files
    folder2-open
    funnel
    grid-3x3
    grid-3x3-gap
    images
    info-circle
    layout-sidebar
    layout-sidebar-reverse
    lightbulb
    pencil
    play-fill
    plus-lg
    question-circle
    search
    signpost-split
    sliders
    sort-down
    stop-fill
    table
    three-dots
    trash
    x-circle
    x-lg
    zoom-in
    zoom-out
)
list(TRANSFORM icon_files REPLACE ".+" "${BOOTSTRAP_ICONS}/\\0.svg")
add_library(taskscape_icons STATIC icons.cpp)
target_link_libraries(taskscape_icons PUBLIC Qt6::Widgets PRIVATE Qt6::Svg)
qt_add_resources(taskscape_icons bootstrap_icons BASE ${BOOTSTRAP_ICONS} FILES ${icon_files} PREFIX /icons)

# The Data workspace. It uses the models in taskscape_ui, whose main window uses it.
sources_in(explore_sources explore review)
add_library(taskscape_explore_ui STATIC ${explore_sources})
target_link_libraries(taskscape_explore_ui PUBLIC taskscape_core taskscape_icons PRIVATE taskscape_plot taskscape_ui)
target_compile_options(taskscape_explore_ui PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(taskscape_explore_ui PROPERTIES AUTOMOC ON)

sources_in(ui_sources . state dialogs figures panels shell)
list(FILTER ui_sources EXCLUDE REGEX /icons.cpp$)
add_library(taskscape_ui STATIC ${ui_sources})
target_link_libraries(taskscape_ui PUBLIC taskscape_plot taskscape_icons taskscape_explore_ui)
target_compile_options(taskscape_ui PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(taskscape_ui PROPERTIES AUTOMOC ON)
file(GLOB paper_projects CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/projects/*.taskscape)
qt_add_resources(taskscape_ui projects BASE ${PROJECT_SOURCE_DIR} FILES ${paper_projects} PREFIX /)
file(GLOB manual_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md ${PROJECT_SOURCE_DIR}/docs/*/*.png)
qt_add_resources(taskscape_ui manual BASE ${PROJECT_SOURCE_DIR} FILES ${manual_files} PREFIX /)
