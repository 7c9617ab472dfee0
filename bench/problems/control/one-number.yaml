title: Choose one preheat temperature
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls:
  preheat: {of: []}
equations:
  - T_t = 0.1*T_xx
conditions:
  t = 0: T = preheat
  x = 0: T_n = 0
  x = 1: T_n = -3*T
minimize:
  domain: (T - 1)^2
solver: {tol: 3e-3}
