title: Heat a ball without burning its face
geometry: spherical
domain: {t: [0, 0.5], r: [0, 1]}
states: [T]
controls: {q: {of: [t], min: 0, max: 3}}
equations: T_t = laplace(T)
conditions: {t = 0: T = 0, r = 1: [T_n = q, T <= 1.05]}
minimize: {domain: (T - 1)^2, r = 1: 1e-3*q^2}
solver: {tol: 1e-3}
