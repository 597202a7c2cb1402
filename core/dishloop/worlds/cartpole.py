"""A pole hinged on a cart, with the equations and constants of Gymnasium's CartPole."""

import math

GRAVITY_M_PER_S2 = 9.8
CART_KG, POLE_KG = 1.0, 0.1
HALF_POLE_M = 0.5


class PoleOnCart:
    """The track has no end. A positive angle leans toward higher positions, and is in radians."""

    def __init__(self, position: float, speed: float, angle: float, angle_speed: float) -> None:
        self.position, self.speed = position, speed
        self.angle, self.angle_speed = angle, angle_speed

    def push(self, force_n: float, seconds: float) -> None:
        """Take one Euler step, with no friction (Florian, 2007)."""
        sin, cos, total_kg = math.sin(self.angle), math.cos(self.angle), CART_KG + POLE_KG
        pushed = (force_n + POLE_KG * HALF_POLE_M * self.angle_speed**2 * sin) / total_kg
        angle_acceleration = (GRAVITY_M_PER_S2 * sin - cos * pushed) / (
            HALF_POLE_M * (4 / 3 - POLE_KG * cos**2 / total_kg)
        )
        acceleration = pushed - POLE_KG * HALF_POLE_M * angle_acceleration * cos / total_kg
        self.position += seconds * self.speed
        self.speed += seconds * acceleration
        self.angle += seconds * self.angle_speed
        self.angle_speed += seconds * angle_acceleration
