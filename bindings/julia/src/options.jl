# Settings for the calls inside a `do` block. They are not keywords of a call, since every keyword
# there is the op's own.

Base.@kwdef struct Options
    deterministic::Bool = false
    backend::Int32 = 0
    device::Int32 = 0
    gpu::Int = 0
    precision::Int32 = 0
end

const BACKENDS = (compiled=1, reference=2)
const PRECISIONS = (full=0, fast=1)
const DEVICES = (cpu=0, cuda=1)

current_options() = get(task_local_storage(), Options, Options())::Options
on_gpu(options::Options) = options.device == DEVICES.cuda

const CONTEXTS = Dict{Tuple{Int32,Int},Handle}()
const CONTEXTS_LOCK = ReentrantLock()

"A device stays open for the rest of the process, and so does its handle."
function context_for(options::Options)
    device, index = options.device, on_gpu(options) ? options.gpu : 0
    @lock CONTEXTS_LOCK get!(CONTEXTS, (device, index)) do
        Handle(address -> @ccall libopgraft.og_context_release(address::Address)::Cvoid) do result
            @ccall libopgraft.og_context_create(
                device::Int32, index::Int32, result::Ref{Address},
            )::Int32
        end
    end
end

function chosen(choices::NamedTuple, option, value, otherwise)
    value === nothing && return otherwise
    value in keys(choices) && return choices[value]
    expected = join(map(repr, keys(choices)), " or ")
    throw(mismatch("the option $option", "be $expected", repr(value)))
end

"""
    options(f; deterministic, backend, device, gpu, precision)

Calls `f` with these options for this task. Those left out stay as they are.

- `deterministic`: every run gives the same bits.
- `backend`: `:compiled`, or `:reference`, a slow, plain interpreter.
- `device`: `:cpu` or `:cuda`. With `:cuda`, Julia's arrays are copied to the GPU and back.
- `gpu`: which GPU, counting from 0.
- `precision`: `:full`, or `:fast`, with which a GPU's tensor cores take rounded factors.
"""
function options(
    f; deterministic=nothing, backend=nothing, device=nothing, gpu=nothing, precision=nothing,
)
    outer = current_options()
    inner = Options(
        something(deterministic, outer.deterministic),
        chosen(BACKENDS, "backend", backend, outer.backend),
        chosen(DEVICES, "device", device, outer.device),
        something(gpu, outer.gpu),
        chosen(PRECISIONS, "precision", precision, outer.precision),
    )
    task_local_storage(f, Options, inner)
end

"How many GPUs can be used."
gpu_count() = Int(@ccall libopgraft.og_device_count(DEVICES.cuda::Int32)::Int32)
