"Rules for Zygote, and for every other package that reads ChainRulesCore's."
module OpgraftChainRulesCoreExt

using ChainRulesCore
using Opgraft: Opgraft, Evaluation, Op, one_or_tuple, output_is_real, output_tangents

"Opgraft takes `nothing` for a zero."
function plain(tangent)
    value = unthunk(tangent)
    value isa AbstractZero ? nothing : value
end

function ChainRulesCore.rrule(op::Op, inputs...; attributes...)
    result, pull = Opgraft.pullback(op, inputs...; attributes...)
    projections = map(x -> x === nothing ? identity : ProjectTo(x), inputs)
    function op_pullback(cotangent)
        whole = plain(cotangent)
        each = map(findall(output_is_real(op))) do i
            result isa Tuple && whole !== nothing ? plain(whole[i]) : whole
        end
        is_zero = all(isnothing, each) || isempty(Opgraft.real_inputs(pull.call.op))
        gradients = is_zero ? (;) : pull(each...)
        tangents = map(op.inputs[1:length(inputs)], projections) do name, project
            haskey(gradients, name) ? project(gradients[name]) : NoTangent()
        end
        (NoTangent(), tangents...)
    end
    result, op_pullback
end

function ChainRulesCore.frule((_, tangents...), op::Op, inputs...; attributes...)
    call = Evaluation(op, inputs, attributes)
    present = [plain(tangent) for (tangent, input) in zip(tangents, inputs) if input !== nothing]
    results = map(output_tangents(call, present), output_is_real(op)) do tangent, is_real
        something(tangent, is_real ? ZeroTangent() : NoTangent())
    end
    result = one_or_tuple(call.outputs)
    result, result isa Tuple ? Tangent{typeof(result)}(results...) : only(results)
end

end
