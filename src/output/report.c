#include "output/report.h"

#include <string.h>

#include "base/embedded.h"
#include "base/error.h"
#include "base/number.h"
#include "output/summary.h"
#include "pinn/explain.h"

enum { MOST_HISTORY_POINTS = 500 };

static void add_block(Report *report, json_t *block) {
    json_array_append(report->blocks, json_owned(report->arena, block));
}

Report report_create(Arena *arena, const json_t *summary) {
    Report report = {.arena = arena};
    report.page = json_owned(arena, json_pack("{so s[]}", "summary", json_deep_copy(summary), "sections"));
    report_section(&report, "", nullptr);
    json_t *tables = summary_tables(arena, summary);
    for (size_t i = 0; i < json_array_size(tables); i++)
        report_table(&report, json_array_get(tables, i));
    return report;
}

void report_section(Report *report, const char *heading, const char *introduction) {
    report->blocks = json_owned(report->arena, json_array());
    json_array_append_new(json_object_get(report->page, "sections"),
                          json_pack("{so so sO}", "heading", json_text(heading), "introduction",
                                    json_text(introduction ? introduction : ""), "blocks", report->blocks));
}

void report_code(Report *report, const char *text) {
    add_block(report, json_pack("{ss so}", "type", "code", "text", json_text(text)));
}

void report_table(Report *report, json_t *table) {
    add_block(report, json_pack("{ss so}", "type", "table", "rows", json_deep_copy(table)));
}

// Arrays travel as one string of numbers, which is shorter than JSON's and can hold NaN. Values are rounded
// to single precision; positions, such as times since 1970, need all their digits.
static void add_numbers(Text *text, const double *values, int count, size_t stride, bool rounded) {
    for (int i = 0; i < count; i++) {
        char digits[NUMBER_ROOM];
        double value = values[i * stride];
        char *last = rounded ? number_write_single(digits, (float)value) : number_write(digits, value);
        *last = ' ';
        text_append(text, digits, last + 1 - digits);
    }
}

void report_chart(Report *report, const char *title, const char *x_label, const char *y_label,
                  bool logarithmic) {
    report->series = json_owned(report->arena, json_array());
    add_block(report, json_pack("{ss so so so sb sO}", "type", "chart", "title", json_text(title), "x",
                                json_text(x_label), "y", json_text(y_label), "logarithmic", logarithmic,
                                "series", report->series));
}

void report_series(Report *report, Series series) {
    static const char *const styles[] = {[SERIES_LINE] = "line",
                                         [SERIES_DASHED] = "dashed",
                                         [SERIES_STEPS] = "steps",
                                         [SERIES_POINTS] = "points"};
    Text x = {.arena = report->arena}, y = {.arena = report->arena};
    add_numbers(&x, series.x, series.count, 1, false);
    add_numbers(&y, series.y, series.count, series.y_stride ? series.y_stride : 1, true);
    json_array_append_new(
        report->series, json_pack("{so ss ss ss}", "name", json_text(series.name ? series.name : ""), "style",
                                  styles[series.style], "x", text_string(&x), "y", text_string(&y)));
}

static json_t *describe_axis(MapAxis axis) {
    return json_pack("{so sf sf si}", "label", json_text(axis.label ? axis.label : ""), "low", axis.low,
                     "high", axis.high, "count", axis.count);
}

void report_map(Report *report, const char *title, MapAxis x, MapAxis y, MapAxis frames,
                const double *values) {
    Arena *scratch = arena_create(report->arena);
    Text text = {.arena = scratch};
    frames.count = frames.count ? frames.count : 1;
    for (int frame = 0; frame < frames.count; frame++)
        for (int row = 0; row < y.count; row++)
            add_numbers(&text, values + frame * frames.stride + row * y.stride, x.count, x.stride, true);
    add_block(report, json_pack("{ss so so so so ss}", "type", "map", "title", json_text(title), "x",
                                describe_axis(x), "y", describe_axis(y), "frames", describe_axis(frames),
                                "values", text_string(&text)));
    arena_free(scratch);
}

typedef struct {
    Arena *arena;
    const Problem *problem;
    const char *text;
} Explanation;

static void explain(void *context) {
    Explanation *explanation = context;
    explanation->text = explain_problem(explanation->arena, explanation->problem);
}

void report_problem(Report *report, const Problem *problem) {
    // The grid answers some problems whose optimality system cannot be derived. The reason is then shown.
    Explanation explanation = {report->arena, problem, nullptr};
    Error error;
    report_section(report, "The problem", nullptr);
    for (int i = 0; i < problem->warning_count; i++)
        report_code(report, problem->warnings[i]);
    report_code(report, attempt(explain, &explanation, &error) ? explanation.text : error.message);
}

void report_history(Report *report, const char *heading, const History *history) {
    if (!history || history->row_count < 2)
        return;
    int count = history->row_count < MOST_HISTORY_POINTS ? history->row_count : MOST_HISTORY_POINTS;
    int width = history->name_count;
    double *steps = NEW(report->arena, double, count),
           *values = NEW(report->arena, double, (size_t)count *width);
    bool positive = true;
    for (int i = 0; i < count; i++) {
        const HistoryRow *row = &history->rows[(long)i * (history->row_count - 1) / (count - 1)];
        steps[i] = (double)row->step;
        memcpy(&values[(size_t)i * width], row->values, width * sizeof(double));
        positive &= !(row->values[0] < 0);
    }
    report_section(report, heading, nullptr);
    report_chart(report, "", "step", history->names[0], positive);
    for (int n = 0; n < width; n++)
        report_series(report, (Series){history->names[n], SERIES_LINE, count, steps, values + n, width});
}

// No `<` is left, so nothing in the data can end the script element that holds it.
static void add_data(Text *html, const json_t *page) {
    const char *rest = json_write(html->arena, page, JSON_COMPACT).data;
    for (const char *bracket; (bracket = strchr(rest, '<')); rest = bracket + 1) {
        text_append(html, rest, bracket - rest);
        text_add(html, "\\u003c");
    }
    text_append(html, rest, strlen(rest));
}

// In the template, {{NAME}} stands for the asset of that name, or for the data.
Text report_html(const Report *report) {
    Text html = {.arena = report->arena};
    const char *rest = embedded_find(embedded_assets, "report.html")->text;
    for (const char *start; (start = strstr(rest, "{{"));) {
        const char *end = strstr(start, "}}");
        text_append(&html, rest, start - rest);
        const Embedded *asset = embedded_find(
            embedded_assets, text_format(report->arena, "%.*s", (int)(end - start - 2), start + 2));
        if (asset)
            text_append(&html, asset->text, asset->size);
        else
            add_data(&html, report->page);
        rest = end + 2;
    }
    text_append(&html, rest, strlen(rest));
    return html;
}
