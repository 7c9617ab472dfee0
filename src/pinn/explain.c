#include "pinn/explain.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formula/print.h"
#include "pinn/explain_system.h"
#include "pinn/scales.h"

typedef struct {
    Arena *arena;
    const Problem *problem;
    const System *system;
    Text text;
    const char *heading; // written before the next line, so that an empty section leaves no trace
} Page;

static void add_line(Page *page, const char *line) {
    if (page->heading)
        text_add(&page->text, "%s%s\n", page->text.length ? "\n" : "", page->heading);
    page->heading = nullptr;
    text_add(&page->text, "  %s\n", line);
}

#define LINE(page, ...) add_line(page, text_format((page)->arena, __VA_ARGS__))

static const char *printed(const Page *page, const Expr *e) {
    return formula_print(page->arena, &page->problem->scope, e);
}

static const char *named(const Page *page, const Place *place) {
    return place_print(page->arena, page->problem, place);
}

static const char *bounds(const Page *page, double min, double max) {
    if (isfinite(min) && isfinite(max))
        return text_format(page->arena, ", from %.10g to %.10g", min, max);
    if (isfinite(min))
        return text_format(page->arena, ", at least %.10g", min);
    return isfinite(max) ? text_format(page->arena, ", at most %.10g", max) : "";
}

static void explain_inputs(Page *page) {
    static const char *const HEADINGS[] = {"Domain", "Domain (cylindrical)", "Domain (spherical)"};
    const Problem *problem = page->problem;
    page->heading = HEADINGS[problem->scope.geometry];
    for (int i = 0; i < problem->input_count; i++) {
        const Input *input = &problem->inputs[i];
        if (i == problem->coordinate_count)
            page->heading = "Parameters";
        LINE(page, "%s from %.10g to %.10g%s", input->name, input->low, input->high,
             input->periodic ? ", periodic" : "");
    }
}

static void explain_names(Page *page) {
    const Scope *scope = &page->system->problem->scope;
    page->heading = "Constants";
    for (const Binding *binding = scope->bindings; binding < scope->bindings + scope->binding_count;
         binding++)
        if (binding->meaning->kind == EXPR_CONSTANT && !strcmp(binding->name, binding->meaning->name))
            LINE(page, "%s = %.10g", binding->name, binding->meaning->value);
    page->heading = "Definitions";
    Scope earlier = *scope;
    for (earlier.binding_count = 0; earlier.binding_count < scope->binding_count; earlier.binding_count++) {
        const Binding *binding = &scope->bindings[earlier.binding_count];
        const Expr *e = binding->meaning;
        if (e->kind == EXPR_TABLE && !strcmp(binding->name, e->table->name))
            LINE(page, "%s is a table of %s: %d rows from %.10g to %.10g, %s between them", binding->name,
                 printed(page, e->args[0]), e->table->count, e->table->at[0],
                 e->table->at[e->table->count - 1], e->table->hold ? "held" : "linear");
        else if (e->args[0] || e->kind == EXPR_NUMBER)
            LINE(page, "%s = %s", binding->name, formula_print(page->arena, &earlier, e));
    }
}

static void explain_sought(Page *page) {
    const Problem *problem = page->problem;
    page->heading = "Controls";
    for (const Control *control = problem->controls; control < problem->controls + problem->control_count;
         control++) {
        Text levels = {.arena = page->arena};
        for (int i = 0; i < control->level_count; i++)
            text_add(&levels, "%s %.10g", i ? "," : "; levels", control->levels[i]);
        LINE(page, "%s is %s%s%s%s", control->name, control->of ? "a function of " : "one number",
             coordinates_print(page->arena, problem, control->of), bounds(page, control->min, control->max),
             text_string(&levels));
    }
    page->heading = "Unknowns";
    for (const Unknown *unknown = problem->unknowns; unknown < problem->unknowns + problem->unknown_count;
         unknown++)
        LINE(page, "%s starts at %.10g%s", unknown->name, unknown->guess,
             bounds(page, unknown->min, unknown->max));
    page->heading = "Data";
    for (int s = 0; s < problem->state_count; s++) {
        int count = 0;
        for (int i = 0; i < problem->measurement_count; i++)
            count += problem->measurements[i].state == s;
        if (count)
            LINE(page, "%d measurement%s of %s", count, count > 1 ? "s" : "", problem->field_names[s]);
    }
}

static void explain_face(Page *page, int coordinate, int side) {
    const Problem *problem = page->problem;
    Place place = condition_place(problem, &(Condition){.coordinate = coordinate, .side = side});
    bool is_axis = coordinate == problem->radius && problem->radial_power && place.at[coordinate] == 0;
    int count = 0;
    for (int s = 0; s < problem->state_count; s++) {
        const Condition *given = problem_condition(problem, s, coordinate, side);
        if (!given)
            continue;
        count++;
        LINE(page, "%s: %s = %s    (line %d%s%s)", named(page, &place),
             formula_print_tidy(page->arena, problem, given->left),
             formula_print_tidy(page->arena, problem, given->right), given->origin.line,
             problem->state_count > 1 ? ", for " : "",
             problem->state_count > 1 ? problem->field_names[s] : "");
    }
    if (!count && coordinate != problem->time && !problem->inputs[coordinate].periodic)
        LINE(page, "%s: %s", named(page, &place), is_axis ? "the axis, which needs none" : "none");
}

static void explain_equations(Page *page) {
    const Problem *problem = page->problem;
    page->heading = "Equations";
    for (const Equation *equation = problem->equations; equation < problem->equations + problem->state_count;
         equation++)
        LINE(page, "%s = %s", printed(page, equation->left), printed(page, equation->right));
    page->heading = "Conditions";
    for (int c = 0; c < problem->coordinate_count; c++)
        for (int side = 0; side < 2; side++)
            explain_face(page, c, side);
}

static void explain_goals(Page *page) {
    const Problem *problem = page->problem;
    page->heading = problem->cost_count > 1 ? "Minimize the sum of" : "Minimize";
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++) {
        uint32_t over = problem->coordinates_of[0] & ~cost->place.fixed;
        const Expr *weight = problem_cost_weight(problem, &cost->place);
        LINE(page, "%s: %s%s%s%s%s", named(page, &cost->place), printed(page, cost->formula),
             over ? ", integrated over " : "", coordinates_print(page->arena, problem, over),
             weight->uses ? ", with the weight " : "", weight->uses ? printed(page, weight) : "");
    }
    page->heading = "Limits";
    for (const Placed *limit = problem->limits; limit < problem->limits + problem->limit_count; limit++) {
        const Expr *e = limit->formula;
        bool two_sided = e->kind == EXPR_SUB, flipped = two_sided && !(e->args[0]->uses & USES_FIELD);
        LINE(page, "%s: %s %s %s", named(page, &limit->place),
             printed(page, two_sided ? e->args[flipped] : e),
             flipped ? ">=" : "<=", two_sided ? printed(page, e->args[!flipped]) : "0");
    }
}

static void explain_breaks(Page *page) {
    enum { MOST_SHOWN = 12 };
    const Problem *problem = page->problem;
    page->heading = "Not smooth at";
    for (int i = 0; i < problem->break_count && i < MOST_SHOWN; i++) {
        const Break *line = &problem->breaks[i];
        LINE(page, "%s = %.10g: a %s%s", problem->inputs[line->coordinate].name, line->at,
             line->jumps ? "jump" : "kink", line->in_flux ? " inside a flux" : "");
    }
    if (problem->break_count > MOST_SHOWN)
        LINE(page, "and %d more places", problem->break_count - MOST_SHOWN);
}

// Whether every face has this same condition. `is_first` tells if no earlier relation does.
static bool holds_on_boundary(const Page *page, const Relation *relation, bool *is_first) {
    const Problem *problem = page->problem;
    uint32_t space = 0;
    for (int c = 0; c < problem->coordinate_count; c++)
        space |= (uint32_t)(c != problem->time && !problem->inputs[c].periodic) << c;
    int count = 0;
    for (const Relation *other = page->system->relations;
         other < page->system->relations + page->system->relation_count; other++) {
        if (other->kind == RELATION_CONDITION && other->parts->formula == relation->parts->formula &&
            other->parts->place.fixed & space && !count++)
            *is_first = other == relation;
    }
    return relation->kind == RELATION_CONDITION && relation->parts->place.fixed & space &&
           count == 2 * __builtin_popcount(space);
}

static void explain_relations(Page *page, const char *heading, RelationKind kind, int first_field) {
    const Problem *problem = page->problem;
    page->heading = heading;
    for (int r = 0; r < page->system->relation_count; r++) {
        const Relation *relation = &page->system->relations[r];
        if (relation->kind != kind || relation->field < first_field)
            continue;
        const char *line = relation_print(page->arena, problem, relation), *label = nullptr;
        const Place *place = &relation->parts->place;
        bool is_first = false, everywhere = holds_on_boundary(page, relation, &is_first);
        if (everywhere && !is_first)
            continue;
        if (everywhere)
            label = "boundary";
        else if (kind == RELATION_STATIONARITY)
            label = problem->field_names[relation->field];
        else if (kind == RELATION_JOIN && !relation->parts->side)
            label = text_format(page->arena, "ends of %s", problem->inputs[__builtin_ctz(place->fixed)].name);
        else if (place->fixed)
            label = named(page, place);
        LINE(page, "%s%s%s", label ? label : "", label ? ": " : "", line);
    }
}

static void explain_system(Page *page) {
    const Problem *problem = page->problem;
    int first_adjoint = problem_adjoint_field(problem, 0);
    explain_relations(page, "Adjoint equations", RELATION_EQUATION, first_adjoint);
    explain_relations(page, "Adjoint conditions", RELATION_CONDITION, first_adjoint);
    explain_relations(page, "Joins", RELATION_JOIN, 0);
    explain_relations(page, "Stationarity", RELATION_STATIONARITY, 0);
    if (page->heading)
        return;
    bool bounded = false, at_a_point = false;
    for (int c = 0; c < problem->control_count; c++)
        bounded |= isfinite(problem->controls[c].min) || isfinite(problem->controls[c].max);
    for (int i = 0; i < problem->cost_count; i++)
        at_a_point |= is_point_source(page->arena, problem, &problem->costs[i]);
    if (bounded)
        add_line(page,
                 "The left side may be positive where a control is at its min, and negative at its max.");
    if (problem->limit_count)
        add_line(page, "Where a limit is reached, the adjoint gains a source that is not shown.");
    if (at_a_point)
        add_line(page, "A cost at a point, on an edge or on the axis gives the adjoint a point source that "
                       "is not shown.");
}

static void explain_scales(Page *page) {
    const Problem *problem = page->problem;
    double *guesses = NEW(page->arena, double, problem->unknown_count);
    for (int i = 0; i < problem->unknown_count; i++)
        guesses[i] = problem->unknowns[i].guess;
    const Scale *scales = scales_estimate(page->arena, page->system, guesses);
    page->heading = "Scales (first estimates)";
    for (int f = 0; f < problem->field_count; f++)
        LINE(page, "%s: %.3g ± %.2g", problem->field_names[f], scales[f].offset, scales[f].size);
}

const char *explain_problem(Arena *arena, const Problem *problem) {
    Page page = {.arena = arena,
                 .problem = with_laplacians(arena, problem),
                 .system = system_derive(arena, problem),
                 .text = {.arena = arena}};
    if (*problem->title)
        text_add(&page.text, "%s\n", problem->title);
    explain_inputs(&page);
    explain_names(&page);
    explain_sought(&page);
    explain_equations(&page);
    explain_goals(&page);
    explain_breaks(&page);
    explain_system(&page);
    explain_scales(&page);
    return text_string(&page.text);
}
