// Remembers rewrites for the length of a compile. Each write and each fold is rewritten by itself,
// and a long chain of values may lead to them all, which must not be walked again for each.
#pragma once

#include <memory>
#include <unordered_map>

#include "jit/value/value.h"

namespace og {

/// What each value became under one rewrite.
using Rewritten = std::unordered_map<Value, Value>;

/// Serves the thread that makes it, while it lives.
class Memo {
 public:
  Memo();
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;
  ~Memo();

  /// The results so far of the rewrite that `key` stands for. Without a Memo they start empty.
  static std::shared_ptr<Rewritten> of(const Digest& key);
  /// Before passes run again. A value knows a tensor by its number, which they will give out anew.
  static void forget();

 private:
  std::unordered_map<Digest, std::shared_ptr<Rewritten>> results_;
};

}  // namespace og
