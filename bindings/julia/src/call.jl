# Calls on Julia's own arrays.

"Numbers and arrays of ints take this type where reals are wanted, so they never widen a call."
function arithmetic_of(inputs)
    reals = [eltype(x) for x in inputs if x isa AbstractArray{<:AbstractFloat}]
    isempty(reals) || Float64 in reals ? Float64 : Float32
end

"The input itself if the library can read it in place, and otherwise a copy."
function addressable(input, what, type::Int32, arithmetic::Type)
    if !(input isa Union{Real,AbstractArray{<:Real}})
        throw(mismatch(what, "be a real number or an array of them", typeof(input)))
    end
    Base.require_one_based_indexing(input)
    keeps_type = type != TYPE_REAL || input isa AbstractArray{<:AbstractFloat}
    T = keeps_type ? eltype(input) : arithmetic
    input isa Real && return fill(convert(T, input))
    T == eltype(input) && is_strided(input) ? input : Array{T}(input)
end

function addressable_inputs(op::Op, inputs)
    if length(inputs) != length(op.input_types)
        names = join(op.inputs, ", ")
        throw(mismatch(op.name, "have the inputs ($names)", length(inputs)))
    end
    arithmetic = Float64 in op.fixed_eltypes ? Float64 : arithmetic_of(inputs)
    Any[
        addressable(input, "$(op.name): input $name", type, arithmetic)
        for (input, (name, type)) in zip(inputs, op.input_types)
    ]
end

first_address(array) = isempty(array) ? C_NULL : Address(pointer(array))

"The outputs, each as an array."
function run_on_arrays(op::Op, inputs, attributes::Vector{CAttribute}, options::Options)
    plan = plan_for(op, Layout[Layout(input) for input in inputs], attributes, options)
    outputs = Any[Array{layout.eltype}(undef, layout.size) for layout in plan.outputs]
    from, to = Address[first_address(x) for x in inputs], Address[first_address(y) for y in outputs]
    GC.@preserve inputs outputs check(@ccall libopgraft.og_plan_run_on_host(
        plan.handle::Address, from::Ptr{Address}, to::Ptr{Address}, C_NULL::Address,
    )::Int32)
    outputs
end

number_if_scalar(array) = ndims(array) == 0 ? array[] : array

function one_or_tuple(outputs)
    results = Tuple(map(number_if_scalar, outputs))
    length(results) == 1 ? results[1] : results
end

function (op::Op)(inputs...; attributes...)
    op, inputs = without_absent(op, inputs)
    arrays = addressable_inputs(op, inputs)
    one_or_tuple(run_on_arrays(op, arrays, c_attributes(op, attributes), current_options()))
end
