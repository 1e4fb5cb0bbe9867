/* The first phase of RoiAlign, which is the same on the CPU and on a GPU: one box of a 6 x 6 image,
 * pooled into 3 x 3 bins. */
#ifndef ROI_ALIGN_PLAN_H
#define ROI_ALIGN_PLAN_H

#include "check.h"

/* Side by side, so that they reach a GPU in one copy. */
typedef struct tensors {
  float x[6 * 6];
  float box[4];
  float y[3 * 3];
  int32_t batch[1];
} tensors;

static inline tensors example_tensors(void) {
  tensors made = {.box = {-2, -2, 22, 22}, .batch = {0}};
  for (int i = 0; i < 6 * 6; ++i) made.x[i] = (float)(i + 1);
  return made;
}

static inline og_plan* plan_roi_align(const og_context* context) {
  og_op* op = NULL;
  check(og_op_builtin("roi_align", &op));

  og_tensor* x = NULL;
  og_tensor* boxes = NULL;
  og_tensor* batch = NULL;
  check(og_tensor_create(OG_F32, 4, (const int64_t[]){1, 1, 6, 6}, NULL, &x));
  check(og_tensor_create(OG_F32, 2, (const int64_t[]){1, 4}, NULL, &boxes));
  check(og_tensor_create(OG_I32, 1, (const int64_t[]){1}, NULL, &batch));
  const og_attribute attributes[] = {{"out_h", {.type = OG_TYPE_INT, .integer = 3}},
                                     {"out_w", {.type = OG_TYPE_INT, .integer = 3}},
                                     {"spatial_scale", {.type = OG_TYPE_REAL, .real = 0.25}}};
  const og_call call = {.struct_size = sizeof(og_call),
                        .input_count = 3,
                        .inputs = (const og_tensor*[]){x, boxes, batch},
                        .attribute_count = 3,
                        .attributes = attributes};
  og_plan* plan = NULL;
  check(og_plan_create(context, op, &call, &plan));

  /* The plan has what it needs of these. */
  og_tensor_release(batch);
  og_tensor_release(boxes);
  og_tensor_release(x);
  og_op_release(op);
  return plan;
}

/* The second phase. `on` is on the plan's device, so only its members' addresses are taken. */
static inline void run_roi_align(const og_plan* plan, tensors* on, void* workspace, void* stream) {
  const void* inputs[] = {on->x, on->box, on->batch};
  void* outputs[] = {on->y};
  check(og_plan_run(plan, inputs, outputs, NULL, workspace, stream));
}

#endif
