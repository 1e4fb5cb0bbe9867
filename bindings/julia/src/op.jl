# An op, its signature, and the ops derived from it.

const TYPE_BOOL, TYPE_INT, TYPE_REAL, TYPE_CHOICE = Int32.(0:3)

# How the header's structs begin. Inputs, outputs and attributes all start with a name and a type.
struct CEntry
    name::Cstring
    type::Int32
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

"The type of each entry, by name and in order."
function entries(list::Ptr{Ptr{CEntry}}, count)
    loaded = [unsafe_load(unsafe_load(list, i)) for i in 1:count]
    Pair{Symbol,Int32}[Symbol(unsafe_string(entry.name)) => entry.type for entry in loaded]
end

"""
A differentiable operator. Call it with its inputs by position, and its attributes as keywords.

It has the properties `name`, `source`, `inputs`, `outputs` and `attributes`. Any number of tasks
may call it at once.
"""
struct Op
    handle::Handle
    name::Symbol
    input_types::Vector{Pair{Symbol,Int32}}
    output_types::Vector{Pair{Symbol,Int32}}
    attribute_types::Vector{Pair{Symbol,Int32}}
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
            Dict(), ReentrantLock(),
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

Base.propertynames(::Op) = (:name, :source, :inputs, :outputs, :attributes)

function Base.getproperty(op::Op, property::Symbol)
    property === :inputs && return Tuple(first.(op.input_types))
    property === :outputs && return Tuple(first.(op.output_types))
    property === :attributes && return Tuple(first.(op.attribute_types))
    property === :source || return getfield(op, property)
    text_of(text -> @ccall libopgraft.og_op_source(op.handle::Address, text::Ref{Address})::Int32)
end

function Base.show(io::IO, op::Op)
    parts = filter(!isempty, [op.inputs, op.attributes])
    parameters = join(join.(parts, ", "), "; ")
    print(io, "Opgraft.Op ", op.name, "(", parameters, ") -> ", join(op.outputs, ", "))
end

# It is immutable, and a copy of its handle would dangle.
Base.deepcopy_internal(op::Op, ::IdDict) = op

"""
    op(source; name=nothing) -> Op

Reads an op from its text. `name` picks one of several.
"""
function op(source::AbstractString; name=nothing)
    text, picked = String(source), name === nothing ? C_NULL : String(name)
    Op() do result
        @ccall libopgraft.og_op_compile(
            text::Ptr{UInt8}, sizeof(text)::Csize_t, picked::Cstring, result::Ref{Address},
        )::Int32
    end
end

"The library refuses this many bytes, so a file named by mistake need not be read to its end."
const TOO_LONG = 2^24

"""
    load(path; name=nothing) -> Op

Reads an op from a file.
"""
load(path::AbstractString; name=nothing) = op(String(read(path, TOO_LONG)); name)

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
            Op(op -> @ccall libopgraft.og_op_builtin(name::Cstring, op::Ref{Address})::Int32)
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
