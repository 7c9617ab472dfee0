title: Dose a stream along a pipe
domain: {t: [0, 1], x: [0, 1]}
periodic: [x]
states: [c]
controls:
  u: {min: -0.5, max: 0.5}
equations:
  - c_t = -c_x + u
conditions:
  t = 0: c = sin(2*pi*x)
minimize:
  domain: c^2 + 0.1*u^2
solver: {tol: 2e-2}
