"""The built-in models, declared exactly as a user's own would be."""

from motoradapt.models.builtin import bayesian, coin, components, generalization, later, perception, rates, thesis

MODELS = {
    model.name: model
    for model in (
        rates.single_state,
        rates.two_rate,
        rates.single_state_vp,
        rates.two_rate_vp,
        thesis.global_mean,
        thesis.local_mean,
        thesis.gain_specific,
        thesis.gain_specific_asymmetric,
        thesis.two_rate_sequential,
        thesis.two_rate_interlimb,
        generalization.generalization,
        generalization.generalization_free,
        generalization.generalization_basis,
        generalization.two_rate_generalization,
        generalization.two_rate_generalization_free,
        later.multi_rate(),
        later.contexts,
        later.saturating,
        later.relevance,
        later.memory_of_errors,
        bayesian.bayesian_learner,
        bayesian.adaptive_bayesian_learner,
        components.competition,
        components.independence,
        components.dual_error,
        perception.pea,
        perception.premo,
        perception.piece,
        coin.coin,
    )
}
