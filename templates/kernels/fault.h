// Range errors. A thread notes one in registers and reports it as it ends, so that a check costs a
// comparison and a few moves, and no branch.

// The same layout as FaultRecord in jit/emit/steps.h.
typedef struct {
  og_u32 claimed;
  og_u32 ready;
  og_u64 token;
  og_i64 site;
  og_i64 index;
  og_i64 size;
} og_fault;

// The rest starts undefined, so a field that all checks agree on costs no move.
typedef struct {
  og_bool failed;
  int site;
  og_i64 index;
  og_i64 size;
} og_note;

OG_INLINE og_bool og_check(og_note* note, int site, og_bool holds, og_i64 index, og_i64 size) {
  if (!holds & !note->failed) {
    note->site = site;
    note->index = index;
    note->size = size;
  }
  note->failed |= !holds;
  return holds;
}

OG_INLINE void og_report(const og_note* note, og_fault* fault, og_u64 token) {
  if (!note->failed || !og_claim(&fault->claimed)) return;
  fault->token = token;
  fault->site = note->site;
  fault->index = note->index;
  fault->size = note->size;
  og_publish(&fault->ready);
}
