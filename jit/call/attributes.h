// The attributes of a call. Real ones never cause a compile, so they come last, with the data; the
// others are part of the Call. Every refusal is an ArgumentError.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "jit/call/call.h"
#include "jit/ir/op.h"

namespace og {

/// A bool may stand for an int, and an int for a real. A choice is given by its option's text.
using AttributeValue = std::variant<bool, std::int64_t, double, std::string>;
/// By name. One that is left out takes its default.
using Attributes = std::map<std::string, AttributeValue>;

/// The entry for an attribute. A tuple's own name stands for each member that has none.
Attributes::const_iterator find_attribute(const Attributes& given, const std::string& name);

/// The attributes that are not real, as Call::integers holds them. Refuses an unknown name.
std::map<std::string, std::int64_t> integer_attributes(const Op& op, const Attributes& given);

/// The real attributes, in the op's order. Refuses an unknown name.
std::vector<double> real_attributes(const Op& op, const Attributes& given);

/// Checks each `require` that needs no real attribute. bind_call does this.
void check_integer_requirements(const Op& op, const Call& call);

/// Checks the rest. It is cheap enough for every run, and compares the values as given, before any
/// rounding to the arithmetic type.
void check_real_requirements(const Op& op, const Call& call, std::span<const double> reals);

}  // namespace og
