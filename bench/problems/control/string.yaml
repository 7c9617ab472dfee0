title: Still a string
domain: {t: [0, 2], x: [0, 1]}
states: [w, v]
controls: [u]
equations:
  - w_t = v
  - v_t = w_xx + u
conditions:
  t = 0: [w = sin(pi*x) + 0.3*sin(2*pi*x), v = 0]
  boundary: w = 0
minimize:
  domain: w^2 + 0.1*v^2 + 0.05*u^2
solver: {tol: 1e-3}
