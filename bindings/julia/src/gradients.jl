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
    given = [cotangent(op, pair...) for pair in zip(real_outputs, cotangents)]
    arguments = append!(copy(pull.arguments), given)
    gradients = run_on_arrays(vjp(op; wrt), arguments, pull.attributes, pull.options)
    NamedTuple(zip(input_names(wrt), map(number_if_scalar, gradients)))
end

"""
    pullback(op, inputs...; attributes...) -> result, pull

The op's result, and a function `pull(cotangents...; wrt=every real input)` that gives a named tuple
of gradients. It reads the inputs again, so do not change them before it is called.
"""
function pullback(op::Op, inputs...; attributes...)
    arrays = addressable_inputs(op, inputs)
    given, options = c_attributes(op, attributes), current_options()
    outputs = run_on_arrays(op, arrays, given, options)
    is_real = last.(op.output_types) .== TYPE_REAL
    reals = [name => Layout(output) for (name, output) in zip(op.outputs, outputs)][is_real]
    one_or_tuple(outputs), Pullback(op, append!(arrays, outputs[.!is_real]), reals, given, options)
end

"""
    grad(op, inputs...; attributes...)

The gradient of the real outputs' sum, as a named tuple with an entry for each real input.
"""
function grad(op::Op, inputs...; attributes...)
    _, pull = pullback(op, inputs...; attributes...)
    pull((ones(output.eltype, output.size) for (_, output) in pull.real_outputs)...)
end
