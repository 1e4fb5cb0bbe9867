# Descriptions of arrays. Indices keep their order, so only the strides tell of column-major data.

"In the order of `og_dtype`. Julia has no type of its own for bf16."
const DTYPES = (
    Bool, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64,
    Float16, Nothing, Float32, Float64,
)

dtype_of(T::Type) = throw(mismatch("an array", "hold bools, ints or reals of up to 64 bits", T))
for (number, T) in enumerate(DTYPES)
    T == Nothing || @eval dtype_of(::Type{$T}) = $(Int32(number - 1))
end

column_major(size::Dims) = Base.front(cumprod((1, max.(size, 1)...)))

"""
    Layout(T, size, strides=column-major)

An array without its data, for [`plan`](@ref). Strides count elements.
"""
struct Layout
    eltype::DataType
    size::Dims
    strides::Dims

    function Layout(T::Type, size::Dims, strides::Dims=column_major(size))
        dtype_of(T)
        length(strides) == length(size) || throw(ArgumentError("each axis must have one stride"))
        new(T, size, strides)
    end
end

Layout(array::AbstractArray) = Layout(eltype(array), size(array), strides(array))
Layout(number::Real) = Layout(typeof(number), ())

release_tensor(address) = @ccall libopgraft.og_tensor_release(address::Address)::Cvoid

function Handle(layout::Layout)
    dtype = dtype_of(layout.eltype)
    size, strides = collect(Int64, layout.size), collect(Int64, layout.strides)
    Handle(release_tensor) do result
        @ccall libopgraft.og_tensor_create(
            dtype::Int32, length(size)::Csize_t, size::Ptr{Int64}, strides::Ptr{Int64},
            result::Ref{Address},
        )::Int32
    end
end

"Column-major, with the type and size of an `og_tensor`, which this releases."
function take_layout(tensor::Address)
    dtype = @ccall libopgraft.og_tensor_dtype(tensor::Address)::Int32
    rank = @ccall libopgraft.og_tensor_rank(tensor::Address)::Csize_t
    shape = @ccall libopgraft.og_tensor_shape(tensor::Address)::Ptr{Int64}
    size = ntuple(axis -> Int(unsafe_load(shape, axis)), rank)
    release_tensor(tensor)
    Layout(DTYPES[dtype+1], size)
end

"Whether `pointer` and `strides` describe the array."
is_strided(::AbstractArray) = false
is_strided(::Array) = true
is_strided(array::Union{Base.ReshapedArray,Base.ReinterpretArray}) = array isa StridedArray
is_strided(array::Union{Adjoint{<:Real},Transpose,PermutedDimsArray}) = is_strided(parent(array))
function is_strided(array::SubArray)
    is_strided(parent(array)) && ndims(parent(array)) == length(array.indices) &&
        all(index -> index isa Union{Int,AbstractRange{Int}}, array.indices)
end
