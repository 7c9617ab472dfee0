title: Heat a slab by radiation in SI units
constants: {L: 0.1, k: 30, rho: 7800, c: 600, s: 4.5e-8}
domain: {t: [0, 7200], x: [0, L]}
states: [T]
controls:
  wall: {of: [t], min: 300, max: 1500}
equations:
  - rho*c*T_t = k*T_xx
conditions:
  t = 0: T = 300
  x = 0: T_n = 0
  x = L: k*T_n = s*(wall^4 - T^4)
minimize:
  t = 7200: (T - 1200)^2
  x = L: 1e-6*(wall - 1100)^2
solver: {tol: 1e-2}
