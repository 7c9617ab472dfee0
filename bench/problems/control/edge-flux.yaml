title: Even out a plate from one edge
domain: {x: [0, 2], y: [0, 1]}
states: [T]
controls:
  q: {of: [x], min: 0, max: 2}
equations:
  - 0 = laplace(T) - T
conditions:
  y = 0: T_n = q
  boundary: T_n = -T
minimize:
  domain: (T - 0.6)^2
  y = 0: 0.003*q^2
solver: {tol: 1e-2}
