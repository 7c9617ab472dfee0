title: Hold the middle of a rod that also radiates from its side
# The fourth power makes the plant nonlinear, so its surrogate gets a hidden layer.
# Try: pinnace learn glowing-rod -o glowing-rod
constants: {h: 1, glow: 2}
domain: {t: [0, 20], x: [0, 1]}
states: [T]
controls:
  u: {of: [t], levels: [0, 0.4, 0.8, 1.2, 1.6]}
equations:
  - T_t = T_xx - glow*T^4
conditions:
  t = 0: T = 0.2
  x = 0: T_x = h*T
  x = 1: T_x = u
minimize:
  x = 0.5: (T - 0.6)^2
feedback:
  period: 0.1
  sensors: {x: {count: 11}}
  starts: {T: [0, 1]}
