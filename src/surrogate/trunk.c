#include "surrogate/trunk.h"

#include <lapacke.h>
#include <string.h>

#include "base/assume.h"
#include "base/error.h"
#include "grid/quadrature.h"

enum { DERIVATIVES = 3 };
constexpr double BIAS_SPREAD = 2;
constexpr double ON_NODE = 1e-9;

static int axis_coordinate(const Problem *problem, int axis) {
    return axis ? axis - 1 + (axis > problem->time) : problem->time;
}

// Radau's nodes in time, where they damp what is too fast to follow; Gauss's in space, where the residual
// then vanishes in the mean too, so that heat is conserved. Both have the ends as well.
static int place_nodes(int axis, TrunkSize size, double *nodes) {
    int order = axis ? size.order : 1 + TRUNK_STAGES, inner = axis ? order - 2 : TRUNK_STAGES;
    double weights[MOST_TRUNK_ORDER];
    quadrature_rule(axis ? RULE_GAUSS : RULE_RADAU, inner, nodes + 1, weights);
    nodes[0] = 0;
    nodes[order - 1] = 1;
    for (int n = 0; n < order; n++)
        nodes[n] = 2 * nodes[n] - 1;
    return order;
}

// Flatter units fit smooth functions better, but are harder to tell apart. This slope keeps the output
// weights below about 1e8.
static double unit_slope(int order) {
    return fmax(0.03, 0.11 * (order - 5));
}

static void add_axis_network(Model *model, int coordinate, const double *nodes, int order) {
    const Expr *feature = expr_input(model->pool, coordinate);
    int units = order - 1, number = model_add_network(model, &feature, 1);
    model_add_layer(model, (Layer){.width = units, .activation = ACTIVATION_TANH});
    model_add_layer(model, (Layer){.width = order, .is_output = true});
    const Layer *layers = model->networks[number].layers;
    double *hidden = model->weights + layers[0].offset, *output = model->weights + layers[1].offset;
    double at_nodes[MOST_TRUNK_ORDER * MOST_TRUNK_ORDER], inverse[MOST_TRUNK_ORDER * MOST_TRUNK_ORDER] = {0};
    int pivots[MOST_TRUNK_ORDER];
    for (int u = 0; u < units; u++) {
        hidden[u] = unit_slope(order);
        hidden[units + u] = BIAS_SPREAD * cos(M_PI * (u + 0.5) / units);
    }
    for (int n = 0; n < order; n++) {
        for (int u = 0; u < order; u++)
            at_nodes[u * order + n] = u < units ? tanh(hidden[u] * nodes[n] + hidden[units + u]) : 1;
        inverse[n * order + n] = 1;
    }
    LAPACKE_dgesv_work(LAPACK_COL_MAJOR, order, order, at_nodes, order, pivots, inverse, order);
    for (int n = 0; n < order; n++) {
        memcpy(output + n * units, inverse + n * order, units * sizeof(double));
        output[order * units + n] = inverse[n * order + units];
    }
}

Model *trunk_model(Arena *arena, const Problem *problem, TrunkSize size) {
    Model *model = model_create(arena, problem->pool, problem->coordinate_count + situation_size(problem));
    for (int a = 0; a < problem->coordinate_count; a++) {
        double nodes[MOST_TRUNK_ORDER];
        int order = place_nodes(a, size, nodes);
        add_axis_network(model, axis_coordinate(problem, a), nodes, order);
    }
    return model;
}

int cut_coordinate(Arena *arena, const Problem *problem, int coordinate, int splits, double **edges) {
    const Input *input = &problem->inputs[coordinate];
    int count = 0;
    *edges = nullptr;
    PUSH(arena, *edges, count, input->low);
    for (int b = 0; b <= problem->break_count; b++) {
        if (b < problem->break_count && problem->breaks[b].coordinate != coordinate)
            continue;
        double from = (*edges)[count - 1],
               to = b < problem->break_count ? problem->breaks[b].at : input->high;
        int pieces = (int)ceil(splits * (to - from) / (input->high - input->low) - 1e-9);
        for (int p = 1; p <= pieces; p++)
            PUSH(arena, *edges, count, p == pieces ? to : from + (to - from) * p / pieces);
    }
    return count - 1;
}

static Evaluator *axis_evaluator(Arena *arena, const Model *model, int number, const TrunkAxis *axis) {
    const Network *network = &model->networks[number];
    if (network->field_count != axis->order)
        fail(ERROR_INPUT, "the surrogate is damaged: its networks do not fit its problem");
    const Expr *formulas[DERIVATIVES * MOST_TRUNK_ORDER];
    for (int i = 0; i < DERIVATIVES * axis->order; i++) {
        Orders orders = {0};
        orders.along[axis->coordinate] = i / axis->order;
        formulas[i] = expr_field(model->pool, network->first_field + i % axis->order, orders);
    }
    return evaluator_create(arena, model, formulas, DERIVATIVES * axis->order, 1);
}

Trunk *trunk_open(Arena *arena, const Problem *problem, const Model *model, TrunkSize size) {
    Trunk *trunk = NEW(arena, Trunk, 1);
    *trunk = (Trunk){.problem = problem, .size = size, .axis_count = problem->coordinate_count};
    double space_nodes = 1;
    for (int a = 0; a < trunk->axis_count; a++) {
        TrunkAxis *axis = &trunk->axes[a];
        axis->coordinate = axis_coordinate(problem, a);
        axis->order = place_nodes(a, size, axis->nodes);
        if (a) {
            axis->piece_count = cut_coordinate(arena, problem, axis->coordinate, size.splits, &axis->edges);
        } else {
            axis->piece_count = size.time_pieces;
            axis->edges = NEW(arena, double, size.time_pieces + 1);
            for (int p = 1; p <= size.time_pieces; p++)
                axis->edges[p] = problem->feedback->period * pow((double)p / size.time_pieces, 2);
        }
        axis->node_count =
            axis->piece_count * (axis->order - 1) + !problem->inputs[axis->coordinate].periodic;
        axis->evaluator = axis_evaluator(arena, model, a, axis);
        space_nodes *= a ? axis->node_count : 1;
    }
    trunk->node_count = (int)fmin(space_nodes, 1e5); // far more than is ever trained
    trunk->slice_size = trunk->node_count * problem->state_count;
    trunk->coefficient_count = trunk->slice_size * trunk->axes[0].node_count;
    return trunk;
}

double trunk_position(const TrunkAxis *axis, int piece, int node_in_piece) {
    double part = (axis->nodes[node_in_piece] + 1) / 2;
    return (1 - part) * axis->edges[piece] + part * axis->edges[piece + 1];
}

void trunk_locate(const Trunk *trunk, int node, double *at, int *pieces, int *places) {
    for (int a = trunk->axis_count - 1; a > 0; a--) {
        const TrunkAxis *axis = &trunk->axes[a];
        int along = node % axis->node_count, piece = along / (axis->order - 1);
        pieces[a] = piece - (piece == axis->piece_count);
        places[a] = along - pieces[a] * (axis->order - 1);
        at[axis->coordinate] = trunk_position(axis, pieces[a], places[a]);
        node /= axis->node_count;
    }
}

// Fills weights[node in piece], which start at zero. Rounding is taken out of their sum, so that an offset,
// as of kelvin, costs nothing.
static void axis_weights(const TrunkAxis *axis, int piece, double at, int derivative, double *weights) {
    double length = axis->edges[piece + 1] - axis->edges[piece];
    double point[MAX_INPUTS] = {0}, values[DERIVATIVES * MOST_TRUNK_ORDER], sum = 0;
    double local = point[axis->coordinate] = 2 * (at - axis->edges[piece]) / length - 1;
    int nearest = 0;
    for (int n = 0; n < axis->order; n++)
        nearest = fabs(axis->nodes[n] - local) < fabs(axis->nodes[nearest] - local) ? n : nearest;
    if (derivative || fabs(axis->nodes[nearest] - local) > ON_NODE) {
        evaluator_run(axis->evaluator, point, 1, values);
        for (int n = 0; n < axis->order; n++)
            sum += weights[n] = values[derivative * axis->order + n] * pow(2 / length, derivative);
    }
    weights[nearest] += !derivative - sum;
}

static int piece_at(const TrunkAxis *axis, double at) {
    int piece = 0;
    while (piece + 1 < axis->piece_count && at >= axis->edges[piece + 1])
        piece++;
    return piece;
}

TrunkSum trunk_sum(Arena *arena, const Trunk *trunk, const Spot *spot, const int *pieces) {
    ASSUME(trunk->axis_count > 0); // there is time, so the first sum, on the stack, is replaced
    TrunkSum sum = {1, (int[]){spot->state * trunk->node_count}, (double[]){1}};
    for (int a = trunk->axis_count - 1, stride = 1; a >= 0; a--) {
        const TrunkAxis *axis = &trunk->axes[a];
        double at = spot->at[axis->coordinate], weights[MOST_TRUNK_ORDER] = {0};
        int piece = pieces ? pieces[a] : piece_at(axis, at), used = 0;
        axis_weights(axis, piece, at, spot->orders.along[axis->coordinate], weights);
        for (int n = 0; n < axis->order; n++)
            used += weights[n] != 0;
        TrunkSum wider = {0, NEW(arena, int, sum.count *used), NEW(arena, double, sum.count *used)};
        for (int n = 0; n < axis->order; n++)
            for (int i = 0; weights[n] != 0 && i < sum.count; i++) {
                int node = (piece * (axis->order - 1) + n) % axis->node_count;
                wider.entries[wider.count] = sum.entries[i] + node * (a ? stride : trunk->slice_size);
                wider.weights[wider.count++] = sum.weights[i] * weights[n];
            }
        sum = wider;
        stride *= axis->node_count;
    }
    return sum;
}
