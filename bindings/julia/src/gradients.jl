# Gradients, without a package for automatic differentiation.

"Maps the cotangents of one call's real outputs to the gradients of its inputs."
struct Pullback <: Function
    op::Op
    arguments::Vector{Any}  # The inputs, and then the int and bool outputs.
    real_outputs::Vector{Pair{Symbol,Layout}}
    attributes::Vector{CAttribute}
    options::Options
end

function cotangent(op::Op, (name, output)::Pair{Symbol,Layout}, given)
    what = "$(op.name): the cotangent of $name"
    array = addressable(given, what, TYPE_REAL, output.eltype)
    size(array) == output.size || throw(mismatch(what, "have size $(output.size)", size(array)))
    eltype(array) == output.eltype ? array : Array{output.eltype}(array)
end

function (pull::Pullback)(cotangents...; wrt=real_inputs(pull.op))
    (; op, real_outputs) = pull
    if length(cotangents) != length(real_outputs)
        expected = "have a cotangent for each real output ($(join(first.(real_outputs), ", ")))"
        throw(mismatch("the pullback of $(op.name)", expected, length(cotangents)))
    end
    pairs = [pair for pair in zip(real_outputs, cotangents) if pair[2] !== nothing]
    names = name_list(wrt)
    gradients = if isempty(pairs)
        zero_gradients(pull, names)
    else
        # Zeros in place of `nothing` would meet the output's slopes, and `0 * Inf` is NaN.
        used = Symbol[name for ((name, _), _) in pairs]
        kept = [name for (name, type) in op.output_types if type != TYPE_REAL || name in used]
        arguments = append!(copy(pull.arguments), [cotangent(op, pair...) for pair in pairs])
        run_on_arrays(vjp(select(op, kept); wrt), arguments, pull.attributes, pull.options)
    end
    NamedTuple(zip(names, map(number_if_scalar, gradients)))
end

function zero_gradients(pull::Pullback, wrt::Vector{Symbol})
    vjp(pull.op; wrt)  # Checks the names.
    inputs = Dict(zip(pull.op.inputs, pull.arguments))
    Any[zeros(eltype(inputs[name]), size(inputs[name])) for name in wrt]
end

"The outputs, and a pullback that holds `keep` of each array that it needs."
function record(keep, op::Op, inputs, attributes)
    op, inputs = without_absent(op, inputs)
    arrays = addressable_inputs(op, inputs)
    given, options = c_attributes(op, attributes), current_options()
    outputs = run_on_arrays(op, arrays, given, options)
    is_real = last.(op.output_types) .== TYPE_REAL
    reals = [name => Layout(output) for (name, output) in zip(op.outputs, outputs)][is_real]
    arguments = Any[keep(array) for array in append!(arrays, outputs[.!is_real])]
    outputs, Pullback(op, arguments, reals, given, options)
end

"""
    pullback(op, inputs...; attributes...) -> result, pull

The op's result, and a function `pull(cotangents...; wrt=every real input)` that gives a named tuple
of gradients. The cotangent of an output that is not used is `nothing`.
"""
function pullback(op::Op, inputs...; attributes...)
    # The caller may change an array before it calls `pull`, and Julia gives no way to notice.
    outputs, pull = record(Array, op, inputs, attributes)
    one_or_tuple(outputs), pull
end

"""
    grad(op, inputs...; attributes...)

The gradient of the real outputs' sum, as a named tuple with an entry for each real input.
"""
function grad(op::Op, inputs...; attributes...)
    _, pull = record(identity, op, inputs, attributes)
    pull((ones(output.eltype, output.size) for (_, output) in pull.real_outputs)...)
end
