#include "weak/cells.h"

#include "separable/nodes.h"

enum { MARKS_A_CELL = 8, LEAST_CELLS = 2 };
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

// The largest that no cell's wish forbids.
static double width_at(Cells cells, const double *parts, double at) {
    double width = INFINITY;
    for (int k = 0; k < cells.count; k++) {
        const Cell *cell = &cells.items[k];
        double distance = fmax(0, fmax(cell->from - at, at - cell->to));
        width = fmin(width, (cell->to - cell->from) / parts[k] + GRADE * distance);
    }
    return fmax(width, LEAST_WIDTH);
}

static void divide_segment(Arena *arena, Cells old, const double *parts, Cells *cells) {
    Arena *scratch = arena_create(arena);
    double low = old.items[0].from, high = old.items[old.count - 1].to, *marks = nullptr;
    int mark_count = 0;
    PUSH(scratch, marks, mark_count, low);
    while (marks[mark_count - 1] < high) {
        double at = marks[mark_count - 1], ahead = at + width_at(old, parts, at) / (2 * MARKS_A_CELL);
        PUSH(scratch, marks, mark_count, at + width_at(old, parts, ahead) / MARKS_A_CELL);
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
