title: Heat a plate without passing a limit
domain: {x: [0, 1], y: [0, 1]}
states: [T]
controls: [u]
equations:
  - 0 = laplace(T) + u
conditions:
  boundary: T = 0
  domain: T <= 0.6
minimize:
  domain: (T - 1.2*sin(pi*x)*sin(pi*y))^2 + 1e-3*u^2
solver: {tol: 2e-2}
