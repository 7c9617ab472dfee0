title: Share a supply between heater and load
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls: [u]
equations:
  - T_t = 0.1*T_xx + u
conditions:
  t = 0: T = 0
  boundary: T = 0
  domain: u + 5*T <= 5
minimize:
  domain: (T - sin(pi*x))^2 + 0.02*u^2
solver: {tol: 2e-2}
