title: Push a mass as far as it will go and stop it
domain: {t: [0, 2]}
states: [p, v]
controls:
  a: {min: -1, max: 1}
equations:
  - p_t = v
  - v_t = a - 0.2*v
conditions:
  t = 0: [p = 0, v = 0]
  t = 2: v = 0
minimize:
  t = 2: -p
solver: {tol: 3e-2}
