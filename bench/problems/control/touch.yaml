title: Turn a mass round, just touching a wall
domain: {t: [0, 1]}
states: [p, v]
controls: [a]
equations:
  - p_t = v
  - v_t = a
conditions:
  t = 0: [p = 0, v = 1]
  t = 1: [p = 0, v = -1]
  domain: p <= 0.2
minimize:
  domain: a^2/2
solver: {tol: 1e-2}
