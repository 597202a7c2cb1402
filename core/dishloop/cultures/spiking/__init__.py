"""A culture of spiking neurons. `kernels` has its equations."""
