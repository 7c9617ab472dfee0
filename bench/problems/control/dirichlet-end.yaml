title: Warm a rod through the temperature of its end
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls:
  u: {of: [t], min: 0, max: 1.5}
equations:
  - T_t = 0.5*T_xx
conditions:
  t = 0: T = 0
  x = 0: T = u
  x = 1: T_n = 0
minimize:
  domain: (T - 1)^2
  x = 0: 0.05*u^2
solver: {tol: 1e-2}
