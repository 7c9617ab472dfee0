title: Go round an obstacle
domain: {t: [0, 1]}
states: [a, b]
controls: [u, v]
equations: [a_t = u, b_t = v]
conditions: {t = 0: [a = -1, b = 0], t = 1: [a = 1, b = 0], domain: a^2 + (b - 0.1)^2 >= 0.25}
minimize: {domain: (u^2 + v^2)/2}
solver: {tol: 1e-3}
