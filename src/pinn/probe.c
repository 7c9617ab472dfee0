#include "pinn/probe.h"

#include <limits.h>

#include "pinn/gauge.h"
#include "separable/nodes.h"

enum { FIELD_POINTS = 2000, COST_POINTS = 30000, LIMIT_POINTS = 20000 };

static Probed probe_terms(Arena *arena, const Separable *network, AxisNodes *nodes, const Term *terms,
                          int term_count, Sampling sampling, const double *unknowns) {
    const Collocation *collocation = collocation_create(arena, network, nodes, terms, term_count, sampling);
    double *rows = NEW(arena, double, collocation->row_count);
    Arena *scratch = arena_create(arena);
    SeparableLoss *loss = separable_loss_create(scratch, network, collocation, unknowns);
    separable_loss_rows(loss, separable_loss_weights(scratch, loss), rows);
    arena_free(scratch);
    return (Probed){collocation, rows};
}

Probed probe_fields(Arena *arena, const Objective *objective, const Separable *network,
                    const double *unknowns) {
    const Problem *problem = objective->system->problem;
    Term *terms = NEW(arena, Term, problem->field_count);
    for (int f = 0; f < problem->field_count; f++) {
        terms[f] = term_at_place(arena, problem, &(Place){0}, objective->ansatz.fields[f]);
        terms[f].over = objective->ansatz.plans[f].axes;
    }
    int count = network->axis_count == 1 ? 600 : network->axis_count == 2 ? 200 : 60;
    return probe_terms(arena, network, nodes_even(arena, network, count, false), terms, problem->field_count,
                       (Sampling){.most_rows = FIELD_POINTS}, unknowns);
}

const double *probe_grid(Arena *arena, const Problem *problem, const Separable *network, AxisNodes *nodes,
                         const Expr *formula) {
    Term term = term_at_place(arena, problem, &(Place){0}, formula);
    return probe_terms(arena, network, nodes, &term, 1, (Sampling){.most_rows = INT_MAX}, nullptr).rows;
}

double probe_cost(Arena *arena, const Problem *problem, Approximation answer, const double *unknowns) {
    const Separable *network = answer.network;
    Arena *scratch = arena_create(arena);
    Term *terms = NEW(scratch, Term, problem->cost_count);
    for (int k = 0; k < problem->cost_count; k++) {
        const Expr *weighted = expr_mul(problem->pool, problem->costs[k].formula,
                                        problem_cost_weight(problem, &problem->costs[k].place));
        Term *term = &terms[k];
        *term = term_at_place(scratch, problem, &problem->costs[k].place,
                              ansatz_apply(problem, answer.fields, weighted));
        term->over &= ~parameter_axes(problem);
        term->parts->fixed |= parameter_axes(problem);
        for (int d = 0; d < problem->input_count; d++) {
            term->weight *= term->over >> d & 1 ? problem->inputs[d].high - problem->inputs[d].low : 1;
            if (d >= problem->coordinate_count)
                term->parts->at[d] = axis_input(&network->axes[d], 0.5);
        }
    }
    Probed probed =
        probe_terms(scratch, network, nodes_resolving(scratch, network, network->axis_count < 3 ? 2 : 1, 0),
                    terms, problem->cost_count, (Sampling){.most_rows = COST_POINTS}, unknowns);
    double cost = 0;
    for (const TermPoints *term = probed.collocation->terms;
         term < probed.collocation->terms + problem->cost_count; term++)
        for (int row = 0; row < term->row_count; row++)
            cost += term->shares[row] * probed.rows[term->first_row + row];
    arena_free(scratch);
    return cost;
}

double probe_violation(Arena *arena, const Placed *limit, const Objective *objective,
                       const Separable *network, const double *unknowns) {
    const Problem *problem = objective->system->problem;
    Arena *scratch = arena_create(arena);
    Term term = term_at_place(scratch, problem, &limit->place,
                              ansatz_apply(problem, objective->ansatz.fields, limit->formula));
    Probed probed = probe_terms(scratch, network,
                                nodes_even(scratch, network, network->axis_count == 1 ? 2000 : 140, true),
                                &term, 1, (Sampling){.most_rows = LIMIT_POINTS}, unknowns);
    Reading reading = gauge_read(gauge_create_placed(scratch, problem, &limit->place, limit->formula, false),
                                 objective->scales, unknowns, true);
    double worst = 0, reach = reading_reach(problem, &reading, objective->scales);
    for (size_t row = 0; row < probed.collocation->row_count; row++)
        worst = fmax(worst, probed.rows[row] / reach);
    arena_free(scratch);
    return worst;
}
