title: Leave an even balance
domain: {t: [0, 2]}
states: [y]
controls: [u]
equations:
  - y_t = u
conditions:
  t = 0: y = 0
minimize:
  domain: (y^2 - 1)^2 + 0.2*u^2
solver: {tol: 1e-3}
