# From keywords to `og_attribute`s, without allocating.

struct CAttribute
    name::Cstring
    type::Int32
    integer::Int64
    real::Float64
    choice::Cstring
end

# A symbol's text lasts for ever.
c_string(symbol::Symbol) = Base.unsafe_convert(Cstring, symbol)

function CAttribute(definition::Definition, (name, value)::Pair{Symbol})
    label = c_string(name)
    value isa Bool && return CAttribute(label, TYPE_BOOL, value, 0, C_NULL)
    if value isa Integer && typemin(Int64) <= value <= typemax(Int64)
        return CAttribute(label, TYPE_INT, value, 0, C_NULL)
    end
    value isa Real && return CAttribute(label, TYPE_REAL, 0, value, C_NULL)
    value isa Union{Symbol,AbstractString} || refuse_attribute(definition, name, value)
    CAttribute(label, TYPE_CHOICE, 0, 0, c_string(Symbol(value)))
end

@noinline function refuse_attribute(definition::Definition, name::Symbol, value)
    what = "$(definition.name): attribute $name"
    if name in definition.tuples && value isa Tuple
        expected = "be a tuple of $(count(==(name), definition.keywords)), or one value for all"
        throw(mismatch(what, expected, length(value)))
    end
    throw(mismatch(what, "be a number, a Bool, a Symbol or a String", typeof(value)))
end

function check_members(definition::Definition, name::Symbol, value::Tuple)
    fits = name in definition.tuples && count(==(name), definition.keywords) == length(value)
    fits || refuse_attribute(definition, name, value)
end

"A pair for each attribute. The library names the members of a tuple `stride[0]` and so on."
members(definition::Definition, given::NamedTuple) = flattened(definition, map(frozen, given))

frozen(value) = value
frozen(value::AbstractVector) = Tuple(value)

@generated function flattened(definition::Definition, given::NamedTuple{names}) where {names}
    checks, pairs = Expr[], Expr[]
    for (name, type) in zip(names, fieldtypes(given))
        if type <: Tuple
            push!(checks, :(check_members(definition, $(QuoteNode(name)), given.$name)))
            for i in 1:fieldcount(type)
                push!(pairs, :($(QuoteNode(Symbol(name, '[', i - 1, ']'))) => given.$name[$i]))
            end
        else
            push!(pairs, :($(QuoteNode(name)) => given.$name))
        end
    end
    :($(checks...); ($(pairs...),))
end

c_attributes(definition::Definition, pairs::Tuple) = map(x -> CAttribute(definition, x), pairs)
