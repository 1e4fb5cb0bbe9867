#include "jit/describe/wording.h"

#include <array>
#include <cmath>
#include <cstdio>
#include <set>

#include "jit/ir/names.h"
#include "jit/ir/statements.h"
#include "jit/support/overloaded.h"
#include "jit/support/text.h"

namespace og {
namespace {

/// `name_in` gives the name that a statement is about, or an empty one.
template <class NameIn>
std::string lines_about(const Op& op, std::string_view name, const NameIn& name_in) {
  std::set<int> lines;
  visit_statements(op.body, [&](const Stmt& statement) {
    if (statement.line > 0 && stem_of(name_in(statement)) == name) lines.insert(statement.line);
  });
  if (lines.empty()) return "";
  return concat(lines.size() == 1 ? " (line " : " (lines ", join(lines, ", "), ')');
}

/// To three digits, in the largest of `units` that fits. Each is a thousand of the one before.
std::string in_thousands(double amount, const std::array<const char*, 4>& units) {
  std::size_t unit = 0;
  amount /= 1000;
  for (; amount >= 999.5 && unit + 1 < units.size(); ++unit) amount /= 1000;
  // By hand, since printf's decimal point depends on the caller's locale.
  const int decimals = amount < 9.995 ? 2 : amount < 99.95 ? 1 : 0;
  std::string digits = whole(amount * std::pow(10, decimals));
  if (decimals > 0) digits.insert(digits.size() - decimals, ".");
  return digits + units.at(unit);
}

}  // namespace

std::string whole(double number) {
  std::array<char, 320> digits{};
  std::snprintf(digits.data(), digits.size(), "%.0f", number);
  return digits.data();
}

std::string counted(double count, std::string_view noun) {
  return concat(whole(count), ' ', noun, count == 1 ? "" : "s");
}

std::string show_bytes(double bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  return in_thousands(bytes, {" kB", " MB", " GB", " TB"});
}

std::string show_count(double count) {
  if (count < 1000) return whole(count);
  return in_thousands(count, {" thousand", " million", " billion", " trillion"});
}

std::string loop_name(const Kernel& kernel, const Value& variable) {
  const std::size_t own = kernel.axis_of(variable);
  const std::string& label = kernel.axes[own].variable->label;
  std::string name = label;
  for (std::size_t axis = 0; axis < own; ++axis) {
    if (kernel.axes[axis].variable->label == label) name += '\'';
  }
  return name;
}

std::string loop_names(const Kernel& kernel, const Values& variables) {
  return join(variables, ", ", [&](const Value& variable) { return loop_name(kernel, variable); });
}

std::string tensors_behind(const Value& value) {
  std::set<std::string> names;
  visit({value}, [&](const Value& node) {
    if (node->buffer) names.insert(node->buffer->name);
  });
  return join(names, " and ");
}

std::string lines_writing(const Op& op, const Buffer& buffer) {
  return lines_about(op, buffer.users_name(), [](const Stmt& statement) {
    return match(
        statement.node, [](const Write& write) -> std::string_view { return write.target; },
        [](const Let& let) -> std::string_view { return let.name; },
        [](const Reduce& reduce) -> std::string_view { return reduce.name; },
        [](const auto&) { return std::string_view(); });
  });
}

std::string lines_looping(const Op& op, const Value& variable) {
  return lines_about(op, variable->label, [](const Stmt& statement) {
    return match(
        statement.node, [](const For& loop) -> std::string_view { return loop.range.variable; },
        [](const Scan& scan) -> std::string_view { return scan.range.variable; },
        [](const Reduce& reduce) -> std::string_view { return reduce.range.variable; },
        [](const auto&) { return std::string_view(); });
  });
}

}  // namespace og
