"""Two galaxies collide. Only their energy is written down: the force is its derived gradient.

The state is in NumPy arrays, and the op runs on the GPU if there is one. It writes an animation,
and a plot of the energy, whose total stays level only if the force is right. It needs matplotlib.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import PillowWriter

import opgraft as og

GRAVITY = """
# The softening keeps the force finite when two bodies meet. Each pair is visited twice.
op gravity(position[N, D], mass[N]; softening = 0.1) -> energy[] {
  for i < N, j < N {
    let r2 = sum((position[i, d] - position[j, d]) ** 2 for d < D)
    if i != j { energy -= mass[i] * mass[j] * rsqrt(r2 + softening ** 2) / 2 }
  }
}
"""


class Simulation:
    """Bodies that attract each other, moved by the leapfrog method."""

    def __init__(self, position, velocity, mass, substeps=50, frame_time=0.2):
        self.gravity = og.op(GRAVITY)
        # Another op. It takes the same inputs and a factor, and gives factor * d energy/d position.
        self.gradient = self.gravity.vjp(wrt=["position"])
        self.position, self.velocity, self.mass = (
            np.array(values, np.float32) for values in (position, velocity, mass)
        )
        self.substeps, self.dt = substeps, frame_time / substeps
        self.time = 0.0

    def force(self):
        return self.gradient(self.position, self.mass, -1)

    def advance_frame(self):
        for _ in range(self.substeps):
            self.position += self.dt / 2 * self.velocity
            self.velocity += self.dt * self.force() / self.mass[:, None]
            self.position += self.dt / 2 * self.velocity
            self.time += self.dt

    def kinetic_energy(self):
        return float((self.mass[:, None] * self.velocity**2).sum() / 2)

    def potential_energy(self):
        return float(self.gravity(self.position, self.mass))


def two_galaxies(bodies):
    """Positions, velocities and masses: a core and a disc of light stars, then its mirror image."""
    random = np.random.default_rng(0)
    stars, disc_mass = bodies // 2 - 1, 0.05
    radius = random.uniform(0.25, 1, (stars, 1))
    angle = random.uniform(0, 2 * np.pi, stars)
    outward = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    around = np.stack([-np.sin(angle), np.cos(angle)], axis=1)

    position = np.vstack([[0, 0], radius * outward]) + np.array([3.0, 0])
    velocity = np.vstack([[0, 0], around / np.sqrt(radius)]) + np.array([-0.25, 0.21])
    mass = np.append(1, np.full(stars, disc_mass / stars))
    return np.vstack([position, -position]), np.vstack([velocity, -velocity]), np.tile(mass, 2)


def animate(simulation, frames, path):
    """Runs the simulation and films it. Gives the time and the two energies of each frame."""
    figure = plt.figure(figsize=(6, 6), facecolor="black")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-5, 5), ylim=(-5, 5))
    axes.set_axis_off()
    colours = np.repeat(["skyblue", "orange"], len(simulation.mass) // 2)
    dots = axes.scatter(*simulation.position.T, s=2 + 40 * simulation.mass, c=colours, linewidths=0)

    history = []
    writer = PillowWriter(fps=20)
    with writer.saving(figure, path, dpi=100):
        for frame in range(frames):
            if frame > 0:
                simulation.advance_frame()
            dots.set_offsets(simulation.position)
            writer.grab_frame()
            history.append(
                (simulation.time, simulation.kinetic_energy(), simulation.potential_energy())
            )
    return np.transpose(history)


def plot_energy(time, kinetic, potential, drift, path):
    figure, (above, below) = plt.subplots(2, sharex=True, height_ratios=(2, 1), layout="tight")
    above.plot(time, kinetic, label="kinetic")
    above.plot(time, potential, label="potential")
    above.plot(time, kinetic + potential, label="total", color="black")
    above.set(ylabel="energy")
    above.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    below.plot(time, drift, color="black")
    below.set(xlabel="time", ylabel="relative change\nof the total")
    figure.savefig(path)


def choose_device():
    try:
        with og.options(device="cuda"):
            og.ops.scale(np.ones(1), np.ones(1))
    except og.BackendError:
        return "cpu"
    return "cuda"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=2000)
    parser.add_argument("--frames", type=int, default=70)
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for the pictures")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    animation, plot = arguments.output / "nbody.gif", arguments.output / "nbody_energy.png"

    device = choose_device()
    simulation = Simulation(*two_galaxies(arguments.bodies))
    print(f"Moving {len(simulation.mass)} bodies on {device}")
    with og.options(device=device):
        time, kinetic, potential = animate(simulation, arguments.frames, animation)

    total = kinetic + potential
    drift = (total - total[0]) / abs(total[0])
    plot_energy(time, kinetic, potential, drift, plot)
    print(f"The kinetic energy went from {kinetic[0]:.3f} to a peak of {kinetic.max():.3f}")
    print(f"The total changed by at most {abs(drift).max():.1e} of itself")
    print(f"Wrote {animation} and {plot}")


if __name__ == "__main__":
    main()
