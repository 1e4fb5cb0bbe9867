#include "jit/derive/differentiation.h"

#include <algorithm>

#include "jit/derive/mirror_outputs.h"
#include "jit/derive/read_back.h"
#include "jit/derive/rename.h"
#include "jit/derive/shifts.h"
#include "jit/derive/signature.h"
#include "jit/derive/split.h"
#include "jit/derive/stand_in.h"
#include "jit/derive/tidy/tidy.h"
#include "jit/derive/triangles.h"
#include "jit/derive/winners.h"
#include "jit/derive/without.h"
#include "jit/ir/limits.h"
#include "jit/ir/primitives.h"
#include "jit/ir/proof/order.h"
#include "jit/ir/state.h"
#include "jit/ir/statements.h"
#include "jit/support/error.h"
#include "jit/support/text.h"

namespace og {
namespace {

std::vector<Input> select_real_inputs(const Op& op, const std::vector<std::string>& wrt,
                                      std::string_view mode) {
  ensure(std::ranges::none_of(op.inputs, &Input::is_residual),
         "a derivative starts from a body that reads no kept value");
  const std::string argument = concat(mode, " of ", op.name, ": wrt");
  std::vector<Input> inputs = inputs_named(op, wrt, argument);
  for (const Input& input : inputs) {
    if (input.type != Type::kReal) {
      throw ArgumentError(concat(argument, " names '", input.name, "', which is ",
                                 name_of(input.type), "; only a real input has a derivative"));
    }
  }
  return inputs;
}

/// Whether an element of `output` is what one run of the body wrote, not a sum over several.
bool holds_one_run(const Op& op, const Output& output) {
  return std::ranges::none_of(op.inputs, &Input::mapped) ||
         (is_mapped(op, output) && output.form != Output::Form::kSumLike);
}

Block prepare_body(const Op& op, NameSupply& names) {
  Names given;
  std::vector<Output> recomputed;
  for (const Output& output : op.outputs) {
    if (output.type != Type::kReal && holds_one_run(op, output)) given.insert(output.name);
    // An output of 32 bits may have wrapped the ints that the body reads.
    if (output.type != Type::kBool || !given.contains(output.name)) recomputed.push_back(output);
  }
  return read_back(mirror_outputs(rename_locals(op.body, names), recomputed, names), given);
}

Names lags_in(Op op, const Block& body) {
  if (!holds_scan(body)) return {};
  op.body = body;
  return prove_order(op).lags;
}

}  // namespace

Input as_input(const Op& op, const Output& output) {
  return {.name = output.name,
          .type = output.type,
          .mapped = is_mapped(op, output),
          .shape = output.shape,
          .is_index = output.is_index};
}

Differentiation::Differentiation(const Op& op, const std::vector<std::string>& wrt,
                                 std::string_view mode)
    : op_(&op),
      derived_{.name = concat(op.name, '_', mode),
               .inputs = op.inputs,
               .attributes = op.attributes,
               .requirements = op.requirements,
               .index_base = op.index_base},
      chosen_(select_real_inputs(op, wrt, mode)),
      activity_(Names(wrt.begin(), wrt.end())),
      signature_(signature_names(op)) {
  Names taken = signature_;
  for (const std::string& name : wrt) duals_.emplace(name, claim_name("d_" + name, taken));
  for (const Output& output : op.outputs) {
    if (output.type == Type::kReal) {
      duals_.emplace(output.name, claim_name("d_" + output.name, taken));
    } else {
      derived_.inputs.push_back(as_input(op, output));
    }
  }
  names_ = supply_avoiding(taken);
  body_ = stop_gradients_of_shifts(prepare_body(scan_triangles(op), names_), names_);
  activity_.analyze(body_);
  body_ = pick_winners(op, std::move(body_), activity_, names_);
  lags_ = lags_in(op, body_);
}

Hoisted Differentiation::hoisted_body() {
  Hoisted hoisted = hoist_reductions(*op_, body_, lags_, activity_, names_);
  body_ = hoisted.body;
  lags_ = lags_in(*op_, body_);
  return hoisted;
}

Block Differentiation::split(const Block& block) {
  Block steps = og::split(block, activity_, names_);
  visit_statements(steps, [&](const Stmt& /*stmt*/) { ++statements_split_; });
  if (statements_split_ > kMaxDifferentiatedSize) {
    throw ArgumentError(concat(
        derived_.name, " would be too large: it goes through more than ", kMaxDifferentiatedSize,
        " operations, counting each once for every block around it; split the op into several"));
  }
  return steps;
}

std::optional<Block> Differentiation::stand_in(const Stmt& stmt) {
  return og::stand_in(stmt, {signature_, lags_}, names_);
}

std::vector<Link> Differentiation::links(const Stmt& stmt) {
  if (const auto* write = std::get_if<Write>(&stmt.node)) {
    if (!activity_.of(write->value)) return {};
    return {
        {write->value, Expr::read(write->target, Type::kReal, write->indices), std::identity{}}};
  }
  const auto* let = std::get_if<Let>(&stmt.node);
  if (let == nullptr || !activity_.of(let->value)) return {};
  const Expr result = Expr::variable(let->name, Type::kReal);
  if (is_place(let->value)) return {{let->value, result, std::identity{}}};

  const Expr& a = let->value.operands().front();
  const Expr& b = let->value.operands().back();
  const Primitive& row = primitive(let->value.prim());
  std::vector<Link> links;
  const auto link = [&](const Expr& operand, Expr (*slope)(const Chain&)) {
    if (slope == nullptr || !activity_.of(operand)) return;
    links.push_back({operand, result, [=](const Expr& seed) {
                       return slope({result, a, b, seed});
                     }});
  };
  link(a, row.by_first);
  link(b, row.by_second);
  return links;
}

const std::string& Differentiation::dual_name(const std::string& name) {
  const auto [dual, is_new] = duals_.try_emplace(name);
  if (is_new) dual->second = names_.fresh("d_" + name);
  return dual->second;
}

Expr Differentiation::dual(const Expr& place) {
  return Expr::read(dual_name(place.name()), Type::kReal, place.operands());
}

Stmt Differentiation::declare_dual(const Stmt& stmt) {
  Acc dual{dual_name(*subject_of(stmt)), Type::kReal, {}};
  if (const auto* acc = std::get_if<Acc>(&stmt.node)) dual.shape = acc->shape;
  return {std::move(dual), stmt.line};
}

Op Differentiation::finish(const std::vector<Input>& seeds, std::vector<Output> outputs,
                           Block body) const {
  Op op = derived_;
  for (const Input& seed : seeds) op.inputs.emplace_back(seed).seed = true;
  op.outputs = std::move(outputs);
  NameSupply names = supply_avoiding(signature_names(op));
  op.body = rename_locals(std::move(body), names);
  return tidy(requiring(std::move(op), chosen_));
}

}  // namespace og
