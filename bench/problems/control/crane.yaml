title: Move a crane under a speed limit
domain: {t: [0, 6]}
states: [p, v, th, w]
controls: {F: {min: -0.6, max: 0.6}}
equations: [p_t = v, v_t = F, th_t = w, w_t = -4*sin(th) - F*cos(th)]
conditions: {t = 0: [p = 0, v = 0, th = 0, w = 0], t = 6: [p = 3, v = 0, th = 0, w = 0], domain: v <= 0.95}
minimize: {domain: F^2 + 5*th^2}
solver: {tol: 1e-3}
