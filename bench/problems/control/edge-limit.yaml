title: Keep a plate warm from its edge, under a limit
domain: {x: [0, 1], y: [0, 1]}
states: [T]
controls: {w: {of: [x], min: 0, max: 10}}
equations: -laplace(T) = 20
conditions: {y = 1: T = w, y = 0: T_n = 0, boundary: T_n = 5 - T, domain: T <= 10}
minimize: {domain: (T - 11)^2, y = 1: 0.005*w^2}
solver: {tol: 1e-2}
