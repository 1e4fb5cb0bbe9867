using Opgraft
using Test

const BLEND = og"""
op blend(x[..., C], w[C], bias[]?; gain = 1.0, window[2] = 1, by: "sum" | "max" = "sum")
    -> y like x, total[...], top[...]: int, low[]: f16 {
  y[c] = gain * x[c] * w[c] + (bias ?? 0) + window[1]
  total = sum(x[c] for c < C) if by == "sum" else max(x[c] for c < C)
  top = argmax(x[c] for c < C)
  low += gain
}"""

function allocations(outputs, inputs::Vararg{Any,N}) where {N}
    bytes = 0
    for gain in (1.0, 2.5, 4.0)
        bytes = @allocated Opgraft.into!(outputs, BLEND, inputs...; gain, window=(1, 2), by=:max)
    end
    bytes
end

@testset "optimised" begin
    x, w = rand(Float32, 5, 8), rand(Float32, 8)

    @testset "a call is type-stable" begin
        @test @inferred(BLEND(x, w; gain=2)) isa
              Tuple{Matrix{Float32},Vector{Float32},Vector{Int64},Float16}
        @test @inferred(BLEND(w, 1:8, 0.5; by="max")) isa
              Tuple{Vector{Float32},Float32,Int64,Float16}
        @test @inferred(BLEND(ones(5, 8)', w[1:5], nothing; window=[1, 2]))[2] isa Vector{Float64}
    end

    @testset "into! allocates nothing" begin
        outputs = similar(x), zeros(Float32, 5), zeros(Int, 5), fill(Float16(0))
        @test allocations(outputs, x, w) == 0
        @test outputs[1] ≈ 4x .* w' .+ 2
        @test allocations(outputs, view(x, :, :), w, 0.5) == 0
        @test outputs[1] ≈ 4x .* w' .+ 2.5
        @test allocations((x, outputs[2:end]...), x, w) == 0
    end
end
