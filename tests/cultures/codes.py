"""The sessions behind docs/codes.md. `python -m tests.cultures.codes [SEEDS]` prints its tables."""

from tests.cultures.coded import Catch, Distracted, Meet, Pole, Recall, place, rate, tuned

CUE = [place(2), place(1), place(1)]
# Each case is a game, its count of sensory electrodes, its codes and its options.
TUNED = {
    "place": (Catch, 8, [place(8)], {}),
    "two": (Catch, 2, [rate((4, 40), (40, 4))], {}),
    "two8": (Catch, 8, [rate((2, 20), (20, 2))], {}),
    "twoP": (Catch, 4, [rate((4, 40), (40, 4))], {"poisson": True}),
    "twoS": (Catch, 2, [rate((4, 40), (40, 4))], {"in_step": True}),
    "one": (Catch, 8, [rate((4, 40))], {}),
    "one1": (Catch, 1, [rate((4, 40))], {}),
    "one2": (Catch, 2, [rate((3, 25))], {}),
    "oneP": (Catch, 4, [rate((4, 45))], {"poisson": True}),
    "pop": (Catch, 8, [tuned(8)], {}),
    "popP": (Catch, 8, [tuned(8, 20)], {"poisson": True}),
    "meet": (Meet, 8, [place(4), place(4)], {}),
    "meetU": (Meet, 8, [place(4, 17), place(4, 23)], {"targets": (), "reach": 0.4}),
    "tick": (Catch, 8, [place(6)], {"ticks_hz": (7, 11), "reach": 0.33}),
    "tickP": (Catch, 8, [place(6)], {"ticks_hz": (10, 10), "poisson": True, "reach": 0.33}),
    "cue": (Recall, 4, CUE, {}),
    "cueD": (Recall, 8, CUE, {"delay_ticks": True}),
    "cueS": (Recall, 4, CUE, {"signal": False, "answer_s": 0.4}),
    "pole": (Pole, 8, [place(4), place(4)], {}),
    "dis": (Distracted, 9, [place(6), place(3, 15)], {"reach": 0.33}),
    "disR": (Distracted, 8, [tuned(6), rate((4, 30))], {}),
    "four": (Recall, 6, [place(4), place(1), place(1)], {"regions": 4, "cues": 4}),
    "mix": (Meet, 6, [place(4), rate((4, 40))], {"ticks_hz": (9,)}),
}
