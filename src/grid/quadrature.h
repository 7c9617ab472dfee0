// Polynomials on the unit interval.
#pragma once

enum { MOST_NODES = 32 };

// Radau's rule has a node at 1, and Lobatto's at both ends.
typedef enum { RULE_GAUSS, RULE_RADAU, RULE_LOBATTO } Rule;

void quadrature_rule(Rule rule, int count, double *nodes, double *weights);

// Derivative `order` (0 to 2) at `at` of the polynomial through the nodes is Σ weights[j] × its value j.
void lagrange_weights(const double *nodes, int count, double at, int order, double *weights);

// Scaled so that its mean square is 1.
double legendre(int degree, double at);
