title: Switch a heater on at the best time
domain: {t: [0, 1], x: [0, 1]}
states: [T]
controls: {u: {of: [t], min: 0, max: 1}}
equations: T_t = T_xx
conditions: {t = 0: T = 0, x = 0: T_n = -T, x = 1: T_n = u}
minimize: {t = 1: -T, x = 1: 0.6*u}
solver: {tol: 3e-2}
