# A call made ready to run on raw addresses.

struct CCall
    struct_size::Csize_t
    input_count::Csize_t
    inputs::Ptr{Address}
    output_count::Csize_t
    outputs::Ptr{Address}
    attribute_count::Csize_t
    attributes::Ptr{CAttribute}
    backend::Int32
    deterministic::Int32
    overwrites::Address
    check_nan::Int32
    precision::Int32
end

"Calls `use` with an `og_call`."
function with_call(use, inputs, outputs, attributes::Vector{CAttribute}, options::Options)
    tensors = Handle[Handle(layout) for layout in [inputs; outputs]]
    addresses = Address[tensor.address for tensor in tensors]
    GC.@preserve tensors addresses attributes use(CCall(
        sizeof(CCall), length(inputs), pointer(addresses), length(outputs),
        pointer(addresses, length(inputs) + 1), length(attributes), pointer(attributes),
        options.backend, options.deterministic, C_NULL, false, options.precision,
    ))
end

"Checks a call, and describes its outputs."
function infer(op::Definition, inputs::Vector{Layout}, attributes, options::Options)
    if Nothing in fixed_eltypes(op.types)
        throw(ArgumentError("$(op.name): an output is bf16, for which Julia has no type"))
    end
    tensors = Vector{Address}(undef, length(op.output_types))
    with_call(inputs, Layout[], attributes, options) do call
        check(@ccall libopgraft.og_op_infer(
            op::Address, call::Ref{CCall}, tensors::Ptr{Address}, length(tensors)::Csize_t,
        )::Int32)
    end
    map(take_layout, tensors)
end

"""
What [`plan`](@ref) gives. `outputs` is a vector of [`Layout`](@ref)s, and `workspace_size` is the
bytes of scratch memory that a run needs.
"""
struct Plan
    handle::Handle
    context::Handle
    inputs::Vector{Layout}
    outputs::Vector{Layout}
    workspace_size::Int
end

Base.propertynames(::Plan) = (:inputs, :outputs, :workspace_size)

function Plan(op::Definition, inputs::Vector{Layout}, attributes, options::Options)
    outputs = infer(op, inputs, attributes, options)
    context = context_for(options)
    handle = with_call(inputs, outputs, attributes, options) do call
        Handle(address -> @ccall libopgraft.og_plan_release(address::Address)::Cvoid) do result
            @ccall libopgraft.og_plan_create(
                context::Address, op::Address, call::Ref{CCall}, result::Ref{Address},
            )::Int32
        end
    end
    forward_warnings()
    workspace_size = @ccall libopgraft.og_plan_workspace_size(handle::Address)::Csize_t
    Plan(handle, context, inputs, outputs, workspace_size)
end

"An op's definition, inputs and attributes, as `with_call` takes them."
function described(op::Op, inputs::Tuple, attributes)
    op, inputs = without_absent(op, inputs)
    nothing in inputs && throw(mismatch(op.name, "have a Layout for each required input", nothing))
    pairs = members(op.definition, values(attributes))
    op.definition, Layout[inputs...], CAttribute[c_attributes(op.definition, pairs)...]
end

"""
    plan(op, inputs::Layout...; attributes...) -> Plan

Makes a call ready for [`run!`](@ref), on the device of the current [`options`](@ref). It may
compile. An optional input that is `nothing` here has no address in `run!`.
"""
function plan(op::Op, inputs::Union{Layout,Nothing}...; attributes...)
    definition, call... = described(op, inputs, attributes)
    options = current_options()
    cached(() -> Plan(definition, call..., options), definition, (call, options))::Plan
end

struct CRange
    name::Cstring
    smallest::Int64
    largest::Int64
end

"""
    prepare(op, ranges, inputs::Layout...; attributes...)

Compiles now for every call that differs from this one only in the sizes that `ranges` names, as in
`(N=0:4096,)`. None of those calls then meets a compile. The device is that of the current
[`options`](@ref).
"""
function prepare(op::Op, ranges::NamedTuple, inputs::Union{Layout,Nothing}...; attributes...)
    definition, layouts, given = described(op, inputs, attributes)
    options = current_options()
    listed = CRange[CRange(c_string(name), extrema(range)...) for (name, range) in pairs(ranges)]
    with_call(layouts, infer(definition, layouts, given, options), given, options) do call
        check(@ccall libopgraft.og_op_prepare(
            context_for(options)::Address, definition::Address, call::Ref{CCall},
            listed::Ptr{CRange}, length(listed)::Csize_t,
        )::Int32)
    end
    forward_warnings()
end

"Any pointer type that is one machine word, as CUDA.jl's are, or an integer."
raw(address::Integer) = Address(UInt(address))
raw(address) = reinterpret(Address, address)

"""
    run!(plan, outputs, inputs; workspace=C_NULL, stream=C_NULL)

Runs a plan on memory of its device. `outputs` and `inputs` hold the address of each array's first
element, which you must keep alive. On a GPU it only queues the work on `stream`, a `CUstream`.
"""
function run!(plan::Plan, outputs, inputs; workspace=C_NULL, stream=C_NULL)
    expected, given = length.((plan.outputs, plan.inputs)), length.((outputs, inputs))
    given == expected || throw(mismatch("a run", "have $expected outputs and inputs", given))
    to, from = Address[raw(each) for each in outputs], Address[raw(each) for each in inputs]
    check(@ccall libopgraft.og_plan_run(
        plan.handle::Address, from::Ptr{Address}, to::Ptr{Address}, C_NULL::Address,
        raw(workspace)::Address, raw(stream)::Address,
    )::Int32)
end

"""
    synchronize(plan)

Waits for the plan's device, and throws a [`RangeError`](@ref) that is pending there.
"""
function synchronize(plan::Plan)
    check(@ccall libopgraft.og_context_synchronize(plan.context::Address)::Int32)
end
