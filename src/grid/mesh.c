#include "grid/mesh.h"

#include <math.h>
#include <stdlib.h>

#include "base/sorting.h"

// With more kinks than this along a coordinate, as in a long table, refinement finds those that matter.
enum { MOST_KINKS = 64 };

// Positions closer than this are the same.
static double hair(const double *edges, int count) {
    return 1e-13 * (edges[count] - edges[0]) + 1e-15 * fmax(fabs(edges[0]), fabs(edges[count]));
}

static int element_at(const double *edges, int count, double at) {
    int low = 0, high = count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(edges[middle] <= at ? &low : &high) = middle;
    }
    return low;
}

void mesh_cut(Arena *arena, Mesh *mesh, int axis, const double *cuts, int count) {
    const double *old = mesh->edges[axis];
    double *sorted = COPY(arena, double, cuts, count),
           *edges = NEW(arena, double, mesh->counts[axis] + count + 1);
    double gap = 100 * hair(old, mesh->counts[axis]);
    qsort(sorted, count, sizeof *sorted, compare_numbers);
    int last = 0;
    edges[0] = old[0];
    for (int element = 0, next = 0; element < mesh->counts[axis]; element++) {
        for (; next < count && sorted[next] < old[element + 1] - gap; next++)
            if (sorted[next] > edges[last] + gap)
                edges[++last] = sorted[next];
        edges[++last] = old[element + 1];
    }
    mesh->counts[axis] = last;
    mesh->edges[axis] = edges;
}

static void cut_at_features(Arena *arena, const Form *form, Mesh *mesh, int axis) {
    const Problem *problem = form->problem;
    int coordinate = form->coordinates[axis], count = 0, kinks = 0;
    double *cuts = NEW(arena, double, problem->break_count + form->term_count);
    for (int i = 0; i < problem->break_count; i++)
        kinks += problem->breaks[i].coordinate == coordinate && !problem->breaks[i].jumps;
    for (int i = 0; i < problem->break_count; i++)
        if (problem->breaks[i].coordinate == coordinate && (problem->breaks[i].jumps || kinks <= MOST_KINKS))
            cuts[count++] = problem->breaks[i].at;
    for (int i = 0; i < form->term_count; i++)
        if (form_axis_in(form, axis, form->terms[i].place.fixed))
            cuts[count++] = form->terms[i].place.at[coordinate];
    mesh_cut(arena, mesh, axis, cuts, count);
}

static void cut_evenly(Arena *arena, Mesh *mesh, int axis, int least_count) {
    const double *edges = mesh->edges[axis];
    double longest = (edges[mesh->counts[axis]] - edges[0]) / least_count,
           *cuts = NEW(arena, double, least_count);
    int count = 0;
    for (int element = 0; element < mesh->counts[axis]; element++) {
        double length = edges[element + 1] - edges[element];
        int parts = (int)ceil(length / longest - 1e-6);
        for (int part = 1; part < parts; part++)
            cuts[count++] = edges[element] + length * part / parts;
    }
    mesh_cut(arena, mesh, axis, cuts, count);
}

Mesh mesh_create(Arena *arena, const Form *form, const int least_counts[AXES]) {
    Mesh mesh;
    for (int axis = 0; axis < AXES; axis++) {
        int coordinate = form->coordinates[axis];
        mesh.counts[axis] = 1;
        mesh.edges[axis] = NEW(arena, double, 2);
        mesh.edges[axis][1] = 1;
        if (coordinate < 0)
            continue;
        mesh.edges[axis][0] = form->problem->inputs[coordinate].low;
        mesh.edges[axis][1] = form->problem->inputs[coordinate].high;
        cut_at_features(arena, form, &mesh, axis);
        cut_evenly(arena, &mesh, axis, least_counts[axis]);
    }
    return mesh;
}

double axis_density(const Form *form, int index, double at) {
    const Problem *problem = form->problem;
    if (problem->radial_power == 0 || form->coordinates[index] != problem->radius)
        return 1;
    return problem->radial_power == 1 ? 2 * M_PI * at : 4 * M_PI * at * at;
}

bool data_jump_at(const Form *form, int index, double at) {
    const Problem *problem = form->problem;
    for (int i = 0; i < problem->break_count; i++)
        if (problem->breaks[i].coordinate == form->coordinates[index] && problem->breaks[i].at == at)
            return problem->breaks[i].jumps;
    return false;
}

// Node 0 is the start. A state's polynomial in a step also passes through the end of the step before.
static void number_in_time(Arena *arena, Axis *axis) {
    Basis *states = &axis->bases[BASIS_STATE], *controls = &axis->bases[BASIS_CONTROL];
    states->size = controls->size + 1;
    for (int stage = 0; stage < controls->size; stage++)
        states->unit[0][stage + 1] = states->unit[1][stage + 1] = controls->unit[0][stage];
    for (Basis *basis = states; basis <= controls; basis++) {
        basis->node_count = axis->point_count + 1;
        basis->nodes = NEW(arena, int, axis->element_count * basis->size);
        for (int element = 0; element < axis->element_count; element++)
            for (int j = 0; j < basis->size; j++)
                basis->nodes[element * basis->size + j] = element * controls->size + j + (basis == controls);
    }
}

static void number_in_space(Arena *arena, const Form *form, Axis *axis, int index) {
    int coordinate = form->coordinates[index];
    bool wraps = coordinate >= 0 && form->problem->inputs[coordinate].periodic;
    axis->bases[BASIS_STATE] = axis->bases[BASIS_CONTROL];
    for (BasisKind kind = BASIS_STATE; kind <= BASIS_CONTROL; kind++) {
        Basis *basis = &axis->bases[kind];
        basis->nodes = NEW(arena, int, axis->point_count);
        for (int point = 0; point < axis->point_count; point++) {
            bool shared =
                point > 0 && point % basis->size == 0 &&
                (kind == BASIS_STATE || !data_jump_at(form, index, axis->edges[point / basis->size]));
            basis->nodes[point] = shared ? basis->node_count - 1 : basis->node_count++;
        }
        if (wraps) {
            basis->nodes[axis->point_count - 1] = 0;
            basis->node_count--;
        }
    }
}

Axis axis_create(Arena *arena, const Form *form, const Mesh *mesh, int index, Order order) {
    bool present = form->coordinates[index] >= 0, in_space = present && index != TIME_AXIS;
    int size = in_space ? order.degree + 1 : present ? order.stages : 1;
    Axis axis = {mesh->counts[index], mesh->counts[index] * size, .edges = mesh->edges[index]};
    Basis *controls = &axis.bases[BASIS_CONTROL];
    double weights[2][MOST_NODES];
    controls->size = size;
    // Radau's nodes keep clear of a pole, where weights vanish and formulas divide by zero.
    quadrature_rule(in_space && !form_has_pole(form, index) ? RULE_LOBATTO : RULE_RADAU, size,
                    controls->unit[0], weights[0]);
    quadrature_rule(in_space ? RULE_LOBATTO : RULE_RADAU, size, controls->unit[1], weights[1]);

    axis.at = NEW(arena, double, axis.point_count);
    axis.weights = NEW(arena, double, axis.point_count);
    for (int point = 0; point < axis.point_count; point++) {
        int element = point / size;
        axis.at[point] = axis_position(&axis, axis_point(&axis, point));
        axis.weights[point] = weights[element > 0][point % size] *
                              (axis.edges[element + 1] - axis.edges[element]) *
                              axis_density(form, index, axis.at[point]);
    }
    if (present && !in_space)
        number_in_time(arena, &axis);
    else
        number_in_space(arena, form, &axis, index);
    return axis;
}

Spot axis_point(const Axis *axis, int point) {
    const Basis *basis = &axis->bases[BASIS_CONTROL];
    return (Spot){point / basis->size, basis->unit[point >= basis->size][point % basis->size]};
}

Spot axis_find(const Axis *axis, double at) {
    double gap = hair(axis->edges, axis->element_count) / 2;
    int element = element_at(axis->edges, axis->element_count, at + gap);
    double low = axis->edges[element], high = axis->edges[element + 1];
    return (Spot){element, at <= low + gap ? 0 : at >= high - gap ? 1 : (at - low) / (high - low)};
}

double axis_position(const Axis *axis, Spot spot) {
    double low = axis->edges[spot.element], high = axis->edges[spot.element + 1];
    double gap = hair(axis->edges, axis->element_count);
    return fmin(fmax(low + spot.unit * (high - low), low + gap), high - gap);
}

Stencil axis_stencil(const Axis *axis, BasisKind kind, Spot spot, int order) {
    const Basis *basis = &axis->bases[kind];
    double weights[MOST_NODES],
        scale = pow(axis->edges[spot.element + 1] - axis->edges[spot.element], -order);
    lagrange_weights(basis->unit[spot.element > 0], basis->size, spot.unit, order, weights);
    Stencil stencil = {0};
    for (int j = 0; j < basis->size; j++)
        if (weights[j] != 0) {
            stencil.nodes[stencil.count] = basis->nodes[spot.element * basis->size + j];
            stencil.weights[stencil.count++] = weights[j] * scale;
        }
    return stencil;
}
