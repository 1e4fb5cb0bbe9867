"""Holds our declarations of XLA's foreign function interface against the header in jaxlib."""

import ctypes
import re
import struct
import subprocess
from pathlib import Path

import jaxlib
import pytest

from opgraft._core.library import ffi, lib

INCLUDE = Path(jaxlib.__file__).parent / "include"
NEWEST_CHECKED = 6

# Our struct, theirs, and the fields that we use.
STRUCTS = [
    ("Extension", "ChainedStruct", "type"),
    ("Version", "Api_Version", "major=major_version minor=minor_version"),
    ("Metadata", "Metadata", "version=api_version traits"),
    ("MetadataRequest", "Metadata_Extension", "metadata"),
    ("ErrorRequest", "Error_Create_Args", "message code=errc"),
    ("StreamRequest", "Stream_Get_Args", "context=ctx stream"),
    ("Api", "Api", "version=api_version"),
    ("Api", "Api", "create_error=XLA_FFI_Error_Create get_stream=XLA_FFI_Stream_Get"),
    ("Buffer", "Buffer", "data rank shape=dims"),
    ("Buffers", "Args", "count=size items=args"),
    ("Buffers", "Rets", "count=size items=rets"),
    ("Text", "ByteSpan", "data=ptr size=len"),
    ("Attributes", "Attrs", "count=size types values=attrs"),
    ("Frame", "CallFrame", "api context=ctx operands=args results=rets attributes=attrs"),
]
CONSTANTS = {
    "kMajorVersion": "API_MAJOR",
    "kMetadataExtension": "Extension_Metadata",
    "kStringAttribute": "AttrType_STRING",
    "kInvalidArgument": "Error_Code_INVALID_ARGUMENT",
    "kResourceExhausted": "Error_Code_RESOURCE_EXHAUSTED",
    "kOutOfRange": "Error_Code_OUT_OF_RANGE",
    "kInternal": "Error_Code_INTERNAL",
}


def test_our_declarations_are_xlas():
    claims = [f"og::xla::{ours} == XLA_FFI_{theirs}" for ours, theirs in CONSTANTS.items()]
    for ours, theirs, fields in STRUCTS:
        for field in fields.split():
            a, b = (
                (f"og::xla::{ours}", field.split("=")[0]),
                (f"XLA_FFI_{theirs}", field.split("=")[-1]),
            )
            claims += [f"PLACE({', '.join(a)}) == PLACE({', '.join(b)})"]
    source = [
        '#include "capi/xla/ffi.h"',
        '#include "xla/ffi/api/c_api.h"',
        # Its own name differs between versions.
        "using XLA_FFI_ChainedStruct = decltype(XLA_FFI_Metadata_Extension::extension_base);",
        "#define PLACE(T, field) (offsetof(T, field) * 1000 + sizeof(T::field))",
        *(f"static_assert({claim});" for claim in claims),
    ]
    folders = [Path(__file__).parents[2], INCLUDE]
    # Some versions of the header name a field after its type, which takes -fpermissive.
    command = ["c++", "-std=c++20", "-fsyntax-only", "-fpermissive", "-w", "-xc++", "-"]
    command += [f"-I{folder}" for folder in folders]
    subprocess.run(command, input="\n".join(source), text=True, check=True)


def version_declared_to(host_minor):
    """Asks the handler as XLA does. With None the frame has no API, as in the oldest XLA."""

    def laid_out(form, *fields):
        return ctypes.create_string_buffer(struct.pack(form, *fields), 256)

    metadata = laid_out("N", 36)
    request = laid_out("NiPP", 32, 1, 0, ctypes.addressof(metadata))
    api = laid_out("NPNPii", 256, 0, 24, 0, 0, host_minor or 0)
    frame = laid_out(
        "NPP", 168, ctypes.addressof(request), ctypes.addressof(api) if host_minor else 0
    )
    assert lib.og_xla_handler(ffi.from_buffer(frame)) == ffi.NULL
    return struct.unpack_from("NNPii", metadata)[-2:]


@pytest.mark.parametrize(("host", "ours"), [(None, 1), (1, 1), (3, 3), (6, 6), (7, NEWEST_CHECKED)])
def test_we_declare_the_hosts_version_up_to_the_newest_that_was_checked(host, ours):
    assert version_declared_to(host) == (0, ours)


def test_this_jaxlib_is_told_its_own_version():
    header = (INCLUDE / "xla/ffi/api/c_api.h").read_text()
    minor = int(re.search(r"#define XLA_FFI_API_MINOR (\d+)", header)[1])
    assert version_declared_to(minor) == (0, min(minor, NEWEST_CHECKED))
