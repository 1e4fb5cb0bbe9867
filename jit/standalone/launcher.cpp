#include "jit/standalone/launcher.h"

#include <algorithm>

#include "jit/emit/spelling.h"
#include "jit/lower/digits.h"
#include "jit/standalone/interface.h"
#include "jit/support/text.h"
#include "jit/value/simplify.h"

namespace og {
namespace {

std::string replaced(std::string text, const std::string& old, const std::string& now) {
  for (std::size_t at = text.find(old); at != std::string::npos;
       at = text.find(old, at + now.size()))
    text.replace(at, old.size(), now);
  return text;
}

class Launcher {
 public:
  Launcher(const std::string& file, const std::string& name, const Op& op,
           const StandaloneFunction::Case& chosen)
      : file_(file),
        name_(name),
        op_(op),
        box_(chosen.box),
        variant_(chosen.variant),
        sizes_(variant_.guards) {}

  std::string text() && {
    // Declared first as static, so that two such files can be linked together.
    for (const Variant::Launch& launch : variant_.launches)
      text_ += concat("static void ", renamed(launch.kernel), "(const og_u64*, og_i64, og_i64);\n");
    text_ += renamed(variant_.source.substr(variant_.support_bytes));
    text_ += concat("\nstatic int ", name_,
                    "(void* const* tensors, const og_i64* sizes, const double* reals,\n    char* "
                    "workspace, size_t* needed) {\n");
    declare_sizes();
    lay_out_workspace();
    check_arguments();
    line("og_fault fault = {0, 0, 0, 0, 0, 0};");
    for (const BufferRef& buffer : variant_.cleared)
      line("int ", name_of(*buffer), "_is_dirty = 1;");
    for (const BufferRef& output : sizes_.outputs) clear_if_due(output);
    for (const Variant::Launch& launch : variant_.launches) write_launch(launch);
    enter({});
    line("return fault.ready ? ", status_name(file_, "OUT_OF_RANGE"), " : ",
         status_name(file_, "OK"), ';');
    return text_ + "}\n";
  }

 private:
  template <class... Pieces>
  void line(const Pieces&... pieces) {
    text_ += concat(std::string(2 * (repeats_.size() + 1), ' '), pieces..., '\n');
  }

  /// Each variant of an op gives its kernels the same names.
  [[nodiscard]] std::string renamed(std::string code) const {
    return replaced(std::move(code), identifier(op_.name, "kernel"), name_ + "_kernel");
  }

  void declare_sizes() {
    for (std::size_t size = 0; size < sizes_.open.size(); ++size) {
      const OpenSize& open = sizes_.open[size];
      line("const og_i64 ", identifier(open.name, concat("size", size)), " = sizes[",
           std::ranges::find(box_, open.name, &SizeRange::name) - box_.begin(), "];");
    }
  }

  [[nodiscard]] std::string bytes_of(const Buffer& buffer) const {
    std::string product = concat("(size_t)", size_in_bytes(buffer.dtype));
    for (const Value& length : buffer.shape) product += " * " + print_.operand(length);
    return product;
  }

  void lay_out_workspace() {
    line("size_t end = 0;");
    for (const std::vector<BufferRef>& slot : variant_.slots) {
      for (const BufferRef& buffer : slot) line("const size_t ", name_of(*buffer), " = end;");
      for (const BufferRef& buffer : slot)
        line("end = og_max_i64(end, ", name_of(*buffer), " + ", bytes_of(*buffer), ");");
      line("end = (end + ", Scratch::kAlignment - 1, ") / ", Scratch::kAlignment, " * ",
           Scratch::kAlignment, ';');
    }
    line("if (needed) *needed = end;");
    line("if (needed) return ", status_name(file_, "OK"), ';');
  }

  /// What `bind_call` would refuse, of the sizes that are in the box.
  void check_arguments() {
    Sizes known = sizes_;
    int reals = 0;
    for (const Attribute& attribute : op_.attributes) {
      if (attribute.type != Type::kReal) continue;
      const Value real({.kind = Kind::kParameter,
                        .type = Type::kReal,
                        .parameter = reals,
                        .label = attribute.name});
      line("const double ", name_of_parameter(real), " = reals[", reals++, "];");
      known.integers.emplace(attribute.name, real);
    }
    const auto require = [&](const Value& condition) {
      if (!is_true(condition))
        line("if (!", print_.operand(condition), ") return ",
             status_name(file_, "INVALID_ARGUMENT"), ';');
    };
    for (const Requirement& requirement : op_.requirements)
      require(size_value(requirement.condition, known));
    const auto require_lengths = [&](const auto& tensors) {
      for (const auto& tensor : tensors) {
        for (const Expr& length : tensor.shape)
          require(simplified(Prim::kLessEqual, {int_value(0), size_value(length, known)}));
      }
    };
    require_lengths(op_.inputs);
    require_lengths(op_.outputs);
  }

  [[nodiscard]] std::string pointer_to(const Buffer& buffer) const {
    if (buffer.role == Buffer::Role::kScratch) return concat("workspace + ", name_of(buffer));
    return concat("tensors[",
                  (buffer.role == Buffer::Role::kOutput ? op_.inputs.size() : 0) + buffer.number,
                  ']');
  }

  /// A repeat may run many times or never, so only the run can tell which use is the first.
  void clear_if_due(const BufferRef& buffer) {
    if (std::ranges::count(variant_.cleared, buffer) == 0) return;
    const std::string flag = name_of(*buffer) + "_is_dirty";
    line("if (", flag, " && ", bytes_of(*buffer), " > 0) memset(", pointer_to(*buffer), ", 0, ",
         bytes_of(*buffer), ");");
    line(flag, " = 0;");
  }

  /// Closes and opens loops, until just these are open.
  void enter(const std::vector<Repeat>& wanted) {
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(repeats_, wanted).in1 - repeats_.begin());
    while (repeats_.size() > shared) {
      repeats_.pop_back();
      line('}');
    }
    while (repeats_.size() < wanted.size()) {
      const Repeat& repeat = wanted[repeats_.size()];
      const std::string step = name_of_parameter(repeat.step);
      line("for (og_i64 ", step, " = 0; ", step, " < ", print_.operand(repeat.count), "; ++", step,
           ") {");
      repeats_.push_back(repeat);
    }
  }

  void write_launch(const Variant::Launch& launch) {
    enter(launch.repeats);
    std::vector<std::string> arguments;
    for (const BufferRef& buffer : launch.buffers) {
      clear_if_due(buffer);
      arguments.push_back(concat("OG_ADDRESS(", pointer_to(*buffer), ')'));
    }
    for (const Value& scalar : launch.scalars) {
      arguments.push_back(scalar->type == Type::kReal
                              ? concat("og_f64_to_bits(reals[", scalar->parameter, "])")
                              : concat("(og_u64)", print_.operand(scalar)));
    }
    if (launch.polls) arguments.emplace_back("OG_ADDRESS(&(int){0})");
    if (launch.reports) arguments.insert(arguments.end(), {"OG_ADDRESS(&fault)", "0"});
    line("OG_LAUNCH(", renamed(launch.kernel), ", ", print_(launch.blocks), ", ",
         arguments.empty() ? "0" : join(arguments, ", "), ");");
  }

  const std::string& file_;
  const std::string& name_;
  const Op& op_;
  const std::vector<SizeRange>& box_;
  const Variant& variant_;
  const Sizes& sizes_;
  ThreadIds ids_ = thread_ids(int_value(1), 1, 1);
  ExpressionPrinter print_{ids_, sizes_.arithmetic};
  std::vector<Repeat> repeats_;  // The loops that are open.
  std::string text_;
};

}  // namespace

std::string launcher_of(const std::string& file, const std::string& name, const Op& op,
                        const StandaloneFunction::Case& chosen) {
  return Launcher(file, name, op, chosen).text();
}

}  // namespace og
