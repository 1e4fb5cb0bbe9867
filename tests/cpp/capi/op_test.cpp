#include <array>

#include "tests/cpp/capi/wrappers.h"

namespace og::test {
namespace {

constexpr const char* kPool = R"(
op pool(x[..., C], edges[L + 1]: int; gain = 0.5, groups: int, mode: "avg" | "max" = "max")
    -> y[..., C // groups], z like x, n[L]: int {
  y[c] = gain * x[c]
  z[c] = x[c]
})";

constexpr og_attribute kTwoGroups = {"groups", {.type = OG_TYPE_INT, .integer = 2}};

std::vector<std::string> output_names(const OpHandle& op) {
  const og_signature& signature = *og_op_signature(op.get());
  std::vector<std::string> names;
  for (std::size_t i = 0; i < signature.output_count; ++i) {
    names.emplace_back(signature.outputs[i]->name);
  }
  return names;
}

TEST_CASE("an op describes itself") {
  const OpHandle op = op_from(kPool);
  const og_signature& signature = *og_op_signature(op.get());
  CHECK(std::string(signature.name) == "pool");

  REQUIRE(signature.input_count == 2);
  const og_input_info& x = *signature.inputs[0];
  const og_input_info& edges = *signature.inputs[1];
  CHECK(std::string(x.name) == "x");
  CHECK((x.type == OG_TYPE_REAL && x.is_mapped && x.is_read && x.rank == 1));
  CHECK((edges.type == OG_TYPE_INT && !edges.is_mapped && !edges.is_read));

  REQUIRE(output_names(op) == std::vector<std::string>{"y", "z", "n"});
  const og_output_info& y = *signature.outputs[0];
  CHECK((y.like == -1 && y.is_mapped && y.rank == 1));
  CHECK(std::string(y.extents[0]) == "C // groups");
  CHECK(signature.outputs[1]->like == 0);
  CHECK((y.dtype_of == 0 && signature.outputs[2]->dtype_of == -1));
  CHECK(signature.outputs[2]->type == OG_TYPE_INT);

  REQUIRE(signature.size_count == 2);
  const og_size_info& length = *signature.sizes[1];
  CHECK(std::string(length.name) == "L");
  CHECK((length.input == 1 && length.axis == 0 && length.excess == 1));

  REQUIRE(signature.attribute_count == 3);
  CHECK(signature.attributes[0]->default_value->real == 0.5);
  CHECK(signature.attributes[1]->default_value == nullptr);
  const og_attribute_info& mode = *signature.attributes[2];
  REQUIRE((mode.type == OG_TYPE_CHOICE && mode.choice_count == 2));
  CHECK(std::string(mode.choices[0]) == "avg");
  CHECK(std::string(mode.default_value->choice) == "max");
}

TEST_CASE("an output's shape comes as a tree over the unknown sizes") {
  const OpHandle op = op_from(kPool);
  const CallHolder holder({describe({1, 1}, OG_F16), describe({1}, OG_I32)}, {kTwoGroups});
  const auto shapes = owned(og_shapes_release, og_shapes_create, op.get(), &holder.call);
  CHECK(og_shapes_output(shapes.get(), 3) == nullptr);

  const og_shape_info& y = *og_shapes_output(shapes.get(), 0);
  REQUIRE((y.dtype == OG_F16 && y.rank == 2));
  CHECK((y.extents[0]->kind == OG_EXTENT_AXIS && y.extents[0]->axis == 0));
  const og_extent_info& quotient = *y.extents[1];
  REQUIRE((quotient.kind == OG_EXTENT_FLOOR_DIVIDE && quotient.operand_count == 2));
  CHECK((quotient.operands[0]->kind == OG_EXTENT_AXIS && quotient.operands[0]->axis == 1));
  CHECK(std::string(quotient.operands[1]->attribute) == "groups");

  std::int64_t value = 0;
  REQUIRE_OK(og_extent_evaluate(&quotient, Numbers{7, 2}.data(), &value));
  CHECK(value == 3);
  CHECK_STATUS(og_extent_evaluate(&quotient, Numbers{7, -2}.data(), &value),
               OG_ERROR_INVALID_ARGUMENT, "pool: the size C // groups of y cannot be negative");
  CHECK_STATUS(og_extent_evaluate(y.extents[0], nullptr, &value), OG_ERROR_INVALID_ARGUMENT,
               "has no operands");
  CHECK_STATUS(og_extent_evaluate(&quotient, nullptr, &value), OG_ERROR_NULL_POINTER, "operands");

  const og_shape_info& n = *og_shapes_output(shapes.get(), 2);
  REQUIRE((n.dtype == OG_I64 && n.extents[0]->kind == OG_EXTENT_SUBTRACT));
  CHECK((n.extents[0]->operands[0]->input == 1 && n.extents[0]->operands[1]->constant == 1));
}

TEST_CASE("a source error has a line and a column, and other errors have none") {
  const std::string source = "op f(x[]) -> y[] {\n  y = wrong\n}";
  og_op* op = nullptr;
  CHECK_STATUS(og_op_compile(source.data(), source.size(), nullptr, &op), OG_ERROR_SOURCE, "wrong");
  CHECK(og_last_error_line() == 2);
  CHECK(og_last_error_column() == 7);
  CHECK_STATUS(og_op_builtin("no_such_op", &op), OG_ERROR_INVALID_ARGUMENT, "no_such_op");
  CHECK(og_last_error_line() == 0);
}

TEST_CASE("source may end with a zero byte, and a name picks one of its ops") {
  const std::string source = "op f(x[]) -> a[] { a = x }\nop g(x[]) -> b[] { b = x }";
  const OpHandle op = op_from(source + '\0', "g");
  CHECK(output_names(op) == std::vector<std::string>{"b"});
  CHECK(text_from(og_op_source, op.get()) == source);
}

TEST_CASE("source is taken as the bytes of a file") {
  const std::string saved = "\uFEFF# 注释\r\nop f(α[])\u00A0-> β[] {\r\n\tβ = α\r\n}";
  const OpHandle op = op_from(saved);
  CHECK(output_names(op) == std::vector<std::string>{"β"});
  CHECK(text_from(og_op_source, op.get()) == saved);

  const std::u16string wide = u"op f() -> y[] { }";
  og_op* refused = nullptr;
  CHECK(og_op_compile(reinterpret_cast<const char*>(wide.data()), 2 * wide.size(), nullptr,
                      &refused) == OG_ERROR_SOURCE);
  CHECK(std::string(og_last_error()).find("UTF-16") != std::string::npos);
}

TEST_CASE("every op of the catalogue loads") {
  REQUIRE(og_builtin_name(0) != nullptr);
  for (std::size_t i = 0; const char* name = og_builtin_name(i); ++i) {
    const OpHandle op = owned(og_op_release, og_op_builtin, name);
    CHECK(std::string(og_op_signature(op.get())->name) == name);
  }
}

TEST_CASE("an op keeps the outputs that are selected, in that order") {
  const OpHandle chamfer = owned(og_op_release, og_op_builtin, "chamfer");
  const std::array kept = {"index_a", "dist_a"};
  const OpHandle part = owned(og_op_release, og_op_select, chamfer.get(), kept.data(), kept.size());
  CHECK(output_names(part) == std::vector<std::string>{"index_a", "dist_a"});
  CHECK(output_names(owned(og_op_release, og_op_restore, og_op_recipe(part.get()))) ==
        output_names(part));
}

TEST_CASE("values should be kept if there are any, once, and not in deterministic mode") {
  const auto keeping = [](const OpHandle& op) {
    return owned(og_op_release, og_op_keeping, op.get(), nullptr, 0);
  };
  const auto should_keep = [&](const OpHandle& op, int deterministic) {
    return og_op_should_keep(op.get(), keeping(op).get(), deterministic) != 0;
  };
  const OpHandle op =
      op_from("op f(x[N]) -> y[N] { for i < N { keep let z = exp(x[i]); y[i] = sin(z) } }");
  CHECK(should_keep(op, 0));
  CHECK(!should_keep(op, 1));
  CHECK(!should_keep(keeping(op), 0));
  CHECK(!should_keep(owned(og_op_release, og_op_builtin, "scale"), 0));
  CHECK(og_op_should_keep(op.get(), nullptr, 0) == 0);

  const OpHandle resume = owned(og_op_release, og_op_resume, op.get(), nullptr, 0);
  CHECK(og_op_signature(resume.get())->inputs[1]->is_kept == 0);
  CHECK(og_op_signature(resume.get())->inputs[2]->is_kept == 1);
  const OpHandle second = owned(og_op_release, og_op_vjp, resume.get(), nullptr, 0);
  CHECK(og_op_signature(second.get())->inputs[2]->is_read == 0);
}

TEST_CASE("an op leaves out the optional inputs that are named") {
  const OpHandle whole = op_from("op f(x[], a[]?, b[]?) -> y[] { y = x + (a ?? 1) + (b ?? 2) }");
  const std::array absent = {"a"};
  const OpHandle part = owned(og_op_release, og_op_without, whole.get(), absent.data(), 1);
  const OpHandle restored = owned(og_op_release, og_op_restore, og_op_recipe(part.get()));
  const og_signature& signature = *og_op_signature(restored.get());
  REQUIRE(signature.input_count == 2);
  CHECK(std::string(signature.inputs[1]->name) == "b");
  CHECK(signature.inputs[0]->is_optional == 0);
  CHECK(signature.inputs[1]->is_optional == 1);
}

TEST_CASE("a derived op comes back from its recipe and from its source") {
  const OpHandle scale = owned(og_op_release, og_op_builtin, "scale");
  const std::array only_a = {"a"};
  const OpHandle both = owned(og_op_release, og_op_vjp, scale.get(), nullptr, 0);
  const OpHandle one = owned(og_op_release, og_op_vjp, scale.get(), only_a.data(), 1);
  CHECK(output_names(both) == std::vector<std::string>{"d_x", "d_a"});
  CHECK(output_names(one) == std::vector<std::string>{"d_a"});
  CHECK(std::string(og_op_recipe(one.get())) != og_op_recipe(both.get()));

  const OpHandle batched = owned(og_op_release, og_op_batch, scale.get(), only_a.data(), 1);
  const OpHandle tangent = owned(og_op_release, og_op_jvp, batched.get(), nullptr, 0);
  const OpHandle restored = owned(og_op_release, og_op_restore, og_op_recipe(tangent.get()));
  CHECK(std::string(og_op_recipe(restored.get())) == og_op_recipe(tangent.get()));
  const std::string source = text_from(og_op_source, tangent.get());
  CHECK(text_from(og_op_source, restored.get()) == source);
  CHECK(output_names(op_from(source)) == output_names(tangent));

  og_op* made = nullptr;
  const std::array unknown = {"stranger"};
  CHECK_STATUS(og_op_vjp(scale.get(), unknown.data(), 1, &made), OG_ERROR_INVALID_ARGUMENT,
               "stranger");
  CHECK_STATUS(og_op_restore("rubbish", &made), OG_ERROR_INVALID_ARGUMENT, "not a saved op");
}

struct Pool {
  OpHandle op = op_from(kPool);
  std::vector<TensorHandle> inputs = {describe({5, 6}, OG_F16, {1, 5}), describe({4}, OG_I32)};
  std::array<og_tensor*, 3> outputs = {};

  ~Pool() {
    for (og_tensor* output : outputs) og_tensor_release(output);
  }
  og_status infer(const og_call& call) { return og_op_infer(op.get(), &call, outputs.data(), 3); }
};

TEST_CASE_FIXTURE(Pool, "outputs are inferred with no compiler") {
  const ScopedVariable compiler("CC", "no-such-compiler");
  REQUIRE_OK(infer(CallHolder(inputs, {kTwoGroups}).call));
  CHECK(shape_of(outputs[0]) == Numbers{5, 3});
  CHECK(strides_of(outputs[0]) == Numbers{3, 1});
  CHECK(og_tensor_dtype(outputs[0]) == OG_F16);
  CHECK(strides_of(outputs[1]) == Numbers{1, 5});
  CHECK(shape_of(outputs[2]) == Numbers{3});
  CHECK(og_tensor_dtype(outputs[2]) == OG_I64);
}

TEST_CASE_FIXTURE(Pool, "a call that does not fit is refused") {
  const auto refused = [&](const CallHolder& holder, const char* text) {
    CHECK_STATUS(infer(holder.call), OG_ERROR_INVALID_ARGUMENT, text);
  };
  refused(CallHolder(inputs), "pool: attribute groups has no default");
  refused(CallHolder(inputs, {kTwoGroups, kTwoGroups}), "pool: attribute groups is given twice");
  refused(CallHolder(inputs, {real_attribute("groups", 2.5)}), "groups must be an int");
  refused(CallHolder(inputs, {{"groups", {.type = 9}}}), "there is no og_type 9");
  refused(CallHolder(inputs, {kTwoGroups, {"mode", {.type = OG_TYPE_CHOICE, .choice = "min"}}}),
          R"(but got "min")");
  refused(CallHolder(inputs, {kTwoGroups}, {nullptr}), "the count of outputs must be 3, but is 1");
  refused(CallHolder(inputs, {kTwoGroups}, {describe({5, 4}), nullptr, nullptr}), "[5, 4]");
}

TEST_CASE_FIXTURE(Pool, "a call from a later header works unless it uses what we lack") {
  const CallHolder holder(inputs, {kTwoGroups});
  struct {
    og_call call;
    std::int64_t later_option;
  } later = {holder.call, 1};
  later.call.struct_size = 0;
  CHECK_STATUS(infer(later.call), OG_ERROR_INVALID_ARGUMENT, "must be sizeof(og_call), but is 0");
  later.call.struct_size = sizeof later;
  CHECK_STATUS(infer(later.call), OG_ERROR_INVALID_ARGUMENT, "needs a later version of opgraft");
  later.later_option = 0;
  CHECK(infer(later.call) == OG_OK);
}

}  // namespace
}  // namespace og::test
