#include <dlfcn.h>

#include <thread>

#include "jit/os/subprocess.h"
#include "jit/support/split.h"
#include "tests/cpp/capi/wrappers.h"

namespace og::test {
namespace {

std::vector<std::string> lines_about_library(const std::string& tool, const std::string& option,
                                             const std::string& detail) {
  Dl_info library = {};
  REQUIRE(dladdr(og_dtype_name(OG_F32), &library) != 0);
  const auto path = find_program(tool);
  REQUIRE(path);
  return split(run_program({*path, option, detail, library.dli_fname}).output, "\n");
}

TEST_CASE("the library exports only og_ functions") {
  const auto symbols = lines_about_library("nm", "--dynamic", "--defined-only");
  CHECK(symbols.size() > 30);
  for (const std::string& symbol : symbols) CHECK_CONTAINS(symbol, " T og_");
}

TEST_CASE("the library needs no C++ runtime and no CUDA") {
  int needed = 0;
  for (const std::string& line : lines_about_library("readelf", "--dynamic", "--wide")) {
    if (line.find("(NEEDED)") == std::string::npos) continue;
    ++needed;
    for (const char* name : {"libstdc++", "libgcc", "libgomp", "libcuda", "libnvrtc"}) {
      CHECK_MESSAGE(line.find(name) == std::string::npos, line);
    }
  }
  CHECK(needed > 0);
}

TEST_CASE("the version is the header's") { CHECK(og_version() == OG_VERSION); }

TEST_CASE("each thread has its own last error") {
  CHECK_STATUS(og_nvrtc_add_folder(nullptr), OG_ERROR_NULL_POINTER, "`folder` is null");
  std::string fresh = "not set";
  std::thread([&] {
    fresh = og_last_error();
    og_context_synchronize(nullptr);
  }).join();
  CHECK(fresh.empty());
  CHECK(std::string(og_last_error()) == "`folder` is null");
}

TEST_CASE("every function takes null pointers calmly") {
  const OpHandle op = op_from("op same(x[]) -> y[] { y = x }");
  const ContextHandle cpu = owned(og_context_release, og_context_create, OG_DEVICE_CPU, 0);
  const CallHolder holder({describe({})});
  og_op* made = op.get();
  og_tensor* tensor = nullptr;
  og_plan* plan = nullptr;
  og_shapes* shapes = nullptr;
  char* text = nullptr;
  void* memory = nullptr;
  for (const og_status status : {
           og_op_compile(nullptr, 1, nullptr, &made),
           og_op_compile("", 0, nullptr, nullptr),
           og_op_builtin(nullptr, &made),
           og_op_vjp(nullptr, nullptr, 0, &made),
           og_op_jvp(op.get(), nullptr, 0, nullptr),
           og_op_batch(op.get(), nullptr, 1, &made),
           og_op_source(nullptr, &text),
           og_op_restore(nullptr, &made),
           og_tensor_create(OG_F32, 1, nullptr, nullptr, &tensor),
           og_op_infer(op.get(), nullptr, &tensor, 1),
           og_op_infer(op.get(), &holder.call, nullptr, 1),
           og_op_emit(op.get(), &holder.call, nullptr, &text),
           og_op_explain(nullptr, &holder.call, "cpu", &text),
           og_context_create(OG_DEVICE_CPU, 0, nullptr),
           og_memory_allocate(nullptr, 1, &memory),
           og_memory_release(nullptr, nullptr),
           og_memory_copy(cpu.get(), nullptr, &memory, 1, nullptr),
           og_plan_create(nullptr, op.get(), &holder.call, &plan),
           og_plan_create(cpu.get(), nullptr, &holder.call, &plan),
           og_plan_run(nullptr, nullptr, nullptr, nullptr, nullptr, nullptr),
           og_plan_run_packed(nullptr, nullptr),
           og_plan_run_on_host(nullptr, nullptr, nullptr, nullptr),
           og_shapes_create(nullptr, &holder.call, &shapes),
           og_shapes_create(op.get(), nullptr, &shapes),
           og_extent_evaluate(nullptr, nullptr, nullptr),
       }) {
    CHECK_STATUS(status, OG_ERROR_NULL_POINTER, "` is null");
  }
  CHECK(made == nullptr);

  CHECK(og_op_recipe(nullptr) == nullptr);
  CHECK(og_op_signature(nullptr) == nullptr);
  CHECK(og_tensor_rank(nullptr) == 0);
  CHECK(og_tensor_shape(nullptr) == nullptr);
  CHECK(og_plan_output(nullptr, 0) == nullptr);
  CHECK(og_plan_workspace_size(nullptr) == 0);
  CHECK(og_shapes_output(nullptr, 0) == nullptr);
  og_op_release(nullptr);
  og_tensor_release(nullptr);
  og_context_release(nullptr);
  og_plan_release(nullptr);
  og_shapes_release(nullptr);
  og_text_release(nullptr);
}

TEST_CASE("the types have their names and sizes") {
  std::string all;
  for (og_dtype dtype = 0; og_dtype_name(dtype) != nullptr; ++dtype) {
    all += og_dtype_name(dtype) + (':' + std::to_string(og_dtype_size(dtype))) + ' ';
  }
  CHECK(all == "bool:1 i8:1 u8:1 i16:2 u16:2 i32:4 u32:4 i64:8 u64:8 f16:2 bf16:2 f32:4 f64:8 ");
  CHECK(og_dtype_size(-1) == 0);
}

TEST_CASE("a tensor's description") {
  CHECK(strides_of(describe({2, 3, 4}).get()) == Numbers{12, 4, 1});
  CHECK(strides_of(describe({2, 3}, OG_BF16, {0, -1}).get()) == Numbers{0, -1});

  og_tensor* tensor = nullptr;
  const Numbers negative = {2, -3};
  const Numbers huge = {1LL << 40, 1LL << 40, 1LL << 40};
  CHECK_STATUS(og_tensor_create(99, 0, nullptr, nullptr, &tensor), OG_ERROR_INVALID_ARGUMENT,
               "there is no og_dtype 99");
  CHECK_STATUS(og_tensor_create(OG_F32, 2, negative.data(), nullptr, &tensor),
               OG_ERROR_INVALID_ARGUMENT, "the shape [2, -3] has a negative size");
  CHECK_STATUS(og_tensor_create(OG_F32, 3, huge.data(), nullptr, &tensor),
               OG_ERROR_INVALID_ARGUMENT, "has too many elements");
}

TEST_CASE("a device that does not exist is refused") {
  og_context* context = nullptr;
  CHECK(og_device_count(OG_DEVICE_CPU) == 1);
  CHECK(og_device_count(7) == 0);
  CHECK_STATUS(og_context_create(7, 0, &context), OG_ERROR_INVALID_ARGUMENT, "no og_device 7");
  CHECK_STATUS(og_context_create(OG_DEVICE_CPU, 1, &context), OG_ERROR_INVALID_ARGUMENT,
               "the index of the CPU is 0, not 1");
  const int gpus = og_device_count(OG_DEVICE_CUDA);
  CHECK_STATUS(og_context_create(OG_DEVICE_CUDA, gpus, &context),
               gpus > 0 ? OG_ERROR_INVALID_ARGUMENT : OG_ERROR_BACKEND,
               gpus > 0 ? "there is no GPU with index" : "NVIDIA driver");
}

TEST_CASE("too much memory has a status of its own") {
  const ContextHandle cpu = owned(og_context_release, og_context_create, OG_DEVICE_CPU, 0);
  void* memory = &memory;
  CHECK_STATUS(og_memory_allocate(cpu.get(), std::size_t{1} << 60, &memory), OG_ERROR_OUT_OF_MEMORY,
               "bytes of host memory");
  CHECK(memory == nullptr);
}

}  // namespace
}  // namespace og::test
