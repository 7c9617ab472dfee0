#include "weak/cells.h"

#include "separable/nodes.h"

enum { MARKS_A_CELL = 16, LEAST_CELLS = 2 };
// A width may grow by this part of the distance moved.
constexpr double GRADE = 0.5;
constexpr double LEAST_WIDTH = 1e-8;

const Cell *cell_of(Cells cells, Node node) {
    const Cell *cell = cells.items, *last = cells.items + cells.count - 1;
    while (cell < last &&
           (cell->segment < node.segment || (cell[1].segment == node.segment && cell->to < node.at)))
        cell++;
    return cell;
}

Cells cells_of_panels(Arena *arena, const Axis *axis, const AxisNodes *nodes) {
    Cells cells = {.count = nodes->quadrature_count / PANEL_NODES};
    cells.items = NEW(arena, Cell, cells.count);
    for (int k = 0; k < cells.count; k++) {
        const Node *panel = nodes->nodes + (size_t)k * PANEL_NODES;
        double width = 0;
        for (int i = 0; i < PANEL_NODES; i++)
            width += panel[i].weight;
        cells.items[k] = (Cell){k ? cells.items[k - 1].to : 0, .segment = panel->segment};
        bool is_last = k + 1 == cells.count || panel[PANEL_NODES].segment != panel->segment;
        cells.items[k].to = is_last ? axis->cuts[panel->segment + 1] : cells.items[k].from + width;
    }
    return cells;
}

// The widths that a cell's own wish, and the grading from all before and after it, allow at its edges.
typedef struct {
    double own, from_before, from_after;
} Allowance;

static Allowance *allowances(Arena *arena, Cells cells, const double *parts) {
    Allowance *all = NEW(arena, Allowance, cells.count);
    for (int k = 0; k < cells.count; k++) {
        all[k] = (Allowance){fmax(cell_width(&cells.items[k]) / parts[k], LEAST_WIDTH), INFINITY, INFINITY};
        if (k > 0)
            all[k].from_before =
                fmin(all[k - 1].own, all[k - 1].from_before + GRADE * cell_width(&cells.items[k - 1]));
    }
    for (int k = cells.count - 2; k >= 0; k--)
        all[k].from_after =
            fmin(all[k + 1].own, all[k + 1].from_after + GRADE * cell_width(&cells.items[k + 1]));
    return all;
}

static void divide_segment(Arena *arena, Cells old, const double *parts, Cells *cells) {
    Arena *scratch = arena_create(arena);
    const Allowance *allowed = allowances(scratch, old, parts);
    double low = old.items[0].from, high = old.items[old.count - 1].to, *marks = nullptr;
    int mark_count = 0;
    PUSH(scratch, marks, mark_count, low);
    for (int k = 0; marks[mark_count - 1] < high;) {
        double at = marks[mark_count - 1];
        while (old.items[k].to < at)
            k++;
        double width = fmin(allowed[k].own, fmin(allowed[k].from_before + GRADE * (at - old.items[k].from),
                                                 allowed[k].from_after + GRADE * (old.items[k].to - at)));
        PUSH(scratch, marks, mark_count, at + width / MARKS_A_CELL);
    }
    double last = marks[mark_count - 2],
           length = mark_count - 2 + (high - last) / (marks[mark_count - 1] - last);
    int count = (int)fmax(LEAST_CELLS, round(length / MARKS_A_CELL));
    double from = low;
    for (int k = 1; k < count; k++) {
        double place = length * k / count;
        int mark = (int)place;
        double to = marks[mark] + (place - mark) * (marks[mark + 1] - marks[mark]);
        PUSH(arena, cells->items, cells->count, (Cell){from, to, old.items[0].segment});
        from = to;
    }
    PUSH(arena, cells->items, cells->count, (Cell){from, high, old.items[0].segment});
    arena_free(scratch);
}

Cells cells_divide(Arena *arena, Cells cells, const double *parts) {
    Cells divided = {};
    for (int first = 0, end = 0; first < cells.count; first = end) {
        while (end < cells.count && cells.items[end].segment == cells.items[first].segment)
            end++;
        divide_segment(arena, (Cells){end - first, cells.items + first}, parts + first, &divided);
    }
    return divided;
}

Cells cells_scaled(Arena *arena, Cells cells, double parts) {
    double *all = NEW(arena, double, cells.count);
    for (int k = 0; k < cells.count; k++)
        all[k] = parts;
    return cells_divide(arena, cells, all);
}

json_t *cells_to_json(Cells cells) {
    json_t *ends = json_array();
    for (int k = 0; k < cells.count; k++)
        json_array_append_new(ends, json_real(cells.items[k].to));
    return ends;
}

Cells cells_from_json(Arena *arena, const Axis *axis, const json_t *saved) {
    Cells cells = {};
    double from = 0;
    for (size_t k = 0; k < json_array_size(saved); k++) {
        double to = json_number_value(json_array_get(saved, k));
        int segment = axis_segment(axis, (from + to) / 2, 0);
        if (!(to - from > LEAST_WIDTH / 10 && from >= axis->cuts[segment] && to <= axis->cuts[segment + 1]))
            return (Cells){};
        PUSH(arena, cells.items, cells.count, (Cell){from, to, segment});
        from = to;
    }
    return from == 1 ? cells : (Cells){};
}
