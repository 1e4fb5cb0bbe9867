// The terms of `max=` and `min=`, as the back end holds them. A key is an unsigned int that is
// larger for a better term, and 0 for none. The sum of two keys is the larger. So a tensor of keys
// starts at zero and is added to like any other, and one atomic instruction takes a term.
//
//   y[k[e]] max= x[e]   =>   keys[k[e]] += key(x[e]); y[n] = term(keys[n])
#pragma once

#include "jit/value/value.h"

namespace og {

/// Of the keys for terms of this type.
Type key_type(Type type, DType arithmetic);

/// Of a real or an int. NaN has the highest. The lowest int has 0, which stands for no term too.
/// An int may have a key of 32 bits if it lies within kNarrowIntLimit.
Value key_of(const Value& term, Type key);

/// The real or the int that has this key. For a key of 0 it is a real 0, or an int that means
/// nothing.
Value term_of(const Value& key, Type type);

/// Whether it stands for a term.
Value is_set(const Value& key);

}  // namespace og
