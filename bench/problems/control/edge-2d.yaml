title: Warm a plate from one edge over time
domain: {t: [0, 1], x: [0, 1], y: [0, 1]}
states: [T]
controls:
  q: {of: [t], min: 0, max: 3}
equations:
  - T_t = 0.5*laplace(T)
conditions:
  t = 0: T = 0
  x = 0: T_n = q
  boundary: T_n = -T
minimize:
  domain: (T - 0.5)^2
  x = 0: 0.005*q^2
solver: {tol: 1e-2}
