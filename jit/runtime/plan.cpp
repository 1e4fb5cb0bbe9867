#include "jit/runtime/plan.h"

#include <algorithm>

#include "jit/call/layout.h"
#include "jit/os/environment.h"
#include "jit/runtime/bundle/loaded.h"
#include "jit/runtime/cpu/host_compiler.h"
#include "jit/runtime/diagnostics/diagnostics.h"
#include "jit/runtime/staging.h"
#include "jit/support/text.h"

namespace og {
namespace {

bool names_a_real_attribute(const Requirement& requirement) {
  bool found = false;
  visit(requirement.condition, [&](const Expr& expr) {
    found |= expr.kind() == Expr::Kind::kVariable && expr.type() == Type::kReal;
  });
  return found;
}

}  // namespace

bool interprets(const Context& context, Backend backend) {
  if (backend != Backend::kDefault) return backend != Backend::kCompiled;
  if (const auto name = environment("OPGRAFT_BACKEND")) {
    if (*name == "reference" || *name == "compiled") return *name == "reference";
    throw ArgumentError(
        concat("OPGRAFT_BACKEND must be 'reference' or 'compiled', but is '", *name, "'"));
  }
  // Whoever ships a bundle wants to hear of a gap in it, not to run a thousand times slower.
  if (context.target().is_cuda() || has_loaded_a_bundle()) return false;
  const auto reason = missing_host_compiler();
  if (reason) warn_once(*reason + ". Ops on the CPU will be interpreted, which is far slower.");
  return reason.has_value();
}

Plan::Plan(const Context& context, std::shared_ptr<const Definition> definition, Call call,
           Attributes attributes, const PlanOptions& options)
    : context_(context), definition_(std::move(definition)), call_(std::move(call)) {
  const Op& op = definition_->op;
  for (const Attribute& attribute : op.attributes) {
    if (attribute.type != Type::kReal || attribute.fallback) continue;
    if (find_attribute(attributes, attribute.name) != attributes.end()) continue;
    attributes.emplace(attribute.name, 0.0);
    missing_real_ = attribute.name;
  }
  reals_ = real_attributes(op, attributes);
  constrains_reals_ = std::ranges::any_of(op.requirements, names_a_real_attribute);

  const auto touch = [](auto& list, std::size_t index, const Layout& layout, const auto& tensor) {
    if (element_count(layout.shape) == 0) return;
    list.push_back({index, static_cast<std::uint64_t>(size_in_bytes(layout.dtype)), &tensor.name,
                    TensorBytes(layout)});
  };
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (definition_->reads[i]) touch(touched_inputs_, i, call_.inputs[i], op.inputs[i]);
  }
  for (std::size_t i = 0; i < op.outputs.size(); ++i) {
    touch(touched_outputs_, i, call_.outputs[i], op.outputs[i]);
  }

  runner_ =
      interprets(context, options.backend)
          ? reference_runner(context, *definition_, call_, options.backend == Backend::kCheckingNan)
          : compiled_runner(context, *definition_, call_, options.mode);
  workspace_layout_ = row_major(DType::kU8, {workspace_bytes()});
  if (workspace_bytes() > 0) workspace_.emplace(workspace_layout_);
}

void Plan::run(const void* const* inputs, void* const* outputs, const double* reals,
               void* workspace, void* stream, int threads, Cancellation cancellation) const {
  const Op& op = definition_->op;
  const NvtxRange range(profiler_, op.name.c_str());
  if (reals == nullptr && missing_real_) {
    throw ArgumentError(concat(op.name, ": attribute ", *missing_real_,
                               " has no default, and neither the plan nor the run gives it"));
  }
  const Buffers buffers{.inputs = {inputs, op.inputs.size()},
                        .outputs = {outputs, op.outputs.size()},
                        .reals = {reals != nullptr ? reals : reals_.data(), reals_.size()},
                        .workspace = workspace,
                        .threads = threads,
                        .cancellation = cancellation};
  if (constrains_reals_) check_real_requirements(op, call_, buffers.reals);
  check_workspace(workspace);
  const std::uint64_t address_bits =
      check_buffers(touched_inputs_, inputs) | check_buffers(touched_outputs_, outputs);
  check_overlaps(buffers);
  runner_->run(buffers, address_bits % kBufferAlignment == 0, stream);
}

void Plan::run_on_host(const void* const* inputs, void* const* outputs, const double* reals) const {
  const OwnedMemory workspace = allocate_owned(context_, workspace_bytes());
  if (!context_.target().is_cuda()) return run(inputs, outputs, reals, workspace.get(), nullptr);

  // The copies would pass these checks, whatever was wrong with the originals.
  const Buffers originals{.inputs = {inputs, call_.inputs.size()},
                          .outputs = {outputs, call_.outputs.size()}};
  check_buffers(touched_inputs_, inputs);
  check_buffers(touched_outputs_, outputs);
  check_overlaps(originals);

  const StagedTensors staged(context_, context_, call_, definition_->reads, originals, nullptr);
  run(staged.inputs().data(), staged.outputs().data(), reals, workspace.get(), nullptr);
  context_.synchronize();
  staged.write_back();
}

std::uint64_t Plan::check_buffers(const std::vector<Touched>& tensors,
                                  const void* const* buffers) const {
  std::uint64_t address_bits = 0;
  for (const Touched& tensor : tensors) {
    const auto problem = [&](const auto&... text) {
      return concat(definition_->op.name, ": the buffer of ", *tensor.name, ' ', text...);
    };
    const std::uint64_t address = address_of(buffers[tensor.index]);
    if (address == 0) throw NullPointerError(problem("is null"));
    if ((address & (tensor.element_bytes - 1)) != 0) {
      throw ArgumentError(problem("must start at a multiple of ", tensor.element_bytes,
                                  " bytes, the size of an element"));
    }
    address_bits |= address;
  }
  return address_bits;
}

void Plan::check_workspace(const void* workspace) const {
  if (workspace_bytes() == 0) return;
  if (workspace == nullptr) {
    throw NullPointerError(concat(definition_->op.name, ": the workspace is null, but the plan ",
                                  "needs ", workspace_bytes(), " bytes"));
  }
  if (address_of(workspace) % kWorkspaceAlignment != 0) {
    throw ArgumentError(concat(definition_->op.name, ": the workspace must start at a multiple of ",
                               kWorkspaceAlignment, " bytes"));
  }
}

void Plan::check_overlaps(const Buffers& buffers) const {
  const auto check = [&](const TensorBytes& bytes, const void* written, std::string_view name,
                         std::span<const Touched> others, const void* const* addresses,
                         std::optional<std::size_t> excused = {}) {
    for (const Touched& other : others) {
      if (other.index == excused) continue;
      if (bytes.overlaps(address_of(written), other.bytes, address_of(addresses[other.index]))) {
        throw ArgumentError(concat(definition_->op.name, ": ", name, " shares memory with ",
                                   *other.name, ", but needs its own, since it is written"));
      }
    }
  };
  const std::span<const Touched> outputs = touched_outputs_;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Touched& output = outputs[i];
    const void* address = buffers.outputs[output.index];
    std::optional<std::size_t> overwritten;
    for (const Overwrite& each : call_.overwrites) {
      if (each.output == output.index) overwritten = each.input;
    }
    if (overwritten && definition_->reads[*overwritten] &&
        buffers.inputs[*overwritten] != address) {
      throw ArgumentError(concat(definition_->op.name, ": the plan is for ", *output.name,
                                 " to overwrite ", definition_->op.inputs[*overwritten].name,
                                 ", so they must have one address"));
    }
    check(output.bytes, address, *output.name, touched_inputs_, buffers.inputs.data(), overwritten);
    check(output.bytes, address, *output.name, outputs.first(i), buffers.outputs.data());
  }
  if (!workspace_ || buffers.workspace == nullptr) return;
  check(*workspace_, buffers.workspace, "the workspace", touched_inputs_, buffers.inputs.data());
  check(*workspace_, buffers.workspace, "the workspace", outputs, buffers.outputs.data());
}

}  // namespace og
