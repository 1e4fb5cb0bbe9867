/* opgraft: differentiable CPU and GPU kernels from a few lines of text.
 *
 * The comments use this op as their example:
 *
 *   op pool(x[..., C], edges[L + 1]: int; gain = 0.5, groups: int) -> y[..., C // groups] { ... }
 *
 * `x` and `edges` are its inputs, and `y` its output. `C` and `L` are its sizes, which the shapes
 * of the inputs determine. `gain` and `groups` are its attributes: scalars that are passed by
 * value. "Real" means floating-point. A `...` stands for any number of leading (batch) dimensions,
 * which broadcast as in NumPy.
 *
 * og_op_compile or og_op_builtin gives an op, and og_op_vjp its gradient, as another op. og_op_run
 * runs either on arrays; docs/c.md has a whole program. To bring your own scratch memory, or to
 * capture a CUDA graph, take two steps instead:
 *
 *   1. og_plan_create fixes the device, the tensors' types, shapes and strides, and the int, bool
 *      and choice attributes. It is the step that may run a compiler.
 *   2. og_plan_run runs the plan on buffers, as often as you like.
 *
 * These rules hold unless a function says otherwise.
 *
 * Errors     A function that can fail returns an og_status, and og_last_error says why. A call
 *            that fails sets the handle or text that it would have returned to NULL, and harms no
 *            existing handle.
 *            The library never aborts, and prints only if OPGRAFT_LOG asks it to.
 * Ownership  The library copies what it keeps of your arguments. A handle that it gives is yours
 *            to release, once, on any thread and in any order: a plan outlives its op and its
 *            context. Releasing NULL does nothing, and releasing never calls the GPU's driver. A
 *            const pointer that it gives is borrowed, and lasts as long as the handle it came from.
 * Null       No pointer may be NULL, except an array whose count is 0. A function that returns no
 *            status, such as og_tensor_rank, returns 0 or NULL if its handle is NULL.
 * Threads    Any thread may call any function at any time. Handles are immutable, so any number of
 *            threads may use one at once, until it is released. A forked child may go on using
 *            the CPU, and a process may exit without releasing anything.
 * Cost       A function takes microseconds at most.
 * Text       Strings are UTF-8 and end with a zero byte.
 * Growth     Later versions add functions, enumerators, and fields at the end of those structs
 *            that say so. They change nothing that is here. Expect values that you do not know.
 */
#ifndef OPGRAFT_H
#define OPGRAFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* NOLINTBEGIN: this is C, which the checks for C++ do not fit. */

/* ---- The library ---------------------------------------------------------------------------- */

enum { OG_VERSION = 2 };

/* The library's OG_VERSION, which rises with each addition. If og_version() >= OG_VERSION, the
 * library has everything that this header declares. */
int32_t og_version(void);

typedef int32_t og_status;
enum {
  OG_OK = 0,
  OG_ERROR_NULL_POINTER = 1,     /* A pointer that may not be NULL was. */
  OG_ERROR_INVALID_ARGUMENT = 2, /* An argument is wrong, or a call does not fit the op. */
  OG_ERROR_SOURCE = 3,           /* The text of an op is wrong. */
  OG_ERROR_RANGE = 4,            /* An op touched an element that does not exist. */
  OG_ERROR_BACKEND = 5,          /* A driver or a compiler failed or is missing. */
  OG_ERROR_OUT_OF_MEMORY = 6,    /* On the host or on the device. */
  OG_ERROR_INTERNAL = 7,         /* A bug in opgraft. */
  OG_ERROR_NAN = 8,              /* A call with `check_nan` made one. Since version 2. */
  OG_ERROR_CANCELLED = 9         /* A run was stopped before its end. Since version 2. */
};

/* The message of this thread's latest failure, or "". It lasts until the thread's next failure. */
const char* og_last_error(void);

/* The line and column of that failure in the op's source, if it was an OG_ERROR_SOURCE; otherwise
 * 0. Both count from 1, and columns count Unicode code points. */
int32_t og_last_error_line(void);
int32_t og_last_error_column(void);

/* Removes and returns the oldest warning, or NULL if there is none. Each warning is given once in
 * a process, to whichever thread asks first; ask after og_plan_create. The text lasts until
 * this thread asks again. */
const char* og_take_warning(void);

typedef int32_t og_counter;
enum {
  OG_COUNTER_COMPILES = 0,  /* Runs of NVRTC or of the host compiler. */
  OG_COUNTER_DISK_HITS = 1, /* Runs that the disk cache saved. */
  OG_COUNTER_LAUNCHES = 2   /* Kernels started. A run of the reference back end counts as one. */
};

/* A count for this process so far; 0 for an unknown counter. */
uint64_t og_counter_value(og_counter counter);

/* Adds a folder in which the whole process looks for NVRTC, such as one that a package manager
 * filled. The order is: the file that OPGRAFT_NVRTC names, a copy that the process has loaded,
 * these folders, the loader's path, and the usual folders of a CUDA toolkit. A folder that does not
 * exist is ignored. Once NVRTC has been loaded, this has no effect. */
og_status og_nvrtc_add_folder(const char* folder);

typedef int32_t og_part;
enum {
  OG_PART_DRIVER = 0,
  OG_PART_GPUS = 1,
  OG_PART_NVRTC = 2,
  OG_PART_HOST_COMPILER = 3,
  OG_PART_CACHE = 4
};

/* Describes one thing that the library depends on, as `opgraft doctor` prints it: for
 * OG_PART_GPUS, say, a line for each GPU. The wording may change. If the part is missing or
 * unusable, it fails with OG_ERROR_BACKEND, and og_last_error says how to mend that.
 * Release the text with og_text_release. Cost: it may start the driver, or run the compiler. */
og_status og_describe(og_part part, char** text);

/* Removes the kernels in the disk cache, and nothing else in its folder. No running process is
 * harmed. Cost: that of deleting the files. */
og_status og_cache_clear(void);

/* Frees text that the library returned through a `char**`. It does nothing with NULL. */
void og_text_release(char* text);

/* ---- Ops ------------------------------------------------------------------------------------ */

typedef struct og_op og_op;

/* Reads and checks `size` bytes of source, which need no final zero. `name` picks one of several
 * ops, and may be NULL if there is just one. No kernel is made yet. Cost: about a millisecond. */
og_status og_op_compile(const char* source, size_t size, const char* name, og_op** op);

/* As og_op_compile, for source that was read from the file `path`. Its imports are then found from
 * that file's folder, where og_op_compile starts from the working folder. The op holds all that it
 * imported. An error in an imported file names that file, and has its line. Since version 2. */
og_status og_op_compile_from(const char* source, size_t size, const char* path, const char* name,
                             og_op** op);

/* An op of the catalogue. Cost: as og_op_compile. */
og_status og_op_builtin(const char* name, og_op** op);

/* The names in the catalogue, from index 0; NULL past the last. They are static strings. */
const char* og_builtin_name(size_t index);

/* Each of these derives a new op with the same attributes. `names` holds `count` names of inputs.
 * The derived op names its own inputs and outputs, so match them by position. Cost: milliseconds.
 *
 * og_op_vjp    Reverse mode. It takes the inputs, the op's int and bool outputs, and a cotangent
 *              (the gradient of the loss) for each real output. It gives a gradient for each input
 *              named.
 * og_op_jvp    Forward mode. It takes the inputs, the op's int and bool outputs, and a tangent for
 *              each input named. It gives a tangent for each real output.
 * og_op_batch  The op over a batch, as `vmap` needs. Each input named, and every output, gains an
 *              axis, which comes first after any `...`: x[..., C] becomes x[..., B, C]. If an
 *              output is `sum like x` and `x` has a `...`, then `x` must be named; if the whole
 *              batch shares that `x`, give its new axis a stride of 0.
 *
 * For f(x, w) -> y, at: int, and the one name "w":
 *
 *   vjp   (x, w, at, cotangent of y) -> gradient of w
 *   jvp   (x, w, at, tangent of w)   -> tangent of y
 *
 * For these two, NULL `names` stand for every real input. */
og_status og_op_vjp(const og_op* op, const char* const* names, size_t count, og_op** derived);
og_status og_op_jvp(const og_op* op, const char* const* names, size_t count, og_op** derived);
og_status og_op_batch(const og_op* op, const char* const* names, size_t count, og_op** derived);

/* An op with the same inputs, which gives the outputs of `op` and then, for each input named, the
 * gradient of the sum of its real outputs. The two share their work. NULL `names` stand for every
 * real input. Cost: milliseconds. Since version 2. */
og_status og_op_value_and_grad(const og_op* op, const char* const* names, size_t count,
                               og_op** derived);

/* The op and its vjp, as a pair that does less work twice. The first gives the outputs of `op`, and
 * then the values that are kept for the gradient, of which there may be none. The second takes the
 * inputs of the vjp, and then those values. Give both the same `names`, where NULL stands for every
 * real input. The derivatives of the second are those of the vjp: they compute the kept values
 * again, so they may read any input that the vjp reads, and are zero in the kept values themselves.
 * Cost: milliseconds. Since version 2. */
og_status og_op_keeping(const og_op* op, const char* const* names, size_t count, og_op** derived);
og_status og_op_resume(const og_op* op, const char* const* names, size_t count, og_op** derived);

/* Whether a call of `op` whose gradient will be taken should run `keeping`, which og_op_keeping
 * made of it. It should not if nothing is kept; in deterministic mode, where outputs must have the
 * same bits with and without a gradient; or if `op` is prepared or in a bundle and `keeping` is
 * not, so that it would have to be compiled. Cost: under a microsecond. Since version 2. */
int32_t og_op_should_keep(const og_op* op, const og_op* keeping, int32_t deterministic);

/* The op with the same inputs and only the `count` outputs named, in that order. Differentiate this
 * if the loss does not use some output. Passing zeros as that output's cotangent is not the same:
 * they are multiplied by its derivative, which for sqrt(x) at 0 is infinite, and that gives NaN.
 * Cost: milliseconds. Since version 2. */
og_status og_op_select(const og_op* op, const char* const* names, size_t count, og_op** derived);

/* The op for calls that leave out the `count` optional inputs named, such as `bias[C]?`. It takes
 * the other inputs, in their order. A call of `op` itself gives every input, optional or not.
 *
 * In an op from og_op_vjp, og_op_jvp or og_op_batch, the inputs that were named are no longer
 * optional, so leave inputs out first. Cost: milliseconds. Since version 2. */
og_status og_op_without(const og_op* op, const char* const* names, size_t count, og_op** derived);

/* The op for callers that count from 1, as Julia and Fortran do. It takes and gives each tensor of
 * the type `index` or `offsets` that way, and so do the ops derived from it. Its source is that of
 * `op`. Cost: microseconds. Since version 2. */
og_status og_op_one_based(const og_op* op, og_op** derived);

/* Ops that were derived from it, and its plans, go on working. */
void og_op_release(og_op* op);

/* Source that compiles to this op: the text that it came from or, for an op that is derived or
 * has imports, a printed form. Release it with og_text_release. Cost: up to milliseconds. */
og_status og_op_source(const og_op* op, char** source);

/* Text from which og_op_restore makes the same op, in any process and with any later version of
 * the library. It holds the original source with its imports, the op's name, and each derivation
 * (such as a vjp) that led from there to this op. Borrowed. */
const char* og_op_recipe(const og_op* op);

/* The op that og_op_recipe described. Cost: that of compiling it and of each derivation. */
og_status og_op_restore(const char* recipe, og_op** op);

/* The types of the language, and the type of an attribute that is one of several strings. */
typedef int32_t og_type;
enum { OG_TYPE_BOOL = 0, OG_TYPE_INT = 1, OG_TYPE_REAL = 2, OG_TYPE_CHOICE = 3 };

/* The value of an attribute. Only the field for its `type` counts. */
typedef struct og_value {
  og_type type;
  int64_t integer; /* An int; a bool as 0 or 1. */
  double real;
  const char* choice;
} og_value;

/* Only the library makes an og_signature or a struct whose name ends in _info. Later versions may
 * add fields at their ends, so read them through the pointers that it gives. */

typedef struct og_input_info {
  const char* name;
  og_type type;
  int32_t is_mapped;   /* It has a leading `...`. */
  int32_t is_read;     /* If 0, the op uses only its shape and type; its buffer may be NULL. */
  size_t rank;         /* Without the `...`: 1 for x[..., C]. */
  int32_t is_optional; /* It has a `?`, so og_op_without can leave it out. Since version 2. */
  int32_t is_kept;     /* It is a value from og_op_keeping. Since version 2. */
} og_input_info;

typedef struct og_output_info {
  const char* name;
  og_type type;
  /* Its shape as it is declared. og_op_infer gives numbers, and og_shapes_create formulas.
   *
   *   declaration             like         is_mapped   extents
   *   z like x                index of x   0           not used
   *   y[..., C // groups]     -1           1           {"C // groups"}
   *   n[L, 2]                 -1           0           {"L", "2"}
   *
   * `rank` counts the extents, which are text in the op language. */
  int32_t like;
  int32_t is_mapped;
  size_t rank;
  const char* const* extents;
  /* For a real output, the index of the input whose og_dtype it has. With -1 it has the type that
   * the op computes in: OG_F64 if any input is, and otherwise OG_F32. For an int or a bool it is
   * -1, unless the output updates that input. */
  int32_t dtype_of;

  /* The rest is since version 2. */
  int32_t dtype; /* The og_dtype that its declaration fixes, which makes `dtype_of` -1; else -1. */
  int32_t order_of; /* The input whose memory order it has if their ranks agree, or -1. */
  int32_t updates;  /* The input whose values it starts with, or -1. */
} og_output_info;

/* Where a named size gets its value: take the length of one axis of one input, and subtract
 * `excess`. In `pool`, L comes from edges[L + 1], so it has input 1, axis 0 and excess 1: 11 edges
 * give L = 10. Axes are counted after the `...`, so C has input 0, axis 0 and excess 0. */
typedef struct og_size_info {
  const char* name;
  size_t input;
  size_t axis;
  int64_t excess;
} og_size_info;

typedef struct og_attribute_info {
  const char* name;
  og_type type;
  const og_value* default_value; /* NULL if it has none. */
  size_t choice_count;
  const char* const* choices;
  /* A tuple such as `stride[2] = 1` is listed as its members, `stride[0]` and `stride[1]`, one
   * after the other. For those this is "stride", and otherwise NULL. A call may give that name one
   * value, for all the members. Since version 2. */
  const char* tuple;
} og_attribute_info;

typedef struct og_signature {
  const char* name;
  size_t input_count;
  const og_input_info* const* inputs;
  size_t output_count;
  const og_output_info* const* outputs;
  size_t attribute_count;
  const og_attribute_info* const* attributes;
  size_t size_count;
  const og_size_info* const* sizes;
  /* The comment just above the op in its source, or "". A derived op has none. Since version 2. */
  const char* comment;
} og_signature;

/* Borrowed, with all that it points to. */
const og_signature* og_op_signature(const og_op* op);

/* ---- Tensors -------------------------------------------------------------------------------- */

typedef int32_t og_dtype;
enum {
  OG_BOOL = 0, /* One byte, 0 or 1. */
  OG_I8 = 1,
  OG_U8 = 2,
  OG_I16 = 3,
  OG_U16 = 4,
  OG_I32 = 5,
  OG_U32 = 6,
  OG_I64 = 7,
  OG_U64 = 8,
  OG_F16 = 9,
  OG_BF16 = 10,
  OG_F32 = 11,
  OG_F64 = 12
};

/* "bool", "i8", "bf16" and so on, as static strings; NULL for an unknown type. */
const char* og_dtype_name(og_dtype dtype);

/* The bytes in one element; 0 for an unknown type. */
size_t og_dtype_size(og_dtype dtype);

/* The description of a tensor. It has no data and belongs to no device. */
typedef struct og_tensor og_tensor;

/* The length of an input's axis that is known only at run time: the `?` of "f32[?, 3]". It stands
 * for the length that the other axes imply or, if they imply none, for any from 0 to 2^31 - 1. Only
 * og_op_prepare, og_op_write_c, og_op_emit and the two og_op_explain take such a call, and
 * og_op_infer, whose outputs then have such axes too. Since version 2. */
enum { OG_ANY_LENGTH = -2147483647 };

/* `shape` and `strides` hold `rank` numbers each. Strides count elements, and an input's may be
 * zero or negative. NULL strides mean dense and row-major, and OG_ANY_LENGTH needs those. */
og_status og_tensor_create(og_dtype dtype, size_t rank, const int64_t* shape,
                           const int64_t* strides, og_tensor** tensor);

/* Do not release a tensor from og_plan_output, which belongs to its plan. */
void og_tensor_release(og_tensor* tensor);

/* The values that it was created with. */
og_dtype og_tensor_dtype(const og_tensor* tensor);
size_t og_tensor_rank(const og_tensor* tensor);

/* One number for each axis. Borrowed. They may be NULL if the rank is 0. */
const int64_t* og_tensor_shape(const og_tensor* tensor);
const int64_t* og_tensor_strides(const og_tensor* tensor);

/* Whether two tensors, with element 0 at these addresses, share a byte. It reads no memory.
 * Since version 2. */
int32_t og_tensors_overlap(const og_tensor* a, const void* a_address, const og_tensor* b,
                           const void* b_address);

/* ---- Calls ---------------------------------------------------------------------------------- */

/* An int may be given for a real attribute. Otherwise the type must be the attribute's. */
typedef struct og_attribute {
  const char* name;
  og_value value;
} og_attribute;

typedef int32_t og_backend;
enum {
  /* Compiled, unless the environment has OPGRAFT_BACKEND=reference. On a CPU with no C compiler it
   * falls back on the interpreter, with a warning. */
  OG_BACKEND_DEFAULT = 0,
  OG_BACKEND_COMPILED = 1,
  /* A slow, plain interpreter. On a GPU it copies through the host, and waits for the stream. */
  OG_BACKEND_REFERENCE = 2
};

/* How a sum of products runs on a GPU's tensor cores. Since version 2. */
typedef int32_t og_precision;
enum {
  /* A factor that is held in f32 goes in as two parts, so that no result is visibly less accurate
   * than without tensor cores. */
  OG_PRECISION_FULL = 0,
  /* It is rounded once: to the other factor's half type if the op's results are halves, and else to
   * TF32. Kernels that were compiled ahead for full precision serve such a call too. */
  OG_PRECISION_FAST = 1
};

/* Everything about a call except its data. Later versions may add fields, and zero is every field's
 * default, so start from `og_call call = {sizeof call};`. */
typedef struct og_call {
  size_t struct_size;

  size_t input_count;
  const og_tensor* const* inputs;

  /* Leave `output_count` 0 to have every output inferred. An inferred output is dense: one that is
   * `like x` has its axes in the same memory order as x if their ranks agree, and any other is
   * row-major. Ints are OG_I64, unless the output fixes its format or updates an input; such an int
   * must have that type.
   *
   * To choose an output's strides or type, give one entry for each output, with NULL for those to
   * infer. The shape must be the inferred one, and no two elements may share an address. A real may
   * have any real type, and an int may be OG_I32, in which case larger values wrap. */
  size_t output_count;
  const og_tensor* const* outputs;

  /* In any order. One that has a default may be left out. So may any real one, if each
   * og_plan_run gives it. */
  size_t attribute_count;
  const og_attribute* attributes;

  og_backend backend;
  /* If not 0, runs on the same data give the same bits. On a GPU, a scatter such as
   * `y[at[i]] += x[i]` then adds in fixed point. That is slower and takes more workspace, and its
   * rounding error is relative to the largest term of the whole tensor. */
  int32_t deterministic;

  /* NULL, or for each of the op's outputs the index of an input that it overwrites, or -1. Such an
   * output has that input's type, shape and strides, and each run gives both one address. The
   * result is as if the input had been read first; the plan copies it to its workspace only if it
   * has to. An output that overwrites the input that it `updates` touches only what it writes.
   * Since version 2. */
  const int32_t* overwrites;
  /* If not 0, the interpreter runs the call whatever `backend` says, and a run fails with
   * OG_ERROR_NAN at the first operation that makes a NaN which is then used. Since version 2. */
  int32_t check_nan;
  og_precision precision; /* Since version 2. */
} og_call;

/* Checks a call and describes its outputs, with no device and no compiler. `outputs` has room for
 * `count` handles, which must be the op's number of outputs. Release each with
 * og_tensor_release. Cost: up to tens of microseconds. */
og_status og_op_infer(const og_op* op, const og_call* call, og_tensor** outputs, size_t count);

/* The generated source for a call. `target` is "cpu", a level of processor such as "x86-64-v3", or
 * a GPU architecture such as "sm_90", which need no device or compiler, or "cuda" for the first
 * GPU. Release the text with og_text_release. Cost: milliseconds; for "cuda", also that of
 * og_context_create. */
og_status og_op_emit(const og_op* op, const og_call* call, const char* target, char** text);

/* As og_op_emit, but a report for people: the kernels, how each write is done, the bytes moved
 * and, where NVRTC is installed, each GPU kernel's registers and spills. Its wording may change.
 * Cost: a run of NVRTC, unless the disk cache has the result. */
og_status og_op_explain(const og_op* op, const og_call* call, const char* target, char** text);

/* As og_op_emit, but the op as each pass of the compiler leaves it, for people who work on the
 * compiler. Its wording may change. Since version 2. */
og_status og_op_explain_passes(const og_op* op, const og_call* call, const char* target,
                               char** text);

/* ---- Sharding ------------------------------------------------------------------------------- */

/* One way to cut a call into calls of the same op on pieces of its tensors, which may then run on
 * different devices. The pieces may have any lengths, and each may be cut again in another way. All
 * of this section is since version 2. */
enum {
  OG_CUT_WHOLE = -1, /* Each piece takes all of this input, or gives all of this output. */
  OG_CUT_SUM = -2    /* This output is the sum of what the pieces give. */
};

typedef struct og_cut_info {
  const char* size; /* The size that is cut, or "..." for a leading dimension. */
  /* For each tensor, one of the two values above, or the axis along which it is cut. Axes count the
   * leading dimensions too. */
  const int32_t* input_axes;
  const int32_t* output_axes;
} og_cut_info;

typedef struct og_cuts og_cuts;

/* Finds every way to cut `call`. Cost: up to milliseconds. */
og_status og_cuts_create(const og_op* op, const og_call* call, og_cuts** cuts);
void og_cuts_release(og_cuts* cuts);

/* NULL past the last. Borrowed, with all that it points to. */
const og_cut_info* og_cuts_get(const og_cuts* cuts, size_t index);

/* ---- Shapes with unknown sizes -------------------------------------------------------------- */

/* A framework that traces a program may know an input's rank but not its sizes, and og_op_infer
 * needs numbers. These functions give each extent of each output as an expression tree instead,
 * which a binding evaluates on its framework's symbols. For `pool` with an x of rank 2, y has
 *
 *   extents[0]   AXIS(input 0, axis 0)
 *   extents[1]   FLOOR_DIVIDE(AXIS(input 0, axis 1), ATTRIBUTE("groups"))
 *
 * A binding must handle the three kinds of leaf. For any other node it may work on symbols, or make
 * the operands concrete and call og_extent_evaluate, as it must for a kind that it does not know.
 * All of this section is since version 2. */

typedef int32_t og_extent_kind;
enum {
  OG_EXTENT_CONSTANT = 0,  /* A leaf: the field `constant`. */
  OG_EXTENT_AXIS = 1,      /* A leaf: the length of `axis` of `input`. */
  OG_EXTENT_ATTRIBUTE = 2, /* A leaf: the value of the int attribute named `attribute`. */
  OG_EXTENT_OPAQUE = 3,    /* Only og_extent_evaluate can compute it, as for `int(N * 1.5)`. */

  /* The operands of the rest are a, b and c. */
  OG_EXTENT_BROADCAST = 4,    /* a == 1 ? b : a. In a valid call they are equal, or one is 1. */
  OG_EXTENT_SELECT = 5,       /* a ? b : c. Evaluate only the side that is taken. */
  OG_EXTENT_ADD = 6,          /* a + b */
  OG_EXTENT_SUBTRACT = 7,     /* a - b */
  OG_EXTENT_MULTIPLY = 8,     /* a * b */
  OG_EXTENT_FLOOR_DIVIDE = 9, /* a / b, rounded down; 0 if b is 0. */
  OG_EXTENT_MODULO = 10,      /* The remainder of that, with the sign of b; 0 if b is 0. */
  OG_EXTENT_MIN = 11,
  OG_EXTENT_MAX = 12,
  OG_EXTENT_LESS = 13,        /* a < b, as 0 or 1. */
  OG_EXTENT_EQUAL = 14,       /* a == b, as 0 or 1. */
  OG_EXTENT_SHIFT_LEFT = 15,  /* a << b. A count outside 0..63 shifts every bit out. */
  OG_EXTENT_SHIFT_RIGHT = 16, /* a >> b, likewise, keeping the sign. */
  OG_EXTENT_BIT_AND = 17,
  OG_EXTENT_BIT_OR = 18,
  OG_EXTENT_BIT_XOR = 19
};

/* A node of a tree. Several may share an operand, so remember each node's value by its address. */
typedef struct og_extent_info {
  og_extent_kind kind;
  int64_t constant;
  size_t input;
  size_t axis; /* In the input's whole shape, leading dimensions included. */
  const char* attribute;
  size_t operand_count;
  const struct og_extent_info* const* operands;
} og_extent_info;

typedef struct og_shape_info {
  og_dtype dtype;
  size_t rank; /* Leading dimensions included. */
  const og_extent_info* const* extents;
} og_shape_info;

typedef struct og_shapes og_shapes;

/* Of `call` it reads only the types and ranks of the inputs, and the attributes. Each attribute
 * that is given as an int becomes a leaf, so pass any number for an unknown size or int. Nothing
 * that depends on sizes is checked; og_plan_create does that. Cost: as og_op_infer. */
og_status og_shapes_create(const og_op* op, const og_call* call, og_shapes** shapes);

void og_shapes_release(og_shapes* shapes);

/* The type and shape of an output; NULL past the last. Borrowed, with all that it points to. */
const og_shape_info* og_shapes_output(const og_shapes* shapes, size_t index);

/* The value of a node that is not a leaf, exactly as a run would compute it. `extent` is a pointer
 * that the library gave, not a copy, and `operands` holds a value for each of its operands. It
 * fails if the value overflows, or if it is an output's extent and is negative. */
og_status og_extent_evaluate(const og_extent_info* extent, const int64_t* operands, int64_t* value);

/* ---- Devices -------------------------------------------------------------------------------- */

typedef int32_t og_device;
enum { OG_DEVICE_CPU = 0, OG_DEVICE_CUDA = 1 };

/* How many devices of a kind can be used: 1 for the CPU, and 0 for CUDA without a working driver,
 * in which case og_context_create says what is wrong. Cost: the first question about CUDA starts
 * the driver, which can take a second, and after which a forked child cannot use a GPU. */
int32_t og_device_count(og_device device);

/* The index, for og_context_create, of the GPU that holds `memory`. Use it if a framework numbers
 * its GPUs differently from the driver, as TensorFlow does when some are hidden. It fails with
 * OG_ERROR_BACKEND if no GPU holds it. Cost: as og_device_count. Since version 2. */
og_status og_gpu_holding(const void* memory, int32_t* index);

/* A device to run on. All handles to one device stand for the same thing.
 *
 * On a GPU, work goes to the calling thread's current CUDA context if that is on this GPU; it may
 * be a green context, which owns a share of the GPU. Otherwise it goes to the primary context,
 * which the CUDA runtime and the frameworks use too. So the caller's memory and streams work here.
 * Plans and memory from this library stay valid if the caller destroys its own CUDA context, and no
 * function changes which one is current. */
typedef struct og_context og_context;

/* `index` counts from 0. Cost: up to a second for the first handle to a GPU. */
og_status og_context_create(og_device device, int32_t index, og_context** context);

/* The device stays open for the rest of the process, with its memory and its kernels. */
void og_context_release(og_context* context);

/* Waits for the work of every thread and library in the GPU's primary context, in its green
 * contexts, and in the current context if that is on this GPU. Then it fails with OG_ERROR_RANGE
 * if a kernel has indexed out of range. A GPU remembers only the first such error, and reports it
 * once, to whichever thread asks first. On the CPU there is nothing to wait for or to report. */
og_status og_context_synchronize(const og_context* context);

/* Memory on the context's device, for callers with no allocator of their own. It is not cleared,
 * and is aligned for any use here. 0 bytes give NULL. It is yours until og_memory_release.
 * Cost: that of malloc or cudaMalloc. */
og_status og_memory_allocate(const og_context* context, size_t bytes, void** memory);

/* `context` is for the device that the memory came from, and `memory` may be NULL. Unlike the
 * release of a handle, this calls the driver. Cost: that of free or cudaFree, which may wait for
 * the GPU. */
og_status og_memory_release(const og_context* context, void* memory);

/* Copies between two places that do not overlap, each on the host or on the context's device. The
 * copy follows the work already on `stream`, which is as for og_plan_run, and is complete on
 * return, so a graph cannot capture it. Cost: that of the wait and of the bytes. */
og_status og_memory_copy(const og_context* context, void* to, const void* from, size_t bytes,
                         void* stream);

/* ---- Plans ---------------------------------------------------------------------------------- */

typedef struct og_plan og_plan;

/* Checks the call, infers its outputs, and finds kernels for it. Cost: tens of microseconds if
 * this process has kernels that fit; milliseconds if the disk cache has; else a compile, which
 * takes tenths of a second. Threads that need new kernels for one op and device take turns, so no
 * kernel is compiled twice. Kernels stay loaded for the rest of the process. It may fail with
 * OG_ERROR_RANGE if the sizes alone show an index to be out of range, as x[3] is if x has 2
 * elements. */
og_status og_plan_create(const og_context* context, const og_op* op, const og_call* call,
                         og_plan** plan);

/* Work that the plan has started on a GPU, or that a graph has captured, is not affected. */
void og_plan_release(og_plan* plan);

/* The description of an output; NULL past the last. Borrowed. */
const og_tensor* og_plan_output(const og_plan* plan, size_t index);

/* The bytes of scratch memory that a run needs. */
size_t og_plan_workspace_size(const og_plan* plan);

/* Runs a plan. All memory is on the plan's device.
 *
 * inputs, outputs  The address of element 0 of each tensor, in the op's order: a multiple of the
 *                  element's size, and fastest if a multiple of 16. It may be NULL for a tensor
 *                  with no elements, and for an input that is not read. Outputs need no clearing.
 *                  One that shares memory with another buffer is refused, unless the call says that
 *                  it overwrites that input.
 * reals            A value for each real attribute, in the op's order. With NULL, each has the
 *                  value in the plan's og_call, or else its default. A `require` that names a real
 *                  attribute is checked here, on every run.
 * workspace        og_plan_workspace_size bytes at a multiple of 16, which no other run is using;
 *                  NULL if that size is 0. It needs no clearing.
 * stream           A CUstream or cudaStream_t, or NULL for the default stream. The CPU ignores it.
 *
 * On the CPU the outputs are complete on return, and an access out of range is this call's
 * OG_ERROR_RANGE. On a GPU the work is only queued, so such an access is reported later: by
 * og_context_synchronize, or by the first og_plan_run on that GPU after it happened. That run waits
 * for the device, returns the error, and does none of its own work. With OPGRAFT_SYNC=1 each run
 * waits for its stream and reports its own errors. While a CUDA graph is being captured, a run
 * neither waits nor reports such errors.
 *
 * The memory stays yours, and must last until the work is complete. Any number of threads may run
 * one plan at once, each with its own outputs and workspace. On the CPU a large run shares its work
 * with the library's thread pool, unless another run is using the pool.
 *
 * Cost: on a GPU, little more than the launches. It does not allocate, wait or compile, so a CUDA
 * graph can capture it. The exception is the first run on a GPU with a buffer that is not at a
 * multiple of 16, which may compile. */
og_status og_plan_run(const og_plan* plan, const void* const* inputs, void* const* outputs,
                      const double* reals, void* workspace, void* stream);

/* As og_plan_run, with two more settings for the CPU. A GPU ignores both. Since version 2.
 *
 * The run uses at most `threads`, the caller's included, unless OPGRAFT_NUM_THREADS is set. 0
 * stands for no setting. No result depends on it.
 *
 * Unless `cancel` is NULL, the run stops soon after `*cancel` is not 0, and fails with
 * OG_ERROR_CANCELLED. Its outputs then hold anything, and so does an input that one overwrites. Any
 * thread or signal handler may set the flag, but none may clear it until the run has returned. A
 * loop whose bound comes from data runs to its end first, unless it is a scan. */
og_status og_plan_run_with(const og_plan* plan, const void* const* inputs, void* const* outputs,
                           const double* reals, void* workspace, void* stream, int32_t threads,
                           const volatile int32_t* cancel);

/* As og_plan_run_with and no flag, for a foreign function interface in which each argument costs
 * time. `arguments` is an array of 8-byte items, at a multiple of 8:
 *
 *   a pointer for each input, a pointer for each output, a double for each real attribute,
 *   the workspace, the stream, and the number of threads as an int64_t
 *
 * For `pool` that is x, edges, y, gain, workspace, stream, threads. Since version 2. */
og_status og_plan_run_packed(const og_plan* plan, const void* arguments);

/* As og_plan_run_packed, for an interpreter that handles Ctrl-C only between calls. A SIGINT during
 * the run goes to the process's handler as usual, and then cancels the run. Nothing does if there
 * is no handler, or if another thread is in this function. Cost: three more system calls, so use it
 * only if og_plan_is_lengthy. Since version 2. */
og_status og_plan_run_interruptible(const og_plan* plan, const void* arguments);

/* Whether a run may keep its caller waiting for more than some milliseconds. Since version 2. */
int32_t og_plan_is_lengthy(const og_plan* plan);

/* As og_plan_run, but `inputs` and `outputs` are in host memory whatever the plan's device, and
 * the library finds the workspace. For a GPU it copies the inputs there, runs on the default
 * stream, waits as og_context_synchronize does, and copies the outputs back. For the CPU it copies
 * nothing. Either way the outputs are complete on return, and an access out of range is this call's
 * OG_ERROR_RANGE.
 *
 * A strided tensor is copied whole, from its first byte to its last. The gaps in an output keep
 * their values, but nothing else may write to them during the call.
 *
 * Cost: that of the allocations, the copies and the run. Since version 2. */
og_status og_plan_run_on_host(const og_plan* plan, const void* const* inputs, void* const* outputs,
                              const double* reals);

/* ---- Running in one call -------------------------------------------------------------------- */

/* A tensor with its memory. The rest is as for og_tensor_create and og_plan_run. All of this
 * section is since version 2. */
typedef struct og_array {
  void* data;
  og_dtype dtype;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides; /* NULL for dense and row-major. */
} og_array;

/* Later versions may add fields, and zero is every field's default, so start from
 * `og_run_options options = {sizeof options};`. */
typedef struct og_run_options {
  size_t struct_size;

  /* As in og_call. */
  size_t attribute_count;
  const og_attribute* attributes;
  og_backend backend;
  int32_t deterministic;

  const og_context* context; /* NULL for the CPU. */
  void* stream;
  /* If not 0, the arrays are in host memory whatever the device, as for og_plan_run_on_host. */
  int32_t on_host;
  /* As for og_plan_run_with. */
  int32_t threads;
  const volatile int32_t* cancel;
  og_precision precision; /* As in og_call. */
} og_run_options;

/* Plans a call, finds it a workspace, and runs it. `options` may be NULL. An output at the address
 * of an input overwrites that input, as `overwrites` in og_call says.
 *
 * The op keeps the plans of its latest calls, and its largest workspace on the CPU, until it is
 * released. So a call like an earlier one allocates nothing, whatever its real attributes, unless
 * another thread has that workspace. On a GPU, a call that needs a workspace allocates one and
 * waits for its own work; og_plan_run does neither.
 *
 * Cost: as og_plan_run and a fraction of a microsecond; for a new call, also as og_plan_create. */
og_status og_op_run(const og_op* op, const og_array* inputs, size_t input_count,
                    const og_array* outputs, size_t output_count, const og_run_options* options);

/* ---- Compiling ahead ------------------------------------------------------------------------ */

/* The values that a size will take, from `smallest`, which is at least 0, to `largest`. All of this
 * section is since version 2. */
typedef struct og_range {
  /* A size such as "C", an int attribute, or "leading[0]" for the first leading dimension. */
  const char* name;
  int64_t smallest;
  int64_t largest;
} og_range;

/* Compiles kernels for every call that differs from `call` only in these `count` sizes, and in its
 * axes of OG_ANY_LENGTH. Planning or running any of those then meets no compile, but for a GPU's
 * misaligned buffers. The kernels are fastest near the sizes of `call`, which must lie in the
 * ranges. Axes keep their order in memory, so give lengths above 1 if that order is not row-major.
 *
 * It fails if the sizes decide together which loops are empty, as N and K do for y[N - K + 1],
 * unless the ranges settle that. Cost: that of a few compiles. */
og_status og_op_prepare(const og_context* context, const og_op* op, const og_call* call,
                        const og_range* ranges, size_t count);

/* A bundle is a file of compiled kernels, for machines that have no NVRTC and no C compiler. To
 * make one, record a run of the program and save that. */
typedef struct og_recording og_recording;

/* From now on, notes each call that any thread plans, prepares or runs with compiled kernels. */
og_status og_recording_start(og_recording** recording);

/* It notes no more. This is the one function that changes a handle, and any thread may call it. */
void og_recording_stop(og_recording* recording);

void og_recording_release(og_recording* recording);

/* Compiles the recorded calls for `count` targets, and writes them to the file `path`. Sizes that
 * were open stay open. A failure leaves an older file as it was.
 *
 * A target is a GPU architecture such as "sm_80", which also serves the later ones of its major
 * version, or a level of processor: "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4" or "aarch64".
 * It needs NVRTC or a C compiler for it (CC), but no such device. With no target, each call is
 * compiled for the kind of device that it ran on. Cost: a compile or two for each call and target.
 */
og_status og_recording_save(const og_recording* recording, const char* path,
                            const char* const* targets, size_t count);

/* Gives a bundle's kernels to all later plans of the process. A call that no bundle has is compiled
 * if it can be. If not, it fails with OG_ERROR_BACKEND and says what is missing, and is not
 * interpreted. Every later version of the library loads the bundles of this one.
 *
 * A BUNDLE IS CODE THAT WILL RUN. Load only one that you would trust as a shared library.
 *
 * It fails with OG_ERROR_INVALID_ARGUMENT if the bundle is damaged, and with OG_ERROR_BACKEND if it
 * cannot be read or no device here can run any of it. Cost: as og_op_restore for each op in it. If
 * it has nothing for this processor, also as og_device_count. */
og_status og_bundle_load(const char* path);

/* The same for the contents of such a file. */
og_status og_bundle_load_bytes(const void* bytes, size_t size);

/* One function of a file of standalone C. The tensors of its call are dense and row-major. */
typedef struct og_function {
  const char* name;
  const og_op* op;
  const og_call* call;
} og_function;

/* The text of `name`.h and `name`.c: plain functions that need neither this library nor a compiler
 * at run time. Their arguments are the tensors, the sizes that OG_ANY_LENGTH left open, the int
 * attributes that set no size, and the real attributes. `target` is "cpu" or a level of processor.
 * It sets only the width of vectors, and the code runs on any. Release both with og_text_release.
 * Cost: up to a second. */
og_status og_op_write_c(const char* name, const og_function* functions, size_t count,
                        const char* target, char** header, char** source);

/* ---- Tuning --------------------------------------------------------------------------------- */

/* Takes a line of text for people, on the thread of the run. It may not run ops. If it returns
 * anything but 0, that run fails with OG_ERROR_CANCELLED. All of this section is since version 2.
 */
typedef int32_t (*og_progress)(void* user, const char* line);

typedef struct og_tuning og_tuning;

/* Until og_tuning_release, a run of `op` or of an op derived from it, on any thread, first times
 * other schedules on its own inputs. The fastest one that gives the same result then serves every
 * plan with those kernels, here and, through the disk cache, in later processes. Kernels are tuned
 * once. Runs that are deterministic, overwrite an input or, on a GPU, are misaligned are not tuned.
 * `progress` may be NULL.
 *
 * Cost, for such a run: a dozen compiles and some hundred runs for each kernel, and a second set of
 * outputs and workspace. It waits for the device, so a graph cannot capture it. */
og_status og_tuning_start(const og_op* op, og_progress progress, void* user, og_tuning** tuning);

/* It waits for a run that is being tuned. */
void og_tuning_release(og_tuning* tuning);

/* ---- XLA ------------------------------------------------------------------------------------ */

/* For a binding that lowers to XLA, as JAX's does. Plans a call whose tensors are all dense and
 * row-major, and describes an XLA custom call that runs it:
 *
 * target     og_xla_handler, registered with XLA's typed FFI.
 * operands   The inputs that the op reads (`is_read`). To change real attributes without a new XLA
 *            program, add one more operand: a u32 array with a row for each real attribute, in the
 *            op's order, holding the low and the high half of a double. So 1.0 is {0, 0x3ff00000}.
 *            `call` may then leave them out. On a GPU such a run waits for the stream.
 * results    The outputs, and then a vector of `workspace_size` bytes. Alias each output that the
 *            call says overwrites an input to that operand.
 * attribute  One string, of any name: `text`. It serves in any process that has this version of the
 *            library, on any device of the context's kind. Release it with og_text_release.
 *
 * Pass a NULL `context` to export a program for a GPU from a machine that has none. Pass a NULL
 * `workspace_size` to check and describe the call without planning it. Both of these, and the
 * operand for real attributes, are since version 2.
 *
 * Cost: as og_plan_create; without `workspace_size`, as og_op_infer. */
og_status og_xla_prepare(const og_context* context, const og_op* op, const og_call* call,
                         size_t* workspace_size, char** text);

/* An XLA_FFI_Handler, for the CPU and for CUDA. Only XLA calls it, from any thread, and owns
 * the error that it may return. Cost: as og_plan_run; the first time for a call on a device, also
 * that of og_op_restore and og_plan_create. */
void* og_xla_handler(void* call_frame);

/* NOLINTEND */

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* OPGRAFT_H */
