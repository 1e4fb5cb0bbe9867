# The time of a warm call from Julia on 64 elements, beside a broadcast:
#
#   julia --project=bindings/julia bench/julia_call.jl

using Opgraft

const AXPY = og"op axpy(x[N], y[N]; a = 1.0) -> z[N] { z[n] = a * x[n] + y[n] }"

"The median of many batches, in nanoseconds for each call."
function nanoseconds(call::F) where {F}
    batch() = @elapsed for step in 1:1000
        call(step / 1000)
    end
    round(Int, sort([batch() for _ in 1:201])[101] * 1e6)
end

let x = rand(Float32, 64), y = rand(Float32, 64), z = similar(x)
    println("call       ", nanoseconds(a -> AXPY(x, y; a)), " ns")
    println("into!      ", nanoseconds(a -> Opgraft.into!(z, AXPY, x, y; a)), " ns")
    println("broadcast  ", nanoseconds(a -> Float32(a) .* x .+ y), " ns")
end
