"""Results of the reference: the authors' MATLAB code, SPM revision 3372082ff, run in GNU Octave.

Pong's come from a NumPy transcription that reproduces the Octave runs to 3e-13. These numbers are
only shown beside ours. No run reads them.
"""

# By board and player: the mean hit rate in each 256 steps, over 40 seeds (12 for `flat`).
HIT_RATES = {
    ("easy", "intentional"): (0.598, 0.999, 1.0, 1.0),
    ("easy", "sentient"): (0.313, 0.790, 0.761, 0.758),
    ("easy", "flat"): (0.160, 0.0, 0.150, 0.013),
    ("hard", "intentional"): (0.321, 0.829, 0.959, 1.0),
    ("hard", "sentient"): (0.121, 0.384, 0.506, 0.520),
    ("hard", "flat"): (0.107, 0.058, 0.002, 0.012),
}

# By the least moves needed: the problems that the abductive agent solved, and those it was given.
ABDUCTIVE = {1: (49, 49), 2: (25, 36), 3: (15, 46), 4: (9, 35), 5: (0, 21), 6: (0, 11), 7: (0, 2)}

# The paper's maze, in each of 8 seeds.
CELLS_VISITED = (76, 96, 99, 84, 97, 100, 99, 99)
