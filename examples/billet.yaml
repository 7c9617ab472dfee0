title: Hold a point in a steel billet at a set-point, from three thermocouples
# SI units, with temperatures in degrees Celsius. An induction coil heats one end; water cools the other.
# Try: pinnace learn billet -o billet
constants: {L: 0.05, k: 45, rho: 7850, c: 480, h: 700, T_water: 20}
parameters:
  goal: [120, 220] # the policy is told this, so it can change while the plant runs
domain: {t: [0, 3600], x: [0, L]}
states: [T]
controls:
  q: {of: [t], levels: [0, 50e3, 100e3, 150e3]} # W/m^2
equations:
  - rho*c*T_t = k*T_xx
conditions:
  t = 0: T = T_water
  x = 0: k*T_x = h*(T - T_water)
  x = L: k*T_x = q
minimize:
  x = L/4: (T - goal)^2
feedback:
  period: 15
  sensors: {x: [0, L/2, L]}
  history: 2
  starts: {T: [20, 300]}
