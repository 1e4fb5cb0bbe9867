/* An op of one's own, and its gradient. Usage: springs ../springs.og */
#include "check.h"

enum { kPoints = 3, kAxes = 2, kSprings = 2, kLongestSource = 4096 };

static og_op* load(const char* path) {
  char source[kLongestSource];
  FILE* file = fopen(path, "rb");
  if (file == NULL) {
    perror(path);
    exit(EXIT_FAILURE);
  }
  const size_t size = fread(source, 1, sizeof source, file);
  fclose(file);
  og_op* op = NULL;
  check(og_op_compile(source, size, NULL, &op));
  return op;
}

/* Plans an op and runs it once. A program that runs it often would keep the plan. */
static void run(const og_op* op, size_t input_count, const og_tensor* const* descriptions,
                const void* const* inputs, void* const* outputs) {
  const og_attribute rest = {"rest", {.type = OG_TYPE_REAL, .real = 2}};
  const og_call call = {.struct_size = sizeof(og_call),
                        .input_count = input_count,
                        .inputs = descriptions,
                        .attribute_count = 1,
                        .attributes = &rest};
  og_context* cpu = NULL;
  og_plan* plan = NULL;
  void* workspace = NULL;
  check(og_context_create(OG_DEVICE_CPU, 0, &cpu));
  check(og_plan_create(cpu, op, &call, &plan));
  check(og_memory_allocate(cpu, og_plan_workspace_size(plan), &workspace));
  check(og_plan_run(plan, inputs, outputs, NULL, workspace, NULL));
  check(og_memory_release(cpu, workspace));
  og_plan_release(plan);
  og_context_release(cpu);
}

int main(int argc, char** argv) {
  og_op* springs = load(argc > 1 ? argv[1] : "springs.og");
  og_op* gradient = NULL;
  check(og_op_vjp(springs, (const char*[]){"x"}, 1, &gradient));

  /* The gradient takes the op's inputs, and then a cotangent for each real output. */
  og_tensor* described[4];
  check(og_tensor_create(OG_F32, 2, (const int64_t[]){kPoints, kAxes}, NULL, &described[0]));
  check(og_tensor_create(OG_I32, 2, (const int64_t[]){kSprings, 2}, NULL, &described[1]));
  check(og_tensor_create(OG_F32, 1, (const int64_t[]){kSprings}, NULL, &described[2]));
  check(og_tensor_create(OG_F32, 0, NULL, NULL, &described[3]));
  const og_tensor* const* descriptions = (const og_tensor* const*)described;

  const float x[kPoints * kAxes] = {0, 0, 3, 4, 3, 0};
  const int32_t ends[kSprings * 2] = {0, 1, 1, 2};
  const float d_length[kSprings] = {0, 0};
  const float d_energy = 1;
  const void* inputs[] = {x, ends, d_length, &d_energy};
  float length[kSprings];
  float energy = 0;
  float d_x[kPoints * kAxes];
  run(springs, 2, descriptions, inputs, (void*[]){length, &energy});
  run(gradient, 4, descriptions, inputs, (void*[]){d_x});
  print("length", length, kSprings);
  print("energy", &energy, 1);
  print("d_x", d_x, sizeof d_x / sizeof *d_x);

  for (int i = 0; i < 4; ++i) og_tensor_release(described[i]);
  og_op_release(gradient);
  og_op_release(springs);
  return EXIT_SUCCESS;
}
