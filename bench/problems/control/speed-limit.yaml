title: Move a cart under a speed limit
domain: {t: [0, 10]}
states: [p, v]
controls:
  F: {min: -600, max: 600}
equations:
  - p_t = v
  - 500*v_t = F - 20*v
conditions:
  t = 0: [p = 0, v = 0]
  t = 10: [p = 15, v = 0]
  domain: v <= 1.9
minimize:
  domain: F^2
solver: {tol: 1e-2}
