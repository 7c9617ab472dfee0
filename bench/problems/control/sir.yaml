title: Vaccination
constants: {beta: 0.3, gamma: 0.1, N: 1e6}
domain: {t: [0, 120]}
states: [S, I]
controls: {v: {min: 0, max: 0.02}}
equations: [S_t = -beta*S*I/N - v*S, I_t = beta*S*I/N - gamma*I]
conditions: {t = 0: [S = N - 100, I = 100]}
minimize: {domain: I + 1e7*v^2}
solver: {tol: 1e-3}
