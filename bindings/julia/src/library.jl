# Finding libopgraft.so, its errors, and the lifetimes of its handles.

libopgraft::String = ""

function __init__()
    in_checkout = joinpath(@__DIR__, "..", "..", "..", "build", "release", "libopgraft.so")
    default = isfile(in_checkout) ? in_checkout : "libopgraft.so.1"
    global libopgraft = get(ENV, "OPGRAFT_LIBRARY", default)
    if Libc.Libdl.dlopen(libopgraft; throw_error=false) === nothing
        error("cannot load $libopgraft: build opgraft, and install it or set OPGRAFT_LIBRARY")
    end
end

"The text of an op is wrong. `line` and `column` count from 1."
struct SourceError <: Exception
    message::String
    line::Int
    column::Int
end

"An op touched an element that does not exist."
struct RangeError <: Exception
    message::String
end

"A driver or a compiler failed or is missing, or a device has too little memory."
struct BackendError <: Exception
    message::String
end

function Base.showerror(io::IO, error::Union{SourceError,RangeError,BackendError})
    print(io, nameof(typeof(error)), ": ", error.message)
end

mismatch(what, expected, got) = ArgumentError("$what must $expected, but got $got")

const INVALID_ARGUMENT = 2

# The message belongs to the thread, and a task may move to another whenever it yields. So nothing
# that yields may stand between a call and this.
function check(status::Int32)
    status == 0 && return
    message = unsafe_string(@ccall libopgraft.og_last_error()::Cstring)
    status in (1, INVALID_ARGUMENT) && throw(ArgumentError(message))
    if status == 3
        line = @ccall libopgraft.og_last_error_line()::Int32
        column = @ccall libopgraft.og_last_error_column()::Int32
        throw(SourceError(message, line, column))
    end
    throw(status == 4 ? RangeError(message) : BackendError(message))
end

@noinline warn(message) = @warn message

function forward_warnings()
    while (warning = @ccall libopgraft.og_take_warning()::Cstring) != C_NULL
        warn(unsafe_string(warning))
    end
end

const Address = Ptr{Cvoid}

"What `call` gives through the last parameter of a C function."
function result_of(call)
    result = Ref{Address}()
    check(call(result))
    result[]
end

"Releasing one never calls the GPU's driver, so a finalizer may do it on any thread."
mutable struct Handle
    address::Address

    Handle(call, release) = finalizer(handle -> release(handle.address), new(result_of(call)))
end

function Base.unsafe_convert(::Type{Address}, handle::Handle)
    # Precompilation and serialisation leave a null pointer behind.
    handle.address == C_NULL && throw(ArgumentError("a plan lasts only as long as its process"))
    handle.address
end

function text_of(call)
    address = result_of(call)
    text = unsafe_string(Ptr{UInt8}(address))
    @ccall libopgraft.og_text_release(address::Address)::Cvoid
    text
end
