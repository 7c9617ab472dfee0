title: Shape a steady reacting plate with a bounded source
domain: {x: [0, 1], y: [0, 1]}
states: [T]
controls:
  u: {min: 0, max: 12}
equations:
  - 0 = laplace(T) - T^3 + u
conditions:
  boundary: T = 0
minimize:
  domain: (T - 16*x*(1 - x)*y*(1 - y)*x*1.5)^2 + 1e-3*u^2
solver: {tol: 1e-2}
