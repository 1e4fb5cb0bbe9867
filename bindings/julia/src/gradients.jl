# Derivatives of one call. They are calls of derived ops, so dual numbers pass through them too.

"A call that has been made. Every input is present."
struct Evaluation
    op::Op
    inputs::Tuple
    outputs::Tuple
    kept::Tuple  # What was kept for the gradient in every real input.
    pairs::Tuple
    options::Options
end

"`forward` is `op`, or what `for_gradient` makes of it."
function Evaluation(op::Op, inputs::Tuple, pairs::Tuple, options::Options, forward::Op=op)
    results, count = evaluate(forward, inputs, pairs, options), length(op.outputs)
    Evaluation(op, inputs, results[1:count], results[count+1:end], pairs, options)
end

function Evaluation(op::Op, inputs::Tuple, attributes; keeps=false)
    present, given = without_absent(op, inputs)
    pairs, options = members(op.definition, values(attributes)), current_options()
    # With dual numbers the gradient is differentiated, and so computes the values again.
    forward = keeps && !has_duals(given) ? for_gradient(present, options) : present
    Evaluation(present, given, pairs, options, forward)
end

"`op`, or an op that gives after its outputs the values to keep for its gradient."
function for_gradient(op::Op, options::Options)
    (isempty(real_inputs(op)) || !any(output_is_real(op))) && return op
    keeping = derived(op.definition, :og_op_keeping, real_inputs(op))
    keeps = @ccall libopgraft.og_op_should_keep(
        op.definition::Address, keeping::Address, options.deterministic::Int32,
    )::Int32
    keeps != 0 ? Op(keeping) : op
end

output_is_real(op::Op) = last.(op.definition.output_types) .== TYPE_REAL

"A derived op takes the inputs, the int and bool outputs, and then its seeds."
function evaluate_derived(call::Evaluation, derivative::Op, seeds)
    arguments = (call.inputs..., call.outputs[.!output_is_real(call.op)]..., seeds...)
    evaluate(derivative, arguments, call.pairs, call.options)
end

"A tangent or a cotangent, in the type of what it belongs to, so that it cannot widen the call."
function seed_like(model, given, what)
    if !(given isa Union{Real,AbstractArray{<:Real}})
        throw(mismatch(what, "be a real number or an array of them", typeof(given)))
    end
    size(given) == size(model) || throw(mismatch(what, "have size $(size(model))", size(given)))
    has_duals((model, given)) ? given : addressable(given, eltype(model))
end

"As the library reads them."
function plain_inputs(call::Evaluation)
    has_duals(call.inputs) ? call.inputs : addressable_inputs(call.op, call.inputs)
end

"A tangent for each output, given one for each input. `nothing` stands for zero, and for none."
function output_tangents(call::Evaluation, tangents)
    (; op) = call
    moving = filter(i -> !isnothing(tangents[i]), findall(in(real_inputs(op)), op.inputs))
    all = Vector{Any}(nothing, length(call.outputs))
    (isempty(moving) || !any(output_is_real(op))) && return all
    inputs = plain_inputs(call)
    seeds = map(moving) do i
        seed_like(inputs[i], tangents[i], "$(op.name): the tangent of $(op.inputs[i])")
    end
    all[output_is_real(op)] .= evaluate_derived(call, jvp(op; wrt=op.inputs[moving]), seeds)
    all
end

"Maps the cotangents of one call's real outputs to the gradients of its inputs."
struct Pullback <: Function
    call::Evaluation
end

function (pull::Pullback)(cotangents...; wrt=real_inputs(pull.call.op))
    (; op, outputs, kept) = pull.call
    reals = findall(output_is_real(op))
    if length(cotangents) != length(reals)
        expected = "have a cotangent for each real output ($(join(op.outputs[reals], ", ")))"
        throw(mismatch("the pullback of $(op.name)", expected, length(cotangents)))
    end
    names = name_list(wrt)
    used = [i => given for (i, given) in zip(reals, cotangents) if given !== nothing]
    isempty(used) && return zero_gradients(pull.call, names)
    seeds = map(used) do (i, given)
        seed_like(outputs[i], given, "$(op.name): the cotangent of $(op.outputs[i])")
    end
    if !isempty(kept) && length(used) == length(reals) && names == real_inputs(op)
        resume = Op(derived(op.definition, :og_op_resume, names))
        return NamedTuple(zip(names, evaluate_derived(pull.call, resume, (seeds..., kept...))))
    end
    # Zeros in place of `nothing` would meet the output's slopes, and `0 * Inf` is NaN.
    left = Symbol[name for (i, name) in enumerate(op.outputs) if !(i in reals) || i in first.(used)]
    NamedTuple(zip(names, evaluate_derived(pull.call, vjp(select(op, left); wrt=names), seeds)))
end

function zero_gradients(call::Evaluation, wrt::Vector{Symbol})
    vjp(call.op; wrt)  # Checks the names.
    inputs = Dict(zip(call.op.inputs, plain_inputs(call)))
    NamedTuple(name => zero.(inputs[name]) for name in wrt)
end

snapshot(value) = value isa AbstractArray ? Array(value) : value

"""
    pullback(op, inputs...; attributes...) -> result, pull

The op's result, and a function `pull(cotangents...; wrt=every real input)` that gives a named tuple
of gradients. The cotangent of an output that is not used is `nothing`.
"""
function pullback(op::Op, inputs...; attributes...)
    call = Evaluation(op, inputs, attributes; keeps=true)
    # The caller may change an array before it calls `pull`, and Julia gives no way to notice.
    outputs = map((y, real) -> real ? y : snapshot(y), call.outputs, Tuple(output_is_real(op)))
    inputs = map(snapshot, call.inputs)
    saved = Evaluation(call.op, inputs, outputs, call.kept, call.pairs, call.options)
    one_or_tuple(call.outputs), Pullback(saved)
end

"""
    grad(op, inputs...; attributes...)

The gradient of the real outputs' sum, as a named tuple with an entry for each real input.
"""
function grad(op::Op, inputs...; attributes...)
    call = Evaluation(op, inputs, attributes; keeps=true)
    Pullback(call)((one.(y) for y in call.outputs[output_is_real(op)])...)
end
