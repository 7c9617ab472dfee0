title: Find the starting profile
domain: {t: [0, 0.1], x: [0, 1]}
states: [T]
controls:
  start: {of: [x]}
equations:
  - T_t = 0.2*T_xx
conditions:
  t = 0: T = start
  boundary: T = 0
minimize:
  t = 0.1: (T - x*(1 - x)*(1 + 3*x))^2
  t = 0: 0.01*start^2
solver: {tol: 3e-3}
