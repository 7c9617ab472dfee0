title: Heat a slab whose conductivity rises, under a limit
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls: {q: {of: [t], min: 0, max: 2}}
equations: (1 + 0.3*T)*T_t = div((0.5 + 0.5*T)*grad(T))
conditions: {t = 0: T = 0, x = 0: (0.5 + 0.5*T)*T_n = q, x = 1: T_n = 0, domain: T <= 1.05}
minimize: {t = 1: (T - 1)^2, x = 0: 1e-3*q^2}
solver: {tol: 3e-3}
