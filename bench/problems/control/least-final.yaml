title: Warm all of a rod to a least temperature
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls: [u]
equations:
  - T_t = 0.1*T_xx + u
conditions:
  t = 0: T = 0
  boundary: T_n = -2*T
  t = 1: T >= 0.5*sin(pi*x) - 0.1
minimize:
  domain: u^2
solver: {tol: 2e-2}
