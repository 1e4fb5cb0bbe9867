# Against the real packages, wherever Julia can load them.

const PACKAGES = ("ChainRulesCore", "ForwardDiff", "Zygote")
const MISSING = filter(name -> Base.find_package(name) === nothing, PACKAGES)

if isempty(MISSING)
    include("differentiation.jl")
else
    println("The extensions' tests were left out: Julia cannot load ", join(MISSING, ", "), '.')
    @testset "the extensions: skipped, since their packages are not installed" begin
        @test_skip include("differentiation.jl")
    end
end
