"Ops on dual numbers: one call for the values, and one of the op's `jvp` for each partial."
module OpgraftForwardDiffExt

using ForwardDiff: Dual, npartials, partials, tagtype, value
using Opgraft: Opgraft, Evaluation, Op, element_of, output_tangents

Opgraft.is_dual(::Type{<:Dual}) = true

function Opgraft.evaluate_duals(op::Op, inputs::Tuple, pairs::Tuple, options)
    length(inputs) == length(op.inputs) || Opgraft.refuse_inputs(op, inputs)
    elements = [element_of(typeof(input)) for input in inputs]
    # In a derivative of a derivative, the duals of the other tags go on into the calls below.
    outermost = reduce(promote_type, filter(Opgraft.is_dual, elements))
    Tag = tagtype(outermost)
    moves = [T <: Dual{Tag} for T in elements]
    part(of, input) = input isa Real ? of(input) : map(of, input)

    values = Tuple(moves[i] ? part(value, input) : input for (i, input) in enumerate(inputs))
    call = Evaluation(op, values, pairs, options)
    directions = map(1:npartials(outermost)) do k
        seeds = [moves[i] ? part(d -> partials(d, k), x) : nothing for (i, x) in enumerate(inputs)]
        output_tangents(call, seeds)
    end
    ntuple(length(call.outputs)) do i
        tangents = [direction[i] for direction in directions]
        any(isnothing, tangents) ? call.outputs[i] : Dual{Tag}.(call.outputs[i], tangents...)
    end
end

end
