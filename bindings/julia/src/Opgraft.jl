"""
Fast, differentiable tensor operators from a few lines of text.

Only `og"..."` is exported. Start from that, [`Opgraft.load`](@ref) or `Opgraft.ops`.
"""
module Opgraft

using LinearAlgebra: Adjoint, Transpose
using Serialization: Serialization, AbstractSerializer

export @og_str

include("library.jl")
include("layout.jl")
include("options.jl")
include("definition.jl")
include("op.jl")
include("attributes.jl")
include("inputs.jl")
include("plan.jl")
include("call.jl")
include("gradients.jl")
include("bundle.jl")

# Only these are promised. Julia 1.10 cannot parse the keyword.
VERSION >= v"1.11" && eval(Expr(:public,
    :BackendError, :Layout, :Op, :RangeError, :SourceError, :gpu_count, :grad, :into!, :jvp, :load,
    :load_bundle, :op, :ops, :options, :plan, :prepare, :pullback, :record, :run!, :save,
    :synchronize, :vjp))

end
