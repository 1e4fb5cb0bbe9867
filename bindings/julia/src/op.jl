# An op, its signature, and the ops derived from it.

const TYPE_BOOL, TYPE_INT, TYPE_REAL, TYPE_CHOICE = Int32.(0:3)

# How the header's structs begin. Inputs, outputs and attributes all start with a name and a type.
struct CEntry
    name::Cstring
    type::Int32
end

struct CInput
    name::Cstring
    type::Int32
    is_mapped::Int32
    is_read::Int32
    rank::Csize_t
    is_optional::Int32
end

struct COutput
    name::Cstring
    type::Int32
    like::Int32
    is_mapped::Int32
    rank::Csize_t
    extents::Address
    dtype_of::Int32
    dtype::Int32
end

struct CAttributeInfo
    name::Cstring
    type::Int32
    default_value::Address
    choice_count::Csize_t
    choices::Address
    tuple::Cstring
end

struct CSignature
    name::Cstring
    input_count::Csize_t
    inputs::Ptr{Ptr{CEntry}}
    output_count::Csize_t
    outputs::Ptr{Ptr{CEntry}}
    attribute_count::Csize_t
    attributes::Ptr{Ptr{CEntry}}
end

load_all(T::Type, list, count) = T[unsafe_load(Ptr{T}(unsafe_load(list, i))) for i in 1:count]

"The type of each entry, by name and in order."
function entries(list::Ptr{Ptr{CEntry}}, count)
    loaded = load_all(CEntry, list, count)
    Pair{Symbol,Int32}[Symbol(unsafe_string(entry.name)) => entry.type for entry in loaded]
end

function optional_inputs(s::CSignature)
    inputs = load_all(CInput, s.inputs, s.input_count)
    Tuple(Symbol(unsafe_string(input.name)) for input in inputs if input.is_optional != 0)
end

"The element type that each output's declaration fixes, for those that do."
function fixed_eltypes(s::CSignature)
    outputs = load_all(COutput, s.outputs, s.output_count)
    DataType[DTYPES[output.dtype+1] for output in outputs if output.dtype >= 0]
end

"For each attribute in order, the tuple that it is a member of, or else itself."
function keywords(s::CSignature)
    attributes = load_all(CAttributeInfo, s.attributes, s.attribute_count)
    Symbol[Symbol(unsafe_string(a.tuple == C_NULL ? a.name : a.tuple)) for a in attributes]
end

"""
A differentiable operator. Call it with its inputs by position, and its attributes as keywords. An
optional input may be `nothing`, and those at the end may be left out.

It has the properties `name`, `source`, `inputs`, `optional_inputs`, `outputs` and `attributes`. Any
number of tasks may call it at once.
"""
struct Op
    handle::Handle
    name::Symbol
    input_types::Vector{Pair{Symbol,Int32}}
    output_types::Vector{Pair{Symbol,Int32}}
    attribute_types::Vector{Pair{Symbol,Int32}}
    keywords::Vector{Symbol}
    fixed_eltypes::Vector{DataType}
    optional_inputs::Tuple{Vararg{Symbol}}
    cache::Dict{Any,Any}  # Of plans and derived ops.
    lock::ReentrantLock
end

function Op(call)
    handle = Handle(call, address -> @ccall libopgraft.og_op_release(address::Address)::Cvoid)
    GC.@preserve handle begin
        s = unsafe_load(@ccall libopgraft.og_op_signature(handle::Address)::Ptr{CSignature})
        Op(
            handle, Symbol(unsafe_string(s.name)), entries(s.inputs, s.input_count),
            entries(s.outputs, s.output_count), entries(s.attributes, s.attribute_count),
            keywords(s), fixed_eltypes(s), optional_inputs(s), Dict(), ReentrantLock(),
        )
    end
end

"Making an entry again costs no compile."
const CACHE_SIZE = 2048

function cached(make, op::Op, key)
    lock(op.lock) do
        length(op.cache) >= CACHE_SIZE && empty!(op.cache)
        get!(make, op.cache, key)
    end
end

Base.propertynames(::Op) = (:name, :source, :inputs, :optional_inputs, :outputs, :attributes)

function Base.getproperty(op::Op, property::Symbol)
    property === :inputs && return Tuple(first.(op.input_types))
    property === :outputs && return Tuple(first.(op.output_types))
    property === :attributes && return Tuple(unique(op.keywords))
    property === :source || return getfield(op, property)
    text_of(text -> @ccall libopgraft.og_op_source(op.handle::Address, text::Ref{Address})::Int32)
end

function Base.show(io::IO, op::Op)
    inputs = [string(name, name in op.optional_inputs ? "?" : "") for name in op.inputs]
    parts = filter(!isempty, [inputs, op.attributes])
    parameters = join(join.(parts, ", "), "; ")
    print(io, "Opgraft.Op ", op.name, "(", parameters, ") -> ", join(op.outputs, ", "))
end

# It is immutable, and a copy of its handle would dangle.
Base.deepcopy_internal(op::Op, ::IdDict) = op

"""
    op(source; name=nothing) -> Op

Reads an op from its text. `name` picks one of several.
"""
op(source::AbstractString; name=nothing) = compile(String(source), "", name)

"Imports start from the folder of `path`, or from the working folder if that is empty."
function compile(text::String, path::AbstractString, name)
    picked = name === nothing ? C_NULL : String(name)
    one_based() do result
        @ccall libopgraft.og_op_compile_from(
            text::Ptr{UInt8}, sizeof(text)::Csize_t, path::Cstring, picked::Cstring,
            result::Ref{Address},
        )::Int32
    end
end

"As `Op(call)`, but its `index` tensors count from 1."
function one_based(call)
    plain = Op(call)
    Op(op -> @ccall libopgraft.og_op_one_based(plain.handle::Address, op::Ref{Address})::Int32)
end

"The library refuses this many bytes, so a file named by mistake need not be read to its end."
const TOO_LONG = 2^24

"""
    load(path; name=nothing) -> Op

Reads an op from a file, whose imports start from its folder.
"""
load(path::AbstractString; name=nothing) = compile(String(read(path, TOO_LONG)), path, name)

struct Catalogue
    loaded::Dict{Symbol,Op}
    lock::ReentrantLock
end

"The ops that come with the library, as in `ops.roi_align`. `propertynames` lists them."
const ops = Catalogue(Dict(), ReentrantLock())

function Base.propertynames(::Catalogue)
    name_at(index) = @ccall libopgraft.og_builtin_name(index::Csize_t)::Cstring
    names = Iterators.map(name_at, Iterators.countfrom(0))
    Tuple(Symbol(unsafe_string(name)) for name in Iterators.takewhile(!=(C_NULL), names))
end

function Base.getproperty(catalogue::Catalogue, name::Symbol)
    lock(getfield(catalogue, :lock)) do
        get!(getfield(catalogue, :loaded), name) do
            one_based() do op
                @ccall libopgraft.og_op_builtin(name::Cstring, op::Ref{Address})::Int32
            end
        end
    end
end

Base.show(io::IO, all::Catalogue) = print(io, "Opgraft.ops: ", join(propertynames(all), ", "))

real_inputs(op::Op) = [name for (name, type) in op.input_types if type == TYPE_REAL]

name_list(name::Union{Symbol,AbstractString}) = [Symbol(name)]
name_list(names) = Symbol[Symbol(name) for name in names]

"`derive` names the C function."
function derived(op::Op, derive::Symbol, chosen)
    names = String.(name_list(chosen))
    cached(op, (derive, names)) do
        address = Libc.Libdl.dlsym(Libc.Libdl.dlopen(libopgraft), derive)
        Op() do result
            @ccall $address(
                op.handle::Address, names::Ptr{Cstring}, length(names)::Csize_t,
                result::Ref{Address},
            )::Int32
        end
    end::Op
end

"The op with only these outputs."
function select(op::Op, outputs::Vector{Symbol})
    Tuple(outputs) == op.outputs ? op : derived(op, :og_op_select, outputs)
end

"The op without the optional inputs that are `nothing` or left out, and the other inputs."
function without_absent(op::Op, inputs)
    isempty(op.optional_inputs) && return op, inputs
    names = op.inputs
    is_absent(i) = get(names, i, nothing) in op.optional_inputs && isnothing(get(inputs, i, nothing))
    absent = [names[i] for i in eachindex(names) if is_absent(i)]
    isempty(absent) && return op, inputs
    derived(op, :og_op_without, absent), Any[inputs[i] for i in eachindex(inputs) if !is_absent(i)]
end

"""
    vjp(op; wrt=every real input) -> Op

The op that takes the inputs, the int and bool outputs, and a cotangent for each real output. It
gives a gradient for each input in `wrt`.
"""
vjp(op::Op; wrt=real_inputs(op)) = derived(op, :og_op_vjp, wrt)

"""
    jvp(op; wrt=every real input) -> Op

The op that takes the inputs, the int and bool outputs, and a tangent for each input in `wrt`. It
gives a tangent for each real output.
"""
jvp(op::Op; wrt=real_inputs(op)) = derived(op, :og_op_jvp, wrt)
