#include "jit/derive/mirror_outputs.h"

#include <unordered_map>

#include "jit/derive/walk.h"

namespace og {
namespace {

using Mirrors = std::unordered_map<std::string, std::string>;

void write_both(Block& block, const Mirrors& mirrors) {
  Block result;
  for (Stmt& stmt : block) {
    for (Block* inner : parts_of(stmt).blocks) write_both(*inner, mirrors);
    const auto* write = std::get_if<Write>(&stmt.node);
    if (write != nullptr && mirrors.contains(write->target)) {
      Write copy = *write;
      copy.target = mirrors.at(write->target);
      result.push_back({std::move(copy), stmt.line});
    }
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

}  // namespace

Block mirror_outputs(Block body, const std::vector<Output>& outputs, NameSupply& names) {
  std::unordered_map<std::string, const Output*> by_name;
  for (const Output& output : outputs) by_name.emplace(output.name, &output);

  Mirrors mirrors;
  Block result;
  transform_expressions(body, [&](const Expr& node) {
    if (node.kind() != Expr::Kind::kRead || !by_name.contains(node.name())) return node;
    const auto [mirror, is_new] = mirrors.try_emplace(node.name());
    if (is_new) {
      mirror->second = names.fresh(node.name());
      result.push_back(
          {Acc{mirror->second, node.type(), by_name.at(node.name())->shape}, body.front().line});
    }
    return Expr::read(mirror->second, node.type(), node.operands());
  });
  write_both(body, mirrors);
  extend(result, std::move(body));
  return result;
}

}  // namespace og
