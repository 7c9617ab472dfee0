// Where formulas jump or kink along one coordinate, and the jumps that no solver here can follow.
#include <math.h>
#include <stdlib.h>

#include "formula/calculus.h"
#include "problem/reader.h"

enum { SCAN_INTERVALS = 1024, MOST_KINKS = 48 };

// What a scan, and a pass over knots or breaks, count towards the limit on operations.
enum { SCAN_COST = 2 * SCAN_INTERVALS / SAMPLE_COUNT, ITEMS_PER_OPERATION = 256 };

// Positions nearer than this share of the range are one.
constexpr double SAME = 1e-10;

// The formula in hand.
typedef struct {
    Reader *reader;
    Origin origin;
    const Place *place;
} Walk;

typedef struct {
    int count;
    double *at;
} Roots;

// Where `level` passes zero, the formula changes from one branch to another.
typedef struct {
    Sample sample;
    const Expr *level;
    int coordinate;
    bool zero_is_below;
} Switch;

static double level_at(Switch *change, double at) {
    change->sample.inputs[change->coordinate] = at;
    return sample_value(&change->sample, change->level);
}

static bool is_below(Switch *change, double at) {
    double level = level_at(change, at);
    return level < 0 || (level == 0 && change->zero_is_below);
}

static double bisect(Switch *change, double low, double high) {
    bool starts_below = is_below(change, low);
    if (low < 0 && high > 0 && level_at(change, 0) == 0)
        return 0;
    for (int step = 0; step < 80; step++) {
        double middle = low + (high - low) / 2;
        *(is_below(change, middle) == starts_below ? &low : &high) = middle;
    }
    return fabs(level_at(change, low)) <= fabs(level_at(change, high)) ? low : high;
}

// Scans an even grid, and the sorted `turns` too, so that two close roots show.
static Roots find_roots(Arena *arena, Switch *change, const Input *input, Roots turns) {
    Roots roots = {0};
    double previous = input->low;
    bool was_below = is_below(change, previous);
    for (int step = 1, turn = 0; step <= SCAN_INTERVALS;) {
        double at = input->low + (input->high - input->low) * ((double)step / SCAN_INTERVALS);
        if (turn < turns.count && turns.at[turn] < at)
            at = turns.at[turn++];
        else
            step++;
        bool below = is_below(change, at);
        if (below != was_below)
            PUSH(arena, roots.at, roots.count, bisect(change, previous, at));
        previous = at;
        was_below = below;
    }
    return roots;
}

static Roots switch_roots(const Walk *walk, Arena *arena, const Expr *level, int coordinate,
                          bool zero_is_below) {
    Reader *reader = walk->reader;
    const Input *input = &reader->problem->inputs[coordinate];
    Switch change = {.level = expr_derivative(reader->pool, level, coordinate, nullptr),
                     .coordinate = coordinate};

    sample_place(&change.sample, reader->problem, walk->place, 0);
    Roots turns = change.level->uses ? find_roots(arena, &change, input, (Roots){0}) : (Roots){0};
    change.level = level;
    change.zero_is_below = zero_is_below;
    return find_roots(arena, &change, input, turns);
}

static int compare_breaks(const void *first, const void *second) {
    const Break *a = first, *b = second;
    return a->coordinate != b->coordinate ? a->coordinate - b->coordinate : (a->at > b->at) - (a->at < b->at);
}

static void merge_breaks(Problem *problem) {
    if (!problem->break_count)
        return;
    qsort(problem->breaks, (size_t)problem->break_count, sizeof(Break), compare_breaks);
    int kept = 1;
    for (int i = 1; i < problem->break_count; i++) {
        Break *last = &problem->breaks[kept - 1], next = problem->breaks[i];
        const Input *input = &problem->inputs[next.coordinate];
        if (next.coordinate != last->coordinate || next.at - last->at > SAME * (input->high - input->low))
            problem->breaks[kept++] = next;
        else
            *last = (Break){next.coordinate, last->jumps ? last->at : next.at, last->jumps || next.jumps,
                            last->in_flux || next.in_flux};
    }
    problem->break_count = kept;
}

// `diffs` counts the derivatives taken of it along its coordinate: the second makes a kink a jump in the
// flux.
static void add_break(const Walk *walk, int coordinate, double at, bool jumps, int diffs) {
    Problem *problem = walk->reader->problem;
    const Input *input = &problem->inputs[coordinate];
    double margin = SAME * (input->high - input->low);
    if (at <= input->low + margin || at >= input->high - margin)
        return;
    if (jumps && diffs > 1)
        problem_fail(problem, walk->origin,
                     "a second derivative of something that jumps (at %s = %g) is not supported; put the "
                     "coefficient between the derivatives, as in `div(k*grad(T))`",
                     input->name, at);
    Break found = {coordinate, at, jumps || diffs > 1, diffs > !jumps};
    PUSH(walk->reader->arena, problem->breaks, problem->break_count, found);
}

static void add_table_breaks(const Walk *walk, const Table *table, int coordinate, int diffs) {
    const Input *input = &walk->reader->problem->inputs[coordinate];
    const double *at = table->at, *values = table->values;
    Arena *scratch = arena_create(walk->reader->arena);
    Roots knots = {0};
    int most = table->hold || diffs > 1 ? MOST_JUMPS : MOST_KINKS;
    for (int i = 1; i < table->count - !table->hold && knots.count <= most; i++) {
        bool changes = values[i] != values[i - 1];
        if (!table->hold) {
            double before = (values[i] - values[i - 1]) / (at[i] - at[i - 1]);
            double after = (values[i + 1] - values[i]) / (at[i + 1] - at[i]);
            changes = fabs(after - before) > 1e-9 * (fabs(after) + fabs(before));
        }
        if (changes && at[i] > input->low && at[i] < input->high)
            PUSH(scratch, knots.at, knots.count, at[i]);
    }
    for (int i = 0; (knots.count <= most || most == MOST_JUMPS) && i < knots.count; i++)
        add_break(walk, coordinate, knots.at[i], table->hold, diffs);
    arena_free(scratch);
}

static bool can_jump(const Expr *node) {
    return node->kind == EXPR_LESS || node->kind == EXPR_LESS_EQUAL || node->kind == EXPR_SIGN ||
           (node->kind == EXPR_TABLE && node->table->hold);
}

// The coordinates that it varies with, through fields too.
static uint32_t varies_with(const Reader *reader, const Expr *e) {
    uint32_t coordinates = coordinates_in(reader, e);
    ExprList fields = nodes_of(reader, e, EXPR_FIELD);
    for (int i = 0; i < fields.count; i++)
        coordinates |= reader->problem->coordinates_of[fields.items[i]->index];
    return coordinates;
}

static bool jumps_along(const Reader *reader, const Expr *e, uint32_t coordinates) {
    if (can_jump(e))
        return varies_with(reader, e) & coordinates;
    for (int i = 0; i < LENGTH(e->args) && e->args[i]; i++)
        if (jumps_along(reader, e->args[i], coordinates))
            return true;
    return false;
}

// Whether the branches of an `if` surely meet there.
static bool branches_meet(const Walk *walk, const Expr *choice, int coordinate, double at) {
    const Problem *problem = walk->reader->problem;
    uint32_t others = ~(1U << coordinate);
    if ((choice->uses & USES_DIFF) || jumps_along(walk->reader, choice, others))
        return false;
    charge_size(walk->reader, walk->origin, choice, 1);
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        Sample sample;
        sample_place(&sample, problem, walk->place, i);
        double size = fabs(sample_value(&sample, choice));
        sample.inputs[coordinate] = at;
        double then = sample_value(&sample, choice->args[1]),
               otherwise = sample_value(&sample, choice->args[2]);
        if (!(fabs(then - otherwise) <= 1e-12 * (size + fabs(then))))
            return false;
    }
    return true;
}

// The one coordinate that `e` depends on, or -1 if it depends on anything else as well.
static int sole_coordinate(const Reader *reader, const Expr *e) {
    ExprList inputs = nodes_of(reader, e, EXPR_INPUT);
    bool is_sole = e->uses == USES_INPUT && inputs.count == 1 &&
                   inputs.items[0]->index < reader->problem->coordinate_count;
    return is_sole ? inputs.items[0]->index : -1;
}

static void check_flux_jump(const Walk *walk, const Expr *level, Orders diffs) {
    const Reader *reader = walk->reader;
    uint32_t coordinates = varies_with(reader, level);
    for (int c = 0; c < reader->problem->coordinate_count; c++)
        if (diffs.along[c] && (coordinates >> c & 1))
            problem_fail(
                reader->problem, walk->origin,
                "a coefficient inside `div` or `diff` that jumps %s is not supported yet; it may jump "
                "only where one coordinate has a fixed value. Smooth the step with `tanh`, or use "
                "`min` and `max` if it is a kink",
                level->uses & USES_FIELD              ? "with the value of a state or control"
                : __builtin_popcount(coordinates) > 1 ? "along a curve or a moving front"
                                                      : "at a place set by a parameter or an unknown");
}

// `user` is the node that holds `node`.
static void add_switch_breaks(const Walk *walk, const Expr *node, const Expr *user, Orders diffs) {
    Reader *reader = walk->reader;
    const Expr *level = node->args[1] ? expr_sub(reader->pool, node->args[0], node->args[1]) : node->args[0];
    level = expr_expand_diffs(reader->pool, level, reader->problem->coordinates_of);
    int c = sole_coordinate(reader, level);
    if (c < 0 && can_jump(node))
        check_flux_jump(walk, level, diffs);
    if (c < 0 || (walk->place->fixed >> c & 1))
        return;
    int work = node->kind == EXPR_TABLE ? 1 + node->table->count / ITEMS_PER_OPERATION : SCAN_COST;
    charge_size(reader, walk->origin, level, work + reader->problem->break_count / ITEMS_PER_OPERATION);
    Arena *scratch = arena_create(reader->arena);
    if (node->kind == EXPR_TABLE)
        add_table_breaks(walk, node->table, c, diffs.along[c]);
    else {
        Roots roots = switch_roots(walk, scratch, level, c, node->kind == EXPR_LESS_EQUAL);
        bool is_choice = user && user->kind == EXPR_IF && user->args[0] == node;
        for (int i = 0; i < roots.count && (can_jump(node) || roots.count <= MOST_KINKS); i++)
            add_break(walk, c, roots.at[i],
                      can_jump(node) && !(is_choice && branches_meet(walk, user, c, roots.at[i])),
                      diffs.along[c]);
    }
    arena_free(scratch);
    merge_breaks(reader->problem);
    if (reader->problem->break_count > MOST_JUMPS)
        problem_fail(reader->problem, walk->origin,
                     "the formulas jump at more than the limit of %d places; join a table's rows with "
                     "`between: linear`",
                     MOST_JUMPS);
}

static void visit(const Walk *walk, const Expr *node, const Expr *user, Orders diffs) {
    if (!node->uses)
        return;
    if (can_jump(node) || node->kind == EXPR_TABLE || node->kind == EXPR_ABS || node->kind == EXPR_MIN ||
        node->kind == EXPR_MAX)
        add_switch_breaks(walk, node, user, diffs);
    if (node->kind == EXPR_DIFF)
        diffs.along[node->index]++;
    for (int i = 0; i < LENGTH(node->args) && node->args[i]; i++)
        visit(walk, node->args[i], node, diffs);
}

static void add_breaks(Reader *reader, Origin origin, Place place, const Expr *e) {
    visit(&(Walk){reader, origin, &place}, e, nullptr, (Orders){0});
}

// k*T_xx keeps the slope continuous between layers, where the physics keeps the flux so.
static void warn_of_lost_flux(Reader *reader, const Equation *equation) {
    const Problem *problem = reader->problem;
    const Expr *residual = expr_sub(reader->pool, equation->left, equation->right);
    ExprList nodes = expr_nodes(reader->arena, &residual, 1);
    uint32_t space = problem->time < 0 ? ~0U : ~(1U << problem->time);
    for (int i = 0; i < nodes.count; i++) {
        const Expr *node = nodes.items[i], *field = node->kind == EXPR_DIFF ? node->args[0] : node;
        if (field->kind != EXPR_FIELD || orders_total(field->orders) + (field != node) != 2)
            continue;
        const Expr *factor = expr_partial(reader->pool, residual, node);
        if (!(factor->uses & USES_DIFF) && jumps_along(reader, factor, space))
            problem_warn(
                reader->problem, equation->origin,
                "the factor of a second derivative of `%s` jumps, so the flux is not continuous there. For "
                "layers, write `div(k*grad(%s))`",
                problem->field_names[field->index], problem->field_names[field->index]);
    }
}

void find_breaks(Reader *reader) {
    const Problem *problem = reader->problem;
    for (const Equation *e = problem->equations; e < problem->equations + problem->state_count; e++) {
        add_breaks(reader, e->origin, (Place){0}, expr_sub(reader->pool, e->left, e->right));
        warn_of_lost_flux(reader, e);
    }
    for (int i = 0; i < problem->condition_count; i++) {
        const Condition *c = &problem->conditions[i];
        add_breaks(reader, c->origin, condition_place(problem, c), expr_sub(reader->pool, c->left, c->right));
    }
    for (int i = 0; i < problem->cost_count + problem->limit_count; i++) {
        const Placed *placed =
            i < problem->cost_count ? &problem->costs[i] : &problem->limits[i - problem->cost_count];
        add_breaks(reader, placed->origin, placed->place, placed->formula);
    }
}
