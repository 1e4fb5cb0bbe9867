#include "jit/ordered/extract.h"

#include "jit/ordered/accesses.h"
#include "jit/value/simplify.h"

namespace og {

BufferRef LocalTables::hold(const Value& value, const Values& loops, Body& body) {
  const auto known = held_.find(value);
  if (known != held_.end() && known->second.second == loops) return known->second.first;
  const BufferRef buffer = new_local(*scratch_, value->label.empty() ? "value" : value->label,
                                     purpose_, scratch_->format_of(value->type), extents_of(loops));
  body.push_back({setting(buffer, loops, value, loops)});
  held_.insert_or_assign(value, std::pair(buffer, loops));
  return buffer;
}

Value LocalTables::read(const Value& value, const Values& loops, Body& body) {
  return standing_for(value, hold(value, loops, body), loops);
}

Value standing_for(const Value& value, const BufferRef& buffer, const Values& indices) {
  Value read = element(buffer, indices);
  if (value->type != Type::kInt) return read;
  return maximum(minimum(read, int_value(value->bounds.high)), int_value(value->bounds.low));
}

Values variables_beyond(const Value& value, const Values& bound) {
  Values variables = value.variables();
  std::erase_if(variables, [&](const Value& variable) { return contains(bound, variable); });
  return variables;
}

}  // namespace og
