title: Quench a ball evenly
geometry: spherical
domain: {t: [0, 0.3], r: [0, 1]}
states: [T]
controls:
  bath: {of: [t], min: 0, max: 1}
equations:
  - T_t = laplace(T)
conditions:
  t = 0: T = 1
  r = 1: T_n = 20*(bath - T)
minimize:
  t = 0.3: (T - 0.3)^2
  r = 1: 1e-3*(bath - 0.3)^2
solver: {tol: 3e-2}
