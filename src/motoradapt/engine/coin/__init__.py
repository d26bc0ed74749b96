"""COIN (Heald, Lengyel and Wolpert 2021): a learner that is itself a particle filter, and so can only be simulated."""
