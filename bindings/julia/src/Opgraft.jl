"""
Fast, differentiable tensor operators from a few lines of text.

Nothing is exported. Start from [`Opgraft.op`](@ref), [`Opgraft.load`](@ref) or `Opgraft.ops`.
"""
module Opgraft

using LinearAlgebra: Adjoint, Transpose

include("library.jl")
include("layout.jl")
include("options.jl")
include("op.jl")
include("plan.jl")
include("call.jl")
include("gradients.jl")

# Only these are promised. Julia 1.10 cannot parse the keyword.
VERSION >= v"1.11" && eval(Expr(:public,
    :BackendError, :Layout, :RangeError, :SourceError, :gpu_count, :grad, :jvp, :load, :op, :ops,
    :options, :plan, :pullback, :run!, :synchronize, :vjp))

end
