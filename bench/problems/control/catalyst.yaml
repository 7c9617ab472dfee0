title: Mix two catalysts along a reactor
domain: {t: [0, 1]}
states: [a, b]
controls: {u: {min: 0, max: 1}}
equations: [a_t = u*(10*b - a), b_t = u*(a - 10*b) - (1 - u)*b]
conditions: {t = 0: [a = 1, b = 0]}
minimize: {t = 1: a + b - 1}
solver: {tol: 3e-2}
