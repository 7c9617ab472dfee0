"""heat-reach by DeepXDE's usual recipe, Adam and then L-BFGS, with the optimality system derived by hand.

Needs DDE_BACKEND=pytorch. Its points are (x, t), and its outputs the state, the control and the adjoint.
"""

from typing import Any

import deepxde as dde
import numpy as np
from driver import Array
from peers.race import Race
from references import HEIGHT

LOSS_WEIGHTS = [1, 1, 1, 9, 9, 9, 100]
ADAM_STEPS = 5000
LBFGS_STEPS = 8000
STEPS_BETWEEN_LOOKS = 250


def residuals(points: Any, outputs: Any) -> list[Any]:
    control, adjoint = outputs[:, 1:2], outputs[:, 2:3]
    state_t, adjoint_t = (dde.grad.jacobian(outputs, points, i=field, j=1) for field in (0, 2))
    state_xx, adjoint_xx = (dde.grad.hessian(outputs, points, component=field) for field in (0, 2))
    return [state_t - state_xx - control, (adjoint_t + adjoint_xx) / 10, adjoint + 2 * control]


def build() -> Any:
    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(0, 1), dde.geometry.TimeDomain(0, 1))
    end = np.column_stack([np.linspace(0, 1, 40), np.ones(40)])
    zero, everywhere = (lambda _: 0), (lambda _, on_it: on_it)
    conditions = [
        dde.icbc.DirichletBC(domain, zero, everywhere, component=0),
        dde.icbc.DirichletBC(domain, zero, everywhere, component=2),
        dde.icbc.IC(domain, zero, everywhere, component=0),
        dde.icbc.PointSetBC(end, HEIGHT * np.sin(np.pi * end[:, :1]), component=0),
    ]
    data = dde.data.TimePDE(domain, residuals, conditions, num_domain=1000, num_boundary=80, num_initial=40)
    return dde.Model(data, dde.nn.FNN([2, 32, 32, 32, 3], "tanh", "Glorot normal"))


def main() -> None:
    dde.config.set_default_float("float64")
    dde.config.set_random_seed(0)
    race, model = Race(), build()

    def control(points: Array) -> Array:
        return np.asarray(model.predict(np.flip(points, 1).copy())[:, 1])

    def look() -> None:
        if model.opt_name == "L-BFGS" or model.train_state.step % STEPS_BETWEEN_LOOKS == 0:
            model.stop_training = race.is_over(control)

    watcher = dde.callbacks.Callback()
    watcher.on_epoch_end = look
    model.compile("adam", lr=1e-3, loss_weights=LOSS_WEIGHTS, verbose=0)
    race.start()
    model.train(iterations=ADAM_STEPS, callbacks=[watcher], verbose=0)
    if not model.stop_training:
        dde.optimizers.config.set_LBFGS_options(maxiter=LBFGS_STEPS, gtol=1e-14)
        dde.optimizers.config.LBFGS_options.update(
            iter_per_step=STEPS_BETWEEN_LOOKS, fun_per_step=STEPS_BETWEEN_LOOKS * 5 // 4
        )
        model.compile("L-BFGS", loss_weights=LOSS_WEIGHTS, verbose=0)
        model.train(callbacks=[watcher], verbose=0)
    race.report(f"{model.train_state.step} steps")


if __name__ == "__main__":
    main()
