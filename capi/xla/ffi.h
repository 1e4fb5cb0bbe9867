// The part of XLA's foreign function interface that we use. It is the same in every version from
// the oldest to the newest below, so one build serves every jaxlib. A test holds these declarations
// against jaxlib's header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace og::xla {

constexpr int kMajorVersion = 0;
constexpr int kOldestMinorVersion = 1;
constexpr int kNewestMinorVersion = 6;
constexpr int kMetadataExtension = 1;
constexpr int kStringAttribute = 4;

constexpr int kInvalidArgument = 3;
constexpr int kResourceExhausted = 8;
constexpr int kOutOfRange = 11;
constexpr int kInternal = 13;

struct Extension {
  std::size_t struct_size;
  int type;
  Extension* next;
};

/// How most of the structs begin.
struct Header {
  std::size_t struct_size;
  Extension* extensions;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t struct_size;
  Version version;
  std::uint32_t traits;
};

/// A frame that has this asks only for the metadata.
struct MetadataRequest {
  Extension extension;
  Metadata* metadata;
};

struct ErrorRequest {
  Header header;
  const char* message;
  int code;
};

struct StreamRequest {
  Header header;
  void* context;
  void* stream;
};

/// A function that fails returns an error, and otherwise null.
struct Api {
  Header header;
  Version version;
  const void* internal;
  void* (*create_error)(ErrorRequest*);
  void* get_error_message;
  void* destroy_error;
  void* register_handler;
  void* (*get_stream)(StreamRequest*);
};

/// Dense and row-major.
struct Buffer {
  Header header;
  int dtype;
  void* data;
  std::int64_t rank;
  const std::int64_t* shape;
};

struct Buffers {
  Header header;
  std::int64_t count;
  const int* types;
  const Buffer* const* items;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Attributes {
  Header header;
  std::int64_t count;
  const int* types;
  const Text* const* names;
  const void* const* values;
};

struct Frame {
  Header header;
  const Api* api;  // The oldest version leaves it null in a request for the metadata.
  void* context;
  int stage;
  Buffers operands;
  Buffers results;
  Attributes attributes;
};

}  // namespace og::xla
