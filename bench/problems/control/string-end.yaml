title: Still a string from its end
domain: {t: [0, 2], x: [0, 1]}
states: [w, v]
controls:
  f: {of: [t]}
equations:
  - w_t = v
  - v_t = w_xx
conditions:
  t = 0: [w = sin(pi*x/2), v = 0]
  x = 0: w = 0
  x = 1: w_x = f
minimize:
  domain: w^2
  x = 1: 0.3*f^2
solver: {tol: 1e-2}
