"""Fits in which people inform each other: through a population, or through parameters that they share."""

from motoradapt.inference.pooling.hierarchical import Pooled, pool
from motoradapt.inference.pooling.result import Joint, joint_comparison
from motoradapt.inference.pooling.sharing import share

__all__ = ["Joint", "Pooled", "joint_comparison", "pool", "share"]
