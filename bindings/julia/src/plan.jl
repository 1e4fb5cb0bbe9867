# A call made ready to run on raw addresses. Calls on Julia's arrays use the same plans.

struct CAttribute
    name::Cstring
    type::Int32
    integer::Int64
    real::Float64
    choice::Cstring
end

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
end

# A symbol's text lasts for ever.
c_string(symbol::Symbol) = Base.unsafe_convert(Cstring, symbol)

function CAttribute(op::Op, name::Symbol, value)
    fields = if value isa Bool
        TYPE_BOOL, value, 0, C_NULL
    elseif value isa Integer && typemin(Int64) <= value <= typemax(Int64)
        TYPE_INT, value, 0, C_NULL
    elseif value isa Real
        TYPE_REAL, 0, value, C_NULL
    elseif value isa Union{Symbol,AbstractString}
        TYPE_CHOICE, 0, 0, c_string(Symbol(value))
    else
        expected = "be a number, a Bool, a Symbol or a String"
        throw(mismatch("$(op.name): attribute $name", expected, typeof(value)))
    end
    CAttribute(c_string(name), fields...)
end

"Calls `use` with an `og_call`."
function with_call(use, inputs, outputs, attributes::Vector{CAttribute}, options::Options)
    tensors = Handle[Handle(layout) for layout in [inputs; outputs]]
    addresses = Address[tensor.address for tensor in tensors]
    GC.@preserve tensors addresses attributes use(CCall(
        sizeof(CCall), length(inputs), pointer(addresses), length(outputs),
        pointer(addresses, length(inputs) + 1), length(attributes), pointer(attributes),
        options.backend, options.deterministic,
    ))
end

"Checks a call, and describes its outputs."
function infer(op::Op, inputs::Vector{Layout}, attributes::Vector{CAttribute}, options::Options)
    if Nothing in op.fixed_eltypes
        throw(ArgumentError("$(op.name): an output is bf16, for which Julia has no type"))
    end
    tensors = Vector{Address}(undef, length(op.output_types))
    with_call(inputs, Layout[], attributes, options) do call
        check(@ccall libopgraft.og_op_infer(
            op.handle::Address, call::Ref{CCall}, tensors::Ptr{Address}, length(tensors)::Csize_t,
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

function Plan(op::Op, inputs::Vector{Layout}, attributes::Vector{CAttribute}, options::Options)
    outputs = infer(op, inputs, attributes, options)
    context = open_context(options.device, on_gpu(options) ? options.gpu : 0)
    handle = with_call(inputs, outputs, attributes, options) do call
        Handle(address -> @ccall libopgraft.og_plan_release(address::Address)::Cvoid) do result
            @ccall libopgraft.og_plan_create(
                context::Address, op.handle::Address, call::Ref{CCall}, result::Ref{Address},
            )::Int32
        end
    end
    forward_warnings()
    workspace_size = @ccall libopgraft.og_plan_workspace_size(handle::Address)::Csize_t
    Plan(handle, context, inputs, outputs, workspace_size)
end

"The library takes one value for a whole tuple, or a value for each member, such as `stride[0]`."
function members(op::Op, name::Symbol, value)
    names = first.(op.attribute_types[op.keywords.==name])
    is_tuple = !isempty(names) && names != [name]
    is_tuple && value isa Union{Tuple,AbstractVector} || return [name => value]
    if length(value) != length(names)
        expected = "be a tuple of $(length(names)), or one value for all"
        throw(mismatch("$(op.name): attribute $name", expected, length(value)))
    end
    zip(names, value)
end

function c_attributes(op::Op, given)
    CAttribute[CAttribute(op, member...) for pair in given for member in members(op, pair...)]
end

function plan_for(op::Op, inputs::Vector{Layout}, attributes::Vector{CAttribute}, options::Options)
    cached(() -> Plan(op, inputs, attributes, options), op, (inputs, attributes, options))::Plan
end

"""
    plan(op, inputs::Layout...; attributes...) -> Plan

Makes a call ready for [`run!`](@ref), on the device of the current [`options`](@ref). It may
compile. An optional input that is `nothing` here has no address in `run!`.
"""
function plan(op::Op, inputs::Union{Layout,Nothing}...; attributes...)
    op, inputs = without_absent(op, inputs)
    nothing in inputs && throw(mismatch(op.name, "have a Layout for each required input", nothing))
    plan_for(op, Layout[inputs...], c_attributes(op, attributes), current_options())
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
