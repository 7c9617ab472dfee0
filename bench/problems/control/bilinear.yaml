title: Cool a rod by its fan
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls:
  h: {of: [t], min: 0, max: 4}
equations:
  - T_t = 0.2*T_xx - h*T + 3*exp(-20*(x - 0.4)^2)
conditions:
  t = 0: T = 1
  boundary: T_n = 0
minimize:
  domain: (T - 0.4)^2 + 0.005*h^2
solver: {tol: 3e-3}
