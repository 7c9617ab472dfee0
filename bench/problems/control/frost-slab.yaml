title: Warm a concrete slab in frost
constants: {L: 0.18, k: 1.9, rho: 2350, c: 920, h: 11}
domain: {t: [0, 28800], x: [0, L]}
states: [T]
controls:
  q: {of: [t], min: 0, max: 900}
equations:
  - rho*c*T_t = k*T_xx
conditions:
  t = 0: T = 4
  x = 0: k*T_n = q
  x = L: k*T_n = h*(-6 - T)
  domain: T <= 38
minimize:
  x = 0.12: (T - 18)^2
  x = 0: 2e-5*q^2
