title: Heat a slab under a limit at a sensor
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls: {u: {of: [t], min: 0, max: 4}}
equations: T_t = 0.5*T_xx
conditions: {t = 0: T = 0, x = 0: T_n = 0, x = 1: T_n = u, x = 0.7: T <= 0.9}
minimize: {domain: (T - 1)^2, x = 1: 0.01*u^2}
solver: {tol: 1e-3}
