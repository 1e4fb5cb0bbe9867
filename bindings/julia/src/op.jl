# An op, as users see it.

"""
A differentiable operator. Call it with its inputs by position, and its attributes as keywords. An
optional input may be `nothing`, and those at the end may be left out.

It has the properties `name`, `source`, `inputs`, `optional_inputs`, `outputs` and `attributes`. Any
number of tasks may call it at once. It may be a constant of a package, and may be serialised. Its
type tells those of its outputs, so a call of a constant op is type-stable.
"""
struct Op{Types}
    definition::Definition
end

Op(definition::Definition) = Op{definition.types}(definition)

Base.propertynames(::Op) = (:name, :source, :inputs, :optional_inputs, :outputs, :attributes)

@inline function Base.getproperty(op::Op, property::Symbol)
    definition = getfield(op, :definition)
    property === :definition ? definition : property_of(definition, property)
end

function property_of(definition::Definition, property::Symbol)
    inputs = Tuple(first.(definition.input_types))
    property === :name && return definition.name
    property === :inputs && return inputs
    optional = findall(x -> x.is_optional, definition.types.inputs)
    property === :optional_inputs && return inputs[optional]
    property === :outputs && return Tuple(first.(definition.output_types))
    property === :attributes && return Tuple(unique(definition.keywords))
    property === :source || throw(ArgumentError("an op has no property $property"))
    text_of(text -> @ccall libopgraft.og_op_source(definition::Address, text::Ref{Address})::Int32)
end

function Base.show(io::IO, op::Op)
    inputs = [string(name, name in op.optional_inputs ? "?" : "") for name in op.inputs]
    parts = filter(!isempty, [inputs, op.attributes])
    parameters = join(join.(parts, ", "), "; ")
    print(io, "Opgraft.Op ", op.name, "(", parameters, ") -> ", join(op.outputs, ", "))
end

Base.:(==)(a::Op, b::Op) = a.definition.recipe == b.definition.recipe
Base.hash(op::Op, seed::UInt) = hash(op.definition.recipe, seed)

# It is immutable, and a copy of its handle would dangle.
Base.deepcopy_internal(op::Op, ::IdDict) = op

"A serialised op is this name and a recipe, both of which every later version understands."
struct SavedOp end

function Serialization.serialize(serializer::AbstractSerializer, op::Op)
    Serialization.serialize_type(serializer, SavedOp)
    Serialization.serialize(serializer, op.definition.recipe)
end

function Serialization.deserialize(serializer::AbstractSerializer, ::Type{SavedOp})
    Op(Definition(restored(Serialization.deserialize(serializer))))
end

"""
    op(source; name=nothing) -> Op

Reads an op from its text. `name` picks one of several.
"""
op(source::AbstractString; name=nothing) = compile(String(source), "", name)

"""
    og"op twice(x[N]) -> y[N] { y[n] = 2 * x[n] }" -> Op

An op that is read once, along with the code around it. Its imports start from that file's folder.
"""
macro og_str(source)
    file = string(__source__.file)
    compile(source, isfile(file) ? file : "", nothing)
end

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

"The op that `call` gives, but with `index` tensors that count from 1."
function one_based(call)
    plain = op_handle(call)
    Op(Definition(op_handle() do op
        @ccall libopgraft.og_op_one_based(plain::Address, op::Ref{Address})::Int32
    end))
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

real_inputs(op::Op) = [name for (name, type) in op.definition.input_types if type == TYPE_REAL]

name_list(name::Union{Symbol,AbstractString}) = [Symbol(name)]
name_list(names) = Symbol[Symbol(name) for name in names]

"The op with only these outputs."
function select(op::Op, outputs::Vector{Symbol})
    Tuple(outputs) == op.outputs ? op : Op(derived(op.definition, :og_op_select, outputs))
end

"""
    vjp(op; wrt=every real input) -> Op

The op that takes the inputs, the int and bool outputs, and a cotangent for each real output. It
gives a gradient for each input in `wrt`.
"""
vjp(op::Op; wrt=real_inputs(op)) = Op(derived(op.definition, :og_op_vjp, name_list(wrt)))

"""
    jvp(op; wrt=every real input) -> Op

The op that takes the inputs, the int and bool outputs, and a tangent for each input in `wrt`. It
gives a tangent for each real output.
"""
jvp(op::Op; wrt=real_inputs(op)) = Op(derived(op.definition, :og_op_jvp, name_list(wrt)))
