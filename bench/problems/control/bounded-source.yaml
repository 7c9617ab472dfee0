title: Track a moving profile with a bounded source
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls:
  u: {min: 0, max: 2}
equations:
  - T_t = 0.05*T_xx + u
conditions:
  t = 0: T = 0
  boundary: T = 0
minimize:
  domain: (T - exp(-30*(x - 0.3 - 0.4*t)^2))^2 + 0.01*u^2
solver: {tol: 1e-2}
