title: Reach a temperature at one sensor, with a cheap control
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls:
  u: {of: [t], min: 0, max: 3}
equations:
  - T_t = T_xx
conditions:
  t = 0: T = 0
  x = 0: T_n = 0
  x = 1: T_n = u
minimize:
  x = 0.3, t = 1: (T - 1)^2
  x = 1: 1e-4*u^2
solver: {tol: 1e-2}
