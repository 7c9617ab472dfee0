title: Heat a floor on a stepped tariff
domain: {t: [0, 24], x: [0, 1]}
states: [T]
controls:
  P: {of: [t], min: 0, max: 5}
tables:
  price: {file: tariff.csv, of: t, between: hold}
equations:
  - T_t = 0.5*T_xx
conditions:
  t = 0: T = 18
  x = 0: 0.5*T_n = P
  x = 1: 0.5*T_n = -0.2*(T - 5)
minimize:
  x = 1: (T - 20)^2
  x = 0: price*P + 0.3*P^2
solver: {tol: 1e-2}
