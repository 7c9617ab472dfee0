title: Chlorine dosing in a pipe
constants: {v: 0.5, D: 0.5, kd: 0.01}
domain: {t: [0, 400], z: [0, 50]}
states: [c]
controls: {cin: {of: t}}
equations: c_t + v*c_z = D*c_zz - kd*c
conditions:
  t = 0: c = 0
  z = 0: v*c - D*c_z = v*cin
  z = 50: c_z = 0
minimize:
  z = 50: (c - 0.5)^2
  z = 0: 0.01*cin^2
solver: {tol: 3e-2}
