title: Swing a pendulum up
domain: {t: [0, 4]}
states: [a, w]
controls:
  u: {min: -1.5, max: 1.5}
equations:
  - a_t = w
  - w_t = -sin(a) - 0.1*w + u
conditions:
  t = 0: [a = 0, w = 0]
  t = 4: [a = pi, w = 0]
minimize:
  domain: u^2
solver: {tol: 3e-3}
