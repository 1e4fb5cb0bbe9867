# Calls on Julia's own arrays. The library keeps their plans.

struct CArray
    data::Address
    dtype::Int32
    rank::Csize_t
    shape::Ptr{Int64}
    strides::Ptr{Int64}
end

struct CRunOptions
    struct_size::Csize_t
    attribute_count::Csize_t
    attributes::Address
    backend::Int32
    deterministic::Int32
    context::Address
    stream::Address
    on_host::Int32
    threads::Int32
    cancel::Address
    precision::Int32
end

"What an `og_array` points to: a number itself, or the lengths and strides of an array."
cell_of(number::Real) = number
cell_of(array::AbstractArray) = map(Int64, (size(array)..., strides(array)...))

CArray(number::Real, cell::Address) = CArray(cell, dtype_of(typeof(number)), 0, 0, 0)

function CArray(array::AbstractArray{T,N}, cell::Address) where {T,N}
    dtype, shape = dtype_of(T), Ptr{Int64}(cell)
    CArray(isempty(array) ? C_NULL : pointer(array), dtype, N, shape, shape + N * sizeof(Int64))
end

@generated field_offsets(::T) where {T<:Tuple} = Tuple(fieldoffset.(T, 1:fieldcount(T)))

"Gives the library's status. All that it points to stays on the stack."
function try_run(definition, outputs::Tuple, inputs::Tuple, pairs::Tuple, options::Options)
    tensors = (inputs..., outputs...)
    cells = Ref(map(cell_of, tensors))
    attributes = Ref(c_attributes(definition, pairs))
    context = on_gpu(options) ? context_for(options).address : C_NULL
    GC.@preserve tensors cells attributes begin
        arrays = Ref(map(CArray, tensors, pointer_from_objref(cells) .+ field_offsets(cells[])))
        given = CRunOptions(
            sizeof(CRunOptions), length(pairs), pointer_from_objref(attributes), options.backend,
            options.deterministic, context, C_NULL, true, 0, C_NULL, options.precision,
        )
        GC.@preserve arrays begin
            from = pointer_from_objref(arrays)
            to = from + length(inputs) * sizeof(CArray)
            @ccall libopgraft.og_op_run(
                definition::Address, from::Address, length(inputs)::Csize_t, to::Address,
                length(outputs)::Csize_t, given::Ref{CRunOptions},
            )::Int32
        end
    end
end

function finish(status::Int32)
    check(status)
    forward_warnings()
end

"No real attribute changes them."
function output_sizes(definition::Definition, inputs::Tuple, pairs::Tuple)
    fixed = map(pair -> pair.second isa AbstractFloat ? nothing : pair, pairs)
    cached(definition, (map(x -> (dtype_of(eltype(x)), size(x)), inputs), fixed)) do
        layouts = Layout[Layout(input) for input in inputs]
        attributes = CAttribute[c_attributes(definition, pairs)...]
        Dims[output.size for output in infer(definition, layouts, attributes, Options())]
    end::Vector{Dims}
end

number_if_scalar(array::AbstractArray{<:Any,0}) = array[]
number_if_scalar(array) = array

one_or_tuple(outputs::Tuple{Any}) = outputs[1]
one_or_tuple(outputs::Tuple) = outputs

"Whether an extension gives `evaluate_duals` for numbers of this type."
is_dual(::Type) = false
function evaluate_duals end

has_duals(inputs::Tuple) = any(map(x -> is_dual(element_of(typeof(x))), inputs))

"A tuple of the outputs. Every input is present, and `pairs` are from `members`."
function evaluate(op::Op, inputs::Tuple, pairs::Tuple, options::Options)
    has_duals(inputs) && return evaluate_duals(op, inputs, pairs, options)
    arrays = addressable_inputs(op, inputs)
    outputs = new_outputs(op, arrays, output_sizes(op.definition, arrays, pairs))
    finish(try_run(op.definition, outputs, arrays, pairs, options))
    map(number_if_scalar, outputs)
end

function (op::Op)(inputs::Vararg{Any,N}; attributes...) where {N}
    present, given = without_absent(op, inputs)
    pairs = members(op.definition, values(attributes))
    one_or_tuple(evaluate(present, given, pairs, current_options()))
end

"The output itself if the library can write it in place, and otherwise an array to copy from."
function writable(output::AbstractArray)
    Base.require_one_based_indexing(output)
    is_strided(output) && all(>(0), strides(output)) && return output
    Array{eltype(output)}(undef, size(output))
end
writable(output) = throw(mismatch("an output", "be an array", typeof(output)))

@noinline function run_on_copies(definition, outputs::Tuple, inputs::Tuple, pairs, options)
    is_in_the_way(x) = x isa AbstractArray && any(y -> Base.mightalias(y, x), outputs)
    try_run(definition, outputs, map(x -> is_in_the_way(x) ? Array(x) : x, inputs), pairs, options)
end

"""
    into!(outputs, op, inputs...; attributes...) -> outputs

Writes the op's result into an array, or into a tuple of arrays if it has several outputs. An output
may be an input too: the result is as if every input had been read first. Once it has run on arrays
of these sizes, it allocates nothing, whatever the real attributes.
"""
function into!(outputs, op::Op, inputs::Vararg{Any,N}; attributes...) where {N}
    present, given = without_absent(op, inputs)
    (; definition) = present
    arrays, options = addressable_inputs(present, given), current_options()
    pairs = members(definition, values(attributes))
    wanted = outputs isa Tuple ? outputs : (outputs,)
    written = map(writable, wanted)
    status = try_run(definition, written, arrays, pairs, options)
    # The library refuses, before it writes, any overlap but that of one array with itself.
    if status == INVALID_ARGUMENT
        status = run_on_copies(definition, written, arrays, pairs, options)
    end
    finish(status)
    map((to, from) -> to === from ? to : copyto!(to, from), wanted, written)
    outputs
end
