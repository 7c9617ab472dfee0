title: Heat a slab under a limit on its thermal stress
domain: {t: [0, 2], x: [0, 1]}
states: [T]
controls:
  u: {of: [t], min: 0, max: 3}
equations:
  - T_t = T_xx
conditions:
  t = 0: T = 0
  x = 0: T_n = 0
  x = 1: [T_n = 2*(u - T), T_x <= 1]
minimize:
  domain: (T - 1)^2
  x = 1: 0.01*u^2
solver: {tol: 2e-2}
