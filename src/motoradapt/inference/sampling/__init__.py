"""The full posterior of the population that `pooling` estimates, by Hamiltonian Monte Carlo."""
