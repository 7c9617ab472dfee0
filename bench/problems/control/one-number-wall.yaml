title: Choose one wall temperature
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls:
  wall: {of: []}
equations:
  - T_t = 0.3*T_xx
conditions:
  t = 0: T = 0
  x = 0: T_n = 0
  x = 1: T = wall
minimize:
  t = 1: (T - 1)^2
solver: {tol: 3e-3}
