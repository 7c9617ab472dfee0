title: Harvest a spreading population down to a steady level
constants: {end: 4}
domain: {t: [0, end], x: [0, 2]}
states: [n]
controls: [harvest]
equations:
  - n_t = diff((0.05 + 0.02*x)*n_x, x) + 1.5*n*(1 - n) - harvest*n
conditions:
  t = 0: n = 0.8*exp(-10*x^2)
  x = 0: n_x = 0
  x = 2: n_x = -2*n
minimize:
  domain: (n - 0.4)^2 + 0.1*harvest^2
  t = end: (n - 0.4)^2
