title: Keep a batch reactor below a temperature
domain: {t: [0, 1]}
states: [A, B]
controls:
  T: {min: 298, max: 398}
equations:
  - A_t = -4000*exp(-2500/T)*A^2
  - B_t = 4000*exp(-2500/T)*A^2 - 620000*exp(-5000/T)*B
conditions:
  t = 0: [A = 1, B = 0]
minimize:
  t = 1: -B
solver: {tol: 1e-2}
