#include "jit/tuned/fingerprint.h"

#include "jit/derive/rename.h"
#include "jit/derive/walk.h"
#include "jit/support/text.h"

namespace og {
namespace {

template <class Enum>
std::uint64_t word(Enum value) {
  return static_cast<std::uint64_t>(value);
}

void add_shape(Digest& digest, const std::vector<Expr>& shape) {
  digest.add(shape.size());
  for (const Expr& extent : shape) digest.add(extent.digest());
}

/// Each local is named for the order of its declaration. No name of a signature holds a dot.
Block with_numbered_locals(const Block& body) {
  int count = 0;
  return rename_locals(body, [&](const std::string& /*name*/) { return concat('.', count++); });
}

}  // namespace

Digest fingerprint(const Op& op) {
  Digest digest;
  digest.add(op.inputs.size());
  for (const auto& [name, type, mapped, shape, seed, optional, is_index, offsets_of, is_residual] :
       op.inputs) {
    digest.add(name)
        .add(word(type))
        .add(word(mapped))
        .add(word(seed))
        .add(word(optional))
        .add(word(is_index))
        .add(word(is_residual))
        .add(offsets_of ? offsets_of->digest() : Digest());
    add_shape(digest, shape);
  }
  digest.add(op.attributes.size());
  for (const auto& [name, type, options, fallback] : op.attributes) {
    digest.add(name).add(word(type)).add(options.size());
    for (const std::string& option : options) digest.add(option);
  }
  digest.add(op.outputs.size());
  for (const auto& [name, type, form, shape, like, wide, is_index, format, updates, is_residual] :
       op.outputs) {
    digest.add(name)
        .add(word(type))
        .add(word(form))
        .add(like.value_or(""))
        .add(word(wide))
        .add(word(is_index))
        .add(format ? name_of(*format) : "")
        .add(word(updates))
        .add(word(is_residual));
    add_shape(digest, shape);
  }
  digest.add(op.requirements.size());
  for (const Requirement& requirement : op.requirements) digest.add(requirement.condition.digest());
  return digest.add(digest_of(with_numbered_locals(op.body)));
}

}  // namespace og
