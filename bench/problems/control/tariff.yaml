title: Heat a room on a stepped tariff
domain: {t: [0, 24]}
states: [T]
controls:
  P: {min: 0, max: 5}
tables:
  price: {file: tariff.csv, of: t, between: hold}
equations:
  - 2*T_t = P - 0.2*(T - 5 - 4*sin(pi*(t - 9)/12))
conditions:
  t = 0: T = 18
minimize:
  domain: (T - 20)^2 + price*P + 0.1*P^2
solver: {tol: 3e-3}
