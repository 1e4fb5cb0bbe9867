"""Holds our declarations of XLA's foreign function interface against the header in jaxlib."""

import subprocess
from pathlib import Path

import jaxlib

# Our struct, theirs, and the fields that we use.
STRUCTS = [
    ("Extension", "ChainedStruct", "type"),
    ("Version", "Api_Version", "major=major_version minor=minor_version"),
    ("Metadata", "Metadata", "version=api_version traits"),
    ("MetadataRequest", "Metadata_Extension", "metadata"),
    ("ErrorRequest", "Error_Create_Args", "message code=errc"),
    ("StreamRequest", "Stream_Get_Args", "context=ctx stream"),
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
    folders = [Path(__file__).parents[2], Path(jaxlib.__file__).parent / "include"]
    # Some versions of the header name a field after its type, which takes -fpermissive.
    command = ["c++", "-std=c++20", "-fsyntax-only", "-fpermissive", "-w", "-xc++", "-"]
    command += [f"-I{folder}" for folder in folders]
    subprocess.run(command, input="\n".join(source), text=True, check=True)
