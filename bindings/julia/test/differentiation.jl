# Each op is held against the same formula in plain Julia.

using ChainRulesCore, ForwardDiff, Zygote

@testset "automatic differentiation" begin
    x, w = matrix(Float64, 3, 2), [0.5, -2.0]
    function loss(wave, x, w)
        y, total = wave(x, w)
        sum(abs2, y) + 3total
    end
    ours(x, w) = loss((x, w) -> WAVE(x, w; gain=2, squared=true), x, w)
    plain(x, w) = loss((x, w) -> (2sin.(x .* w'), sum(abs2, x)), x, w)
    affine = og"op affine(x[N], gain[]?, bias[N]?) -> y like x {
      y[i] = x[i] * (gain ?? 1) + (bias[i] ?? 0) }"
    two = og"op two(x[N]) -> square[N], root[N] { square[i] = x[i] ** 2; root[i] = sqrt(x[i]) }"

    @testset "ChainRulesCore" begin
        y, pull = rrule(PICK, [4.0, 5.0], [1, 1])
        @test y == [5, 5]
        @test pull(@thunk [1.0, 2.0]) == (NoTangent(), [0, 3], NoTangent())
        @test all(tangent -> tangent isa AbstractZero, pull(ZeroTangent()))

        rows = matrix(Float64, 2, 300)
        _, pull = rrule(LOSS, rows)
        @test !isempty(pull.pull.call.kept)
        @test last(pull(ones(2))) ≈ exp.(rows) ./ sum(exp.(rows); dims=2)

        result, tangent = frule((NoTangent(), [1.0, 1.0, 2.0]), PEAK, [1.0, -5.0, 3.0])
        @test result == PEAK([1.0, -5.0, 3.0])
        @test Tuple(tangent) == (12, NoTangent(), NoTangent())
        @test frule((NoTangent(), ZeroTangent(), NoTangent(), w), affine, w, nothing, w) == (2w, w)
        @test frule((NoTangent(), ZeroTangent()), affine, w) == (w, ZeroTangent())
    end

    @testset "Zygote" begin
        @test all(gradient(ours, x, w) .≈ gradient(plain, x, w))
        @test gradient(x -> sum(two(x)[1]), [0.0, 4.0]) == ([0, 8],)
        @test gradient(x -> PEAK(x)[1], Float32[1, -5, 3])[1]::Vector{Float32} == [0, 0, 6]
        @test gradient((x, gain) -> sum(affine(x, gain)), w, 3.0) == ([3, 3], -1.5)
        @test gradient(bias -> sum(abs2, affine(w, nothing, bias)), w) == (4w,)
        @test hessian(w -> ours(x, w), w) ≈ hessian(w -> plain(x, w), w)
    end

    @testset "ForwardDiff" begin
        @test ForwardDiff.gradient(x -> ours(x, w), x) ≈ ForwardDiff.gradient(x -> plain(x, w), x)
        @test ForwardDiff.hessian(w -> ours(x, w), w) ≈ ForwardDiff.hessian(w -> plain(x, w), w)
        @test ForwardDiff.derivative(gain -> affine(w, gain), 3.0) == w
        @test ForwardDiff.gradient(x -> PEAK(x)[1] * PEAK(x)[2], [1.0, -5.0, 3.0]) == [0, 0, 12]
        # The inner derivative is in w, and must not be confused with the outer one, in x.
        mixed(f) = ForwardDiff.jacobian(x -> ForwardDiff.gradient(w -> f(x, w), w), x)
        @test mixed(ours) ≈ mixed(plain)
        @test ForwardDiff.jacobian(w -> Opgraft.grad(two, w).x, [1.0, 4.0]) ≈ [1.75 0; 0 2-1/32]
    end
end
