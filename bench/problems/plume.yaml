title: Clean up a drifting, reacting plume
constants: {end: 1}
domain: {t: [0, end], x: [0, 1], y: [0, 1]}
states: [c]
controls: [u]
equations:
  - c_t + 0.5*c_x + 0.3*c_y = 0.05*laplace(c) - c^3 + u
conditions:
  t = 0: c = sin(pi*x)^2*sin(pi*y)^2
  boundary: c = 0
minimize:
  domain: c^2 + 0.1*u^2
