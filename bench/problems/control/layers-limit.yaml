title: Heat two layers under a limit
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls: {u: {of: [t], min: 0}}
define:
  k: if(x < 0.4, 1, 0.2)
equations: T_t = div(k*grad(T))
conditions: {t = 0: T = 0, x = 0: k*T_n = u, x = 1: T_n = -T, domain: T <= 1.2}
minimize: {domain: (T - 1)^2, x = 0: 0.01*u^2}
solver: {tol: 1e-3}
