"""Analyses of TensorIR: accesses, FLOPs, cost-model features and tensorize matching."""

from tvmscript_lite.analysis.dataflow import Dataflow, Op
from tvmscript_lite.analysis.drawing import to_dot, to_mermaid
from tvmscript_lite.analysis.features.batch import Extracted, batch_features
from tvmscript_lite.analysis.features.columns import feature_names
from tvmscript_lite.analysis.features.options import FeatureOptions
from tvmscript_lite.analysis.features.table import (
    FeatureTable,
    feature_table,
    named_primfunc_features,
    per_store_features,
    primfunc_features,
)
from tvmscript_lite.analysis.formula import Formula
from tvmscript_lite.analysis.stages import Stage
from tvmscript_lite.analysis.summary import Cost, Summary, summarize
from tvmscript_lite.analysis.tensorize.fit import (
    Fit,
    loop_mapping,
    match_blocks,
    tensorize_mapping,
    tensorize_mismatch,
)
from tvmscript_lite.analysis.tensorize.loops import LoopMapping
from tvmscript_lite.analysis.tensorize.mapping import TensorizeMapping
from tvmscript_lite.analysis.tensorize.mismatch import Mismatch
from tvmscript_lite.analysis.work import FlopCount, flop_breakdown, flops

__all__ = [
    "Cost",
    "Dataflow",
    "Extracted",
    "FeatureOptions",
    "FeatureTable",
    "Fit",
    "FlopCount",
    "Formula",
    "LoopMapping",
    "Mismatch",
    "Op",
    "Stage",
    "Summary",
    "TensorizeMapping",
    "batch_features",
    "feature_names",
    "feature_table",
    "flop_breakdown",
    "flops",
    "loop_mapping",
    "match_blocks",
    "named_primfunc_features",
    "per_store_features",
    "primfunc_features",
    "summarize",
    "tensorize_mapping",
    "tensorize_mismatch",
    "to_dot",
    "to_mermaid",
]
