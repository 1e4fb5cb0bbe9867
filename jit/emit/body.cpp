#include "jit/emit/body.h"

#include "jit/emit/spelling.h"
#include "jit/support/text.h"

namespace og {
namespace {

class BodyPrinter {
 public:
  BodyPrinter(const ThreadIds& ids, DType arithmetic)
      : ids_(ids), print_(ids, arithmetic), width_(ids.lane->bounds.high + 1) {}

  std::string operator()(const Code& code) {
    ++depth_;
    for (const Instruction& instruction : code) {
      std::visit([&](const auto& action) { print(action); }, instruction.action);
    }
    --depth_;
    return text_;
  }

 private:
  template <class... Pieces>
  void line(const Pieces&... pieces) {
    text_ += concat(std::string(2 * depth_, ' '), pieces..., '\n');
  }

  [[nodiscard]] bool is_vector(const Value& value) const { return value.depends_on(ids_.lane); }

  /// What makes a statement run for each lane. Only lanes that cannot affect each other may run at
  /// once.
  [[nodiscard]] std::string each_lane(bool vector, bool at_once = true) const {
    return vector ? concat(at_once ? "OG_LANES(" : "OG_LANES_IN_TURN(", width_, ") ") : "";
  }

  [[nodiscard]] std::string declarator(const Value& variable) const {
    return concat(type_name(variable), ' ', name_of_variable(variable),
                  is_vector(variable) ? concat('[', width_, ']') : "");
  }

  [[nodiscard]] std::string pack(const Buffer& buffer) const {
    return concat("og_pack<", stored_type(buffer.dtype), ", ", width_, '>');
  }

  [[nodiscard]] std::string when(const Value& condition) const {
    return is_true(condition) ? "" : concat("if (", print_(condition), ") ");
  }

  void print(const Declare& declare) {
    const auto& [variable, value, changes, is_opaque] = declare;
    if (is_opaque) {
      line(declarator(variable), " = ", print_(value), "; OG_HIDE(", print_(variable), ");");
    } else if (is<Intrinsic::Shared>(value)) {
      line("__shared__ ", declarator(variable), '[', ids_.thread->bounds.high + 1, "];");
      if (changes) line("__syncthreads();");
      line(each_lane(is_vector(variable)), print_(variable), "[thread] = ", print_(value[0]), ';');
      line("__syncthreads();");
    } else if (!is_vector(variable)) {
      line(changes ? "" : "const ", declarator(variable), " = ", print_(value), ';');
    } else if (lanes_loaded(value) == Lanes::kAligned) {
      const std::string raw = name_of_variable(variable) + "_raw";
      line("const auto ", raw, " = ", pack(*value->buffer), "::load(",
           print_.pointer(*value->buffer, value[1]), ", ", print_(value[0]), ");");
      line(declarator(variable), "; ", each_lane(true), print_(variable), " = ",
           from_storage(value->buffer->dtype, raw + ".get(lane)"), ';');
    } else if (lanes_loaded(value) == Lanes::kHalves) {
      load_halves(variable, value);
    } else if (value->buffer && !is_true(value[0]) && !is_vector(value[0])) {
      // A host compiler does not vectorise a loop that holds the test.
      line(declarator(variable), " = {0}; if (", print_(value[0]), ") { ", each_lane(true),
           print_(variable), " = ", print_.unmasked(value), "; }");
    } else {
      line(declarator(variable), "; ", each_lane(true, !value.is(Kind::kCheck)), print_(variable),
           " = ", print_(value), ';');
    }
  }

  void load_halves(const Value& variable, const Value& load) {
    const std::string what =
        concat(name_of(load->buffer->dtype), ", ", width_, ", ", name_of_variable(variable), ", ",
               print_.pointer(*load->buffer, load[1]));
    if (is_vector(load[0])) {
      line(declarator(variable), "; OG_LOAD_SOME_HALVES(", what, ", ", print_(load[0]), ");");
    } else {
      line(declarator(variable), " = {0}; ", when(load[0]), "OG_LOAD_HALVES(", what, ");");
    }
  }

  void print(const Assign& assign) {
    line(each_lane(is_vector(assign.variable)), print_(assign.variable), " = ",
         print_(assign.value), ';');
  }

  void print(const Loop& loop) {
    if (loop.variable == ids_.block) {
      line("for (", type_name(loop.extent), " block = first; block < end; ++block) {");
    } else {
      const std::string counter = name_of_variable(loop.variable);
      if (loop.unroll > 0) line("OG_UNROLL(", loop.unroll, ')');
      const char* sound = loop.until ? " && !og_any_thread(noted.failed)" : " && !noted.failed";
      line("for (", type_name(loop.extent), ' ', counter, " = 0; ", counter, " < ",
           print_.operand(loop.extent),
           loop.until ? concat(" && !", print_.operand(*loop.until)) : "",
           loop.ends_on_fault ? sound : "", "; ++", counter, ") {");
      if (loop.polls) line("  if (*cancelled) return;");
    }
    (*this)(loop.body);
    line('}');
  }

  void print(const Branch& branch) {
    line("if (", print_(branch.condition), ") {");
    (*this)(branch.body);
    if (!branch.otherwise.empty()) line("} else {");
    (*this)(branch.otherwise);
    line('}');
  }

  void print(const Barrier& barrier) {
    line(barrier.awaits_copies ? "og_await_copies(); " : "", "__syncthreads();");
  }

  void print(const AsyncCopy& copy) {
    line(when(copy.guard), "og_copy_async(", print_.pointer(*copy.tile, copy.address), ", ",
         print_.pointer(*copy.load->buffer, copy.load[1]), ", ", print_(copy.load[0]), ");");
  }

  [[nodiscard]] std::string spell(const MatrixProduct::Factor& factor, int depth) const {
    const Buffer& array = *factor.array;
    const std::string format = concat("og_", name_of(array.dtype), "_format, ");
    if (array.role == Buffer::Role::kPrivate)
      return concat("og_held<", format, depth, ">{", name_of(array), '}');
    return concat("og_staged<", format, array.shape.back()->bounds.high,
                  factor.has_lines_along_depth ? ", true>{" : ", false>{",
                  print_.pointer(array, factor.start), ", ", print_(factor.first_line), '}');
  }

  void print(const MatrixProduct& product) {
    line("og_multiply<og_", name_of(product.format), "_format, ", product.rows, ", ",
         product.columns, ", ", product.depth, product.splits ? ", true" : ", false",
         product.adds_apart ? ", true>(" : ", false>(", name_of(*product.sums), ',');
    line("    ", spell(product.left, product.depth), ", ", spell(product.right, product.depth),
         ");");
  }

  static std::string update(const ThreadStore& store, const std::string& element,
                            const std::string& value) {
    const Type type = store.value->type;
    if (store.mode == ThreadStore::Mode::kSet) return concat(element, " = ", value, ';');
    if (store.mode == ThreadStore::Mode::kAtomicAdd)
      return concat(is_key(type) ? "og_atomic_max(&" : "og_atomic_add(&", element, ", ", value,
                    ");");
    if (!is_key(type)) return concat(element, " += ", value, ';');
    return concat(element, " = og_max_", name_of(type), '(', element, ", ", value, ");");
  }

  void print(const ThreadStore& store) {
    const Buffer& buffer = *store.buffer;
    const std::string guard = when(store.guard);
    const std::string value = to_storage(buffer.dtype, print_(store.value));
    const bool atomic = store.mode == ThreadStore::Mode::kAtomicAdd;
    if (store.lanes == Lanes::kAligned && store.mode != ThreadStore::Mode::kAdd) {
      line(guard, "{ ", pack(buffer), " out = {}; ", each_lane(true), "out.set(lane, ", value,
           "); out.", atomic ? "add_to(" : "store(", print_.pointer(buffer, store.address), "); }");
      return;
    }
    const bool consecutive = store.lanes != Lanes::kApart;
    const std::string lanes = each_lane(
        consecutive || is_vector(store.address) || is_vector(store.value) || is_vector(store.guard),
        consecutive);
    if (store.merges_runs) {
      line(lanes, "og_add_runs<", stored_type(buffer.dtype), ">(", name_of(buffer), ", ",
           print_(store.address), ", ", value, ", ", print_(store.guard), ");");
      return;
    }
    const std::string element = print_.element(buffer, store.address, store.lanes);
    const std::string action = update(store, element, value);
    const std::string in_every_lane =
        store.lanes == Lanes::kHalves
            ? concat("OG_STORE_HALVES(", name_of(buffer.dtype), ", ", width_, ", ",
                     print_.pointer(buffer, store.address), ", ", print_(store.value), ");")
            : lanes + action;
    if (store.masked_at_the_end && consecutive) {
      line("{ const int lane = 0; ", guard, "{ ", in_every_lane, " }");
      line("  else { ", lanes, guard, action, " } }");
    } else if (lanes.empty() || is_vector(store.guard)) {
      line(lanes, guard, action);
    } else {
      line(guard, "{ ", in_every_lane, " }");
    }
  }

  const ThreadIds& ids_;
  ExpressionPrinter print_;
  std::int64_t width_;
  std::size_t depth_ = 0;
  std::string text_;
};

}  // namespace

std::string body_source(const KernelCode& code, DType arithmetic) {
  std::string arrays;
  std::int64_t offset = 0;
  for (const LocalArray& array : code.arrays) {
    const Buffer& buffer = *array.buffer;
    const bool is_shared = buffer.role == Buffer::Role::kShared;
    if (is_shared && code.dynamic_shared_bytes() > 0) {
      arrays += concat("  OG_DYNAMIC_SHARED(", stored_type(buffer.dtype), ", ", name_of(buffer),
                       ", ", array.elements, ", ", offset, ");\n");
      offset += array.padded_bytes();
    } else {
      arrays +=
          concat(is_shared ? "  __shared__ " : "  ", stored_type(buffer.dtype), ' ',
                 name_of(buffer), '[', array.elements, "] ",
                 array.alignment == kBankRowBytes ? "OG_ALIGNED_TO_BANKS" : "OG_ALIGNED", ";\n");
    }
  }
  return arrays + BodyPrinter(code.ids, arithmetic)(code.body);
}

}  // namespace og
