# What the types of a call's inputs decide. It is worked out once for each combination of them.

element_of(::Type{<:AbstractArray{T}}) where {T} = T
element_of(T::Type) = T
rank_of(::Type{<:AbstractArray{<:Any,N}}) where {N} = N
rank_of(::Type) = 0

function without(definition::Definition, key::Val{absent}) where {absent}
    cached(definition, key) do
        derived(definition, :og_op_without, Symbol[definition.input_types[i].first for i in absent])
    end::Definition
end

"The op without the optional inputs that are `nothing` or left out, and the other inputs."
@generated function without_absent(op::Op{Types}, inputs::Tuple) where {Types}
    given = fieldtypes(inputs)
    absent = Tuple(
        i for (i, input) in enumerate(Types.inputs)
        if input.is_optional && get(given, i, Nothing) == Nothing
    )
    isempty(absent) && return :((op, inputs))
    renumbered = i -> i - count(<(i), absent)
    rest = (
        inputs=Types.inputs[setdiff(eachindex(Types.inputs), absent)],
        outputs=map(Types.outputs) do y
            merge(y, (like=renumbered(y.like), dtype_of=renumbered(y.dtype_of)))
        end,
    )
    kept = [:(inputs[$i]) for i in setdiff(eachindex(given), absent)]
    :((Op{$rest}(without(op.definition, Val($absent))), ($(kept...),)))
end

@noinline function refuse_inputs(op::Op, inputs::Tuple)
    if length(inputs) != length(op.inputs)
        throw(mismatch(op.name, "have the inputs ($(join(op.inputs, ", ")))", length(inputs)))
    end
    for (name, input) in zip(op.inputs, inputs)
        input isa Union{Real,AbstractArray{<:Real}} && continue
        what = "$(op.name): input $name"
        throw(mismatch(what, "be a real number or an array of them", typeof(input)))
    end
    throw(ArgumentError("$(op.name): an output is bf16, for which Julia has no type"))
end

fixed_eltypes(types) = Type[DTYPES[y.dtype] for y in types.outputs if y.dtype > 0]

"Numbers and arrays of ints take this type where reals are wanted, so they never widen a call."
function literal_type(types, given)
    reals = Type[element_of(x) for x in given if x <: AbstractArray{<:AbstractFloat}]
    isempty(reals) || Float64 in reals || Float64 in fixed_eltypes(types) ? Float64 : Float32
end

"The input itself if the library can read it in place as `T`, and otherwise a copy."
addressable(input::Real, ::Type{T}) where {T} = convert(T, input)
function addressable(input::AbstractArray, ::Type{T}) where {T}
    Base.require_one_based_indexing(input)
    T == eltype(input) && is_strided(input) ? input : Array{T}(input)
end

"Every input as a number or an array that the library can read."
@generated function addressable_inputs(op::Op{Types}, inputs::Tuple) where {Types}
    given = fieldtypes(inputs)
    fits = length(given) == length(Types.inputs) && !(Nothing in fixed_eltypes(Types))
    fits &= all(x -> x <: Union{Real,AbstractArray{<:Real}}, given)
    fits || return :(refuse_inputs(op, inputs))
    converted = map(enumerate(given)) do (i, x)
        keeps_type = Types.inputs[i].type != TYPE_REAL || x <: AbstractArray{<:AbstractFloat}
        :(addressable(inputs[$i], $(keeps_type ? element_of(x) : literal_type(Types, given))))
    end
    :(($(converted...),))
end

"An array for each output, whose lengths are in `sizes`. The inputs are addressable."
@generated function new_outputs(::Op{Types}, inputs::Tuple, sizes) where {Types}
    given = fieldtypes(inputs)
    is_wide = Float64 in map(element_of, given) || Float64 in fixed_eltypes(Types)
    natural = (Bool, Int64, is_wide ? Float64 : Float32)
    mapped = [rank_of(x) - input.rank for (x, input) in zip(given, Types.inputs) if input.is_mapped]
    arrays = map(enumerate(Types.outputs)) do (i, y)
        T = y.dtype > 0 ? DTYPES[y.dtype] :
            y.dtype_of > 0 ? element_of(given[y.dtype_of]) : natural[y.type+1]
        rank = y.like > 0 ? rank_of(given[y.like]) : y.rank + y.is_mapped * maximum(mapped; init=0)
        :(Array{$T,$rank}(undef, sizes[$i]::Dims{$rank}))
    end
    :(($(arrays...),))
end
