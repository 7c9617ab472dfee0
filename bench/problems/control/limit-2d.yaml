title: Track a profile on a plate without overheating
domain: {t: [0, 1], x: [0, 1], y: [0, 1]}
states: [T]
controls: [u]
equations:
  - T_t = 0.1*laplace(T) + u
conditions:
  t = 0: T = 0
  boundary: T = 0
  domain: T <= 0.7
minimize:
  domain: (T - sin(pi*x)*sin(pi*y))^2 + 0.02*u^2
solver: {tol: 3e-2}
