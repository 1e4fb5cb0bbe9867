using Opgraft
using Serialization
using SparseArrays
using Test

const WAVE = Opgraft.op("""
op wave(x[N, D], w[D]; gain = 1.0, squared = false, through: "sin" | "cos" = "sin")
    -> y[N, D], total[] {
  for n < N, d < D {
    y[n, d] = gain * (sin(x[n, d] * w[d]) if through == "sin" else cos(x[n, d] * w[d]))
    total += x[n, d] ** 2 if squared else x[n, d]
  }
}""")
const PEAK = Opgraft.op("""
op peak(x[N]) -> top[], at[]: int, positive[N]: bool {
  let k = argmax(x[n] for n < N)
  top = x[k] ** 2
  at = k
  positive[n] = x[n] > 0
}""")
const PICK = Opgraft.op("op pick(x[N], at[K]: int) -> y[K] { y[k] = x[at[k]] }")
const LOSS = Opgraft.op("op loss(x[N, V]) -> y[N] { y[n] = logsumexp(x[n, v] for v < V) }")

matrix(T, rows, columns) = T[sin(3i + 7j) for i in 1:rows, j in 1:columns]

function on_a_device()
    @testset "$T" for T in (Float16, Float32, Float64)
        x, w = matrix(T, 5, 3), T[1, -2, 0.5]
        y, total = WAVE(x, w; gain=2)
        @test y isa Matrix{T} && y ≈ 2sin.(x .* w')
        @test total isa (T == Float64 ? Float64 : Float32) && total ≈ sum(Float64, x)
        gradients = Opgraft.grad(WAVE, x, w)
        @test gradients.x ≈ w' .* cos.(x .* w') .+ 1
        @test gradients.w ≈ vec(sum(x .* cos.(x .* w'); dims=1))
    end

    @testset "views are read in place" begin
        big, w = matrix(Float32, 9, 8), Float32[1, 2, 3]
        views = (
            view(big, 2:2:8, 3:5), view(big, 9:-3:1, 8:-1:6), view(big, 1:3, :)',
            view(big', 2:5, 1:3:9), PermutedDimsArray(view(big, 4:6, :), (2, 1)),
            reshape(view(big, :, 2:3), 6, 3), view(big, 1:0, 1:3),
        )
        for x in views
            @test Opgraft.addressable(x, Float32) === x
            @test WAVE(x, w)[1] ≈ sin.(x .* w')
        end
        @test WAVE(view(big, [1, 4, 2], 1:3), w)[1] ≈ sin.(big[[1, 4, 2], 1:3] .* w')
    end

    @testset "ints and bools" begin
        x = [1.0, -5.0, 3.0]
        @test PEAK(x) == (9.0, 2, [true, false, true])
        @test Opgraft.grad(PEAK, x) == (x=[0, 0, 6],)
        @test PICK(x, UInt8[2, 0]) == [3, 1]
        @test PICK(10:10:30, 1:2) == [20.0, 30.0]
        @test_throws "index 3 is out of range for axis 0 of x" PICK(x, [3])
        @test_throws Opgraft.RangeError PICK(x, [-1])
    end

    @testset "the catalogue" begin
        x = permutedims(reshape(1.0f0:36, 6, 6, 1, 1), (4, 3, 2, 1))
        y = Opgraft.ops.roi_align(x, [-2 -2 22 22], [0]; out_h=3, out_w=3, spatial_scale=0.25)
        @test y[1, 1, :, :] == [4.5 6.5 8.5; 16.5 18.5 20.5; 28.5 30.5 32.5]
        gradients = Opgraft.grad(Opgraft.ops.scale, Float32[0.2, 1.2, 6, 7, 8], 3.2)
        @test gradients.x == fill(3.2f0, 5)
        @test gradients.a isa Float32 && gradients.a ≈ 22.4
    end
end

"Calls `use` with an allocator and a copier for a device, as a GPU package would provide them."
function with_memory(use, context)
    library, blocks = Opgraft.libopgraft, Ptr{Cvoid}[]
    c_function(name) = Libc.Libdl.dlsym(Libc.Libdl.dlopen(library), name)
    function allocate(bytes)
        push!(blocks, Opgraft.result_of() do result
            @ccall $(c_function(:og_memory_allocate))(
                context::Ptr{Cvoid}, bytes::Csize_t, result::Ref{Ptr{Cvoid}},
            )::Int32
        end)
        blocks[end]
    end
    copy_between(to, from, bytes) = Opgraft.check(@ccall $(c_function(:og_memory_copy))(
        context::Ptr{Cvoid}, to::Ptr{Cvoid}, from::Ptr{Cvoid}, bytes::Csize_t, C_NULL::Ptr{Cvoid},
    )::Int32)
    use(allocate, copy_between)
    for block in blocks
        @ccall $(c_function(:og_memory_release))(context::Ptr{Cvoid}, block::Ptr{Cvoid})::Int32
    end
end

"Runs `scale` as a caller with memory of its own would."
function on_raw_addresses(stream)
    x, y = matrix(Float32, 2, 3), zeros(Float32, 2, 3)
    plan = Opgraft.plan(Opgraft.ops.scale, Opgraft.Layout(x), Opgraft.Layout(Float32, ()))
    @test plan.outputs == [Opgraft.Layout(Float32, (2, 3), (1, 2))]
    a = Float32[3]
    GC.@preserve x a y with_memory(plan.context) do allocate, copy_between
        x_at, a_at, y_at = allocate.(sizeof.((x, a, y)))
        copy_between(x_at, pointer(x), sizeof(x))
        copy_between(a_at, pointer(a), sizeof(a))
        workspace = allocate(plan.workspace_size)
        Opgraft.run!(plan, (y_at,), (UInt(x_at), Ptr{Float32}(a_at)); workspace, stream)
        Opgraft.synchronize(plan)
        copy_between(pointer(y), y_at, sizeof(y))
    end
    @test y == 3x
    @test_throws "have (1, 2) outputs and inputs" Opgraft.run!(plan, (), ())
end

@testset "Opgraft" begin
    @testset "on the CPU" begin
        on_a_device()
        on_raw_addresses(C_NULL)
    end

    if Opgraft.gpu_count() == 0
        @testset "on a GPU: skipped, since there is none" begin
            @test_skip Opgraft.options(on_a_device; device=:cuda)
        end
        @test_throws Opgraft.BackendError Opgraft.options(() -> PICK([1.0], [0]); device=:cuda)
    else
        @testset "on a GPU" begin
            Opgraft.options(device=:cuda) do
                on_a_device()
                on_raw_addresses(Ptr{Cvoid}(2))  # CU_STREAM_PER_THREAD
            end
        end
    end

    @testset "an op describes itself" begin
        @test (PEAK.name, PEAK.inputs, PEAK.outputs) == (:peak, (:x,), (:top, :at, :positive))
        @test repr(WAVE) == "Opgraft.Op wave(x, w; gain, squared, through) -> y, total"
        @test Opgraft.op(Opgraft.vjp(PICK).source)([0.0, 0.0], [1, 1], [2.0, 3.0]) == [0, 5]
        @test :roi_align in propertynames(Opgraft.ops)
        @test deepcopy([PICK])[1] === PICK
    end

    @testset "attributes, pullbacks and tangents" begin
        x, w, dy = matrix(Float64, 2, 3), [1.0, 2.0, 3.0], matrix(Float32, 3, 2)'
        @test WAVE(x, w; through=:cos, squared=true) == WAVE(x, w; through="cos", squared=true)
        (y, total), pull = Opgraft.pullback(WAVE, x, w; through=:cos, squared=true)
        @test y ≈ cos.(x .* w') && total ≈ sum(abs2, x)
        @test keys(pull(dy, 0)) == (:x, :w)
        @test only(pull(dy, 2; wrt=:x)) ≈ 4x - dy .* w' .* sin.(x .* w')
        @test Opgraft.jvp(WAVE; wrt=[:w])(x, w, w)[1] ≈ x .* w' .* cos.(x .* w')
        @test_throws "must have size (2, 3), but got (3, 2)" pull(dy', 0)
        @test_throws "a cotangent for each real output (y, total), but got 1" pull(dy)
    end

    @testset "an output whose cotangent is nothing adds nothing" begin
        two = Opgraft.op("""op two(x[N]) -> sq[N], big[N]: bool, root[N] {
          sq[i] = x[i] ** 2; big[i] = x[i] > 1; root[i] = sqrt(x[i]) }""")
        _, pull = Opgraft.pullback(two, [0.0, 4.0])
        @test pull([1, 1], nothing) == (x=[0, 8],)
        @test pull(nothing, [1, 1]) == (x=[Inf, 0.25],)
        @test pull(nothing, nothing) == (x=[0, 0],)
        @test_throws "gian" pull(nothing, nothing; wrt=:gian)
    end

    @testset "a pullback is at the values of its call" begin
        x = [1.0, -5.0, 3.0]
        _, pull = Opgraft.pullback(PEAK, x)
        x .= 100
        @test pull(1) == (x=[0, 0, 6],)
    end

    @testset "a pullback reads the values that its call has kept" begin
        x, seeds = matrix(Float64, 2, 300), [1.0, -2.0]
        shares = exp.(x) ./ sum(exp.(x); dims=2)
        y, pull = Opgraft.pullback(LOSS, x)
        @test y ≈ log.(vec(sum(exp.(x); dims=2)))
        @test pull(seeds).x ≈ seeds .* shares
        _, total = pull.call.kept
        total .*= 2
        @test pull(seeds).x ≈ seeds .* shares ./ 2
        @test Opgraft.grad(LOSS, x).x ≈ shares
        @test Opgraft.grad(LOSS, x[:, 1:1]).x ≈ ones(2, 1)

        _, pull = Opgraft.options(() -> Opgraft.pullback(LOSS, x); deterministic=true)
        @test isempty(pull.call.kept) && pull(seeds).x ≈ seeds .* shares

        # Positions are kept too, though Julia's own indices count from 1.
        edges = [1.0 8; 5 2; 3 4]
        _, pull = Opgraft.pullback(Opgraft.ops.segment_max, edges, [1, 3, 4])
        @test !isempty(pull.call.kept) && only(pull([1.0 2; 3 4])) == [0 2; 1 0; 3 4]
    end

    @testset "the gradient that reads kept values has the derivatives of the plain one" begin
        x, direction = matrix(Float64, 2, 300), cos.(matrix(Float64, 2, 300))
        shares = exp.(x) ./ sum(exp.(x); dims=2)
        # No tangent of a kept value may count.
        resume = Opgraft.Op(Opgraft.derived(LOSS.definition, :og_op_resume, [:x]))
        kept = last(Opgraft.pullback(LOSS, x)).call.kept
        bend = Opgraft.jvp(resume)(x, ones(2), kept..., direction, zeros(2), kept...)
        @test bend ≈ shares .* (direction .- sum(shares .* direction; dims=2))
    end

    @testset "a run in place is refused" begin
        x, a = [1.0, 2.0], [3.0]
        plan = Opgraft.plan(Opgraft.ops.scale, Opgraft.Layout(x), Opgraft.Layout(a))
        GC.@preserve x a @test_throws "shares memory with x" Opgraft.run!(
            plan, [pointer(x)], pointer.([x, a]),
        )
    end

    @testset "options nest, and end with their block" begin
        Opgraft.options(backend=:reference) do
            Opgraft.options(deterministic=true) do
                @test Opgraft.current_options() == Opgraft.Options(deterministic=true, backend=2)
                @test PICK([4.0], [0]) == [4]
            end
        end
        @test Opgraft.options(() -> PICK([4.0], [0]); precision=:fast) == [4]
        @test Opgraft.current_options() == Opgraft.Options()
        @test_throws "must be :cpu or :cuda, but got :tpu" Opgraft.options(identity; device=:tpu)
    end

    @testset "errors" begin
        source = "op f(x[N]) -> y[N] {\n  y[n] = z[n]\n}"
        mistake = (@test_throws Opgraft.SourceError Opgraft.op(source)).value
        @test (mistake.line, mistake.column) == (2, 10)
        x = matrix(Float64, 2, 3)
        @test_throws ArgumentError WAVE(x, [1.0])
        @test_throws "wave must have the inputs (x, w), but got 1" WAVE(x)
        @test_throws "input x must be a real number or an array of them" WAVE(x * im, [1, 2, 3])
        @test_throws "attribute gain must be a number" WAVE(x, [1, 2, 3]; gain=[1])
        @test_throws "gian" WAVE(x, [1, 2, 3]; gian=1)
        @test_throws "at must be of an integer type" PICK([1.0], [0.0])
        @test_throws "roi_align" Opgraft.ops.roi_pool
    end

    @testset "optional inputs" begin
        op = Opgraft.op("op affine(x[N], gain[]?, bias[N]?) -> y like x {
          y[i] = x[i] * (gain ?? 1) + (bias[i] ?? 0) }")
        x = [1.0, 2.0]
        @test op.optional_inputs == (:gain, :bias)
        @test repr(op) == "Opgraft.Op affine(x, gain?, bias?) -> y"
        @test (op(x), op(x, 3), op(x, nothing, x), op(x, 3, x)) == (x, 3x, 2x, 4x)
        @test Opgraft.grad(op, x, nothing, x) == (x=[1, 1], bias=[1, 1])
        @test Opgraft.pullback(op, x, 3)[2]([1, 0]) == (x=[3, 0], gain=1)
        @test Opgraft.vjp(op; wrt=:x)(x, 3, nothing, [1, 0]) == [3, 0]
        layout = Opgraft.Layout(x)
        @test Opgraft.plan(op, layout, nothing, layout).inputs == [layout, layout]
        @test_throws "a Layout for each required input" Opgraft.plan(op, nothing)
        @test_throws "input x must be a real number" op(nothing, 3)
        @test_throws "must have the inputs" op(x, 3, x, x)
    end

    @testset "files as people save them" begin
        clean = "# 缩放\nop 缩放(α[N]; β = 2.0) -> y[N] {\n  y[n] = -α[n] * β\n}\n"
        mktempdir() do folder
            path = joinpath(folder, "my ops (第二).og")
            loaded(bytes) = (write(path, bytes); Opgraft.load(path))
            edits = ["\n" => "\r\n", "\n" => "\r", " " => "\t", " " => "\ua0", "}\n" => "}"]
            for text in [clean; "\ufeff" * clean; replace.(clean, edits)]
                @test loaded(text)([1.0, 2.0]; β=3) == [-3, -6]
                @test Opgraft.op(text)([1.0]) == [-2]
            end
            @test_throws "UTF-16" loaded(transcode(UInt16, "\ufeff" * clean))
            @test_throws "typeset minus sign" loaded(replace(clean, "-α" => "−α"))
            @test_throws "curly quote" loaded(replace(clean, "2.0" => "“a”"))
        end
    end

    @testset "imports start from the folder of the file" begin
        mktempdir() do folder
            mkdir(joinpath(folder, "shared"))
            write(joinpath(folder, "shared", "units.og"), "let gain = 3")
            path = joinpath(folder, "lift.og")
            write(path, "import \"shared/units.og\"\nop lift(x[]) -> y[] { y = gain * x }")
            @test Opgraft.load(path)(2) == 6
            @test cd(() -> Opgraft.op(read(path, String)), folder)(2) == 6
            rm(joinpath(folder, "shared", "units.og"))
            @test_throws r"SourceError.*cannot read.*units.og" Opgraft.load(path)
        end
    end

    @testset "tuple attributes" begin
        window = Opgraft.op("""
        op window(x[H, W]; stride[2] = 1, affine[2] = [1.0, 0.0], unused = 0)
            -> y[H // stride[0], W // stride[1]] {
          y[i, j] = affine[0] * x[i * stride[0], j * stride[1]] + affine[1]
        }""")
        x = matrix(Float64, 4, 6)
        @test window.attributes == (:stride, :affine, :unused)
        @test window(x) == x
        for stride in ((2, 3), [2, 3], 2:3)
            @test window(x; stride, affine=(2, 0.5)) ≈ 2x[1:2:end, 1:3:end] .+ 0.5
        end
        @test window(x; stride=2, affine=3) ≈ 3x[1:2:end, 1:2:end] .+ 3
        @test Opgraft.grad(window, x; affine=(5, 1)).x == fill(5, 4, 6)
        @test_throws "stride must be a tuple of 2, or one value" window(x; stride=(1, 2, 3))
        @test_throws "unused must be a number" window(x; unused=(1,))
    end

    @testset "output formats and updates" begin
        formats = Opgraft.op("""
        op formats(x[N], a[], seen[2]: int)
            -> half[N]: f16, level[N]: u8, exact[N]: f64, now updates seen {
          half[i] = x[i] * x[i]
          level[i] = int(x[i] * 10)
          exact[i] = x[i] + a
          now[1] += N
        }""")
        outputs = formats(Float32[1.5, 20], 0.1, Int16[4, 5])
        @test eltype.(outputs) == (Float16, UInt8, Float64, Int16)
        @test outputs == ([2.25, 400], [15, 200], [1.5, 20] .+ 0.1, [4, 7])
        @test Opgraft.grad(formats, Float32[1.5, 20], 0.1, [4, 5]).x == [4, 41]
        @test_throws Opgraft.RangeError formats([30.0], 0, [4, 5])
        narrow = Opgraft.op("op narrow(x[]) -> y[]: bf16 { y = x }")
        @test_throws "bf16, for which Julia has no type" narrow(1)
    end

    @testset "index and offsets count from 1" begin
        segments = Opgraft.op("""
        op segments(x[N], from[E]: index, start[S + 1]: offsets of E) -> total[S], top[]: index {
          total[s] = sum(x[from[e]] for start[s] <= e < start[s + 1])
          top = argmax(x[n] for n < N)
        }""")
        x, from, start = [1.0, 100, 10], [3, 1, 2, 3, 3], [1, 3, 3, 6]
        @test segments(x, from, start) == ([sum(x[from[1:2]]), 0, sum(x[from[3:5]])], argmax(x))
        @test Opgraft.grad(segments, x, from, start).x == [count(==(n), from) for n in 1:3]
        @test_throws Opgraft.RangeError segments(x, [0], [1, 2])
    end

    @testset "the fields of a sparse matrix are offsets and indices" begin
        transposed_times = og"""
        op transposed_times(start[S + 1]: offsets of E, row[E]: index, entry[E], x[N]) -> y[S] {
          y[s] = sum(entry[e] * x[row[e]] for start[s] <= e < start[s + 1])
        }"""
        for Index in (Int32, Int64)
            A, x = SparseMatrixCSC{Float64,Index}([1 0 0 2; 0 0 3 4; 5 0 0 6]), [1.0, 10, 100]
            @test transposed_times(A.colptr, A.rowval, A.nzval, x) == A' * x
            gradients = Opgraft.grad(transposed_times, A.colptr, A.rowval, A.nzval, x)
            @test gradients == (entry=x[A.rowval], x=A * ones(4))
        end
    end

    @testset "into! writes where it is told, whatever that shares" begin
        shift = og"op shift(x[N], w[N]; by = 1.0) -> y[N] { y[n] = x[(n + 1) % N] + by * w[n] }"
        expected(x, w) = circshift(x, -1) + 2w
        views = (x -> view(x, at) for at in (1:6, 3:8, 6:-1:1, [8, 1, 2, 3, 5, 4]))
        places = (x -> zeros(6), views...)
        for place in places, same in (false, true)
            memory = collect(1.0:8) .^ 2
            x, y = view(memory, 1:6), place(memory)
            w = same ? x : fill(0.5, 6)
            wanted = expected(x, w)
            @test Opgraft.into!(y, shift, x, w; by=2) === y
            @test y == wanted
        end
        outputs = fill(0.0), fill(0), falses(3)
        Opgraft.into!(outputs, PEAK, [1.0, -5.0, 3.0])
        @test outputs == (fill(9), fill(2), [true, false, true])
        @test_throws "output y must have shape [2]" Opgraft.into!(zeros(3), shift, ones(2), ones(2))
        @test_throws "count of outputs must be 3" Opgraft.into!(fill(0.0), PEAK, [1.0])
        @test_throws "an output must be an array" Opgraft.into!(0.0, shift, ones(2), ones(2))
    end

    @testset "an op may be serialised" begin
        stream = IOBuffer()
        serialize(stream, (PICK, [Opgraft.vjp(PICK), PICK]))
        pick, (gradient, again) = deserialize(seekstart(stream))
        @test pick == again == PICK != gradient
        @test pick([4.0, 5.0], [1]) == [5]
        @test gradient([4.0, 5.0], [1], [2.0]) == [0, 2]
    end

    @testset "a package's constant ops run from its bundle, with no compiler" begin
        mktempdir() do folder
            write(joinpath(folder, "Shipped.jl"), """
            module Shipped
            using Opgraft
            const CUBE = og"op cube(x[N, D], by[]?) -> y[N, D] {
              y[n, d] = x[n, d] ** 3 * (by ?? 1) }"
            const SCALE = Opgraft.ops.scale
            twice(x) = og"op twice(x[N]) -> y[N] { y[n] = 2 * x[n] }"(x)
            work(x) = (CUBE(x), Opgraft.grad(CUBE, x).x, SCALE(x, 2), twice(vec(x)))
            work(ones(2, 2))  # This fills their caches with handles that will be stale.
            end""")
            bundle = repr(joinpath(folder, "shipped.ogb"))
            function in_new_julia(script, variables...)
                program = "using Opgraft, Shipped; $script"
                command = `$(Base.julia_cmd()) --startup-file=no -e $program`
                paths = join([folder, pkgdir(Opgraft), "@stdlib"], ':')
                depots = join([joinpath(folder, "depot"); DEPOT_PATH], ':')
                places = "JULIA_LOAD_PATH" => paths, "JULIA_DEPOT_PATH" => depots
                readchomp(addenv(command, places..., variables...))
            end
            in_new_julia("""
            calls = Opgraft.record() do
                Shipped.work([1.0 2; 3 4])
                Opgraft.prepare(Shipped.CUBE, (N=0:100,), Opgraft.Layout(Float64, (8, 2)))
            end
            Opgraft.save(calls, $bundle)""")
            printed = in_new_julia("""
            Opgraft.load_bundle($bundle)
            println(Base.isprecompiled(Base.PkgId(Shipped)), Shipped.work([1.0 2; 3 4]))
            println(sum(sum(Shipped.CUBE(ones(n, 2))) for n in 0:100))
            try Shipped.twice([1.0]) catch error; print(error.message) end""", "CC" => "none")
            x = [1.0 2; 3 4]
            @test startswith(printed, "true$((x .^ 3, 3x .^ 2, 2x, 2vec(x)))\n10100.0\n")
            @test occursin("no bundle has kernels for twice(f64[1])", printed)
        end
    end

    @testset "every public name has a docstring" begin
        documented = [binding.var for binding in keys(Docs.meta(Opgraft))]
        @test isempty(setdiff(names(Opgraft), documented))
    end

    @testset "names that mean something in Julia or C" begin
        op = Opgraft.op("op main(end[N]; op_ = 1, inputs = 2, float = 3) -> nothing[N] {
          nothing[threadIdx] = end[threadIdx] * op_ * inputs + float }")
        @test op([1.0]; op_=2, inputs=5, float=7) == [17]
        @test Opgraft.grad(op, [1.0]; inputs=5)[:end] == [5]
    end

    @testset "many tasks, while handles are collected" begin
        results = map(1:16) do n
            Threads.@spawn begin
                fresh = Opgraft.op(PICK.source)
                GC.gc(false)
                fresh(fill(n, 3), [2])[1] + PICK([1.0, n, 0], [1])[1]
            end
        end
        @test fetch.(results) == 2:2:32
    end

    include("extensions.jl")

    @testset "optimised" begin
        # Inference and allocations mean nothing under the options that make the rest quick.
        script = joinpath(@__DIR__, "optimised.jl")
        project = Base.active_project()
        @test success(run(`$(Base.julia_cmd()) -O2 --compile=yes --project=$project $script`))
    end

    @testset "the manual runs" begin
        manual = read(joinpath(@__DIR__, "..", "..", "..", "docs", "julia.md"), String)
        examples = [found[1] for found in eachmatch(r"```julia\n(.*?)```"s, manual)]
        filter!(example -> isempty(MISSING) || !occursin("Zygote", example), examples)
        @test !isempty(examples)
        include_string(Module(), join(examples))
    end
end
