#include "grid/quadrature.h"

#include <lapacke.h>
#include <math.h>

#include "base/assume.h"
#include "base/error.h"

// Golub and Welsch: the nodes are the eigenvalues of Legendre's recurrence, whose last row can pin the ends.
void quadrature_rule(Rule rule, int count, double *nodes, double *weights) {
    double beside[MOST_NODES], vectors[MOST_NODES * MOST_NODES], work[2 * MOST_NODES];
    ASSUME(rule != RULE_LOBATTO || count >= 2);
    for (int k = 1; k <= count; k++) {
        nodes[k - 1] = 0;
        beside[k - 1] = k / sqrt(4.0 * k * k - 1);
    }
    if (rule == RULE_RADAU)
        nodes[count - 1] = count / (2.0 * count - 1);
    if (rule == RULE_LOBATTO)
        beside[count - 2] = sqrt((count - 1) / (2.0 * count - 3));
    if (LAPACKE_dstev_work(LAPACK_COL_MAJOR, 'V', count, nodes, beside, vectors, count, work))
        fail(ERROR_MACHINE, "LAPACK found no quadrature rule of %d nodes", count);
    for (int j = 0; j < count; j++) {
        nodes[j] = (nodes[j] + 1) / 2;
        weights[j] = vectors[j * count] * vectors[j * count];
    }
    if (rule != RULE_GAUSS)
        nodes[count - 1] = 1;
    if (rule == RULE_LOBATTO)
        nodes[0] = 0;
}

void lagrange_weights(const double *nodes, int count, double at, int order, double *weights) {
    for (int j = 0; j < count; j++) {
        double product[3] = {1, 0, 0}, divisor = 1; // Π (at - node), with two derivatives
        for (int k = 0; k < count; k++) {
            if (k == j)
                continue;
            product[2] = product[2] * (at - nodes[k]) + 2 * product[1];
            product[1] = product[1] * (at - nodes[k]) + product[0];
            product[0] *= at - nodes[k];
            divisor *= nodes[j] - nodes[k];
        }
        weights[j] = product[order] / divisor;
    }
}

double legendre(int degree, double at) {
    double before = 0, value = 1;
    for (int k = 0; k < degree; k++) {
        double next = ((2 * k + 1) * (2 * at - 1) * value - k * before) / (k + 1);
        before = value;
        value = next;
    }
    return value * sqrt(2.0 * degree + 1);
}
