# An op as the library holds it, with its signature and the ops derived from it.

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

"For each attribute in order, the tuple that it is a member of, or else itself."
function keywords(s::CSignature)
    attributes = load_all(CAttributeInfo, s.attributes, s.attribute_count)
    Symbol[Symbol(unsafe_string(a.tuple == C_NULL ? a.name : a.tuple)) for a in attributes]
end

"""
What decides the types of a call's outputs. It is plain bits, so that it can be a type's parameter.
Inputs are counted from 1, and 0 is none.
"""
function types_of(s::CSignature)
    inputs = Tuple(
        (; x.type, rank=Int(x.rank), is_mapped=x.is_mapped != 0, is_optional=x.is_optional != 0)
        for x in load_all(CInput, s.inputs, s.input_count)
    )
    outputs = Tuple(
        (; y.type, rank=Int(y.rank), is_mapped=y.is_mapped != 0, like=y.like + 1,
           dtype_of=y.dtype_of + 1, dtype=y.dtype + 1)
        for y in load_all(COutput, s.outputs, s.output_count)
    )
    (; inputs, outputs)
end

mutable struct Definition
    @atomic handle::Handle
    const recipe::String
    const name::Symbol
    const input_types::Vector{Pair{Symbol,Int32}}
    const output_types::Vector{Pair{Symbol,Int32}}
    const keywords::Vector{Symbol}
    const tuples::Vector{Symbol}  # The keywords that have members.
    const types::NamedTuple
    const cache::Dict{Any,Any}  # Of plans, sizes and derived ops.
    const lock::ReentrantLock
end

op_handle(call) = Handle(call, address -> @ccall libopgraft.og_op_release(address::Address)::Cvoid)

function restored(recipe::String)
    op_handle(op -> @ccall libopgraft.og_op_restore(recipe::Cstring, op::Ref{Address})::Int32)
end

function Definition(handle::Handle)
    GC.@preserve handle begin
        s = unsafe_load(@ccall libopgraft.og_op_signature(handle::Address)::Ptr{CSignature})
        recipe = unsafe_string(@ccall libopgraft.og_op_recipe(handle::Address)::Cstring)
        names = keywords(s)
        Definition(
            handle, recipe, Symbol(unsafe_string(s.name)), entries(s.inputs, s.input_count),
            entries(s.outputs, s.output_count), names,
            setdiff(names, first.(entries(s.attributes, s.attribute_count))), types_of(s), Dict(),
            ReentrantLock(),
        )
    end
end

"Precompilation leaves every pointer null, so a package's op is made again from its recipe."
function live_handle(definition::Definition)
    handle = @atomic definition.handle
    handle.address != C_NULL && return handle
    @lock definition.lock begin
        if (@atomic definition.handle) === handle
            empty!(definition.cache)
            @atomic definition.handle = restored(definition.recipe)
        end
    end
    @atomic definition.handle
end

Base.cconvert(::Type{Address}, definition::Definition) = live_handle(definition)

"Making an entry again costs no compile."
const CACHE_SIZE = 2048

function cached(make::F, definition::Definition, key) where {F}
    live_handle(definition)
    @lock definition.lock begin
        length(definition.cache) >= CACHE_SIZE && empty!(definition.cache)
        get!(make, definition.cache, key)
    end
end

"`derive` names the C function."
function derived(definition::Definition, derive::Symbol, names::Vector{Symbol})
    cached(definition, (derive, copy(names))) do
        address = Libc.Libdl.dlsym(Libc.Libdl.dlopen(libopgraft), derive)
        Definition(op_handle() do result
            @ccall $address(
                definition::Address, String.(names)::Ptr{Cstring}, length(names)::Csize_t,
                result::Ref{Address},
            )::Int32
        end)
    end::Definition
end
