title: Reach a level and hold it
domain: {t: [0, 2]}
states: [y]
controls:
  u: {min: -1, max: 1}
equations:
  - y_t = u - 0.3*y
conditions:
  t = 0: y = 1
minimize:
  domain: (y - 0.2)^2
solver: {tol: 3e-2}
