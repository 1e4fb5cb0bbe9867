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
    arithmetic = arithmetic_of(inputs)
    Any[
        addressable(input, "$(op.name): input $name", type, arithmetic)
        for (input, (name, type)) in zip(inputs, op.input_types)
    ]
end

first_address(array) = isempty(array) ? C_NULL : Address(pointer(array))

"Calls `use` with a function that gives memory on a device, which lasts until `use` returns."
function with_memory(use, context::Handle)
    blocks = Address[]
    function allocate(bytes)
        push!(blocks, result_of() do result
            @ccall libopgraft.og_memory_allocate(
                context::Address, bytes::Csize_t, result::Ref{Address},
            )::Int32
        end)
        blocks[end]
    end
    try
        use(allocate)
    finally
        for block in blocks
            @ccall libopgraft.og_memory_release(context::Address, block::Address)::Int32
        end
    end
end

function copy_span(context::Handle, to::Address, from::Address, bytes::UnitRange)
    isempty(bytes) || check(@ccall libopgraft.og_memory_copy(
        context::Address, (to + first(bytes))::Address, (from + first(bytes))::Address,
        length(bytes)::Csize_t, C_NULL::Address,
    )::Int32)
end

"Runs a plan on host memory by way of its device's."
function run_through_copies!(plan::Plan, outputs, inputs)
    with_memory(plan.context) do allocate
        place(layout) = allocate(length(span(layout))) - first(span(layout))
        sources, results = map(place, plan.inputs), map(place, plan.outputs)
        transfer(to, from, layout) = copy_span(plan.context, to, from, span(layout))
        foreach(transfer, sources, inputs, plan.inputs)
        run!(plan, results, sources; workspace=allocate(plan.workspace_size))
        synchronize(plan)
        foreach(transfer, outputs, results, plan.outputs)
    end
end

function run_in_place!(plan::Plan, outputs, inputs)
    with_memory(plan.context) do allocate
        run!(plan, outputs, inputs; workspace=allocate(plan.workspace_size))
    end
end

"The outputs, each as an array."
function run_on_arrays(op::Op, inputs, attributes::Vector{CAttribute}, options::Options)
    plan = plan_for(op, Layout[Layout(input) for input in inputs], attributes, options)
    outputs = Any[Array{layout.eltype}(undef, layout.size) for layout in plan.outputs]
    run = on_gpu(options) ? run_through_copies! : run_in_place!
    GC.@preserve inputs outputs run(plan, map(first_address, outputs), map(first_address, inputs))
    outputs
end

number_if_scalar(array) = ndims(array) == 0 ? array[] : array

function one_or_tuple(outputs)
    results = Tuple(map(number_if_scalar, outputs))
    length(results) == 1 ? results[1] : results
end

function (op::Op)(inputs...; attributes...)
    arrays = addressable_inputs(op, inputs)
    one_or_tuple(run_on_arrays(op, arrays, c_attributes(op, attributes), current_options()))
end
