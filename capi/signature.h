// An op's signature as C structs.
#pragma once

#include <memory>
#include <vector>

#include "capi/opgraft.h"
#include "jit/runtime/variants/definition.h"

namespace og::capi {

class Signature {
 public:
  /// It points into `definition`.
  explicit Signature(const Definition& definition);

  [[nodiscard]] const og_signature* view() const { return &view_; }

 private:
  /// Gives `value` an address that lasts as long as this object.
  template <class T>
  const T* keep(T value);
  template <class Describe>
  auto keep_each(std::size_t count, const Describe& describe);

  og_output_info describe(const Op& op, const Output& output);
  og_attribute_info describe(const Attribute& attribute);

  std::vector<std::shared_ptr<const void>> kept_;
  og_signature view_ = {};
};

}  // namespace og::capi
