title: Make the axis of a billet follow a ramp
constants: {R: 0.05, k: 30, rho: 7800, c: 500, h: 400}
geometry: cylindrical
domain: {t: [0, 900], r: [0, R]}
states: [T]
controls:
  gas: {of: [t], min: 20, max: 1000}
equations:
  - rho*c*T_t = div(k*grad(T))
conditions:
  t = 0: T = 20
  r = R: k*T_n = h*(gas - T)
minimize:
  r = 0: (T - 20 - 0.5*t)^2
  r = R: 1e-2*(gas - 20)^2
solver: {tol: 1e-2}
