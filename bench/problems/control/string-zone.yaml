title: Damp a string
domain: {t: [0, 2], x: [0, 1]}
states: [y, v]
controls: {f: {of: [t]}}
equations: [y_t = v, v_t = y_xx + f*exp(-50*(x-0.3)^2)]
conditions: {t = 0: [y = 0.01*sin(pi*x), v = 0], boundary: y = 0}
minimize: {domain: v^2 + y_x^2 + 0.01*f^2}
solver: {tol: 1e-2}
