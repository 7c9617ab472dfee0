// report.html: the verdict, then sections of text, tables, line charts and maps. The page draws whatever it
// is given, so a new figure needs no JavaScript. Every call copies its arguments, and all text stays text.
#pragma once

#include "base/history.h"
#include "base/json.h"
#include "problem/problem.h"

typedef struct {
    Arena *arena;
    json_t *page, *blocks, *series; // the last two: those being added to
} Report;

// Starts with the summary's verdict and tables.
Report report_create(Arena *arena, const json_t *summary);
Text report_html(const Report *report);

// A section that is left empty is not shown. `introduction` may be null.
void report_section(Report *report, const char *heading, const char *introduction);
void report_code(Report *report, const char *text);
// An array of rows of strings, the first row being the headings.
void report_table(Report *report, json_t *table);

typedef enum { SERIES_LINE, SERIES_DASHED, SERIES_STEPS, SERIES_POINTS } SeriesStyle;

typedef struct {
    const char *name; // null: not in the legend, and coloured as the series before
    SeriesStyle style;
    int count;
    const double *x, *y;
    size_t y_stride; // 0 counts as 1
} Series;

void report_chart(Report *report, const char *title, const char *x_label, const char *y_label,
                  bool logarithmic);
// Goes into the last chart.
void report_series(Report *report, Series series);

// Evenly spaced from `low` to `high`. `stride` is the step between its nodes in the values.
typedef struct {
    const char *label;
    double low, high;
    int count;
    size_t stride;
} MapAxis;

// Colours over x and y, with a slider through `frames` unless its count is 0.
void report_map(Report *report, const char *title, MapAxis x, MapAxis y, MapAxis frames,
                const double *values);

// Whole sections that several kinds of result have.
void report_problem(Report *report, const Problem *problem);
void report_history(Report *report, const char *heading, const History *history); // which may be null
