title: Heat a slab to a least temperature, under a limit
constants: {L: 0.04, k: 28.6, rho: 7760, c: 460}
domain: {t: [0, 900], x: [0, L]}
states: [T]
controls:
  q: {of: [t], min: 0, max: 1.2e5}
equations:
  - rho*c*T_t = k*T_xx
conditions:
  t = 0: T = 20
  x = 0: k*T_n = q
  x = L: T_n = 0
  domain: T <= 510
  t = 900: T >= 495
minimize:
  x = 0: q^2
solver: {tol: 2e-2}
