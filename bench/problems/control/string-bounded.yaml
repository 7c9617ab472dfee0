title: Still a string with a bounded force
domain: {t: [0, 3], x: [0, 1]}
states: [w, v]
controls: {f: {of: [t], min: -1, max: 1}}
equations: [w_t = v, v_t = w_xx + f*exp(-30*(x - 0.3)^2)]
conditions: {t = 0: [w = 0.2*sin(pi*x), v = 0], boundary: w = 0}
minimize: {domain: v^2 + 0.01*f^2}
solver: {tol: 1e-2}
