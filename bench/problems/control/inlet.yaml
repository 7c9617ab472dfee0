title: Dose the inlet of a tubular reactor
domain: {t: [0, 2], x: [0, 1]}
states: [c]
controls:
  feed: {of: [t], min: 0, max: 2}
equations:
  - c_t = 0.05*c_xx - c_x - 0.5*c^2
conditions:
  t = 0: c = 0
  x = 0: c - 0.05*c_x = feed
  x = 1: c_x = 0
minimize:
  x = 1: (c - 0.6)^2
  x = 0: 0.02*feed^2
solver: {tol: 1e-2}
