# Bundles: compiled kernels for machines that have no compiler.

"The calls that [`record`](@ref) has seen."
struct Recording
    handle::Handle
end

"""
    record(f) -> Recording

Calls `f`, and notes the kernels that any task uses meanwhile, for [`save`](@ref).
"""
function record(f)
    release(address) = @ccall libopgraft.og_recording_release(address::Address)::Cvoid
    handle = Handle(release) do result
        @ccall libopgraft.og_recording_start(result::Ref{Address})::Int32
    end
    try
        f()
    finally
        @ccall libopgraft.og_recording_stop(handle::Address)::Cvoid
    end
    Recording(handle)
end

"""
    save(recording, path; targets=[])

Compiles the recorded calls for targets such as `"sm_90"` and `"x86-64-v3"`, and writes a bundle.
With no target, each call is compiled for the kind of device that it ran on.
"""
function save(recording::Recording, path::AbstractString; targets=[])
    names = String.(name_list(targets))
    finish(@ccall libopgraft.og_recording_save(
        recording.handle::Address, path::Cstring, names::Ptr{Cstring}, length(names)::Csize_t,
    )::Int32)
end

"""
    load_bundle(path)

Lets the calls in a bundle run with no NVRTC and no C compiler. Load it before making them; in a
package, that is in `__init__`.

A bundle is code that will run. Load only one that you would trust as a shared library.
"""
load_bundle(path::AbstractString) = check(@ccall libopgraft.og_bundle_load(path::Cstring)::Int32)
