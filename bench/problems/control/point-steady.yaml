title: Hold one spot of a plate warm from its edge
domain: {x: [0, 1], y: [0, 1]}
states: [T]
controls:
  q: {of: [x]}
equations:
  - laplace(T) = 0
conditions:
  y = 1: T_n = q
  y = 0: T = 0
  boundary: T_n = 0
minimize:
  x = 0.4, y = 0.6: (T - 1)^2
  y = 1: 0.05*q^2
solver: {tol: 1e-2}
